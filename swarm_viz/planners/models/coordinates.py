"""Coordinate search: moves that change one coordinate of a point."""

from typing import Any

import numpy as np

from swarm_viz.planners.models.vectors import VectorModel
from swarm_viz.swarm.states import States, StatesEnv, StatesModel
from swarm_viz.swarm.stored import stored

_GOLDEN = (5**0.5 - 1) / 2  # Its multiples fill the unit interval more evenly than chance does.


@stored("CoordinateSteps", state="_count _offsets")
class CoordinateSteps(VectorModel):
    """Moves each walker of a function along one axis, taking the axes in turn.

    The steps of an axis go both ways, and their lengths cover every scale evenly, from the
    shortest to the whole box. So they reach both the next valley and far ones.

    Args:
        shortest: The shortest step, as a share of the box's width.
    """

    _not_saved = VectorModel._not_saved | {"_shortest"}

    def __init__(self, *, shortest: float) -> None:
        super().__init__()
        self._shortest = shortest

    def bind(self, env: Any, random_state: np.random.Generator) -> None:
        super().bind(env, random_state)
        self._count = 0  # The moves so far.
        self._offsets = random_state.random(env.bounds.low.size)

    def sample(
        self, env_states: StatesEnv, batch_size: int, model_states: StatesModel, **kwargs: Any
    ) -> States:
        low, high = (edge.ravel() for edge in self._edges())
        free_axes = np.flatnonzero(low < high)
        rows = np.arange(batch_size)
        rounds, turns = np.divmod(self._count + rows, len(free_axes))
        self._count += batch_size
        axes = free_axes[turns]

        # A draw's sign is the direction of its step, and its size is the step's scale.
        draws = 2 * ((self._offsets[axes] + rounds * _GOLDEN) % 1) - 1
        whole = self.env.whole.ravel()[axes]
        period = high[axes] - low[axes] + whole  # Whole numbers have one value more than steps.
        lengths = period * self._shortest ** abs(draws)
        lengths = np.where(whole, np.clip(np.rint(lengths), 1, period - 1), lengths)

        # A step that leaves the box enters it on the opposite side.
        targets = self._vectors(env_states, model_states).reshape(batch_size, -1)
        above_low = (targets[rows, axes] - low[axes] + np.copysign(lengths, draws)) % period
        targets[rows, axes] = np.minimum(low[axes] + above_low, high[axes])
        return self._aim(targets.reshape(env_states.states.shape), env_states)
