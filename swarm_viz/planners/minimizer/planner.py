"""The planner for functions."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Unpack

import numpy as np

from swarm_viz.planners.minimizer import decisions
from swarm_viz.planners.minimizer.callbacks import Callback
from swarm_viz.planners.minimizer.cube import real_axes
from swarm_viz.planners.minimizer.decisions import Decisions
from swarm_viz.planners.minimizer.descent import Descent
from swarm_viz.planners.minimizer.portfolio import Portfolio
from swarm_viz.planners.minimizer.strategies import (
    Adapting,
    Descending,
    Evolving,
    Strategy,
    SwarmStrategy,
    Sweeping,
    free_dims,
)
from swarm_viz.planners.minimizer.trial import Trial
from swarm_viz.planners.minimizer.tuning import Tuning
from swarm_viz.planners.models.base import Model
from swarm_viz.planners.models.evolution import DifferentialEvolution
from swarm_viz.planners.swarm_base import SwarmBase, SwarmOptions
from swarm_viz.runs.searches.points import PointSearch
from swarm_viz.swarm.checks import flag, number
from swarm_viz.swarm.observer import Observer
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.reports import Phase, Report, StopReason
from swarm_viz.swarm.states import Array, StatesModel
from swarm_viz.swarm.stored import stored
from swarm_viz.swarm.walkers import Walkers
from swarm_viz.tasks.functions.function import Function


@stored(
    "Minimizer",
    version=2,
    state="clone_rate polish tol portfolio _is_sized _must_polish _last_gain",
    tuning=Tuning,
    uses=(Portfolio, Descending, Sweeping, Adapting, Evolving),
)
class Minimizer(SwarmBase):
    """A swarm that seeks a function's lowest value. `minimize` runs one.

    Its epoch has the wave's four phases, but its results come from how the walkers move. Four
    strategies take turns at that, each with a swarm of its own:

    - A descent: the walkers scatter, and the best follows finite-difference gradients downhill,
      by SciPy's SLSQP or L-BFGS-B. It suits smooth functions and small budgets.
    - Coordinate search: they leave the best point, each along one axis. It suits many valleys in
      nearly independent coordinates.
    - CMA-ES: they are drawn from a normal that learns the valley's shape. It suits slanted, rough
      or rippled valleys, and has the largest share of the evaluations.
    - Differential evolution: each steps by the difference of two others, and takes back a move
      that made it worse. It suits long searches of many valleys.

    A strategy asks for points, and the planner moves walkers there and tells it their values. The
    next turn goes to the strategy that is furthest behind its share of the evaluations, and a turn
    that finds a new best point counts less. Between turns, a descent polishes a new best point. A
    swarm that has settled begins again with more walkers; the best point is kept aside.

    Only a few walkers clone in each epoch, so that several valleys are searched at once. That
    matters to evolution, as the other strategies do not go on from where each walker stands.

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
    tuning = Tuning()
    _default_walkers = 50
    _minimizes_by_default = True
    env: Function
    search: PointSearch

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
        sizes = model, options.get("walkers"), options.get("n_walkers")
        self._is_sized = any(given is not None for given in sizes)

        self._polish_option = None if polish is None else flag("polish", polish)
        if self._polish_option and self.env.bounds.dtype.kind != "f":
            raise ValueError(f"polish=True needs real coordinates, not {self.env.bounds.dtype}.")
        self.polish = self._uses_descents()

    def begin(self) -> Population:
        self.polish = self._uses_descents()  # The tuning may have been replaced.
        self.portfolio = self._new_portfolio()
        self.portfolio.bind(self.search, self.walkers)
        first_strategy = self.portfolio.strategy
        guesses = self._count_guesses()
        if not self._is_sized:
            self.walkers.n_walkers = max(first_strategy.size(), guesses)

        swarm = super().begin()
        if isinstance(first_strategy, Descending) and swarm.alive[:guesses].any():
            # A descent begins at a first guess, even if a random point happens to be better.
            first_strategy.adopt(swarm.take(np.arange(min(guesses, swarm.n))))
        else:
            first_strategy.adopt(swarm)

        self.search.teach(self._learn)
        self._must_polish = bool(self._polish_option)
        self._last_gain: tuple[int, float] | None = None  # After how many frames, and to what.
        return swarm

    def play_epoch(self) -> Iterator[Phase]:
        walkers = self.walkers
        random_state = self.random_state

        # 1. The strategy whose turn it is moves its swarm.
        swarm, is_new_attempt = self._swarm_of_the_turn()
        swarm, of_the_strategy = self._move(swarm, is_new_attempt)
        self.population = swarm
        self._note_gain()
        yield Phase.MOVE

        # 2. Each walker measures its distance to a random companion.
        walkers.measure(swarm, random_state)
        yield Phase.MEASURE

        # 3. Its value and that distance make its virtual reward.
        walkers.score(swarm)
        yield Phase.SCORE

        # 4. The dead clone, and a few of those that would in the wave.
        may_clone = (random_state.random(swarm.n) < self.clone_rate) | ~swarm.alive
        rows = np.arange(swarm.n)
        sources = np.where(may_clone, walkers.choose(swarm, random_state), rows)
        swarm.walkers_states.update(sources=sources)
        clones = sources != rows
        self._explain(swarm, clones, of_the_strategy)
        yield Phase.CLONE
        if clones.any():
            self.population = swarm.take(sources)

    def continue_search(self, observers: Sequence[Observer]) -> Iterator[Phase | Report]:
        try:
            for event in super().continue_search(observers):
                if isinstance(event, Report):
                    self._call_back(event)
                yield event
        finally:
            self.portfolio.close()

    # Moving.

    def _swarm_of_the_turn(self) -> tuple[Population, bool]:
        """Pass the turn on if it is over. Return who moves, and whether they begin an attempt."""
        portfolio = self.portfolio
        must_polish = self._must_polish and self._is_late
        if must_polish:
            self._must_polish = False
            self.search.note_budget_cut()

        swarm = self.population
        is_new_attempt = False
        if must_polish or portfolio.is_turn_over(swarm):
            portfolio.next_turn(swarm, must_polish)
            is_new_attempt = portfolio.strategy.swarm is None
            swarm = portfolio.strategy.swarm or swarm
            portfolio.strategy.swarm = None

        if not self._is_sized:
            self.walkers.n_walkers = portfolio.strategy.size() if is_new_attempt else swarm.n
        return self._resized(swarm, self.n_walkers), is_new_attempt

    def _move(self, swarm: Population, is_new_attempt: bool) -> tuple[Population, Decisions]:
        """Evaluate what the strategy asks for. Return its swarm after that, and its decisions."""
        strategy = self.portfolio.strategy
        if is_new_attempt:
            strategy.restart(swarm)
        must_scatter = strategy.must_scatter(is_new_attempt)

        if isinstance(strategy, Descending) and not must_scatter:
            frames_before = self.frames
            self._descend(strategy.descent)
            self.portfolio.charge(self.frames - frames_before)
            return strategy.after_descent(swarm)

        made: Decisions = {}
        if self.search.frames_left < swarm.n:
            made[decisions.UNPAID] = np.arange(swarm.n) >= self.search.frames_left
        # Moves that miss the domain are charged too, or a turn might never end.
        self.portfolio.charge(swarm.n)
        if must_scatter:
            points, _ = self.env.draw(swarm.n)
            swarm = self._evaluate(Trial.at(points, swarm))
            strategy.adopt(swarm)
            return swarm, made | {decisions.SCATTERED: True}

        assert isinstance(strategy, SwarmStrategy)
        trial = strategy.ask(swarm)
        moved = self._evaluate(trial)
        swarm, of_the_strategy = strategy.tell(swarm, moved)
        if swarm is not moved:  # Some have gone back, so their moves are no longer in the swarm.
            self.search.explain(moved, of_the_strategy)
        return swarm, made | of_the_strategy

    def _descend(self, descent: Descent) -> None:
        for trial in descent.ask(to_the_end=self._is_last_epoch and bool(self._polish_option)):
            if self._is_spent():
                return
            if trial.walkers.n <= self.search.frames_left:
                descent.tell(self._evaluate(trial))
            else:  # A part of a gradient is of no use.
                self.search.note_budget_cut()
                descent.tell(None)

    def _evaluate(self, trial: Trial) -> Population:
        return self.search.move(trial.walkers, trial.moves)

    def _explain(self, swarm: Population, clones: Array, of_the_strategy: Decisions) -> None:
        """Record why each walker clones; for one that does not, what its strategy did with it."""
        if type(self.walkers).choose is not Walkers.choose:  # Only that knows its own reasons.
            return
        is_dead = swarm.env_states.oobs
        of_cloning: Decisions = {}
        if is_dead.any():
            of_cloning[decisions.REPLACED] = is_dead & clones
            of_cloning[decisions.STRANDED] = is_dead
        if clones.any():
            of_cloning[decisions.CLONED] = clones
        self.search.explain(swarm, of_cloning | of_the_strategy)

    @property
    def _is_last_epoch(self) -> bool:
        return self.epoch + 1 == self.options.max_epochs

    @property
    def _is_late(self) -> bool:
        return self._is_last_epoch or (self.progress or 0) >= self.tuning.last_polish_at

    # Setting up.

    def _uses_descents(self) -> bool:
        if self._polish_option is not None:
            return self._polish_option
        if self._has_own_model:
            return False
        return 0 < len(real_axes(self.env)) <= self.tuning.max_descent_dims

    def _new_portfolio(self) -> Portfolio:
        """Return the strategies that suit the function and the options."""
        tuning = self.tuning
        dims = free_dims(self.env)
        strategies: dict[str, Strategy] = {}
        if dims and not self._has_own_model:
            if self.polish and len(real_axes(self.env)):
                strategies["descending"] = Descending(tuning)
            elif dims > tuning.max_descent_dims:
                # Evolution goes first, as it moves many coordinates at once.
                strategies["evolving"] = Evolving(tuning, self.model)
            strategies["sweeping"] = Sweeping(tuning)
            if self._suits_cma():
                strategies["adapting"] = Adapting(tuning, self.tol or 0.0)
        strategies.setdefault("evolving", Evolving(tuning, self.model))
        polishing = Descending(tuning) if self.polish else None
        return Portfolio(tuning, polishing, **strategies)

    def _suits_cma(self) -> bool:
        if free_dims(self.env) > self.tuning.max_cma_dims:
            return False
        if self._is_sized and self.n_walkers > self.tuning.max_cma_walkers:
            return False
        # Bits have no shape for a normal to learn.
        width = self.env.bounds.width
        is_bit = self.env.whole & (width <= 1)
        return not (is_bit | (width == 0)).all()

    def _count_guesses(self) -> int:
        start = self.options.start
        if start is None:
            return self.env.count_guesses(None)
        if start.state is None:  # It is a run.
            return 0
        return self.env.count_guesses(start.state)

    def _learn(self, moves: StatesModel, merits: Array) -> None:
        if (model := self.portfolio.strategy.model) is not None:
            model.learn(moves, merits)

    def steer(self, **settings: float) -> None:
        super().steer(**settings)
        if "n_walkers" in settings:
            self._is_sized = True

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
        seems_empty = self.frames == 0 or self.frames >= self.tuning.hopeless_frames
        if seems_empty and np.isnan(self.best_reward):
            return StopReason.ALL_DEAD
        if self._convergence() >= 1 and self.portfolio.has_tried_enough:
            return StopReason.CONVERGED
        return None

    def _note_gain(self) -> None:
        """Remember when the best value last improved by more than `tol`."""
        best = self.best_reward
        if self.tol is None or np.isnan(best):
            return
        tolerated = self.tol * self.search.best_size
        if self._last_gain is None or abs(best - self._last_gain[1]) > tolerated:
            self._last_gain = self.frames, best

    def _convergence(self) -> float:
        """Return how much of the wait for a gain above `tol` has passed; 0 without a `tol`."""
        if self._last_gain is None:
            return 0.0
        frames_at_gain, _ = self._last_gain
        wait = max(
            frames_at_gain,
            self.tuning.min_wait_per_dim * free_dims(self.env),
            self.tuning.min_wait_per_walker * self.n_walkers,
        )
        return (self.frames - frames_at_gain) / wait

    def _is_spent(self) -> bool:
        """Whether a limit is reached. An interrupt waits for the epoch's end, as a resume needs."""
        return self.reason_to_stop() not in (None, StopReason.INTERRUPTED, StopReason.CONVERGED)

    def _call_back(self, report: Report) -> None:
        if self._callback is None:
            return
        x = self.search.scoring.position(self.search.best)
        if x is not None and self._callback.asks_to_stop(x, report, self._convergence()):
            self.stop()
