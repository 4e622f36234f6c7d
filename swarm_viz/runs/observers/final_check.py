"""The end of a search: no score leaves it unconfirmed, and no error loses what it has found."""

from abc import ABC, abstractmethod
from contextlib import suppress
from typing import TYPE_CHECKING, Self

from swarm_viz.runs.identity import fingerprint_of
from swarm_viz.runs.run import Run
from swarm_viz.swarm.observer import Observer
from swarm_viz.tasks.workers.pool import SchedulerLostError, WorkerError

if TYPE_CHECKING:
    from swarm_viz.planners.runner import Runner

_NOTE = "The best so far is this exception's `run`"


class FinalCheck(Observer, ABC):
    """Confirms the result of the search in its `with` block, however that ends."""

    def __init__(self, runner: "Runner") -> None:
        self._runner = runner

    @abstractmethod
    def confirm(self, is_interrupted: bool) -> None:
        """Take a last look at the result. Put what that shows into the runner's `findings`."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is None:
            self._look(is_interrupted=False)
        elif not _is_deadly(error):
            with suppress(Exception):  # The search's own error is the one to report.
                self._look(is_interrupted=not isinstance(error, Exception))

    def _look(self, is_interrupted: bool) -> None:
        runner = self._runner
        try:
            self.confirm(is_interrupted)
        finally:  # What has changed during the search, such as a counter, identifies nothing.
            runner.fingerprint = runner.fingerprint.settled(fingerprint_of(runner.planner))


def _is_deadly(error: BaseException) -> bool:
    """Whether a replay could kill this process, as the search has killed a worker."""
    return isinstance(error, WorkerError) and not isinstance(error, SchedulerLostError)


def attach_run(error: BaseException, run: Run | None) -> None:
    """Let an exception carry the best so far, or None if the search has nothing yet."""
    vars(error)["run"] = run
    notes = [note for note in getattr(error, "__notes__", ()) if not note.startswith(_NOTE)]
    if run is not None and isinstance(error, Exception):
        notes.append(f"{_NOTE} (in a notebook, `sys.last_value.run`): {run!r}")
    if notes or hasattr(error, "__notes__"):
        vars(error)["__notes__"] = notes
