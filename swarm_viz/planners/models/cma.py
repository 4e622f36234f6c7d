"""CMA-ES as a model, from the `cmaes` library."""

import copy
import importlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from swarm_viz.planners.models.base import Critic
from swarm_viz.planners.models.vectors import VectorModel
from swarm_viz.swarm.checks import number, whole_number
from swarm_viz.swarm.states import Array, States, StatesEnv, StatesModel
from swarm_viz.swarm.stored import stored

MAX_DIMS = 5_000  # The covariance matrix grows with the square of this.
_WORST_COST = 1e300  # Stands for "no value": the library subtracts costs from each other.


@dataclass(frozen=True)
class Tuning:
    """The constants of `CMAES`."""

    max_doubled_size: int = 4_096  # A restart doubles a generation only if it is smaller.


def _library() -> Any:
    return importlib.import_module("cmaes")  # It loads scipy.stats, which takes a while.


def least_generation(dims: int) -> int:
    """Return the usual number of points in a generation: Hansen's equation 48."""
    return 4 + int(3 * np.log(dims))


@stored("CMAES", state="sigma population_size _optimizer _results _generation", tuning=Tuning)
class CMAES(VectorModel):
    """Sends every walker to a point drawn from one normal, which learns from their values.

    This is CMA-ES (Hansen, arXiv 1604.00772). When the normal has converged, it begins again at a
    random point with generations twice as large. On a simulator it draws actions, and learns
    from the reward of each move.

    Args:
        env: The environment to act in. A planner fills it in if it is left out.
        sigma: The first standard deviation, as a share of the box's width.
        population_size: How many points make one generation, however many epochs they take. By
            default the number of walkers, or the library's own choice if that is larger.
        critic: Its score is `dt`, the number of steps for which an action is held.
    """

    tuning = Tuning()
    _optimizer: Any
    _results: list[tuple[Array, float]]
    _generation: int

    def __init__(
        self,
        env: Any = None,
        *,
        sigma: float = 0.2,
        population_size: int | None = None,
        critic: Critic | None = None,
    ) -> None:
        super().__init__(env, critic=critic)
        self.sigma = number("sigma", sigma, 1e-12, 1)
        self.population_size = (
            None if population_size is None else whole_number("population_size", population_size, 4)
        )
        self._forget()

    def bind(self, env: Any, random_state: np.random.Generator) -> None:
        super().bind(env, random_state)
        self._forget()

    def sample(
        self, env_states: StatesEnv, batch_size: int, model_states: StatesModel, **kwargs: Any
    ) -> States:
        low, high = self._edges()
        free = low < high
        targets = np.repeat(low[None], batch_size, axis=0)
        if not free.any():
            return self._aim(targets, env_states)
        if self._optimizer is None:
            dims = whole_number("The number of coordinates for CMAES", free.sum(), 1, MAX_DIMS)
            self._start(dims, self.population_size or max(batch_size, least_generation(dims)))
        # So all chance comes from the search's generator, and the library's need not be saved.
        self._optimizer.reseed_rng(int(self.random_state.integers(2**32)))
        drawn = np.array([self._optimizer.ask() for _ in range(batch_size)])
        targets[:, free] += self._in_cube(drawn) * (high - low)[free]
        generation = np.full(batch_size, self._generation)
        return self._aim(targets, env_states, cma_point=drawn, cma_generation=generation)

    def learn(self, moves: StatesModel, merits: Array) -> None:
        if self._optimizer is None or "cma_generation" not in moves:
            return
        is_current = moves.cma_generation == self._generation
        costs = np.minimum(-merits[is_current], _WORST_COST)
        self._results += zip(moves.cma_point[is_current], costs.tolist(), strict=True)
        size = self._optimizer.population_size
        if len(self._results) < size:
            return
        self._optimizer.tell(self._results[:size])
        self._next_generation()
        with np.errstate(divide="ignore"):  # A normal that has become flat counts as converged.
            if self._optimizer.should_stop():
                self._on_convergence(size)

    def get_state(self) -> dict[str, Any]:
        state = super().get_state()
        if self._optimizer is not None:
            state["_optimizer"] = _numbers_of(self._optimizer)
        return state

    def set_state(self, state: Mapping[str, Any]) -> None:
        super().set_state({**state, "_results": list(state["_results"])})
        if state["_optimizer"] is not None:
            self._optimizer = _optimizer_with(state["_optimizer"])

    def _next_generation(self) -> None:
        self._results = []
        self._generation += 1

    def _in_cube(self, drawn: Array) -> Array:
        return drawn

    def _on_convergence(self, size: int) -> None:
        if size < self.tuning.max_doubled_size:
            size *= 2
        self._start(self._optimizer.dim, size)

    def _forget(self) -> None:
        self._optimizer = None
        self._results = []
        self._generation = 1  # Moves that this model did not draw have 0.

    def _start(self, dims: int, population_size: int) -> None:
        """Begin anew. The library works in the unit cube, so that every width counts alike."""
        self._optimizer = _library().CMA(
            mean=self.random_state.random(dims),
            sigma=self.sigma,
            bounds=np.tile([0.0, 1.0], (dims, 1)),
            n_max_resampling=10,
            population_size=population_size,
        )


@stored("SingleCMAES", state="has_converged")
class SingleCMAES(CMAES):
    """One run of CMA-ES on a function, from a given point. Its owner decides about restarts."""

    has_converged = False

    def begin_at(self, point: Array, population_size: int) -> None:
        """Centre a new, round normal on a point."""
        low, high = self._edges()
        free = low < high
        mean = (point[free] - low[free]) / (high - low)[free]
        size = max(population_size, least_generation(len(mean)))
        self._optimizer = _library().CMA(mean=mean, sigma=self.sigma, population_size=size)
        self._next_generation()
        self.has_converged = False

    def learn(self, moves: StatesModel, merits: Array) -> None:
        if self._optimizer is None or "cma_generation" not in moves:
            return
        if moves.n >= self._optimizer.population_size:
            # Only the order matters, and the library would take tiny values for a converged run.
            merits = merits.argsort().argsort().astype(float)
        super().learn(moves, merits)

    def _in_cube(self, drawn: Array) -> Array:
        """Mirror the points that leave the box, which is far quicker than drawing them again.

        The library learns from the points that it drew: the mirrored ones may be outliers to it.
        """
        return np.where((drawn < 0) | (drawn > 1), 1 - abs(1 - drawn % 2), drawn)

    def _on_convergence(self, size: int) -> None:
        self.has_converged = True


# These two are all that reads or writes the library's private attributes, and they name none. Its
# public way is a pickle, but that keeps only half of the covariance matrix. The halves differ by
# rounding, so a search would not go on exactly as it would have.


def _numbers_of(optimizer: Any) -> dict[str, Any]:
    """Return the attributes of a `cmaes.CMA`, without its generator."""
    return {
        name: value
        for name, value in vars(optimizer).items()
        if not isinstance(value, np.random.RandomState | np.random.Generator)
    }


def _optimizer_with(numbers: dict[str, Any]) -> Any:
    """Return a `cmaes.CMA` that has these attributes, if they are the ones that it needs."""
    optimizer = _library().CMA(mean=np.zeros(2), sigma=1.0)
    if missing := _numbers_of(optimizer).keys() - numbers.keys():
        raise RuntimeError(
            f"Install the version of cmaes that saved this search: this one needs {min(missing)}."
        )
    vars(optimizer).update(copy.deepcopy(numbers))
    return optimizer
