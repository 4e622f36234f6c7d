"""What every environment offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium.spaces import Space

from swarm_viz.core.states import Array, States, StatesEnv


class Environment(ABC):
    """A world that moves a whole swarm at once.

    Attributes:
        name: What titles call it.
        action_space: The Gymnasium space of one walker's action.
        is_function: Whether a walker is just a point, so that the path to it does not matter.
        frames_per_step: The most frames that one step can play.
        frames_per_restore: The frames that each move spends besides those that it plays.
        frames_at_start: The frames that have been played when an episode begins.
    """

    name: str
    action_space: Space[Any]
    is_function = False
    frames_per_step = 1
    frames_per_restore = 0
    frames_at_start = 0
    _seed: int | None = None

    @cached_property
    def random_state(self) -> np.random.Generator:
        """The generator behind the environment's own draws; a planner's, once it is bound."""
        return np.random.default_rng()

    def bind(self, seed: int, random_state: np.random.Generator) -> None:
        """Take the seed and the generator of a search that is about to begin."""
        self._seed, self.random_state = seed, random_state

    @abstractmethod
    def reset(self, batch_size: int = 1) -> StatesEnv:
        """Return `batch_size` walkers at the start."""

    @abstractmethod
    def step(self, model_states: States, env_states: States) -> StatesEnv:
        """Return the walkers after each holds its action for its `dt`."""

    def as_played(self, actions: Array) -> Array:
        """Return a line's actions as the world received them, so that others can replay it."""
        return actions

    def use_workers(  # noqa: B027
        self, workers: int | None, timeout: float | None, factory: Callable[[], Any] | None
    ) -> None:
        """Spread steps over processes until `close`. None means: as soon as that pays.

        `factory` makes this environment anew, for workers that it cannot be sent to.
        """

    def close(self) -> None:  # noqa: B027
        """End the workers, if there are any."""

    def spec(self) -> dict[str, Any] | None:
        """Return JSON data from which `environment_from_spec` rebuilds it, or None if none can."""
        return None
