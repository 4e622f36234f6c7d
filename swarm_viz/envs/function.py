"""An objective function as an environment."""

from collections.abc import Callable

import numpy as np
from gymnasium import spaces

from swarm_viz.core.bounds import Bounds
from swarm_viz.core.checks import describe, whole_number
from swarm_viz.core.states import Array, States, StatesEnv
from swarm_viz.core.walkers import one_per_walker
from swarm_viz.envs.base import Environment


class Function(Environment):
    """An objective function. Walkers are points, and actions move them.

    Args:
        function: Takes `(n, dims)` points and gives their `(n,)` values.
        bounds: The box to search. A walker that leaves it dies.
    """

    is_function = True

    def __init__(self, function: Callable[[Array], Array], bounds: Bounds) -> None:
        self.function, self.bounds, self.name = function, bounds, describe(function)
        width = bounds.high - bounds.low
        self.action_space = spaces.Box(-width, width, dtype=np.float64)

    def evaluate(self, points: Array) -> Array:
        """Return the `(n,)` values of `(n, dims)` points."""
        return one_per_walker(self.name, self.function(points), len(points))

    def reset(self, batch_size: int = 1) -> StatesEnv:
        """Return `batch_size` points drawn uniformly from the box."""
        n = whole_number("batch_size", batch_size, 1)
        return self._visit(self.bounds.sample(n, self.random_state))

    def step(self, model_states: States, env_states: States) -> StatesEnv:
        """Return the points after adding the actions to them."""
        return self._visit(env_states.states + model_states.actions)

    def _visit(self, points: Array) -> StatesEnv:
        outside = ~self.bounds.contains(points)
        values = self.evaluate(points)
        return StatesEnv(len(points), states=points, observs=points, rewards=values, oobs=outside)
