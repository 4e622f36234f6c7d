"""Lines over the course of a search."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import cycle
from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd

from swarm_viz.experiments.stats.atari_scores import HUMAN_SCORES
from swarm_viz.runs.run import Run
from swarm_viz.swarm.checks import choice, spelling
from swarm_viz.swarm.reports import HISTORY_COLUMNS, columns_of, history_columns
from swarm_viz.swarm.states import Array
from swarm_viz.tasks.atari.names import parse_game_id
from swarm_viz.view.display.notebook import prepare_notebook
from swarm_viz.view.display.sketch import Layer, Sketch
from swarm_viz.view.display.style import BLUE, GREEN, INK, ORANGE, PALETTE, PINK, RED
from swarm_viz.view.plots.overlays import OfRun
from swarm_viz.view.plots.sources import Plot, checked, recording_in, scoring_of, tracked_by
from swarm_viz.view.streams import rows
from swarm_viz.view.streams.feed import Feed

# A column's name, or its name and the words that an axis and the hover box show for it.
_Column = str | tuple[str, str]

_NEAR = 0.5  # A human's score is drawn within this share of the curve's own range.
_SETBACKS: dict[str, dict[str, Any]] = {
    "deaths": {"color": RED, "size": 4, "marker": "square", "alpha": 0.45, "line_width": 0},
    "all died": {"color": PINK, "size": 10, "marker": "inverted_triangle", "line_width": 0},
}
_HUMAN_LINE = {"color": INK, "line_width": 1.5, "line_dash": "dashed", "show_legend": False}
_HUMAN_NAME = {
    **{
        "text_color": INK,
        "text_font_size": "14px",
        "show_legend": False,
    },
    **{"text_align": "left", "text_baseline": "top"},
}


def curve(
    source: Any,
    y: str | Sequence[str] | None = None,
    *,
    x: str | None = None,
    title: str | None = None,
) -> Plot:
    """Draw rewards, or any columns, over the course of a search.

    For a Feed or a Run that is the best score, the walkers' mean and spread, the epochs in
    which some or all died, and a human's score where one is known. Long curves are thinned to 2,000
    points that keep their extremes.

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
    return _draw(checked(source), sketch, rows.XAxis("epoch"), ["n_walkers", "alive", "cloned"])


def islands(source: Feed | Run, *, title: str = "Islands") -> Plot:
    """Draw the best score of each island of a `DistributedSwarm`, and the overall best."""
    planner: Any = source.planner if isinstance(source, Feed) else None
    recorded = pd.DataFrame(recording_in(source).islands if isinstance(source, Run) else {})
    if not (hasattr(planner, "island_history") or len(recorded)):
        raise TypeError("islands needs the Feed or the Run of a DistributedSwarm.")
    count = planner.n_swarms if planner else recorded["island"].nunique()
    y = scoring_of(source).score_word

    def layers(best: Array) -> list[Any]:
        table = (planner.island_history if planner else recorded) if len(best) else None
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
    return _draw(
        source,
        Sketch(layers, styles, {"title": title}, cursor=("frames", "score")),
        rows.XAxis("frames"),
        ["best_reward"],
    )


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
    has_setbacks = quantity == "reward" and scoring.path_matters
    if isinstance(source, Run):
        has_setbacks &= bool((source.history["alive"] < source.history["n_walkers"]).any())
    names = ["spread", "mean", "best" if quantity == "reward" else "best line"]

    def layers(points: Array) -> list[Any]:
        along, best, mean, low, high = points.T[:5]
        band = dict(zip([x, *of_range], [along, low, high], strict=True))
        drawn = [
            Layer(hv.Area, band, [across], list(of_range), "spread"),
            _line(along, mean, across, (of_mean, y), "mean"),
            _line(along, best, across, (of_best, y), names[2]),
        ]
        known = points[:, 1:5][np.isfinite(points[:, 1:5])]
        bottom, top = (known.min(), known.max()) if len(known) else (0.0, 0.0)
        axes = [_dimension(across), _dimension((of_mean, y))]
        if has_setbacks:
            alive, n = points.T[5:]
            all_died, deaths = np.flatnonzero(alive == 0), along[alive < n]
            rug = np.full(len(deaths), bottom - 0.04 * (top - bottom))
            drawn.append(_dots(deaths, rug, axes, "deaths"))
            drawn.append(_dots(along[all_died], mean[all_died], axes, "all died"))
        if human is not None:
            drawn += _human_layers(human, along, (bottom, top), axes, across, y)
        return drawn

    styles: list[dict[str, Any]] = [
        {"color": ORANGE, "fill_alpha": 0.22, "line_alpha": 0},
        {"color": ORANGE, "line_width": 1.5},
        {"color": BLUE, "line_width": 2.5, "tools": ["hover"]},
    ]
    for name, style in zip(names, styles, strict=True):
        style["hooks"] = [OfRun(source, name, color=style["color"])]
    if has_setbacks:
        styles += [
            look | {"hooks": [OfRun(source, name, entry=name)]} for name, look in _SETBACKS.items()
        ]
    if human is not None:
        styles += [_HUMAN_LINE, _HUMAN_NAME]
    frame = {"title": title or "", "xlabel": across[1], "ylabel": y}
    cursor = (x, "score") if quantity == "reward" else (x,)
    counts = ["alive", "n_walkers"] * has_setbacks
    sketch = Sketch(layers, styles, frame, cursor=cursor)
    return _draw(source, sketch, rows.XAxis(x), columns + counts)


def _human_layers(
    human: float, along: Array, limits: tuple[float, float], axes: list[Any], x: _Column, y: str
) -> list[Any]:
    """Draw a human's score once it is near. Until then it would flatten the curve, so name it."""
    (bottom, top), ends = limits, along[[0, -1]] if len(along) else along
    is_near = bottom - _NEAR * (top - bottom) <= human <= top + _NEAR * (top - bottom)
    line = _line(
        ends[: 2 * is_near], np.full(len(ends[: 2 * is_near]), human), x, ("human", y), "human"
    )
    arrow = "" if is_near else " \N{UPWARDS ARROW}" if human > top else " \N{DOWNWARDS ARROW}"
    height = human if is_near else top if human > top else bottom + 0.1 * (top - bottom)
    name = [f"human {human:,.{0 if abs(human) > 100 else 1}f}{arrow}"][: len(ends)]
    words = {
        axes[0].name: ends[:1],
        axes[1].name: np.full(len(name), height),
        "text": np.array(name, object),
    }
    return [line, Layer(hv.Labels, words, axes, ["text"], "human")]


def _dots(xs: Array, ys: Array, axes: list[Any], label: str) -> Any:
    return Layer(hv.Scatter, {axes[0].name: xs, axes[1].name: ys}, axes[:1], axes[1:], label)


def _lines(source: Any, y: str | Sequence[str] | None, x: str | None, title: str | None) -> Plot:
    table = _history(source)
    example = rows.example_of(table) if rows.is_stream(table) else rows.as_table(table)
    x = None if x is None else choice("x", x, example.columns)
    if y is None and HISTORY_COLUMNS.keys() <= set(example):
        y = ["best_reward", "mean_reward"]
    names = rows.pick_columns(example, x, y)
    axis = rows.XAxis(x)
    along, is_single = x or str(example.index.name or "epoch"), len(names) == 1
    ylabel = names[0].replace("_", " ") if is_single else "value"
    lines = [((names[0], ylabel), "")] if is_single else [((name, name), name) for name in names]

    def layers(points: Array) -> list[Any]:
        places = axis.values(points[:, 0])
        return [
            _line(places, values, along, column, label)
            for (column, label), values in zip(lines, points.T[1:], strict=True)
        ]

    # With a cycle, curves that are overlaid with `*` differ in colour.
    styles = [{"color": hv.Cycle(PALETTE), "line_width": 2, "tools": ["hover"]} for _ in names]
    if isinstance(source, Feed | Run):
        for (column, label), style in zip(lines, styles, strict=True):
            style["hooks"] = [OfRun(source, label, column=column[0])]
    frame = {"title": title or "", "ylabel": ylabel}
    return _draw(source, Sketch(layers, styles, frame), axis, names)


@lru_cache(maxsize=256)
def _dimension(column: _Column) -> Any:
    return hv.Dimension(column)


def _line(xs: Array, ys: Array, x: _Column, y: _Column, label: str) -> Any:
    across, up = _dimension(x), _dimension(y)
    if across.name == up.name or across.label == up.label:
        up = _dimension(f"{up.name} value")
    points = {across.name: xs, up.name: ys}
    return Layer(hv.Curve, points, [across], [up], label)


def _history(source: Any) -> Any:
    if isinstance(source, Feed):
        return source.stream
    return source.history if isinstance(source, Run) else source


def _draw(source: Any, sketch: Sketch, x: rows.XAxis, columns: list[str]) -> Plot:
    prepare_notebook()
    table = _history(source)
    if not rows.is_stream(table):
        points = rows.curve_points(rows.as_table(table), x, columns)
        return sketch(points[rows.thin(points[:, 1:])])
    pipe = rows.PointsPipe().follow(table, x, columns)
    if isinstance(source, Feed):
        pipe.add(source.rows_so_far())
    return sketch.live(pipe)
