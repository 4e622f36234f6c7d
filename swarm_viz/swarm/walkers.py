"""The rules by which walkers are compared and copied."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from swarm_viz.swarm.balance import draw_companions, draw_sources, l2_distance, relativize
from swarm_viz.swarm.checks import describe, flag, number, whole_number
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.stateful import Stateful
from swarm_viz.swarm.states import Array, States, StatesEnv, StatesModel, StatesWalkers
from swarm_viz.swarm.stored import stored

MAX_WALKERS = 100_000_000
MAX_SCALE = 100

DistanceFunction = Callable[[Array, Array], Array]


class Scorer(Protocol):
    """What a critic must offer."""

    def calculate(
        self,
        batch_size: int,
        model_states: StatesModel,
        env_states: StatesEnv,
        walkers_states: StatesWalkers,
    ) -> States:
        """Return States with a `critic_score` for each walker."""


def ask_critic(critic: Scorer, population: Population) -> Array:
    """Return a critic's `(n,)` scores for a population."""
    result = critic.calculate(
        batch_size=population.n,
        model_states=population.model_states,
        env_states=population.env_states,
        walkers_states=population.walkers_states,
    )
    if not isinstance(result, States) or "critic_score" not in result:
        raise TypeError(
            f"{describe(critic)}.calculate must return States(batch_size, critic_score=...), "
            f"got {result!r}."
        )
    return one_per_walker(f"{describe(critic)}.calculate", result.critic_score, population.n)


def one_per_walker(source: str, values: object, n: int) -> Array:
    """Return `values` as `(n,)` numbers, or name the function that gave another shape."""
    array = np.asarray(values, dtype=float)
    if array.shape not in ((n,), (n, 1)):
        raise ValueError(
            f"{source} must give one number per walker: expected shape {(n,)}, found {array.shape}."
        )
    return array.reshape(n)


@stored("Walkers", state="n_walkers reward_scale distance_scale critic minimize accumulate_rewards")
class Walkers(Stateful):
    """The rules by which a swarm's walkers are compared and copied.

    Each method is one phase of an epoch and writes its result to `population.walkers_states`.
    Subclass and override one to change that phase.

    Args:
        n_walkers: The size of the swarm.
        reward_scale: The exponent of the reward: higher exploits more.
        distance_scale: The exponent of the distance: higher explores more.
        distance_function: Takes two `(n, ...)` batches of observations and gives `(n,)`
            distances. Euclidean by default.
        critic: Its `critic_score` multiplies the virtual reward.
        minimize: Prefer low rewards. None leaves that to the planner, which asks the task.
        accumulate_rewards: Compare walkers by their summed rewards, not by their last. The planner
            passes this on to its search, which does the sums.
    """

    def __init__(
        self,
        n_walkers: int,
        *,
        reward_scale: float = 1.0,
        distance_scale: float = 1.0,
        distance_function: DistanceFunction | None = None,
        critic: Scorer | None = None,
        minimize: bool | None = None,
        accumulate_rewards: bool = True,
    ) -> None:
        self.n_walkers = whole_number("n_walkers", n_walkers, 1, MAX_WALKERS)
        self.reward_scale = number("reward_scale", reward_scale, 0, MAX_SCALE)
        self.distance_scale = number("distance_scale", distance_scale, 0, MAX_SCALE)
        if distance_function is not None and not callable(distance_function):
            raise TypeError(f"distance_function must be a function, got {distance_function!r}.")
        if critic is not None and not hasattr(critic, "calculate"):
            raise TypeError(f"critic needs a `calculate` method (see Critic), got {critic!r}.")
        if isinstance(critic, type):
            raise TypeError(f"critic must be an object, not a class: pass {describe(critic)}().")
        self.distance_function = distance_function or l2_distance
        self.critic = critic
        self.minimize = None if minimize is None else flag("minimize", minimize)
        self.accumulate_rewards = flag("accumulate_rewards", accumulate_rewards)

    def merits(self, population: Population) -> Array:
        """Return the `(n,)` rewards, signed so that higher is better."""
        rewards = population.walkers_states.cum_rewards
        return -rewards if self.minimize else rewards

    def leader(self, population: Population) -> int:
        """Return the index of the best living walker, or 0 if none lives."""
        return int(np.where(population.alive, self.merits(population), -np.inf).argmax())

    def measure(self, population: Population, random_state: np.random.Generator) -> None:
        """Set `companions`, a random living one for each walker, and `distances` to them."""
        observs = population.env_states.observs
        companions = draw_companions(population.alive, random_state)
        distances = self.distance_function(observs, observs.take(companions, axis=0))
        population.walkers_states.update(
            companions=companions,
            distances=one_per_walker("distance_function", distances, population.n),
        )

    def score(self, population: Population) -> None:
        """Set `virtual_rewards`, which are high for walkers that are both rich and alone."""
        richness = relativize(self.merits(population)) ** self.reward_scale
        loneliness = relativize(population.walkers_states.distances) ** self.distance_scale
        virtual_rewards = richness * loneliness
        if self.critic is not None:
            scores = ask_critic(self.critic, population)
            scores = np.where(np.isfinite(scores), scores, 0)  # Such a walker is replaced.
            if scores.min() < 0:
                raise ValueError(
                    f"{describe(self.critic)} gave the score {scores.min():g}. It multiplies the "
                    "virtual reward, so it must not be negative: try relativize(scores)."
                )
            virtual_rewards *= scores
        population.walkers_states.update(virtual_rewards=virtual_rewards)

    def choose(self, population: Population, random_state: np.random.Generator) -> Array:
        """Set and return `sources`: the walker that each one will copy."""
        states = population.walkers_states
        leader = self.leader(population)
        sources = draw_sources(states.virtual_rewards, population.alive, leader, random_state)
        states.update(sources=sources)
        return sources
