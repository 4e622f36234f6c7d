"""Coordinate search: moves that change one coordinate of a point."""

from typing import Any

import numpy as np

from swarm_viz.planners.models.vectors import VectorModel
from swarm_viz.swarm.states import Array, States, StatesEnv, StatesModel
from swarm_viz.swarm.stored import stored

_GOLDEN = (5**0.5 - 1) / 2  # Its multiples fill the unit interval more evenly than chance does.
_SHORTEST = 0.01  # The shortest step, as a share of the box's width.


@stored("CoordinateSteps", state="_count _offsets", constants=lambda: (_SHORTEST,))
class CoordinateSteps(VectorModel):
    """Moves each walker of a function along one axis, taking the axes in turn.

    The steps of an axis go both ways, and their lengths cover every scale evenly, from a
    hundredth of the box to all of it. So they reach both the next valley and far ones.
    """

    def bind(self, env: Any, random_state: np.random.Generator) -> None:
        super().bind(env, random_state)
        self._count, self._offsets = 0, random_state.random(env.bounds.low.size)

    def sample(
        self, env_states: StatesEnv, batch_size: int, model_states: StatesModel, **kwargs: Any
    ) -> States:
        low, high = (edge.ravel() for edge in self._edges())
        free, rows = np.flatnonzero(low < high), np.arange(batch_size)
        rounds, turns = np.divmod(self._count + rows, len(free))
        self._count += batch_size
        axes = free[turns]
        draws = 2 * ((self._offsets[axes] + rounds * _GOLDEN) % 1) - 1
        targets = self._vectors(env_states, model_states).reshape(batch_size, -1)
        targets[rows, axes] = _stepped(
            targets[rows, axes], draws, low[axes], high[axes], self.env.whole.ravel()[axes]
        )
        return self._aim(targets.reshape(env_states.states.shape), env_states)


def _stepped(values: Array, draws: Array, low: Array, high: Array, whole: Array) -> Array:
    """Turn draws from -1 to 1 into new values. A step that leaves the box enters opposite."""
    width = high - low + whole
    steps = width * _SHORTEST ** abs(draws)
    steps = np.where(whole, np.clip(np.rint(steps), 1, width - 1), steps)
    return np.asarray(np.minimum(low + (values - low + np.copysign(steps, draws)) % width, high))
