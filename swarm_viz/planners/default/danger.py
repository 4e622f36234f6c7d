"""Whether a walker looks as if it is already dying. It knows no game."""

import numpy as np

from swarm_viz.swarm.stateful import Stateful
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.stored import stored

PARDON = 12  # One survival of a value outweighs this many setbacks after it.


@stored("Danger", state="_fatal _survived", constants=lambda: (PARDON,))
class Danger(Stateful):
    """Counts, for each value of each feature, how often a setback followed it and how often not.

    A game often takes a life seconds after the fatal move, and plays an animation meanwhile. The
    values that only occur in that animation give a dying walker away at once.

    Args:
        width: How many features there are.
    """

    def __init__(self, width: int) -> None:
        # The last column stands for any value but the usual one, which is how a timer shows.
        self._fatal, self._survived = np.zeros((2, width, 257), np.float32)

    def learn(self, fatal: Array, survived: Array) -> None:
        """Count the values in two `(k, width)` sets of features, each value at most once."""
        usual, columns = self._usual(), np.arange(len(self._fatal))
        for counts, codes in (self._fatal, fatal), (self._survived, survived):
            counts[columns, codes] += 1
            counts[:, -1] += (codes != usual).any(axis=0)

    def of(self, codes: Array) -> Array:
        """Return the `(n,)` highest odds of a setback among each walker's `(n, width)` features."""
        columns = np.arange(codes.shape[1])
        # One setback may be a coincidence, so a value's first does not count.
        fatal = np.maximum(self._fatal[columns, codes] - 1, 0)
        odds = fatal / (1 + PARDON * self._survived[columns, codes])
        if_unusual = self._fatal[:, -1] / (1 + PARDON * self._survived[:, -1])
        odds = np.maximum(odds, (codes != self._usual()) * if_unusual)
        # Odds that the whole swarm shares cannot tell its walkers apart, so they are taken off.
        return np.asarray((odds - odds.min(axis=0)).max(axis=1))

    def _usual(self) -> Array:
        return np.asarray(self._survived[:, :-1].argmax(axis=1))
