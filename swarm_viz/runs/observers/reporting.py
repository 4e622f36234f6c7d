"""Summing an epoch up: as a report, and on a progress bar."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from typing import Self

import numpy as np

from swarm_viz.runs.options import Options
from swarm_viz.runs.progress import progress_bar
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.reports import Report
from swarm_viz.swarm.search import Search
from swarm_viz.tasks.simulators.validation import steps_to_check
from swarm_viz.tasks.workers.heartbeat import listening

_shows_checks = ContextVar("shows_checks", default=False)


def make_report(
    epoch: int, seconds: float, invalid: int, search: Search, population: Population
) -> Report:
    """Return the report of an epoch that ended with `population`."""
    states = population.walkers_states
    scores = states.scores[np.isfinite(states.scores)]
    if len(scores) == 0:
        scores = np.array([search.best_reward])
    return Report(
        epoch=epoch,
        frames=search.frames,
        seconds=seconds,
        best_reward=search.best_reward,
        mean_reward=float(scores.sum() / len(scores)),
        min_reward=float(scores.min()),
        max_reward=float(scores.max()),
        episode_frames=int(search.best.walkers_states.episode_frames[0]),
        n_walkers=population.n,
        alive=int(np.count_nonzero(population.alive)),
        cloned=int(np.count_nonzero(states.sources != np.arange(population.n))),
        invalid=invalid,
        population=population,
        quantities=search.quantities.summary(search.best, population),
        _legend=search.legend,
    )


def ends_well(search: Search) -> bool:
    """Whether the best line ends its episode with a prize, or ends a running cost."""
    end = search.best.env_states
    if not end.terminals[0] or end.truncations[0] or "lives" in end:
        return False
    line = search.trajectory()
    gains = search.sign * (line["reward"] / line["frames"].clip(lower=1)).to_numpy()
    if len(gains) < 2:
        return False
    last, before = gains[-1], gains[:-1].max()
    return bool(last > before + 1e-9 or last == before < 0)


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


def warn_of_the_start(search: Search, epoch: int) -> None:
    """Warn if a search does not begin where its user may think that it does."""
    if search.branched_off and epoch == 0:
        warnings.warn(
            "start is a run whose episode is over, so the search branches off before the "
            "end of its line. That line stays the result unless a better one is found.",
            stacklevel=2,
        )


def check_env(search: Search) -> None:
    """Check a search's simulator, at a cost in proportion to the budget."""
    env = search.env
    steps = steps_to_check(search.frames_left / env.frames_per_step)
    bar = progress_bar(f"Checking {env.name}", None, "steps", _shows_checks.get(), delay=0.5)
    with bar, nullcontext() if bar.disable else listening(bar.update):
        env._check_snapshots(steps)
