"""What planners with a swarm of walkers share: a model, the walkers' rules, and steering."""

from collections.abc import Callable
from copy import copy
from typing import Any, Unpack

import numpy as np

from swarm_viz.planners.base import Planner
from swarm_viz.planners.models.base import Critic, Model, Seeded
from swarm_viz.planners.models.choose import as_model
from swarm_viz.runs.options import PlannerOptions
from swarm_viz.swarm.checks import known_keywords, number, whole_number
from swarm_viz.swarm.observer import Observer
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.stored import stored
from swarm_viz.swarm.walkers import MAX_SCALE, MAX_WALKERS, DistanceFunction, Walkers


class SwarmOptions(PlannerOptions, total=False):
    """The keywords that every swarm takes, besides `PlannerOptions`. `Swarm` explains them."""

    walkers: Walkers | Callable[..., Walkers]
    n_walkers: int
    reward_scale: float
    distance_scale: float
    distance_function: DistanceFunction | None
    critic: Critic | None
    minimize: bool | None
    accumulate_rewards: bool


@stored("SwarmBase", state="walkers model")
class SwarmBase(Planner):
    """A planner whose walkers move by a model and are compared by `Walkers`.

    Attributes:
        model: Chooses the walkers' moves.
        walkers: The rules by which walkers are compared and copied.
    """

    _not_saved = Planner._not_saved | {"_requests"}
    _default_walkers = 67
    _goes_back_to_kept_walkers = False
    _minimizes_by_default = False  # Where neither the user nor the task says.

    def __init__(
        self,
        env: Any,
        model: Model | Callable[[Any], Model] | None = None,
        *,
        walkers: Walkers | Callable[..., Walkers] = Walkers,
        n_walkers: int | None = None,
        reward_scale: float | None = None,
        distance_scale: float | None = None,
        distance_function: DistanceFunction | None = None,
        critic: Critic | None = None,
        minimize: bool | None = None,
        accumulate_rewards: bool | None = None,
        **options: Unpack[PlannerOptions],
    ) -> None:
        rules = {
            "n_walkers": n_walkers,
            "reward_scale": reward_scale,
            "distance_scale": distance_scale,
            "distance_function": distance_function,
            "critic": critic,
            "minimize": minimize,
            "accumulate_rewards": accumulate_rewards,
        }
        given = {name: value for name, value in rules.items() if value is not None}
        self.walkers = _as_walkers(walkers, given, self._default_walkers)
        super().__init__(env, minimize=self.walkers.minimize, **options)
        if self.walkers.minimize is None and self.env.minimize is None:
            self.minimize = self._minimizes_by_default
        if self.minimize and not self.walkers.minimize:
            self.walkers = copy(self.walkers)  # The user's own may serve another task too.
            self.walkers.minimize = True
        self._accumulate_rewards = self.walkers.accumulate_rewards
        self.model = as_model(model, self.env)
        self._requests: dict[str, float] = {}

    @property
    def n_walkers(self) -> int:
        """The size of the swarm."""
        return self.walkers.n_walkers

    def steer(self, **settings: float) -> None:
        """Change `reward_scale`, `distance_scale` or `n_walkers` from the next epoch on.

        The change is recorded in `Run.changes`.
        """
        known_keywords("steer", settings, ["reward_scale", "distance_scale", "n_walkers"])
        checked = {
            name: whole_number(name, value, 1, MAX_WALKERS)
            if name == "n_walkers"
            else number(name, value, 0, MAX_SCALE)
            for name, value in settings.items()
        }
        self._requests.update(checked)

    def begin(self) -> Population:
        self.model.bind(self.env, self.random_state)
        self.search.teach(self.model.learn)
        if isinstance(self.walkers.critic, Seeded):
            self.walkers.critic.bind(self.env, self.random_state)
        return self.search.start(self.n_walkers)

    def take_in(self, migrants: Population) -> None:
        """Replace the worst walkers, at most half of them; or all, if none lives."""
        self.search.consider(migrants, migrants.alive)
        n = self.population.n
        alive = self.population.alive
        if not alive.any():
            self.population = migrants.take(np.arange(n) % migrants.n)
            return
        merits = np.where(alive, self.walkers.merits(self.population), -np.inf)
        worst = np.argsort(merits, kind="stable")[: min(migrants.n, n // 2)]
        rows = np.arange(n)
        rows[worst] = n + np.arange(len(worst))
        self.population = Population.concat([self.population, migrants]).take(rows)

    def _settings(self) -> dict[str, Any]:
        rules = {k: v for k, v in vars(self.walkers).items() if k in SwarmOptions.__optional_keys__}
        return {"model": self.model, "walkers": type(self.walkers), **rules} | super()._settings()

    def _own_observers(self) -> list[Observer]:
        return [*super()._own_observers(), _Steering(self)]

    def _resized(self, population: Population, n: int) -> Population:
        """Return `n` of these walkers, the leader among them, repeating some if need be."""
        if population.n == n:
            return population
        rows = np.arange(self.walkers.leader(population), population.n + n)[:n]
        return population.take(rows % population.n)


class _Steering(Observer):
    """Puts what `steer` was asked for into effect as an epoch begins, and records that."""

    def __init__(self, swarm: SwarmBase) -> None:
        self._swarm = swarm

    def before_epoch(self) -> None:
        swarm = self._swarm
        while swarm._requests:
            name, value = swarm._requests.popitem()
            if value != getattr(swarm.walkers, name):
                setattr(swarm.walkers, name, value)
                swarm._changes.append((swarm.epoch, name, value))


def _as_walkers(source: Any, given: dict[str, Any], default_size: int) -> Walkers:
    if isinstance(source, Walkers):
        if given:
            raise TypeError(f"Pass {', '.join(given)} to the Walkers object, or pass its class.")
        return source
    made = source(**{"n_walkers": default_size, **given}) if callable(source) else source
    if not isinstance(made, Walkers):
        raise TypeError(f"walkers must be Walkers, a subclass or an instance; got {source!r}.")
    return made
