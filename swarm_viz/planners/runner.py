"""One search from its start to its `Run`: the loop, with workers and observers around it."""

import warnings
from collections.abc import Generator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from swarm_viz.runs.checkpoints.store import Checkpoint, checkpointing
from swarm_viz.runs.fingerprint import Fingerprint
from swarm_viz.runs.identity import fingerprint_of
from swarm_viz.runs.observers.final_check import FinalCheck, attach_run
from swarm_viz.runs.observers.final_replay import FinalReplay
from swarm_viz.runs.observers.final_value import FinalValue
from swarm_viz.runs.observers.recorder import Recorder
from swarm_viz.runs.paths import spare_file, writable_file
from swarm_viz.runs.run import Run, load
from swarm_viz.runs.run_data import RunData, portable
from swarm_viz.runs.searches.points import PointSearch
from swarm_viz.runs.tables import changes_table
from swarm_viz.swarm.observer import Observer
from swarm_viz.swarm.reports import Phase, Report, StopReason
from swarm_viz.swarm.stored import tag_of
from swarm_viz.tasks.chance.known import declared_chance
from swarm_viz.tasks.environment import Environment
from swarm_viz.tasks.registry import copy_environment
from swarm_viz.tasks.simulators.batches import borrowed
from swarm_viz.tasks.workers.pool import SchedulerLostError

if TYPE_CHECKING:
    from swarm_viz.planners.base import Planner


class Runner:
    """Runs a planner once, and keeps what its result is made of.

    Attributes:
        planner: The planner, until its search has ended.
        has_begun: Whether its search has been made.
        fingerprint: Tells this task, planner and settings from others.
        recorder: Keeps some epochs of the search.
        findings: The fields of its `Run` that the final check has settled.
        stored_run: The run that it was about to go on from, if it was interrupted before that.
    """

    fingerprint: Fingerprint
    recorder: Recorder

    def __init__(self, planner: "Planner") -> None:
        self.planner = planner
        self.has_begun = False
        self.findings: dict[str, Any] = {}
        self.stored_run: Run | None = None
        self._is_playing = False
        self._observers: list[Observer] = []

    def events(self) -> Generator[Phase | Report, None, None]:
        """Search, and yield what the loop does. Any exception carries the best so far."""
        planner = self.planner
        try:
            with borrowed(getattr(planner.env, "simulator", None)):
                self.fingerprint = fingerprint_of(planner)
                with checkpointing(self) as checkpoint:
                    yield from self._search(checkpoint)
        except BaseException as error:
            if isinstance(error, KeyboardInterrupt) and not self._is_playing:
                self.stored_run = self._run_to_go_on_from()
            is_new = self.has_begun or self.stored_run is not None
            attach_run(error, best_so_far(planner) if is_new else None)
            raise
        finally:
            planner.stop_reason = planner.stop_reason or StopReason.INTERRUPTED
            planner.clock.pause()
            planner._stop_workers()
            # The planner keeps this runner. With no way back, both are freed as soon as it is.
            self._observers = []
            del self.planner

    @property
    def is_stopping(self) -> bool:
        """Whether the running search has been asked to stop."""
        return self.planner._asked_to_stop

    def attach(self, observer: Observer) -> None:
        """Let one more observer follow the rest of the search, unless it does already."""
        if observer not in self._observers:
            self._observers.append(observer)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_observers": []}  # A copy is followed by nobody.

    def _search(self, checkpoint: Checkpoint | None) -> Generator[Phase | Report, None, None]:
        planner = self.planner
        self.begin()
        check = self._final_check()
        if checkpoint is not None:
            checkpoint.open()
        self._is_playing = True

        self._observers = [*planner._own_observers(), self.recorder, self.recorder.coverage]
        if checkpoint is not None:
            self._observers.append(checkpoint)
        self._observers.append(check)

        # A search that its consumer leaves has a result too.
        with check, suppress(GeneratorExit):
            self._warn_of_the_start()
            planner._start_workers()
            try:
                yield from planner.continue_search(self._observers)
            except SchedulerLostError as error:
                raise SchedulerLostError(f"{error} {self._rescue(checkpoint)}") from error

    def begin(self, earlier: RunData | None = None) -> None:
        """Make the planner's search, which may go on from an `earlier` stretch of itself."""
        search = self.planner.new_search(earlier=earlier)
        self.recorder = Recorder(search)
        self.has_begun = True
        self.planner.begin_search([self.recorder.coverage])

    def result(self) -> Run:
        """Return the best so far."""
        return run_of(self.planner, self)

    def _final_check(self) -> FinalCheck:
        if isinstance(self.planner.search, PointSearch):
            return FinalValue(self)
        return FinalReplay(self)

    def _warn_of_the_start(self) -> None:
        if self.planner.search.branched_off and self.planner.epoch == 0:
            warnings.warn(
                "start is a run whose episode is over, so the search branches off before the "
                "end of its line. That line stays the result unless a better one is found.",
                stacklevel=2,
            )

    def _rescue(self, checkpoint: Checkpoint | None) -> str:
        """Save a search whose cluster is gone, even if no checkpoint was named. Say where."""
        try:
            if checkpoint is None:
                checkpoint = Checkpoint(self, writable_file(spare_file("swarm_viz-islands")))
                checkpoint.open()
            checkpoint.close()
        except (TypeError, OSError) as problem:
            return f"No checkpoint was saved: {problem}"
        return f"To go on, make the same DistributedSwarm with checkpoint={str(checkpoint.path)!r}."

    def _run_to_go_on_from(self) -> Run | None:
        options = self.planner.options
        run = options.start.run if options.start else None
        if options.checkpoint is not None:
            with suppress(ValueError, OSError):
                run = load(options.checkpoint)
        if not isinstance(run, Run):
            return None
        maker = None if run.task.spec else _env_maker(self.planner)
        return replace(portable(run, maker), stop_reason=StopReason.INTERRUPTED)


def run_of(planner: "Planner", runner: Runner) -> Run:
    """Return the best so far of the search that a runner serves, or has served."""
    if runner.stored_run is not None:
        return runner.stored_run
    search = planner.search
    end = search.best.env_states
    spec = search.env.spec()
    simulator = search.env.simulator
    run = Run(
        name=planner.env.name,
        planner=tag_of(planner),
        seed=planner.seed,
        settings=planner._first_settings | {"seed": planner.seed},
        best_reward=search.best_reward,
        best_position=search.scoring.position(search.best),
        frames=search.frames,
        stop_reason=planner.stop_reason or StopReason.INTERRUPTED,
        terminated=bool(end.terminals[0] and not end.truncations[0]),
        truncated=bool(end.truncations[0]),
        foresaw_luck=simulator is not None and declared_chance(simulator) is not False,
        confirmed=False,
        fingerprint=runner.fingerprint,
        history=planner.history.table(),
        trajectory=search.trajectory(),
        changes=changes_table(planner._changes),
        _spec=spec,
        _env_maker=None if spec else _env_maker(planner),
        _scoring=search.scoring,
        _origin=search.origin if search.scoring.path_matters else None,
        _last_report=runner.recorder.last_report,
        _recording=runner.recorder.snapshot(getattr(planner, "island_history", None)),
    )
    return replace(run, **runner.findings)


def best_so_far(planner: "Planner") -> Run | None:
    """Return the result of a search that has failed; None if it has none."""
    try:
        return planner.result()
    except Exception:  # It never began, and its own error is the one to report.
        return None


def _env_maker(planner: "Planner") -> partial[Environment]:
    return partial(copy_environment, planner.env, planner.env_factory)
