"""What a search asks of a task, and of whatever proposes moves."""

from typing import Any, Protocol

import numpy as np

from swarm_viz.swarm.population import Population
from swarm_viz.swarm.scoring import Scoring
from swarm_viz.swarm.states import States, StatesEnv, StatesModel


class World(Protocol):
    """A task that moves many walkers at once. Every `Environment` is one.

    Attributes:
        action_space: Has the `shape` and the `dtype` of one walker's action.
        scoring: Says what a reward means.
        frames_per_step: The most frames that one step can play.
        frames_per_restore: The frames that each move spends besides those that it plays.
    """

    action_space: Any
    scoring: Scoring
    frames_per_step: int
    frames_per_restore: int

    def reset(self, batch_size: int = 1) -> StatesEnv:
        """Return `batch_size` walkers at the start."""

    def step(self, model_states: States, env_states: States) -> StatesEnv:
        """Return the walkers after each has held its action for `dt` steps."""


class Proposer(Protocol):
    """Chooses moves. Every `Model` is one."""

    def predict(self, population: Population) -> StatesModel:
        """Return an action for each walker, and for how many steps to hold it."""


def action_dtype(space: Any) -> type:
    """Return the type in which walkers keep their actions."""
    return np.float64 if np.dtype(space.dtype).kind == "f" else np.int64
