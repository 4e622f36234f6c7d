"""Lines over the course of a search."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd

from swarm_viz.core.checks import choice, spelling
from swarm_viz.core.reports import HISTORY_COLUMNS, columns_of, history_columns
from swarm_viz.core.states import Array
from swarm_viz.display.notebook import prepare_notebook
from swarm_viz.display.sketch import Sketch
from swarm_viz.display.style import BLUE, GREEN, INK, ORANGE, PALETTE, RED
from swarm_viz.plots.human_scores import HUMAN_SCORES
from swarm_viz.plots.overlays import OfRun
from swarm_viz.plots.sources import Plot, checked, scoring_of, tracked_by
from swarm_viz.runs.run import Run
from swarm_viz.simulators.atari.names import parse_game_id
from swarm_viz.streams import rows
from swarm_viz.streams.feed import Feed

# A column's name, or its name and the words that an axis and the hover box show for it.
_Column = str | tuple[str, str]


def curve(
    source: Any,
    y: str | Sequence[str] | None = None,
    *,
    x: str | None = None,
    title: str | None = None,
) -> Plot:
    """Draw rewards, or any columns, over the course of a search.

    For a Feed or a Run that is the best score, the walkers' mean and spread, and a human's score
    where one is known. Long curves are thinned to 2,000 points that keep their extremes.

    Args:
        source: A Feed, or a streamz DataFrame or Series, for a live plot; a Run, or a pandas
            DataFrame or Series, for a still one.
        y: A tracked quantity or the columns to draw instead. By default all of a table's or
            stream's.
        x: The column along the x axis, such as "frames". By default the epoch, or the index.
        title: The title.
    """
    if isinstance(source, Feed | Run):
        tracked = tracked_by(source)
        x = choice("x", x or "epoch", history_columns(tracked))
        if y is None:
            return _spread(source, "reward", x, title)
        if isinstance(y, str) and spelling(y) in map(spelling, tracked):
            return _spread(source, choice("y", y, tracked), x, title)
        return _lines(source, y, x, title)
    if not (rows.is_stream(source) or isinstance(source, pd.DataFrame | pd.Series)):
        raise TypeError(
            "curve needs a Feed, a Run, or a streamz or pandas DataFrame or Series; "
            f"got {type(source).__name__}. For a planner, pass sv.Feed(planner)."
        )
    return _lines(source, y, x, title)


def shares(source: Feed | Run, *, title: str = "Deaths and clones") -> Plot:
    """Draw the share of walkers that died, and that copied another, in each epoch."""

    def layers(points: Array) -> list[Any]:
        epoch, n, alive, cloned = points.T
        lines = {"cloned": cloned / n, "dead": 1 - alive / n}
        return [_line(epoch, 100 * share, "epoch", "percent", k) for k, share in lines.items()]

    styles = [{"color": color, "line_width": 1.5} for color in (GREEN, RED)]
    sketch = Sketch(layers, styles, {"title": title, "ylabel": "% of walkers", "ylim": (-2, 102)})
    return _draw(checked(source), sketch, "epoch", ["n_walkers", "alive", "cloned"])


def islands(source: Feed, *, title: str = "Islands") -> Plot:
    """Draw the best score of each island of a `DistributedSwarm`, and the overall best."""
    planner: Any = source.planner if isinstance(source, Feed) else None
    if not hasattr(planner, "island_history"):
        raise TypeError("islands needs the Feed of a DistributedSwarm.")
    count, y = planner.n_swarms, scoring_of(source).score_word

    def layers(best: Array) -> list[Any]:
        table = planner.island_history if len(best) else None
        columns = ["island", "frames", "best_reward"]
        points = np.zeros((0, 3)) if table is None else table[columns].to_numpy(float)
        lines = [_line(best[:, 0], best[:, 1], "frames", y, "best")]
        for island in range(count):
            own = points[points[:, 0] == island, 1:]
            own = own[rows.thin(own[:, 1:])]
            lines.append(_line(own[:, 0], own[:, 1], "frames", y, f"island {island}"))
        return lines

    colors = cycle(PALETTE)
    own = [
        {"color": next(colors), "line_width": 1.8, "show_legend": count <= 5} for _ in range(count)
    ]
    styles = [{"color": INK, "line_width": 7, "alpha": 0.4}, *own]
    return _draw(source, Sketch(layers, styles, {"title": title}), "frames", ["best_reward"])


def human_score(source: Feed | Run) -> float | None:
    """Return what a human scores in a source's game, if that is known."""
    try:
        name = source.planner.env.name if isinstance(source, Feed) else source.name
        return (
            HUMAN_SCORES.get(parse_game_id(name).game) if scoring_of(source).path_matters else None
        )
    except ValueError:
        return None


def _spread(source: Feed | Run, quantity: str, x: str, title: str | None) -> Plot:
    """Draw the rewards or a tracked quantity: the best line's, and the walkers' mean and range."""
    scoring, columns = scoring_of(source), columns_of(quantity)
    human, y = human_score(source), scoring.score_word
    if quantity != "reward":
        human, y = None, quantity.replace("_", " ")
    of_best, of_mean, *of_range = columns
    across = (x, {"frames": scoring.budget_label}.get(x, x))
    names = ["spread", "mean", "best" if quantity == "reward" else "best line"]

    def layers(points: Array) -> list[Any]:
        along, best, mean, low, high = points.T
        band = dict(zip([x, *of_range], [along, low, high], strict=True))
        drawn = [
            hv.Area(band, [across], of_range, label="spread", datatype=["dictionary"]),
            _line(along, mean, across, (of_mean, y), "mean"),
            _line(along, best, across, (of_best, y), names[2]),
        ]
        if human is not None:
            ends = along[[0, -1]] if len(along) else along
            drawn.append(_line(ends, np.full(len(ends), human), across, ("human", y), "human"))
        return drawn

    styles: list[dict[str, Any]] = [
        {"color": ORANGE, "fill_alpha": 0.22, "line_alpha": 0},
        {"color": ORANGE, "line_width": 1.5},
        {"color": BLUE, "line_width": 2.5, "tools": ["hover"]},
    ]
    for name, style in zip(names, styles, strict=True):
        style["hooks"] = [OfRun(source, name, color=style["color"])]
    if human is not None:
        dashes = {"color": INK, "line_width": 1.5, "line_dash": "dashed"}
        styles.append(dashes | {"hooks": [OfRun(source, "human", entry="human")]})
    frame = {"title": title or "", "xlabel": across[1], "ylabel": y}
    return _draw(source, Sketch(layers, styles, frame), x, columns)


def _lines(source: Any, y: str | Sequence[str] | None, x: str | None, title: str | None) -> Plot:
    table = _history(source)
    example = rows.example_of(table) if rows.is_stream(table) else rows.as_table(table)
    x = None if x is None else choice("x", x, example.columns)
    if y is None and HISTORY_COLUMNS.keys() <= set(example):
        y = ["best_reward", "mean_reward"]
    names = rows.pick_columns(example, x, y)
    along, is_single = x or str(example.index.name or "epoch"), len(names) == 1
    ylabel = names[0].replace("_", " ") if is_single else "value"
    lines = [((names[0], ylabel), "")] if is_single else [((name, name), name) for name in names]

    def layers(points: Array) -> list[Any]:
        return [
            _line(points[:, 0], values, along, column, label)
            for (column, label), values in zip(lines, points.T[1:], strict=True)
        ]

    # With a cycle, curves that are overlaid with `*` differ in colour.
    styles = [{"color": hv.Cycle(PALETTE), "line_width": 2, "tools": ["hover"]} for _ in names]
    if isinstance(source, Feed | Run):
        for (column, label), style in zip(lines, styles, strict=True):
            style["hooks"] = [OfRun(source, label, column=column[0])]
    frame = {"title": title or "", "ylabel": ylabel}
    return _draw(source, Sketch(layers, styles, frame), x, names)


def _line(xs: Array, ys: Array, x: _Column, y: _Column, label: str) -> Any:
    across, up = hv.Dimension(x), hv.Dimension(y)
    if across.name == up.name or across.label == up.label:
        up = hv.Dimension(f"{up.name} value")
    points = {across.name: xs, up.name: ys}
    return hv.Curve(points, [across], [up], label=label, datatype=["dictionary"])


def _history(source: Any) -> Any:
    if isinstance(source, Feed):
        return source.stream
    return source.history if isinstance(source, Run) else source


def _draw(source: Any, sketch: Sketch, x: str | None, columns: list[str]) -> Plot:
    prepare_notebook()
    table = _history(source)
    if not rows.is_stream(table):
        points = rows.curve_points(rows.as_table(table), x, columns)
        return sketch(points[rows.thin(points[:, 1:])])
    pipe = rows.PointsPipe().follow(table, x, columns)
    if isinstance(source, Feed):
        pipe.add(source.rows_so_far())
    return sketch.live(pipe)
