"""The outcomes of a move for which the default planner kills a walker."""

from typing import NamedTuple

import numpy as np

from swarm_viz.swarm.population import Population
from swarm_viz.swarm.states import Array


class Setbacks(NamedTuple):
    """For each kind of setback, an `(n,)` mask of the walkers that have just had it."""

    lost_life: Array
    lost_points: Array
    lost_game: Array

    @property
    def of_any_kind(self) -> Array:
        """`(n,)` true for the walkers that had one or more."""
        return np.asarray(self.lost_life | self.lost_points | self.lost_game)


def setbacks_of(
    before: Population, after: Population, gains: Array, are_penalties_rare: bool
) -> Setbacks:
    """Return the setbacks of the moves that led from `before` to `after`.

    Args:
        before: The walkers before their moves.
        after: The same walkers afterwards.
        gains: The `(n,)` rewards of the moves, signed so that higher is better.
        are_penalties_rare: If not, they are a running cost, such as -1 a step. Then neither a
            penalty nor the end of the episode is a setback.
    """
    states = after.env_states
    lost_life = lost_points = lost_game = np.zeros(after.n, bool)
    if "lives" in states:
        lost_life = states.lives < before.env_states.lives
    if are_penalties_rare:
        lost_points = gains < 0
        has_ended = states.terminals & ~states.truncations
        if has_ended.any():  # An episode that ends without an extra reward was lost, not won.
            lost_game = has_ended & (gains <= np.median(gains))
    return Setbacks(lost_life, lost_points, lost_game)
