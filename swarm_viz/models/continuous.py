"""Models for actions that are vectors of real numbers."""

from typing import Any

from swarm_viz.core.states import States, StatesEnv, StatesModel
from swarm_viz.models.base import Model


class ContinuousUniform(Model):
    """Draws actions uniformly from the environment's box of actions."""

    def sample(
        self, env_states: StatesEnv, batch_size: int, model_states: StatesModel, **kwargs: Any
    ) -> States:
        space = self.env.action_space
        actions = self.random_state.uniform(space.low, space.high, (batch_size, *space.shape))
        return StatesModel(batch_size, actions=actions)
