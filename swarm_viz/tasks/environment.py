"""What every environment offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium.spaces import Space

from swarm_viz.swarm.scoring import ALONG_PATH, Scoring
from swarm_viz.swarm.states import Array, States, StatesEnv
from swarm_viz.tasks.simulators.base import Simulator


class Environment(ABC):
    """A world that moves a whole swarm at once.

    To plan on your own batched world, subclass this, set `action_space`, and write `reset` and
    `step`. A walker's row of the States that they return must hold everything that decides its
    future. Write `render_state` for pictures.

    Attributes:
        action_space: The Gymnasium space of one walker's action.
        scoring: Whether a score is summed along a line of play, or is the value of a point.
        minimize: Whether low scores are better; None leaves that to the planner.
        simulator: One such world, which plays a line again; None for a function.
        usual_hold: For how many frames the default planner holds an action; None to let it judge.
        frames_per_step: The most frames that one step can play.
        frames_per_restore: The frames that each move spends besides those that it plays.
        frames_at_start: The frames that have been played when an episode begins.
    """

    action_space: Space[Any]
    scoring: Scoring = ALONG_PATH
    minimize: bool | None = None
    simulator: Simulator | None = None
    usual_hold: int | None = None
    frames_per_step = 1
    frames_per_restore = 0
    frames_at_start = 0
    _seed: int | None = None

    @cached_property
    def name(self) -> str:
        """What titles call it; the name of the class unless set."""
        return type(self).__name__

    @cached_property
    def random_state(self) -> np.random.Generator:
        """The generator behind the environment's own draws; a planner's, once it is bound."""
        return np.random.default_rng()

    def bind(self, seed: int, random_state: np.random.Generator) -> None:
        """Take the seed and the generator of a search that is about to begin."""
        self._seed = seed
        self.random_state = random_state

    @abstractmethod
    def reset(self, batch_size: int = 1) -> StatesEnv:
        """Return `batch_size` walkers at the start."""

    @abstractmethod
    def step(self, model_states: States, env_states: States) -> StatesEnv:
        """Return the walkers after each holds its action for its `dt`.

        A subclass of your own may ignore `dt`: planners call it one step at a time.
        """

    def _check_snapshots(self, steps: int) -> None:  # noqa: B027
        """Before a search, try this many steps to see that lines will replay. 0 skips that."""

    def render_state(self, state: Any) -> Array | None:
        """Draw one walker's row of `states` as `(height, width, 3)` bytes; None if it cannot."""
        return None

    def reset_to(self, state: Any, batch_size: int = 1) -> StatesEnv:
        """Like `reset`, for a search that was given a state to start at."""
        raise TypeError(f"{self.name} cannot start at a given state; leave out `start`.")

    def _walker_here(self, observation: Any, info: Mapping[str, Any]) -> StatesEnv:
        """Return one walker at the present state of `simulator`, which is seen like this."""
        raise NotImplementedError

    def _draws_noise(self, states: StatesEnv) -> bool:
        """Whether the moves to `states` met unforeseeable chance, whose seeds are in `noise`."""
        return False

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
