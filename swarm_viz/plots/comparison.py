"""Planners side by side: score against frames, with a band over the seeds."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd

from swarm_viz.core.checks import whole_number
from swarm_viz.core.states import Array
from swarm_viz.display.notebook import prepare_notebook
from swarm_viz.display.sketch import Sketch
from swarm_viz.display.style import INK, PALETTE
from swarm_viz.plots.sources import Plot, scoring_of
from swarm_viz.runs.run import Run

_POINTS = 300
_DASHES = ("solid", "dashed", "dotted")


def comparison(table: pd.DataFrame, *, columns: int = 2) -> Plot:
    """Draw each planner's best score against the frames spent, in one panel per game.

    A line is the mean over the seeds, and its band reaches from the worst seed to the best. A
    run that ended early keeps its last score.

    Args:
        table: What `compare` returned, or some of its rows.
        columns: How many panels stand side by side.
    """
    columns = whole_number("columns", columns, 1)
    if not isinstance(table, pd.DataFrame) or not {"planner", "game", "run"} <= set(table):
        raise TypeError("comparison needs the table from compare, with its column 'run'.")
    if not all(isinstance(run, Run) for run in table["run"]):
        raise TypeError(
            "The column 'run' must hold Runs, which a CSV file cannot. To get them back later, "
            "call compare with folder=..."
        )
    if table.empty:
        raise ValueError("The table has no rows, so there is nothing to draw.")
    prepare_notebook()
    colors = [*PALETTE[:4], PALETTE[5], INK, PALETTE[4]]  # The two blues stay apart.
    looks = cycle([(color, dash) for dash in _DASHES for color in colors])
    look_of = dict(zip(table["planner"].unique(), looks, strict=False))
    panels = [_panel(str(game), rows, look_of) for game, rows in table.groupby("game", sort=False)]
    if len(panels) == 1:
        return panels[0]
    layout = hv.Layout(panels).cols(columns)
    layout.opts(shared_axes=False, sizing_mode="stretch_width", toolbar=None, backend="bokeh")
    return layout.opts(sublabel_format="", backend="matplotlib")


def _panel(game: str, rows: pd.DataFrame, look_of: dict[Any, tuple[str, str]]) -> Plot:
    scoring = scoring_of(rows["run"].iloc[0])
    x, y = scoring.budget_label, scoring.score_word
    bands, lines, band_styles, line_styles = [], [], [], []
    for planner, own in rows.groupby("planner", sort=False):
        frames, scores = _on_one_grid(own["run"].tolist())
        band = frames, scores.min(axis=0), scores.max(axis=0)
        bands.append(hv.Area(band, x, ["worst", "best"]))
        lines.append(hv.Curve((frames, scores.mean(axis=0)), x, y, label=str(planner)))
        color, dash = look_of[planner]
        band_styles.append({"color": color, "fill_alpha": 0.18, "line_alpha": 0})
        line_styles.append({"color": color, "line_dash": dash, "line_width": 2, "tools": ["hover"]})
    frame = {"title": game, "xlabel": x, "ylabel": y, "xticks": 4}
    return Sketch(list, band_styles + line_styles, frame)(bands + lines)


def _on_one_grid(runs: Sequence[Run]) -> tuple[Array, Array]:
    """Return `(points,)` frames, and the `(runs, points)` scores that were known by then."""
    curves = [
        (
            np.append(r.history["frames"], r.frames),
            np.append(r.history["best_reward"], r.best_reward),
        )
        for r in runs
    ]
    first, last = max(frames[0] for frames, _ in curves), max(run.frames for run in runs)
    grid = np.unique(np.linspace(first, last, _POINTS).round())
    known = [scores[np.searchsorted(frames, grid, side="right") - 1] for frames, scores in curves]
    return grid, np.array(known)
