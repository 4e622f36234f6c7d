"""What models of vectors share, so that one model serves both functions and simulators."""

from typing import Any

import numpy as np
from gymnasium import spaces

from swarm_viz.planners.models.base import Model
from swarm_viz.planners.models.efforts import finite_edges
from swarm_viz.swarm.checks import describe
from swarm_viz.swarm.states import Array, StatesEnv, StatesModel


class VectorModel(Model):
    """A model that chooses a vector in a box: a function's next point, or a simulator's action."""

    def _space(self) -> Any:
        space = getattr(self.env, "action_space", None)
        if not isinstance(space, spaces.Box):
            raise TypeError(
                f"{describe(self)} needs a Function, or an env whose actions are a Box; got "
                f"{space}. For discrete actions use DiscreteUniform."
            )
        return space

    def _edges(self) -> tuple[Array, Array]:
        """Return the low and high edges of the box, all finite."""
        space = self._space()
        box = self.env.bounds if self._on_function else space
        return finite_edges(box.low, box.high)

    def _vectors(self, env_states: StatesEnv, model_states: StatesModel) -> Array:
        """Return what each walker has now: its point, or its last action."""
        if self._on_function:
            return env_states.states.astype(float)
        return model_states.actions.astype(float)

    def _aim(self, targets: Array, env_states: StatesEnv, **fields: Array) -> StatesModel:
        """Return the moves that give the walkers these new vectors."""
        actions = targets - env_states.states if self._on_function else self._legal(targets)
        return StatesModel(len(targets), actions=actions).update(**fields)

    def _legal(self, actions: Array) -> Array:
        """Return a simulator's actions within its space, and in the precision that it takes."""
        space = self._space()
        if self._on_function:
            return actions  # A step that leaves the box kills its walker.
        if isinstance(space, spaces.Box):
            actions = np.clip(actions, space.low, space.high)
        if space.dtype.kind != "f":
            actions = np.rint(actions)
        return actions.astype(space.dtype)

    def _typical_step(self, share: float) -> Array:
        """Return a share of the width of a function's box; enough to move whole numbers too."""
        low, high = self._edges()
        least = np.where(self.env.whole, 0.5 + 0.5 / low.size, 0)
        return np.asarray(np.maximum(share * (high - low), least))
