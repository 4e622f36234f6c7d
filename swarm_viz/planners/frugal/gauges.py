"""What a walker's fuel, air or health is worth. It knows no game."""

import numpy as np

from swarm_viz.core.stateful import Stateful
from swarm_viz.core.states import Array
from swarm_viz.core.stored import stored
from swarm_viz.planners.frugal.danger import EMPTY

FALLS_PER_RISE = 4
MIN_FALLS = 5
MIN_FULL = 8  # A feature that never gets this high is a flag or a label.
MIN_MOVES = 60  # A feature that runs down in fewer moves is a timer or a position.


@stored(
    "Gauges",
    state="_moves _gained _falls _rises _spent _full _ran_out",
    constants=lambda: (FALLS_PER_RISE, MIN_FALLS, MIN_FULL, MIN_MOVES),
)
class Gauges(Stateful):
    """Finds the features that run down slowly and cost a life at zero, and prices them.

    A full gauge is worth as many points as walkers have so far gained while they used one up.
    The worth falls with the square root of what is left, so the last drops count most.

    Args:
        width: How many features there are.
    """

    def __init__(self, width: int) -> None:
        self._moves, self._gained = 0, 0.0
        self._falls, self._rises, self._spent, self._full = np.zeros((4, width))
        self._ran_out = np.zeros(width, bool)

    def learn(self, codes: Array, before: Array, gains: Array) -> None:
        """Take in a move: the `(n, width)` features after and before it, and its `(n,)` gains."""
        drops = before.astype(int) - codes
        self._moves += 1
        self._gained += float(gains[np.isfinite(gains) & (gains > 0)].sum()) / len(codes)
        self._falls += (drops > 0).mean(axis=0)
        self._rises += (drops < 0).mean(axis=0)
        self._spent += np.maximum(drops, 0).mean(axis=0)
        self._full = np.maximum(self._full, codes.max(axis=0))

    def note_deaths(self, codes: Array) -> None:
        """Take in the `(k, width)` features that were seen just before a lost life or game.

        Penalties are no evidence: a rival's position also runs down to zero as it overtakes.
        """
        self._ran_out |= (codes < EMPTY).any(axis=0)

    def worth(self, codes: Array, is_fatal_when_empty: Array) -> Array:
        """Return the `(n,)` points that each walker's gauges are worth."""
        gauges = np.flatnonzero(
            is_fatal_when_empty
            & self._ran_out
            & (self._falls >= np.maximum(FALLS_PER_RISE * self._rises, MIN_FALLS))
            & (self._full >= np.maximum(MIN_MOVES * self._spent / self._moves, MIN_FULL))
        )
        full = self._full[gauges]
        # Before the first gain, any small price lets the gauges break the tie.
        prices = (self._gained or 1e-9) * full / self._spent[gauges]
        return np.asarray((prices * np.sqrt(codes[:, gauges] / full)).sum(axis=1))
