"""Models for a finite set of actions."""

from typing import Any

from gymnasium import spaces

from swarm_viz.core.states import States, StatesEnv, StatesModel
from swarm_viz.models.base import Model


class DiscreteUniform(Model):
    """Draws every action with equal probability.

    Args:
        env: The environment to act in. A planner fills it in if it is left out.
        critic: Its score is `dt`, the number of steps for which an action is held.
    """

    @property
    def n_actions(self) -> int:
        """How many actions there are."""
        space = getattr(self.env, "action_space", None)
        if not isinstance(space, spaces.Discrete):
            raise TypeError(f"DiscreteUniform needs an env with discrete actions, got {space}.")
        return int(space.n)

    def sample(
        self, env_states: StatesEnv, batch_size: int, model_states: StatesModel, **kwargs: Any
    ) -> States:
        drawn = self.random_state.integers(self.n_actions, size=batch_size)
        return StatesModel(batch_size, actions=drawn + self.env.action_space.start)
