"""Planners side by side: score against frames, with a band over the seeds."""

from collections.abc import Sequence

import holoviews as hv
import numpy as np
import pandas as pd

from swarm_viz.experiments.stats.columns import read_table, rows_with
from swarm_viz.experiments.stats.fairness import playing_costs
from swarm_viz.experiments.stats.groups import split, with_settings
from swarm_viz.experiments.stats.tasks import check_tasks
from swarm_viz.runs.run import Run
from swarm_viz.swarm.checks import whole_number
from swarm_viz.swarm.reports import StopReason
from swarm_viz.swarm.states import Array
from swarm_viz.view.display.notebook import prepare_notebook
from swarm_viz.view.plots.groups import Look, banded_lines, looks_of
from swarm_viz.view.plots.sources import Plot, scoring_of

_POINTS = 300


def comparison(table: pd.DataFrame, *, columns: int = 2) -> Plot:
    """Draw each planner's best score against the frames spent, in one panel per game.

    A line is the mean over the seeds, and its band reaches from the worst seed to the best. A
    run that ended early keeps its last score. Each combination of settings has its own line, and
    so have interrupted runs and those that foresaw their luck. Where playing on costs points, a
    short line would look best, so the panel shows the score against the frames played instead.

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
            "call compare with folder=..., and then load_comparison."
        )
    if table.empty:
        raise ValueError("The table has no rows, so there is nothing to draw.")
    prepare_notebook()
    table = read_table(table)
    check_tasks(table)
    table, settings = with_settings(table)
    labels = _labels(table, ["planner", *settings])
    looks = looks_of(labels)
    games = table.groupby("game", sort=False)
    panels = [_panel(str(game), rows, labels, looks) for game, rows in games]
    if len(panels) == 1:
        return panels[0]
    layout = hv.Layout(panels).cols(min(columns, len(panels)))
    layout.opts(shared_axes=False, sizing_mode="stretch_width", toolbar=None, backend="bokeh")
    return layout.opts(sublabel_format="", hspace=0.35, vspace=0.55, backend="matplotlib")


def _labels(table: pd.DataFrame, by: Sequence[str]) -> "pd.Series[str]":
    """Return the label of each row's line."""
    labels = pd.Series("", table.index)
    for group in split(table, by):
        labels[group.rows.index] = group.label
    labels[rows_with(table, "stop_reason", StopReason.INTERRUPTED.value)] += ", interrupted"
    is_lucky = rows_with(table, "foresaw_luck", True)
    is_in_the_title = is_lucky.groupby(table["game"], sort=False).transform("all")
    labels[is_lucky & ~is_in_the_title] += ", foresaw luck"
    return labels


def _panel(game: str, rows: pd.DataFrame, labels: "pd.Series[str]", looks: dict[str, Look]) -> Plot:
    scoring = scoring_of(rows["run"].iloc[0])
    x = scoring.budget_label
    y = scoring.score_word
    curves_of = _along_the_search
    if playing_costs(rows):
        x = f"{scoring.frames_word} played"
        curves_of = _along_the_play
    bands = []
    lines = []
    for label in looks:
        runs = list(rows["run"][labels[rows.index] == label])
        if not runs:
            continue
        frames, scores = curves_of(runs)
        band = frames, scores.min(axis=0), scores.max(axis=0)
        bands.append(hv.Area(band, x, ["worst", "best"]))
        lines.append(hv.Curve((frames, scores.mean(axis=0)), x, y, label=label))
    if rows_with(rows, "foresaw_luck", True).all():
        game += ", with foreseen luck"
    frame = {"title": game, "xlabel": x, "ylabel": y, "xticks": 4}
    return banded_lines(bands, lines, looks, frame)


def _along_the_search(runs: Sequence[Run]) -> tuple[Array, Array]:
    """Return `(points,)` frames, and the `(runs, points)` scores that were known by then."""
    curves = [
        (
            np.append(r.history["frames"], r.frames),
            np.append(r.history["best_reward"], r.best_reward),
        )
        for r in runs
    ]
    first = max(frames[0] for frames, _ in curves)
    return _on_one_grid(curves, first, max(run.frames for run in runs))


def _along_the_play(runs: Sequence[Run]) -> tuple[Array, Array]:
    """Return frames of play and the best lines' scores, as far as all of those are known."""
    curves = [
        (np.append(0, run.trajectory["frames"].cumsum()), np.append(0, run.trajectory["score"]))
        for run in runs
    ]
    lengths = [frames[-1] for frames, _ in curves]
    cuts = [length for length, run in zip(lengths, runs, strict=True) if not run.episode_ended]
    return _on_one_grid(curves, 0, min(cuts, default=max(lengths)))


def _on_one_grid(
    curves: Sequence[tuple[Array, Array]], first: float, last: float
) -> tuple[Array, Array]:
    grid = np.unique(np.linspace(first, last, _POINTS).round())
    known = [scores[np.searchsorted(frames, grid, side="right") - 1] for frames, scores in curves]
    return grid, np.array(known)
