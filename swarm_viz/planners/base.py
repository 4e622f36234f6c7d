"""What every planner shares: its life cycle, its reports and its result."""

import secrets
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, nullcontext, suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, Self, Unpack

from swarm_viz.planners.earlier_names import give_both_names
from swarm_viz.planners.guards import checked_phases, checked_walkers, keeping_its_books
from swarm_viz.planners.luck import has_foreseen_luck
from swarm_viz.planners.results import best_so_far, run_of, stored_run
from swarm_viz.planners.warm_start import first_action, play_rest_of_last_line
from swarm_viz.runs.checkpoints.store import Checkpoint, checkpointing
from swarm_viz.runs.identity import fingerprint_of
from swarm_viz.runs.observers.ending import attach_run, confirming
from swarm_viz.runs.observers.final_value import FinalValue
from swarm_viz.runs.observers.interrupts import gentle_interrupts
from swarm_viz.runs.observers.reporting import (
    SearchBar,
    check_env,
    ends_well,
    make_report,
    showing_checks,
    warn_of_the_start,
)
from swarm_viz.runs.options import Options, PlannerOptions, Stopwatch
from swarm_viz.runs.run import Run
from swarm_viz.runs.run_data import RunData
from swarm_viz.runs.start import Start, generator_for
from swarm_viz.runs.tables import History, seconds_of
from swarm_viz.swarm.checks import flag, known_keywords
from swarm_viz.swarm.population import Population, walkers_in
from swarm_viz.swarm.reports import Phase, Report, StopReason
from swarm_viz.swarm.search import OutOfFramesError, Search
from swarm_viz.swarm.stateful import Stateful
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.stored import stored
from swarm_viz.swarm.tree import Tree
from swarm_viz.tasks.objects.settings import (
    derived_attributes,
    keywords_of,
    own_arguments,
    plain_setting,
)
from swarm_viz.tasks.registry import as_environment, is_factory
from swarm_viz.tasks.simulators.batches import borrowed

# Moves of the dead, or out of a function's domain, cost nothing, so `max_frames` would never come.
_MAX_FUTILE_MOVES = 1_000


@stored(
    "Planner",
    state="minimize epoch seed random_state history search population "
    "_changes _first_settings _invalid_reported _accumulate_rewards _starts_again",
    uses=(Search, Tree, History),
)
class Planner(Stateful, ABC):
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

    _not_saved = frozenset(
        {
            "stop_reason",
            "_asked_to_stop",
            "_is_running",
            "_last_report",
            "_checkpoint",
            "_stored_run",
            "_findings",
            "env_factory",
            "_derived_attributes",
        }
    )
    _checkpoint: Checkpoint | None = None
    _stored_run: Run | None = None
    _accumulate_rewards = True
    _goes_back_to_kept_walkers = True
    _starts_again = False
    _plays_online = False  # Whether its line is what its root played, and not the luckiest.

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "_epoch" in vars(cls):  # Those planners end when their present walkers are dead.
            cls._goes_back_to_kept_walkers = False
        give_both_names(cls)

    def __init__(
        self, env: Any, *, minimize: bool | None = None, **options: Unpack[PlannerOptions]
    ) -> None:
        known_keywords(type(self).__name__, options, [*keywords_of(type(self)), *Options.names()])
        self.options = Options(**options)  # type: ignore[arg-type]
        self.env_factory = env if is_factory(env) else None
        self.env = as_environment(env)
        self.minimize = bool(self.env.minimize) if minimize is None else flag("minimize", minimize)
        self.epoch = 0
        self.stop_reason: StopReason | None = None
        self.clock = Stopwatch()
        self._asked_to_stop = self._is_running = False
        self._last_report: Report | None = None
        self._findings: dict[str, Any] = {}  # The fields of its Run that its books do not hold.

    # What a planner defines.

    def begin(self) -> Population:
        """Set up a new search, and return its first walkers, from `self.search.start`."""
        return self.search.start(1)

    @abstractmethod
    def play_epoch(self) -> Population | Iterator[Phase]:
        """Play one epoch, and return the walkers to report. They become `self.population`.

        To show the phases of an epoch, write it as a generator: set `self.population`, and yield
        each `Phase` as it ends. The report shows the population as it stood at the last yield.
        """

    def dead_end(self) -> StopReason | None:
        """Say why no walker can go on, or return None if one can, of all that it keeps."""
        if self.population.alive.any():
            return None
        if self._goes_back_to_kept_walkers:
            kept = walkers_in(vars(self), (self.env, self.search, self.options, self._last_report))
            if self._starts_again or any(walkers.alive.any() for walkers in kept):
                return None
        reached_cap = self.population.env_states.truncations.any()
        return StopReason.FINISHED if reached_cap else StopReason.ALL_DEAD

    def take_in(self, migrants: Population) -> None:
        """Between epochs, receive living walkers from other islands, the best first.

        By default they are ignored, so that islands are independent searches.
        """

    def replan(self) -> Any:
        """For a `Controller`: search from `search.start`, one step on, and return an action.

        The rest of the last best line competes with a search that `begin_again` sets up.
        """
        with self.search.looking_ahead() if self._plays_online else nullcontext():
            play_rest_of_last_line(self.search)
        self.epoch, self.population = 0, self.begin_again()
        self.history.clear()
        deque(self.continue_search(), maxlen=0)
        return first_action(self.search)

    def begin_again(self) -> Population:
        """Like `begin`, for a `Controller`'s next action. Override it to keep what was learnt."""
        return self.begin()

    def _foresaw_luck(self) -> bool:
        return has_foreseen_luck(self.search, self._plays_online)

    def _nodes_in_use(self) -> list[Array]:
        """Return the tree nodes of walkers that exist only in another process."""
        return []

    def _settings(self) -> dict[str, Any]:
        """Return the planner's own options, for the record."""
        return {"minimize": self.minimize}

    def _all_settings(self) -> dict[str, Any]:
        return self._derived_attributes | own_arguments(self) | self._settings()

    @cached_property
    def _derived_attributes(self) -> dict[str, Any]:
        # This is first read before `begin`, so it holds none of the search's progress.
        return derived_attributes(self)

    # What users call.

    @property
    def best_reward(self) -> float:
        """The best score so far."""
        return float(self._findings.get("best_reward", self._begun_search().best_reward))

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
        """Change the seed, limits or workers of later searches, and return self."""
        known_keywords(f"An existing {type(self).__name__}", options, Options.names())
        self.options = replace(self.options, **options)  # type: ignore[arg-type]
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
            if "run" not in vars(error):  # It came from a callback.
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
        self._is_running, self._asked_to_stop = True, False
        self._stored_run = None
        earlier_search, has_resumed = vars(self).get("search"), False
        try:
            with borrowed(getattr(self.env, "simulator", None)):
                self._findings = {"fingerprint": fingerprint_of(self)}
                with checkpointing(self) as self._checkpoint:
                    self.start_search()
                    value = FinalValue(self.search)
                    if self._checkpoint is not None:
                        self._checkpoint.open()
                    has_resumed = True
                    # A search that its consumer leaves has a result too.
                    with confirming(self, value), suppress(GeneratorExit):
                        warn_of_the_start(self.search, self.epoch)
                        self._start_workers()
                        events = value.follow(self.search, self.continue_search())
                        yield from self._checkpoint.follow(events) if self._checkpoint else events
        except BaseException as error:
            if not has_resumed and isinstance(error, KeyboardInterrupt):
                self._stored_run = stored_run(self)
            is_new = vars(self).get("search") is not earlier_search
            attach_run(error, best_so_far(self) if is_new or self._stored_run else None)
            raise
        finally:
            self.stop_reason = self.stop_reason or StopReason.INTERRUPTED
            self._is_running, self._checkpoint = False, None
            self.clock.pause()
            self._stop_workers()

    def stop(self) -> None:
        """End the search after the present epoch."""
        self._asked_to_stop = True

    def result(self) -> Run:
        """Return the best so far as a Run, also during a search or after one that failed."""
        if self._stored_run is not None:
            return self._stored_run
        self._begun_search()
        return run_of(self)

    def get_state(self) -> dict[str, Any]:
        return super().get_state() | {"clock": self.clock.seconds}

    def set_state(self, state: Any) -> None:
        super().set_state(state)
        self.search.bind(self.seed, self.random_state)
        self.clock = Stopwatch(state["clock"])
        self.clock.resume()

    # Stepping a search. `phases` does this with workers and a checkpoint; islands do it alone.

    def start_search(
        self,
        *,
        stream: int = 1,
        first_node: int = 1,
        earlier: RunData | None = None,
        for_a_controller: bool = False,
    ) -> None:
        """Make a new search ready for its first epoch.

        Args:
            stream: Which of the seed's random streams to draw from; each island has its own.
            first_node: The id of the first move in the history tree.
            earlier: An earlier stretch of this search, whose seed, best line, history, frames
                and time it takes over.
            for_a_controller: Whether `replan` will be called, from one state after another.
        """
        run = earlier or (self.options.start or Start()).run
        self.seed = self._choose_seed(run)
        self.random_state = generator_for(self.seed, stream, run)
        self.epoch, self.stop_reason, self._last_report = 0, None, None
        self.history, self.clock = History(self.options.track or ()), Stopwatch()
        self._changes: list[tuple[int, str, float]] = []
        if earlier is not None:
            self.history.prepend(earlier.history)
            self.epoch, self.clock = len(self.history), Stopwatch(seconds_of(earlier.history))
            self._changes = list(earlier.changes.itertuples(index=False, name=None))
        self.clock.resume()
        self._first_settings = self.settings
        self._invalid_reported = 0
        vars(self).pop("_starts_again", None)
        self.search = Search(
            self.env, self.options, self.minimize, self._accumulate_rewards, earlier
        )
        self.search.serves_a_controller = for_a_controller
        self.search.bind(self.seed, self.random_state)
        if stream == 1:
            check_env(self.search)
        else:  # An island, whose coordinator has done that.
            self.search.env._check_snapshots(0)
        self.search.tree.skip_to(first_node)
        with keeping_its_books(self):
            self.population = checked_walkers(self, "begin", self.begin())

    def continue_search(self) -> Iterator[Phase | Report]:
        """Play epochs until there is a reason to stop, yielding their phases and reports."""
        while (reason := self.reason_to_stop()) is None:
            yield from self._reported_epoch()
        is_won = reason == StopReason.ALL_DEAD and ends_well(self.search)
        self.stop_reason = StopReason.FINISHED if is_won else reason

    def reason_to_stop(self) -> StopReason | None:
        """Say why the search must end now, or return None if it may go on."""
        limit, sign = self.options.reward_limit, self.search.sign
        if limit is not None and sign * self.best_reward >= sign * limit:
            return StopReason.REWARD_LIMIT
        if self.search.futile_moves >= _MAX_FUTILE_MOVES:
            return StopReason.ALL_DEAD
        budgets = self.options.budgets(self.frames, self.epoch, self.clock.seconds)
        spent = next((reason for reason, share in budgets.items() if share >= 1), None)
        return self.dead_end() or spent or (StopReason.INTERRUPTED if self._asked_to_stop else None)

    def _reported_epoch(self) -> Iterator[Phase | Report]:
        search, shown = self.search, self.population
        before = search.frames, search.futile_moves
        search.has_started = False
        with suppress(OutOfFramesError):
            for phase in self._phases_of_epoch():
                shown = self.population
                yield phase
        if search.has_started:
            self._starts_again = True
        self.epoch += 1
        if (search.frames, search.futile_moves) == before and self.options.max_epochs is None:
            search.futile_moves += 1
        invalid, self._invalid_reported = search.invalid - self._invalid_reported, search.invalid
        report = make_report(self.epoch, self.clock.seconds, invalid, search, shown)
        self.history.append(report.row())
        self._last_report = report
        search.recorder.note(report, search.tree, search.best)
        search.prune(self._nodes_in_use)
        yield report

    def _phases_of_epoch(self) -> Iterator[Phase]:
        played = self.play_epoch()
        if isinstance(played, Iterator):
            return checked_phases(self, played)
        self.population = checked_walkers(self, "play_epoch", played)
        return iter([Phase.MOVE])

    def _choose_seed(self, run: RunData | None) -> int:
        if self.options.seed is not None:
            return self.options.seed
        return run.seed if run else secrets.randbits(32)

    def _start_workers(self) -> None:
        self.env.use_workers(self.options.workers, self.options.worker_timeout, self.env_factory)

    def _stop_workers(self) -> None:
        self.env.close()

    def _begun_search(self) -> Search:
        if not hasattr(self, "search") or not hasattr(self.search, "best"):
            raise RuntimeError("This planner has no result yet; call run() first.")
        return self.search


give_both_names(Planner)
