"""The results of `stats`: estimates with their intervals, and performance profiles."""

from dataclasses import dataclass
from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd
from bokeh.models import AllLabels

from swarm_viz.experiments.stats.columns import check_table, rows_with
from swarm_viz.view.display.matplotlib_options import SharedHook
from swarm_viz.view.display.notebook import prepare_notebook
from swarm_viz.view.display.sketch import Sketch
from swarm_viz.view.display.style import BLUE, INK
from swarm_viz.view.plots.groups import banded_lines, literal, looks_of, wrapped
from swarm_viz.view.plots.sources import Plot

_INCHES_WIDE, _INCHES_A_LINE = 4.8, 0.26


def intervals(result: pd.DataFrame) -> Plot:
    """Draw a row per estimate: a dot, on a bar that spans its interval.

    Args:
        result: What `stats.iqm` or `stats.probability_of_improvement` returned, or some of its
            rows. A pair of groups that is there both ways is drawn once.
    """
    is_pairs = isinstance(result, pd.DataFrame) and "against" in result
    value, names = ("probability", ["group", "against"]) if is_pairs else ("iqm", ["group"])
    maker = "stats.iqm or stats.probability_of_improvement"
    _check_result(result, names, [value, "low", "high"], maker)
    if is_pairs:
        pairs = pd.Series(map(frozenset, zip(result["group"], result["against"], strict=True)))
        result = result[~pairs.duplicated().to_numpy()]
    labels, title = _row_labels(result, is_pairs)
    rows = np.arange(len(result))[::-1]
    middle, low, high = (result[name].to_numpy(float) for name in (value, "low", "high"))
    # The height in lines of text, so that rows keep their spacing however many they are.
    lines = (len(rows) + 0.2) * (0.7 + max(label.count("\n") + 1 for label in labels))
    axis = title or f"interquartile mean of the {_score_name(result)}"
    axis += _luck_mark(result)
    ends = np.nanmin([low, middle]), np.nanmax([high, middle])
    margin = 0.06 * (ends[1] - ends[0] or abs(ends[0]) or 1)
    frame: dict[str, Any] = {
        "xlabel": axis,
        "ylabel": "",
        "xlim": (-0.03, 1.03) if is_pairs else (ends[0] - margin, ends[1] + margin),
        "ylim": (-0.6, len(rows) - 0.4),
        "yticks": list(zip(rows.tolist(), labels, strict=True)),
        "height": round(70 + 18 * lines),
        "show_legend": False,
        "hooks": [_RowLabels(tuple(labels))],
    }
    table = {value: middle, "row": rows, "low": low, "high": high, "name": labels}
    layers = [
        hv.Segments(table | {"end": rows}, ["low", "row", "high", "end"], []),
        hv.Scatter(table, value, ["row", "name", "low", "high"]),
    ]
    tips = [(name, f"@{name}") for name in ("name", value, "low", "high")]
    styles: list[dict[str, Any]] = [
        {"color": BLUE, "line_width": 7, "alpha": 0.45},
        {"color": BLUE, "size": 9, "tools": ["hover"], "hover_tooltips": tips},
    ]
    if is_pairs:  # Neither group is better at a half.
        layers.insert(0, hv.Curve(([0.5, 0.5], frame["ylim"]), value, "row"))
        styles.insert(0, {"color": INK, "line_dash": "dashed", "line_width": 1})
    plot = Sketch(list, styles, frame)(layers)
    inches = _INCHES_WIDE, _INCHES_A_LINE * lines
    return plot.opts(aspect="auto", fig_inches=inches, fig_size=100, backend="matplotlib")


def profiles(result: pd.DataFrame) -> Plot:
    """Draw each group's fraction of runs above a score, with its interval as a band.

    A line that is nowhere below another's is the better group, whatever score one aims at.

    Args:
        result: What `stats.performance_profile` returned, or some of its rows.
    """
    figures = ["fraction", "low", "high"]
    _check_result(result, ["group", "threshold"], figures, "stats.performance_profile")
    bands, lines = [], []
    for label, rows in result.groupby("group", sort=False):
        ordered = rows.sort_values("threshold")
        # A fraction holds until the next threshold. Bands have no steps of their own.
        x = np.repeat(ordered["threshold"].to_numpy(float), 2)[1:]
        y, low, high = (np.repeat(ordered[name].to_numpy(float), 2)[:-1] for name in figures)
        band = x, np.where(np.isnan(low), y, low), np.where(np.isnan(high), y, high)
        bands.append(hv.Area(band, "threshold", ["low", "high"]))
        lines.append(hv.Curve((x, y), "threshold", "fraction", label=str(label)))
    frame = {
        "xlabel": _score_name(result) + _luck_mark(result),
        "ylabel": "fraction of runs above it",
        "ylim": (-0.02, 1.02),
    }
    return banded_lines(bands, lines, looks_of(line.label for line in lines), frame)


def _check_result(result: Any, key: list[str], figures: list[str], maker: str) -> None:
    check_table(result, [*key, *figures], maker)
    if (is_repeat := result.duplicated(key)).any():
        raise ValueError(
            f"The result has {result['group'][is_repeat].iloc[0]!r} twice; give each its own label "
            "in the column 'group'."
        )
    prepare_notebook()


def _score_name(result: pd.DataFrame) -> str:
    return "normalized score" if set(result.get("score", ())) == {"normalized"} else "score"


def _luck_mark(result: pd.DataFrame) -> str:
    return ", with foreseen luck" if rows_with(result, "foresaw_luck", True).any() else ""


def _row_labels(result: pd.DataFrame, is_pairs: bool) -> tuple[list[str], str]:
    """Return each row's label, and for pairs what their axis is called."""
    labels = [wrapped(str(label)) for label in result["group"]]
    if not is_pairs:
        return labels, ""
    others = [str(label) for label in result["against"]]
    if len(set(others)) == 1 and len(labels) > 1:
        return labels, wrapped(f"probability of improvement over {others[0]}")
    pairs = [f"{label} over {other}" for label, other in zip(labels, others, strict=True)]
    if any("\n" in wrapped(pair) or "\n" in pair for pair in pairs):
        pairs = [f"{a}\n{wrapped(f'over {b}')}" for a, b in zip(labels, others, strict=True)]
    return pairs, "probability of improvement"


@dataclass(frozen=True)
class _RowLabels(SharedHook):
    """Shows every row's label as it is: Bokeh would skip some, and Matplotlib see mathematics."""

    labels: tuple[str, ...]

    def __call__(self, plot: Any, _element: Any) -> None:
        if plot.renderer.backend == "bokeh":
            plot.state.yaxis.major_label_policy = AllLabels()
        else:
            texts = [literal(text) for text in self.labels[::-1]]
            plot.handles["axis"].set_yticks(range(len(texts)), texts)
