"""A run in a notebook: its summary, and a timeline that plays without a kernel."""

import base64
import importlib
import math
import uuid
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from swarm_viz import plots
from swarm_viz.runs.export.footage import Footage
from swarm_viz.runs.run import Run
from swarm_viz.runs.run_data import caveats, recording_of
from swarm_viz.runs.tables import seconds_of
from swarm_viz.swarm.reports import StopReason
from swarm_viz.swarm.states import Array
from swarm_viz.view.dashboard import status, tabs
from swarm_viz.view.dashboard.timeline import Timeline, clip_markup
from swarm_viz.view.dashboard.view import checked_plots
from swarm_viz.view.display.film import PICTURES_PER_SECOND, Shot, png_url, screen_markup
from swarm_viz.view.display.still import Still
from swarm_viz.view.display.transport import replay_starter
from swarm_viz.view.plots.maps import best_path
from swarm_viz.view.plots.screens import last_picture
from swarm_viz.view.plots.sources import renderer_of
from swarm_viz.view.plots.space import Plane

MAX_PICTURES = 3_000
_MAX_PIXELS = 120_000_000
_LONGEST_SUMMARY_REPLAY = 110_000
# marimo fits a frame's height only to a page with a doctype, and does not pass on its theme.
_FRAME_OPENING = (
    '<!doctype html><meta charset="utf-8"><body style="margin:0"><script>'
    "document.documentElement.style.colorScheme = getComputedStyle(frameElement).colorScheme"
    "</script>"
)


def summary_bundle(run: Run) -> dict[str, str]:
    """Return a run's figures, its last screen and its curve, as a notebook displays them."""
    items = [plots.curve(run, x="frames")]
    if not run.task.scoring.path_matters and recording_of(run) is not None:
        items.insert(0, plots.futures(run))
    elif _has_pictures(run) and run.trajectory["frames"].sum() <= _LONGEST_SUMMARY_REPLAY:
        items.insert(0, Shot(last_picture(run), "The end of the best line"))
    return Still(items, _heading(run)[1]).bundle() | {"text/plain": repr(run)}


class ReplayViewer:
    """A run's search and its best line, to play and scrub.

    It is plain HTML with a script, so it also works in a saved notebook.
    """

    def __init__(self, run: Run, plots: Any = None) -> None:
        self._run, self._search = run, tabs.search_of(run, checked_plots(plots))
        self._parts: list[str] = []
        self._timeline = self._of_play() if run.task.scoring.path_matters else self._of_function()

    def markup(self) -> str:
        """Return the HTML, with its data and no code. `startReplay` in timeline.js starts it."""
        return (
            f"{tabs.opening(self._search, _heading(self._run)[0])}"
            '<div style="display:flex;flex-wrap:wrap;gap:16px;align-items:start;margin-top:10px">'
            f"{''.join(self._parts)}</div>{self._timeline.controls()}{self._timeline.data()}"
            f"{tabs.CLOSING}"
        )

    def _repr_html_(self) -> str:
        name = f"swarm-viz-{uuid.uuid4().hex}"
        layout = self._search.layout if self._search else None
        start = replay_starter(layout, f'document.getElementById("{name}")')
        return (
            f'<div id="{name}" style="width:100%">{self.markup()}</div>'
            f"<script>(() => {{\n{start}\n}})()</script>"
        )

    def _display_(self) -> Any:
        """Only marimo asks for this. It runs scripts only inside a frame."""
        return importlib.import_module("marimo").iframe(_FRAME_OPENING + self._repr_html_())

    def _repr_png_(self) -> bytes:
        return base64.b64decode(summary_bundle(self._run)["image/png"])

    def __repr__(self) -> str:
        return f"ReplayViewer({self._run!r})"

    def _of_play(self) -> Timeline:
        run = self._run
        frames = np.append(0, run.trajectory["frames"].cumsum())
        scores = np.append(0, run.trajectory["score"])
        if _has_pictures(run):
            times, milliseconds = self._film(frames)
        else:
            times, milliseconds = frames[_spread(len(frames))], 100.0
        shown = scores[np.searchsorted(frames, times, side="right") - 1]
        captions = [f"frame {t:,.0f}, score {s:,.10g}" for t, s in zip(times, shown, strict=True)]
        line = Timeline(captions, milliseconds)
        curve = plots.curve(pd.Series(scores, pd.Index(frames, name="frame"), name="score"))
        self._add_plot(
            line,
            curve.opts(height=420),
            np.column_stack([times, np.interp(times, frames, scores)]),
            560,
        )
        return line

    def _film(self, frames: Array) -> tuple[Array, float]:
        film, steps = Footage(self._run, 1), np.append(0, self._run.trajectory["dt"].cumsum())
        most = min(MAX_PICTURES, _MAX_PIXELS // film.first[..., 0].size) + 1
        steps_per_second = film.frames_per_second * max(steps[-1], 1) / max(frames[-1], 1)
        every = max(int(steps_per_second / PICTURES_PER_SECOND), math.ceil(steps[-1] / most), 1)
        taken = []

        def pictures() -> Iterator[Array]:
            for step, picture in film.steps(every, "", progress=False):
                taken.append(step)
                yield picture
            if taken[-1] != steps[-1]:
                taken.append(steps[-1])
                yield film.present()

        self._parts += clip_markup(pictures())
        self._parts.append(screen_markup(Shot(film.present())))
        return np.interp(taken, steps, frames), min(1000 * every / steps_per_second, 100)

    def _of_function(self) -> Timeline:
        run = self._run
        rows = _spread(len(run.trajectory))
        values = run.trajectory["score"].to_numpy()
        captions = [f"improvement {row:,}, value {values[row]:.6g}" for row in rows]
        line = Timeline(captions or ["No point has a value"], 200)
        if len(rows) and renderer_of(run).env is not None:
            plane = Plane(run, (0, 1) if np.size(run.trajectory["action"].iloc[0]) > 2 else None)
            places = plane.place(np.stack(run.trajectory["action"].tolist())[rows], values[rows])
            self._add_plot(line, best_path(plane, places), places, 440)
        curve = plots.curve(pd.Series(values, name="value").rename_axis("improvement"))
        self._add_plot(line, curve.opts(height=400), np.column_stack([rows, values[rows]]), 440)
        return line

    def _add_plot(self, line: Timeline, plot: Any, places: Array, width: int) -> None:
        still = Still([plot], width=width)
        png, cursor = still.png(), line.add_cursor(still, places)
        self._parts.append(
            f'<div style="position:relative;flex:1 1 340px;max-width:{width}px"><img alt="A plot" '
            f'style="width:100%;display:block" src="{png_url(png)}">{cursor}</div>'
        )


def _spread(n: int) -> Array:
    return np.unique(np.linspace(0, n - 1, min(n, MAX_PICTURES)).round().astype(int))


def _has_pictures(run: Run) -> bool:
    return renderer_of(run).simulator is not None


def _heading(run: Run) -> tuple[str, list[str]]:
    seconds = seconds_of(run.history)
    values = status.figures(run.best_reward, run.frames, seconds, None, run.task.scoring)
    note = f"{run.planner}, seed {run.seed}: {status.STOPS[run.stop_reason]}"
    note = "; ".join(filter(None, [note, caveats(run)]))
    is_done = run.stop_reason is not StopReason.INTERRUPTED
    return status.heading(run.name, note, values, 1 if is_done else None)
