"""The planner for functions."""

from collections.abc import Callable, Iterator
from typing import Any, Unpack

import numpy as np

from swarm_viz.planners.minimizer.callbacks import Callback
from swarm_viz.planners.minimizer.polish import real_axes
from swarm_viz.planners.minimizer.portfolio import Portfolio
from swarm_viz.planners.minimizer.strategies import (
    Adapting,
    Descending,
    Evolving,
    Strategy,
    Sweeping,
    free_dims,
)
from swarm_viz.planners.models.base import Model
from swarm_viz.planners.models.evolution import DifferentialEvolution
from swarm_viz.planners.swarm_base import SwarmBase, SwarmOptions
from swarm_viz.swarm.checks import flag, number
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.reports import Phase, Report, StopReason
from swarm_viz.swarm.states import Array, StatesModel
from swarm_viz.swarm.stored import stored
from swarm_viz.tasks.functions.function import Function

_LAST_POLISH_AT = 0.9  # With polish=True, the share of the budget at which the best is polished.
_HOPELESS_FRAMES = 10_000  # Evaluations without one finite value, after which the search ends.
# Beyond these, a strategy's own arithmetic would take far longer than most functions.
_MOST_DESCENT_DIMS, _MOST_CMA_DIMS, _MOST_CMA_WALKERS = 1_000, 100, 1_000
# The shortest wait for a gain, in evaluations, before a search may count as converged.
_WAIT_PER_DIM, _WAIT_PER_WALKER = 100, 20


@stored(
    "Minimizer",
    version=2,
    state="clone_rate polish tol portfolio _is_sized _must_polish _last_gain",
    uses=(Portfolio, Descending, Sweeping, Adapting, Evolving),
    constants=lambda: (
        *(_LAST_POLISH_AT, _HOPELESS_FRAMES, _WAIT_PER_DIM, _WAIT_PER_WALKER),
        *(Minimizer._default_walkers,),
    ),
)
class Minimizer(SwarmBase):
    """A swarm that seeks a function's lowest value. `minimize` runs one.

    Four strategies take turns to move the walkers: quasi-Newton descents, coordinate search,
    CMA-ES and differential evolution. One that finds new best points gets more turns. A swarm
    that has settled begins again with more walkers; the best point so far is kept aside. Only a
    few walkers clone in each epoch, so that several valleys are searched at once.

    Args:
        env: A `Function`, or a function that makes one.
        model: Move by this model alone. A walker then takes back a move that made it worse.
        clone_rate: The chance that a walker which would clone in the wave does so here.
        polish: Whether to descend with SciPy from new best points; by default, unless there is a
            `model`. True also does so when nine tenths of the budget are spent.
        tol: Stop as `converged` when the second half of the search so far has improved the best
            value by no more than this share of it. By default the budget is spent.
        callback: Called after each epoch with the best point, in any of SciPy's forms. It stops
            the search by returning a true value or raising StopIteration.
        **options: Those of `Swarm`. It maximises only if the function or `minimize=False` says so.
            Without `n_walkers`, each strategy chooses its own, and a `model` has 50.
    """

    _not_saved = SwarmBase._not_saved | {"_callback", "_has_own_model", "_polish_option"}
    _default_walkers = 50
    _minimizes_by_default = True
    env: Function

    def __init__(
        self,
        env: Any,
        model: Model | Callable[[Any], Model] | None = None,
        *,
        clone_rate: float = 0.02,
        polish: bool | None = None,
        tol: float | None = None,
        callback: Callable[..., Any] | None = None,
        **options: Unpack[SwarmOptions],
    ) -> None:
        super().__init__(env, DifferentialEvolution if model is None else model, **options)
        if not isinstance(self.env, Function):
            raise TypeError(f"Minimizer needs a Function, got {self.env.name}; use plan() on it.")
        self.clone_rate = number("clone_rate", clone_rate, 0, 1)
        self.tol = None if tol is None else number("tol", tol, 0)
        self._callback = None if callback is None else Callback(callback)
        self._has_own_model = model is not None
        self._is_sized = any(
            given is not None for given in (model, options.get("walkers"), options.get("n_walkers"))
        )
        self._polish_option = None if polish is None else flag("polish", polish)
        if self._polish_option and self.env.bounds.dtype.kind != "f":
            raise ValueError(f"polish=True needs real coordinates, not {self.env.bounds.dtype}.")
        suits = model is None and 0 < len(real_axes(self.env)) <= _MOST_DESCENT_DIMS
        self.polish = suits if polish is None else bool(polish)

    def begin(self) -> Population:
        self.portfolio = self._new_portfolio()
        self.portfolio.bind(self.search, self.walkers)
        first, guesses = self.portfolio.strategy, self._count_guesses()
        if not self._is_sized:
            self.walkers.n_walkers = max(first.size(), guesses)
        swarm = super().begin()
        # A descent begins at a first guess, even if a random point happens to be better.
        has_guess = isinstance(first, Descending) and swarm.alive[:guesses].any()
        first.adopt(swarm.take(np.arange(min(guesses, swarm.n))) if has_guess else swarm)
        self.search.on_move = self._learn
        self._must_polish = bool(self._polish_option)
        self._last_gain: tuple[int, float] | None = None
        return swarm

    def play_epoch(self) -> Iterator[Phase]:
        walkers, random_state = self.walkers, self.random_state

        self.population = swarm = self._moved(self.population)
        self._note_gain()
        yield Phase.MOVE

        walkers.measure(swarm, random_state)
        yield Phase.MEASURE

        walkers.score(swarm)
        yield Phase.SCORE

        copies = (random_state.random(swarm.n) < self.clone_rate) | ~swarm.alive
        sources = np.where(copies, walkers.choose(swarm, random_state), np.arange(swarm.n))
        swarm.walkers_states.update(sources=sources)
        yield Phase.CLONE
        self.population = swarm.take(sources)

    def _moved(self, swarm: Population) -> Population:
        """Let the strategy whose turn it is move its swarm, or begin a new one."""
        portfolio, frames = self.portfolio, self.frames
        is_last_epoch = self.epoch + 1 == self.options.max_epochs
        is_late = is_last_epoch or (self.progress or 0) >= _LAST_POLISH_AT
        must_polish = self._must_polish and is_late
        if must_polish:
            self._must_polish, self.search.rationed = False, True

        kept: Population | None = swarm  # None if the strategy has to begin a new attempt.
        if must_polish or portfolio.is_turn_over(swarm):
            portfolio.next_turn(swarm, must_polish)
            kept, portfolio.strategy.swarm = portfolio.strategy.swarm, None
        strategy = portfolio.strategy
        if not self._is_sized:
            self.walkers.n_walkers = strategy.size() if kept is None else kept.n
        swarm = self._resized(kept or swarm, self.n_walkers)

        moves = swarm.n  # Those that miss the domain count too, or a turn might never end.
        if kept is None:
            swarm = strategy.begin(swarm)
        elif isinstance(strategy, Descending):
            swarm = strategy.move(swarm, to_the_end=is_last_epoch and bool(self._polish_option))
            moves = self.frames - frames
        else:
            swarm = strategy.move(swarm)
        portfolio.charge(moves)
        return swarm

    def _new_portfolio(self) -> Portfolio:
        """Return the strategies that suit the function and the options."""
        dims, strategies = free_dims(self.env), dict[str, Strategy]()
        if dims and not self._has_own_model:
            if self.polish and len(real_axes(self.env)):
                strategies["descending"] = Descending(self._is_spent)
            elif dims > _MOST_DESCENT_DIMS:  # It goes first, as it moves many coordinates at once.
                strategies["evolving"] = Evolving(self.model)
            strategies["sweeping"] = Sweeping()
            is_crowd = self._is_sized and self.n_walkers > _MOST_CMA_WALKERS
            width = self.env.bounds.high.astype(float) - self.env.bounds.low
            are_bits = (width <= self.env.whole).all()  # They have no shape for a normal to learn.
            if dims <= _MOST_CMA_DIMS and not (is_crowd or are_bits):
                strategies["adapting"] = Adapting(self.tol or 0.0)
        strategies.setdefault("evolving", Evolving(self.model))
        return Portfolio(Descending(self._is_spent) if self.polish else None, **strategies)

    def _count_guesses(self) -> int:
        start = self.options.start
        if start is None:
            return self.env.count_guesses(None)
        return 0 if start.state is None else self.env.count_guesses(start.state)

    def _learn(self, moves: StatesModel, merits: Array) -> None:
        if (model := self.portfolio.strategy.model) is not None:
            model.learn(moves, merits)

    def steer(self, **settings: float) -> None:
        super().steer(**settings)
        self._is_sized |= "n_walkers" in settings

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {
            "model": self.model if self._has_own_model else None,
            "n_walkers": self.n_walkers if self._is_sized else None,
            "clone_rate": self.clone_rate,
            "polish": self._polish_option,
            "tol": self.tol,
        }

    # Stopping.

    def dead_end(self) -> StopReason | None:
        # A swarm without a living walker is scattered again, unless the function seems empty.
        if np.isnan(self.best_reward) and (self.frames == 0 or self.frames >= _HOPELESS_FRAMES):
            return StopReason.ALL_DEAD
        is_converged = self._convergence() >= 1 and self.portfolio.has_tried_enough
        return StopReason.CONVERGED if is_converged else None

    def _note_gain(self) -> None:
        best = self.best_reward
        if self.tol is not None and not np.isnan(best):
            last = self._last_gain
            if last is None or abs(best - last[1]) > self.tol * self.search.best_size:
                self._last_gain = self.frames, best

    def _convergence(self) -> float:
        """Return how much of the wait for a gain above `tol` has passed; 0 without a `tol`."""
        if self._last_gain is None:
            return 0.0
        frames = self._last_gain[0]
        least = max(_WAIT_PER_DIM * free_dims(self.env), _WAIT_PER_WALKER * self.n_walkers)
        return (self.frames - frames) / max(frames, least)

    def _is_spent(self) -> bool:
        """Whether a limit is reached. An interrupt waits for the epoch's end, as a resume needs."""
        return self.reason_to_stop() not in (None, StopReason.INTERRUPTED, StopReason.CONVERGED)

    def _reported_epoch(self) -> Iterator[Phase | Report]:
        for event in super()._reported_epoch():
            if isinstance(event, Report) and self._callback is not None:
                x = self.search.scoring.position(self.search.best)
                if x is not None and self._callback.asks_to_stop(x, event, self._convergence()):
                    self.stop()
            yield event
