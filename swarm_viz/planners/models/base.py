"""What every model and critic offers."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from swarm_viz.swarm.checks import describe
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.scoring import ALONG_PATH
from swarm_viz.swarm.stateful import Stateful
from swarm_viz.swarm.states import Array, States, StatesEnv, StatesModel, StatesWalkers
from swarm_viz.swarm.stored import stored
from swarm_viz.swarm.walkers import ask_critic
from swarm_viz.tasks.functions.bounds import Bounds


@stored("Seeded", state="random_state")
class Seeded(Stateful):
    """Something that draws from the generator of the search that uses it."""

    @cached_property
    def random_state(self) -> np.random.Generator:
        """The generator to draw from. A planner replaces it with its own, seeded one."""
        return np.random.default_rng()

    def bind(self, env: Any, random_state: np.random.Generator) -> None:
        """Join a search that is about to begin. Extend this to forget an earlier search."""
        self.random_state = random_state


class Critic(Seeded, ABC):
    """Scores each walker. On a model the score is `dt`; on a swarm it scales the virtual reward."""

    @abstractmethod
    def calculate(
        self,
        batch_size: int,
        model_states: StatesModel,
        env_states: StatesEnv,
        walkers_states: StatesWalkers,
    ) -> States:
        """Return `States(batch_size, critic_score=...)`. Always called by keyword."""


@stored("Model", state="env critic")
class Model(Seeded, ABC):
    """Chooses each walker's next action. Subclass it and write `sample`.

    Args:
        env: The environment to act in. A planner fills it in if it is left out.
        critic: Its score is `dt`, the number of steps for which an action is held.
    """

    env: Any = None
    critic: Critic | None = None

    def __init__(self, env: Any = None, *, critic: Critic | None = None) -> None:
        # A planner overwrites `env`, so an option in its place would be lost without a word.
        if isinstance(env, int | float | np.number | list | tuple | np.ndarray | Bounds | Critic):
            raise TypeError(
                f"The first argument of {describe(self)} is the env, got {env!r}. Pass its options "
                "by keyword, as in critic=ConstantDt(4)."
            )
        if critic is not None and (isinstance(critic, type) or not hasattr(critic, "calculate")):
            raise TypeError(f"critic must be a Critic, like ConstantDt(4); got {critic!r}.")
        self.env = env
        self.critic = critic

    @property
    def _on_function(self) -> bool:
        return not getattr(self.env, "scoring", ALONG_PATH).path_matters

    def bind(self, env: Any, random_state: np.random.Generator) -> None:
        super().bind(env, random_state)
        self.env = env
        if isinstance(self.critic, Seeded):
            self.critic.bind(env, random_state)

    @abstractmethod
    def sample(
        self, env_states: StatesEnv, batch_size: int, model_states: StatesModel, **kwargs: Any
    ) -> States:
        """Return States with `actions`, and optionally `dt`. Always called by keyword.

        Any other field is kept, follows its walker through cloning, and comes back in
        `model_states`. Where a field `invalid` is true, or an action is NaN or infinite, the
        walker dies and is counted. `kwargs` holds `walkers_states`.
        """

    def learn(self, moves: StatesModel, merits: Array) -> None:
        """Hear how moves turned out, before any cloning. By default this does nothing.

        Args:
            moves: The moves that were just played, with every field that `sample` gave them.
            merits: Their `(n,)` rewards, signed so that higher is better; minus infinity where
                a move has no value.
        """

    def predict(self, population: Population) -> StatesModel:
        """Return the next move of each walker: `sample`'s actions, held for the critic's `dt`."""
        n = population.n
        previous = population.model_states
        sampled = self.sample(
            env_states=population.env_states,
            batch_size=n,
            model_states=previous.copy(),
            walkers_states=population.walkers_states,
        )
        if not isinstance(sampled, States) or "actions" not in sampled or sampled.n != n:
            raise TypeError(
                f"{describe(self)}.sample must return States({n}, actions=...), got {sampled!r}."
            )
        expected = previous.actions.shape
        found = sampled.actions.shape
        if found != expected:
            raise ValueError(
                f"{describe(self)}.sample must give one action per walker: expected shape "
                f"{expected}, found {found}."
            )
        fields = {"dt": 1} | self._playable(sampled, previous)
        moves = previous.copy().update(**fields)
        if self.critic is not None:
            chosen = Population(population.env_states, moves, population.walkers_states)
            moves.update(dt=ask_critic(self.critic, chosen))
        if np.count_nonzero(moves.dt < 1):
            raise ValueError(f"dt must be at least 1, but {describe(self)} gave {moves.dt.min()}.")
        return moves

    def _playable(self, sampled: States, previous: StatesModel) -> dict[str, Any]:
        """Return the sampled fields, with NaN and infinity kept away from a simulator."""
        fields: dict[str, Any] = {}
        if "invalid" in previous:  # Or a walker would inherit it from its last move.
            fields["invalid"] = False
        fields.update(sampled.items())
        actions = sampled.actions
        if actions.dtype.kind == "f" and not self._on_function:
            broken = ~np.isfinite(actions).reshape(len(actions), -1).all(axis=1)
            if broken.any():
                fields["invalid"] = broken | fields.get("invalid", False)
                fields["actions"] = actions.copy()
                fields["actions"][broken] = _some_action(self.env.action_space)
        return fields


def _some_action(space: Any) -> Any:
    if hasattr(space, "low"):
        return np.clip(0, space.low, space.high)
    return getattr(space, "start", 0)
