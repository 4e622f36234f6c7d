"""Whether a walker looks as if it is already dying. It knows no game."""

import numpy as np

from swarm_viz.planners.default.tuning import FrugalTuning
from swarm_viz.swarm.stateful import Stateful
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.stored import stored

# After a column for each byte, one stands for any value but the usual. That is how a timer shows.
_UNUSUAL = 256


@stored("Danger", state="_fatal _survived")
class Danger(Stateful):
    """Counts, for each value of each feature, how often a setback followed it and how often not.

    A game often takes a life seconds after the fatal move, and plays an animation meanwhile. The
    values that only occur in that animation give a dying walker away at once. A walker's *danger*
    is the odds of a setback, judged by its most telling feature.

    Args:
        width: How many features there are.
        tuning: The planner's.
    """

    def __init__(self, width: int, tuning: FrugalTuning) -> None:
        self._tuning = tuning
        self._fatal = np.zeros((width, _UNUSUAL + 1), np.float32)
        self._survived = np.zeros_like(self._fatal)

    def learn(self, fatal: Array, survived: Array) -> None:
        """Count the values in two `(k, width)` sets of features, each value at most once."""
        usual = self._usual()
        features = np.arange(len(self._fatal))
        for counts, codes in (self._fatal, fatal), (self._survived, survived):
            if len(codes):  # Most moves bring no setback.
                counts[features, codes] += 1
                counts[:, _UNUSUAL] += (codes != usual).any(axis=0)

    def of(self, codes: Array) -> Array:
        """Return the `(n,)` highest odds of a setback among each walker's `(n, width)` features."""
        weight = self._tuning.survival_weight
        features = np.arange(codes.shape[1])

        # One setback may be a coincidence, so a value's first does not count.
        fatal = np.maximum(self._fatal[features, codes] - 1, 0)
        odds = fatal / (1 + weight * self._survived[features, codes])

        odds_if_unusual = self._fatal[:, _UNUSUAL] / (1 + weight * self._survived[:, _UNUSUAL])
        odds = np.where(codes != self._usual(), np.maximum(odds, odds_if_unusual), odds)

        # Odds that the whole swarm shares cannot tell its walkers apart, so they are taken off.
        return np.asarray((odds - odds.min(axis=0)).max(axis=1))

    def _usual(self) -> Array:
        """Return the value of each feature that has been survived most often."""
        return np.asarray(self._survived[:, :_UNUSUAL].argmax(axis=1))
