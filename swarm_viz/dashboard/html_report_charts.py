"""The curves of the HTML report, as inline SVG: they need no script and print well."""

import math
from dataclasses import dataclass
from html import escape

import numpy as np

from swarm_viz.core.states import Array

_WIDTH, _HEIGHT = 640, 268
_LEFT, _RIGHT, _TOP, _BOTTOM = 58, 618, 10, 226
_COLUMNS = 400
_LARGEST = 1e300  # Beyond this, the span of an axis could overflow.


@dataclass(frozen=True)
class Curve:
    """A line, or a band if it has `low`. `style` is its CSS class."""

    label: str
    style: str
    values: Array
    low: Array | None = None


def short_number(value: float) -> str:
    """Write a number for an axis: 12500 is "12.5k"."""
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if size <= abs(value) < 1000 * size:
            return f"{value / size:.6g}{suffix}"
    return f"{value + 0.0:.6g}"


def _span(values: Array) -> tuple[float, float]:
    usable = values[np.abs(values) < _LARGEST]
    low, high = (float(usable.min()), float(usable.max())) if len(usable) else (0.0, 1.0)
    is_flat = high - low <= max(1e-9 * abs(high), 1 / _LARGEST)
    return (low, high + max(abs(high), 1.0)) if is_flat else (low, high)


def _ticks(low: float, high: float) -> list[float]:
    rough = (high - low) / 6
    unit = 10.0 ** math.floor(math.log10(rough))
    step = unit * next((factor for factor in (1, 2, 5) if unit * factor >= rough), 10)
    return [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _thinned(values: Array) -> Array:
    """Return the rows to draw: the ends and the extremes of each of `_COLUMNS` stretches."""
    rows = np.flatnonzero(np.abs(values) < _LARGEST)
    if len(rows) <= 2 * _COLUMNS:
        return rows
    parts = np.array_split(rows, _COLUMNS)
    extremes = [part[pick(values[part])] for part in parts for pick in (np.argmin, np.argmax)]
    return np.unique([rows[0], *extremes, rows[-1]])


def chart(title: str, x_label: str, x: Array, curves: list[Curve], cursor: bool = False) -> str:
    """Return a figure of curves over `x`. With `cursor`, the video player can mark its place."""
    drawn = [v for curve in curves for v in (curve.values, curve.low) if v is not None]
    x_span, y_span = _span(np.append(x, 0.0)), _span(np.concatenate(drawn).astype(float))

    def across(values: Array | float) -> Array:
        return np.asarray(np.interp(values, x_span, (_LEFT, _RIGHT)))

    def up(values: Array | float) -> Array:
        return np.asarray(np.interp(values, y_span, (_BOTTOM, _TOP)))

    def points(values: Array) -> list[str]:
        rows = _thinned(values)
        return [f"{a:.1f},{b:.1f}" for a, b in zip(across(x[rows]), up(values[rows]), strict=True)]

    parts = []
    for tick in _ticks(*y_span):
        parts.append(f'<path class="grid" d="M{_LEFT} {up(tick):.1f}H{_RIGHT}"/>')
        parts.append(_text(_LEFT - 8, up(tick) + 4, "end", short_number(tick)))
    parts += [_text(across(t), _BOTTOM + 18, "middle", short_number(t)) for t in _ticks(*x_span)]
    parts.append(_text((_LEFT + _RIGHT) / 2, _HEIGHT - 4, "middle", x_label))
    for curve in curves:
        shape, outline = "polyline", points(curve.values)
        if curve.low is not None:
            shape, outline = "polygon", outline + points(curve.low)[::-1]
        parts.append(f'<{shape} class="{curve.style}" points="{" ".join(outline)}"/>')
    if cursor:
        span = f'data-left="{_LEFT}" data-right="{_RIGHT}"'
        parts.append(f'<path id="cursor" {span} d="M0 {_TOP}V{_BOTTOM}" visibility="hidden"/>')
    keys = [f'<span><i class="{c.style}"></i>{escape(c.label)}</span>' for c in curves[::-1]]
    return (
        f"<figure><figcaption><h2>{escape(title)}</h2>{''.join(keys) if len(keys) > 1 else ''}"
        f'</figcaption><svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" '
        f'aria-label="{escape(title)}">{"".join(parts)}</svg></figure>'
    )


def _text(x: Array | float, y: Array | float, anchor: str, text: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(text)}</text>'
