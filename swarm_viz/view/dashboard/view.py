"""What a dashboard shows of one search."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeGuard

import holoviews as hv

from swarm_viz import plots
from swarm_viz.compat import unsubscribe
from swarm_viz.planners.base import Planner, runner_of
from swarm_viz.planners.islands.planner import DistributedSwarm
from swarm_viz.runs.run import Run
from swarm_viz.runs.run_data import FORESEEN_LUCK
from swarm_viz.swarm.checks import choice
from swarm_viz.swarm.reports import StopReason
from swarm_viz.tasks.simulators.pictures import to_rgb
from swarm_viz.view.dashboard import status
from swarm_viz.view.display.film import Shot
from swarm_viz.view.display.layout import Layout
from swarm_viz.view.display.pane import FilmPane, Pane, failed_pane
from swarm_viz.view.display.plot_pane import panes_of
from swarm_viz.view.plots.family import fan_sketch
from swarm_viz.view.plots.sources import tracked_by
from swarm_viz.view.streams.feed import Feed
from swarm_viz.view.streams.scene import NO_PICTURES

MAX_PLOTS = 40
_OWN_CURVES = 3  # How many tracked quantities the default view shows.

PlotSource = str | Callable[[Feed], Any] | Any

_NAMED: dict[str, Callable[[Feed], Any]] = {
    **{
        name: getattr(plots, name)
        for name in (
            *("screen", "curve", "ghosts", "mosaic", "tree", "histogram", "shares", "summary"),
            *("walkers", "projection", "density", "visits", "landscape", "islands"),
            *("futures", "coverage"),
        )
    },
    **{
        f"{quantity}_{kind.__name__}": partial(kind, quantity=quantity)
        for kind in (plots.histogram, plots.landscape)
        for quantity in ("reward", "distance", "virtual_reward", "novelty", "danger")
    },
}


def checked_plots(sources: PlotSource | Sequence[PlotSource] | None) -> list[Any] | None:
    """Return a list of functions and HoloViews objects, with names looked up."""
    if sources is None:
        return None
    listed = list(sources) if isinstance(sources, list | tuple) else [sources]
    if len(listed) > MAX_PLOTS:
        raise ValueError(f"A dashboard takes at most {MAX_PLOTS} plots, got {len(listed)}.")
    for source in listed:
        if inspect.isclass(source) or not (
            isinstance(source, str | hv.core.Dimensioned) or callable(source)
        ):
            raise TypeError(
                "Each plot must be a name, a function that takes a Feed, or a HoloViews object; "
                f"got {source!r}."
            )
    return [_NAMED[choice("A plot", s, _NAMED)] if isinstance(s, str) else s for s in listed]


def panes_from(source: Any, subject: Feed | Run) -> list[Pane]:
    """Return the panes of a HoloViews object, or of the one that a function makes of a subject."""
    plot = source if isinstance(source, hv.core.Dimensioned) else source(subject)
    if not isinstance(plot, hv.core.Dimensioned):
        raise TypeError(f"It must give a HoloViews object, not {type(plot).__name__}.")
    return panes_of(plot)


def default_plots(feed: Feed, as_images: bool = False) -> list[Any]:
    """Choose the plots that suit a task. Images are too slow to draw for moving trails."""
    planner = feed.planner
    is_islands = isinstance(planner, DistributedSwarm)
    curve = plots.islands if is_islands else partial(plots.curve, x="frames")
    own = [partial(plots.curve, y=name, x="frames") for name in tracked_by(feed)[:_OWN_CURVES]]
    if _draws_own_frames(planner):
        return [plots.screen, curve, *own]
    if as_images:
        return [plots.screen if feed.has_pictures else plots.futures, curve, *own]
    return [plots.futures, plots.tree, curve, *own]


def _draws_own_frames(planner: Planner) -> TypeGuard[DistributedSwarm]:
    usual = DistributedSwarm.stream_progress
    return isinstance(planner, DistributedSwarm) and type(planner).stream_progress is not usual


class View:
    """A layout of a feed's plots, under its status line."""

    def __init__(
        self, feed: Feed, sources: list[Any] | None, title: str, is_paced: bool = False
    ) -> None:
        self._feed, self._title, self._is_paced = feed, title, is_paced
        self._undo: list[Callable[[], None]] = []
        known = len(feed.listeners)
        chosen = default_plots(feed) if sources is None else sources
        self.layout = Layout([pane for source in chosen for pane in self._panes(source, chosen)])
        self.layout.enlarge_first(bool(chosen) and chosen[0] is plots.futures)
        self._undo += [partial(feed.listeners.remove, new) for new in feed.listeners[known:]]
        self.report()

    def report(self, note: str | None = None) -> None:
        """Update the status line. By default its note says what runs, or why that ended."""
        planner = self._feed.planner
        if self._feed.scene_pipe.data is None:
            heading = status.heading(self._title, note or "Starting", {}, 0, planner.options.seed)
        else:
            reason, share = planner.stop_reason, planner.progress or 0.0
            spent = (planner.best_reward, planner.frames, planner.clock.seconds)
            has_estimate = not (reason or self._is_paced)  # The clock leaves out a pace's waits.
            values = status.figures(*spent, share if has_estimate else None, planner.env.scoring)
            running = f"{type(planner).__name__}, epoch {planner.epoch:,}"
            note = note or (status.stop_note(reason) if reason else running)
            if reason and planner.env.scoring.path_matters:
                remarks = [note.rstrip(".")]
                if not planner.search.best.env_states.terminals[0]:
                    remarks.append("episode unfinished")
                if runner_of(planner).findings.get("foresaw_luck"):
                    remarks.append(FORESEEN_LUCK)
                note = "; ".join(remarks)
            is_complete = reason not in (None, StopReason.INTERRUPTED)
            share = 1 if is_complete else share
            heading = status.heading(self._title, note, values, share, planner.seed)
        self.layout.markup, self.layout.lines = heading

    def close(self) -> None:
        """Stop listening to the feed."""
        self.layout.close()
        while self._undo:
            self._undo.pop()()

    def _panes(self, source: Any, chosen: list[Any]) -> list[Pane]:
        feed, futures = self._feed, self._feed.film.futures
        try:
            if source is plots.screen:
                return [FilmPane(self._film_pipe())]
            if any(other is plots.futures for other in chosen) and feed.has_pictures:
                if source is plots.futures:
                    assert feed.renderer.simulator is not None  # It loads before the clock starts.
                    return [FilmPane(futures.shot_pipe)]
                if source is plots.tree:  # It shows the very moves that lie over the game.
                    return panes_of(fan_sketch(feed).live(futures.fan_pipe))
            return panes_from(source, feed)
        except Exception as error:
            return [failed_pane(error)]

    def _film_pipe(self) -> Any:
        planner = self._feed.planner
        if not _draws_own_frames(planner):
            if not self._feed.has_pictures:
                raise ValueError(NO_PICTURES)
            return self._feed.film_pipe
        own, pipe = planner.frame_pipe, hv.streams.Pipe()

        def forward(data: Any) -> None:
            if data is not None:
                pipe.send([Shot(to_rgb(data))])

        own.add_subscriber(forward)
        self._undo.append(partial(unsubscribe, own, forward))
        return pipe
