"""Progress bars: that of a search, and that of the check before it."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from typing import Self

from swarm_viz.runs.options import Options
from swarm_viz.runs.progress import progress_bar
from swarm_viz.runs.searches.lines import TaskSearch
from swarm_viz.swarm.reports import Report
from swarm_viz.tasks.simulators.validation import steps_to_check
from swarm_viz.tasks.workers.heartbeat import listening

_shows_checks = ContextVar("shows_checks", default=False)


class SearchBar:
    """A progress bar over a search's frames, or over its epochs if only those are limited."""

    def __init__(self, name: str, options: Options, show: bool) -> None:
        self._by_epoch = options.max_frames is None and options.max_epochs is not None
        total = options.max_epochs if self._by_epoch else options.max_frames
        self._bar = progress_bar(name, total, "epochs" if self._by_epoch else "frames", show)

    def show(self, report: Report) -> None:
        """Move the bar to where a report stands."""
        if not self._bar.disable:
            done = report.epoch if self._by_epoch else report.frames
            self._bar.set_postfix_str(f"best {report.best_reward:,.6g}", refresh=False)
            self._bar.update(min(done, self._bar.total or done) - self._bar.n)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()


@contextmanager
def showing_checks(show: bool) -> Iterator[None]:
    """Let the searches in this block show the progress of a slow check of their simulator."""
    token = _shows_checks.set(show or _shows_checks.get())
    try:
        yield
    finally:
        _shows_checks.reset(token)


def check_env(search: TaskSearch) -> None:
    """Check a search's simulator, at a cost in proportion to the budget."""
    env = search.env
    steps = steps_to_check(search.frames_left / env.frames_per_step)
    bar = progress_bar(f"Checking {env.name}", None, "steps", _shows_checks.get(), delay=0.5)
    with bar, nullcontext() if bar.disable else listening(bar.update):
        env._check_snapshots(steps)
