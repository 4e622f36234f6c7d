"""`Planner`: an algorithm with the task, the options and the methods that users know."""

import secrets
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from typing import Any, Self, Unpack

from swarm_viz.planners.models.base import Model
from swarm_viz.planners.models.choose import as_model
from swarm_viz.planners.runner import Runner, best_so_far, run_of
from swarm_viz.runs.observers.bars import SearchBar, check_env, showing_checks
from swarm_viz.runs.observers.final_check import attach_run
from swarm_viz.runs.observers.final_replay import has_foreseen_luck
from swarm_viz.runs.observers.interrupts import gentle_interrupts
from swarm_viz.runs.options import Options, PlannerOptions
from swarm_viz.runs.run import Run
from swarm_viz.runs.run_data import RunData
from swarm_viz.runs.searches.lines import TaskSearch
from swarm_viz.runs.searches.points import PointSearch
from swarm_viz.runs.start import Start, generator_for
from swarm_viz.runs.tables import History, seconds_of
from swarm_viz.swarm import loop
from swarm_viz.swarm.algorithm import Algorithm
from swarm_viz.swarm.checks import flag, known_keywords
from swarm_viz.swarm.limits import Stopwatch
from swarm_viz.swarm.observer import Observer
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.reports import Phase, Report, StopReason
from swarm_viz.swarm.search import Search
from swarm_viz.swarm.stored import stored
from swarm_viz.swarm.tree import Tree
from swarm_viz.tasks.environment import Environment
from swarm_viz.tasks.functions.function import Function
from swarm_viz.tasks.objects.containers import walkers_in
from swarm_viz.tasks.objects.settings import (
    derived_attributes,
    keywords_of,
    own_arguments,
    plain_setting,
)
from swarm_viz.tasks.registry import as_environment, is_factory

_MAIN_STREAM = 1
_NO_RESULT = "This planner has no result yet; call run() first."
_RESERVED = ("history", "options", "clock", "search")


@stored(
    "Planner",
    state="minimize epoch seed random_state history search population "
    "_changes _first_settings _accumulate_rewards",
    uses=(Search, PointSearch, Tree, History),
)
class Planner(Algorithm):
    """An iterator of reports, one per epoch, that `run` exhausts.

    Each iteration or `run` is a new search from the start, or from its `checkpoint`. A subclass
    writes `begin` and `play_epoch`, spends frames only through `self.search.move`, and draws only
    from `self.random_state`. It may keep any walkers for later. `check_planner` tests the rest.

    Args:
        env: An environment, a simulator or a name, or a function that makes one.
        minimize: Seek low scores. By default the task says, and a game is maximised.
        **options: The seed, limits and workers: see `PlannerOptions`.

    Attributes:
        env: The environment.
        epoch: How many epochs the search has finished.
        stop_reason: Why the search ended; None until it has.
        population: The present walkers.
        random_state: The one generator behind the whole search.
        search: Gives the first walkers, moves walkers, and keeps the best line.
    """

    search: TaskSearch
    _not_saved = frozenset(
        {"stop_reason", "_asked_to_stop", "_is_running", "_runner", "_is_between_epochs"}
        | {"env_factory", "_derived_attributes"}
    )
    _runner: Runner | None = None
    _is_running = False
    _accumulate_rewards = True
    _goes_back_to_kept_walkers = True
    _plays_online = False  # Whether its line is what its root played, and not the luckiest.
    _is_between_epochs = False  # True during an epoch that has changed nothing yet.

    def __init__(
        self, env: Any, *, minimize: bool | None = None, **options: Unpack[PlannerOptions]
    ) -> None:
        known_keywords(type(self).__name__, options, [*keywords_of(type(self)), *Options.names()])
        self.options = Options(**options)  # type: ignore[arg-type]
        self.env_factory = env if is_factory(env) else None
        self.env = as_environment(env)
        self.minimize = bool(self.env.minimize) if minimize is None else flag("minimize", minimize)
        self.epoch = 0
        self.clock = Stopwatch()

    # What a planner may define, beside `begin` and `play_epoch`.

    def dead_end(self) -> StopReason | None:
        """Say why no walker can go on, or return None if one can, of all that it keeps."""
        reason = super().dead_end()
        if reason is None or not self._goes_back_to_kept_walkers:
            return reason
        kept = walkers_in(vars(self), skip=(self.env, self.search, self.options, self._runner))
        if self.search.starts_again or any(walkers.alive.any() for walkers in kept):
            return None
        return reason

    def take_in(self, migrants: Population) -> None:
        """Between epochs, receive living walkers from other islands, the best first.

        By default they are ignored, so that islands are independent searches.
        """

    def begin_again(self) -> Population:
        """Like `begin`, for a `Controller`'s next action. Override it to keep what was learnt."""
        return self.begin()

    def _own_observers(self) -> list[Observer]:
        """Return those that follow every search of this planner."""
        return [self.history]

    def _foresaw_luck(self) -> bool:
        return has_foreseen_luck(self.search, self._plays_online)

    def _settings(self) -> dict[str, Any]:
        """Return the planner's own options, for the record."""
        return {"minimize": self.minimize}

    def _start_workers(self) -> None:
        self.env.use_workers(self.options.workers, self.options.worker_timeout, self.env_factory)

    def _stop_workers(self) -> None:
        self.env.close()

    # What users call.

    @property
    def best_reward(self) -> float:
        """The best score so far."""
        findings = self._runner.findings if self._runner else {}
        return float(findings.get("best_reward", self._begun_search().best_reward))

    @property
    def frames(self) -> int:
        """The frames spent so far."""
        return self.search.frames if hasattr(self, "search") else 0

    @property
    def settings(self) -> dict[str, Any]:
        """The options and limits, as plain data."""
        settings = self._all_settings() | self.options.settings()
        return {name: plain_setting(value) for name, value in settings.items()}

    @property
    def progress(self) -> float | None:
        """The share that is spent of the tightest budget; None if there is no budget."""
        shares = self.options.budgets(self.frames, self.epoch, self.clock.seconds).values()
        return min(max(shares), 1.0) if shares else None

    def configure(self, **options: Unpack[PlannerOptions]) -> Self:
        """Change the seed, limits or workers of later searches, and return self.

        New limits hold for a running search too.
        """
        known_keywords(f"An existing {type(self).__name__}", options, Options.names())
        self.options = replace(self.options, **options)  # type: ignore[arg-type]
        if self._is_running and hasattr(self, "search"):
            self.search.limit_to(self.options)
        return self

    def run(
        self,
        *,
        progress: bool = False,
        on_report: Callable[[Report], object] | None = None,
        on_phase: Callable[[Phase], object] | None = None,
    ) -> Run:
        """Search until a limit is reached, and return the result. An interrupt returns it early.

        Args:
            progress: Show a progress bar.
            on_report: Called with each epoch's report.
            on_phase: Called with each phase as it ends.
        """
        try:
            with (
                SearchBar(self.env.name, self.options, flag("progress", progress)) as bar,
                showing_checks(progress),
                gentle_interrupts(self.stop) as interrupts,
                closing(iter(self) if on_phase is None else self.phases()) as events,
            ):
                for event in events:
                    if isinstance(event, Report):
                        bar.show(event)
                        if on_report is not None:
                            on_report(event)
                    elif on_phase is not None:
                        on_phase(event)
                    if interrupts.came:  # Perhaps before the search began.
                        self.stop()
        except KeyboardInterrupt:
            if best_so_far(self) is None:
                raise
        except BaseException as error:
            if "run" not in vars(error):  # It came from outside the search.
                attach_run(error, best_so_far(self))
            raise
        return self.result()

    def __iter__(self) -> Generator[Report, None, None]:
        with closing(self.phases()) as events:
            yield from (event for event in events if isinstance(event, Report))

    def phases(self) -> Generator[Phase | Report, None, None]:
        """Search, yielding each phase as it ends, and then the epoch's report."""
        if self._is_running:
            raise RuntimeError("This planner is already searching; stop it, or make another.")
        self._is_running = True
        self._asked_to_stop = False
        last_runner = self._runner
        self._runner = runner = Runner(self)
        try:
            yield from runner.events()
        finally:
            self._is_running = False
            if not runner.has_begun and runner.stored_run is None:
                self._runner = last_runner  # A search that was refused costs no earlier result.

    def result(self) -> Run:
        """Return the best so far as a Run, also during a search or after one that failed."""
        runner = runner_of(self)
        if runner.stored_run is None:
            self._begun_search()
        return run_of(self, runner)

    def get_state(self) -> dict[str, Any]:
        return super().get_state() | {"clock": self.clock.seconds}

    def set_state(self, state: Any) -> None:
        super().set_state(state)
        self.search.bind(self.seed, self.random_state)
        self.clock = Stopwatch(state["clock"])
        self.clock.resume()

    # Stepping a search. A `Runner` does this for users; islands and controllers do it themselves.

    def new_search(
        self,
        kind: type[TaskSearch] | None = None,
        *,
        stream: int = _MAIN_STREAM,
        earlier: RunData | None = None,
    ) -> TaskSearch:
        """Make a search, with its seed and its generator, and check its task.

        Args:
            kind: Its class; by default the one that suits the task.
            stream: Which of the seed's random streams to draw from; each island has its own.
            earlier: An earlier stretch of this search, whose seed, line and frames it takes over.
        """
        run = earlier or (self.options.start or Start()).run
        self.seed = self._choose_seed(run)
        self.random_state = generator_for(self.seed, stream, run)
        self._open_books(earlier)
        if kind is None:
            kind = PointSearch if isinstance(self.env, Function) else TaskSearch
        self.search = kind(
            self.env, self.options, _random_model, self.minimize, self._accumulate_rewards, earlier
        )
        self.search.bind(self.seed, self.random_state)
        if stream == _MAIN_STREAM:
            check_env(self.search)
        else:  # An island, whose coordinator has done that.
            self.search.env._check_snapshots(0)
        return self.search

    def begin_search(self, observers: Sequence[Observer] = ()) -> None:
        """Let `begin` make the first walkers of the new search."""
        ours = {name: vars(self)[name] for name in _RESERVED}
        loop.begin(self, observers)
        replaced = [name for name in _RESERVED if vars(self)[name] is not ours[name]]
        if replaced:
            vars(self).update(ours)
            raise TypeError(
                f"{type(self).__name__}.begin sets self.{replaced[0]}, which Planner uses itself. "
                "Choose another name."
            )

    def continue_search(self, observers: Sequence[Observer]) -> Iterator[Phase | Report]:
        """Play epochs until there is a reason to stop, yielding their phases and reports."""
        return loop.play(self, observers)

    def _open_books(self, earlier: RunData | None) -> None:
        """Begin the history and the clock, after those of any earlier stretch."""
        self.history = History(self.options.track or ())
        self._changes: list[tuple[int, str, float]] = []
        self._first_settings = self.settings
        self.clock = Stopwatch()
        if earlier is not None:
            self.history.prepend(earlier.history)
            self._changes = list(earlier.changes.itertuples(index=False, name=None))
            self.clock = Stopwatch(seconds_of(earlier.history))
        self.epoch = len(self.history)
        self.stop_reason = None
        self._is_between_epochs = False
        self.clock.resume()

    def _all_settings(self) -> dict[str, Any]:
        return self._derived_attributes | own_arguments(self) | self._settings()

    @cached_property
    def _derived_attributes(self) -> dict[str, Any]:
        # This is first read before `begin`, so it holds none of the search's progress.
        return derived_attributes(self)

    def _choose_seed(self, run: RunData | None) -> int:
        if self.options.seed is not None:
            return self.options.seed
        return run.seed if run else secrets.randbits(32)

    def _begun_search(self) -> TaskSearch:
        if not hasattr(self, "search") or not self.search.has_begun:
            raise RuntimeError(_NO_RESULT)
        return self.search


def _random_model(env: Environment) -> Model:
    model = as_model(None, env)
    model.bind(env, env.random_state)
    return model


def runner_of(planner: Planner) -> Runner:
    """Return what runs a planner's search, or ran its last one."""
    if planner._runner is None:
        raise RuntimeError(_NO_RESULT)
    return planner._runner
