"""Aggregates over batches that give what pandas gives over all rows.

streamz's own fail on an empty batch, which a filter often makes, and several lose their way after a
missing or infinite value. Rows are a pandas DataFrame or Series throughout.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

# The extent of a window: a number of rows, a stretch of time, or None for all rows.
Extent = int | pd.Timedelta | None
Totals = dict[str, Any]


def joined(earlier: Any, new: Any) -> Any:
    """Return the rows of both. An empty batch must not change the type of a column or the index."""
    if earlier is None or len(earlier) == 0:
        return new.copy()
    return pd.concat([earlier, new]) if len(new) else earlier


def last_rows(rows: Any, extent: Extent) -> Any:
    """Return the rows in the window that ends at the last."""
    if extent is None or len(rows) == 0:
        return rows
    if isinstance(extent, int):
        return rows.iloc[-extent:]
    if rows.index.dtype.kind not in "mM" or not rows.index.is_monotonic_increasing:
        raise ValueError(
            f"A window of {extent} needs rows that are indexed by rising times, got "
            f"{rows.index[-3:].tolist()}. For other rows, give a number of rows."
        )
    return rows[rows.index > rows.index[-1] - extent]


def keep(kept: Any, new: Any, extent: Extent) -> Any:
    """Go on with a window's rows. Running totals could not forget an infinite or huge value."""
    return last_rows(joined(kept, new), extent)


def roll(
    kept: Any, new: Any, extent: int | pd.Timedelta, reduce: Callable[[Any], Any]
) -> tuple[Any, Any]:
    """Go on with `reduce`, which gives a row for each row, from the window that ends there."""
    rows = joined(kept, new)
    if len(rows) == 0 and not isinstance(extent, int):
        return None, reduce(rows.set_axis(pd.DatetimeIndex([]))).set_axis(rows.index)
    return last_rows(rows, extent), reduce(rows).iloc[len(rows) - len(new) :]


def totals_of(rows: Any, method: str) -> Totals:
    """Return what a batch, or each of its groups, adds to an aggregate such as "mean"."""
    if method == "size":
        return {"sum": rows.size() if callable(rows.size) else rows.size}
    if method == "value_counts":
        return {"sum": rows.value_counts(sort=False)}
    if method in ("sum", "count"):
        return {"sum": getattr(rows, method)()}
    count = rows.count()
    if method == "mean":
        rows.mean()  # It refuses text, which has a sum.
        return {"sum": rows.sum(), "count": count}
    mean = _where(count > 0, rows.mean(), 0.0)
    squares = _where(count > 0, rows.var(ddof=0) * count, 0.0)
    return {"count": count, "mean": mean, "squares": squares}


def merged(old: Totals, new: Totals) -> Totals:
    """Return the totals of two stretches of rows together."""
    old, new = _aligned(old, new)
    if "squares" not in old:
        return {name: old[name] + new[name] for name in old}
    # Deviations from each stretch's own mean: a difference of raw squares would round to nothing.
    count = old["count"] + new["count"]
    shift = new["mean"] - old["mean"]
    share = new["count"] / np.maximum(count, 1)
    squares = old["squares"] + new["squares"] + shift * (shift * old["count"] * share)
    return {"count": count, "mean": old["mean"] + shift * share, "squares": squares}


def result_of(totals: Totals, method: str, ddof: int) -> Any:
    """Return an aggregate such as "mean" from its totals."""
    if method == "mean":
        return _where(totals["count"] > 0, totals["sum"] / np.maximum(totals["count"], 1), np.nan)
    if method in ("var", "std"):
        freedom = totals["count"] - ddof
        variance = _where(freedom > 0, totals["squares"] / np.maximum(freedom, 1), np.nan)
        return variance if method == "var" else variance**0.5
    if method == "value_counts":
        return totals["sum"].sort_values(ascending=False, kind="stable")
    return totals["sum"]


def _aligned(old: Totals, new: Totals) -> tuple[Totals, Totals]:
    """Give both the same groups."""
    first, second = (next(iter(totals.values())) for totals in (old, new))
    if np.ndim(first) == 0 or first.index.equals(second.index):
        return old, new
    if len(first) == 0 or len(second) == 0:  # An empty index may be of any type.
        groups = first.index if len(first) else second.index
    else:
        groups = first.index.union(second.index, sort=False)
    return (
        {name: part.reindex(groups, fill_value=0) for name, part in old.items()},
        {name: part.reindex(groups, fill_value=0) for name, part in new.items()},
    )


def _where(condition: Any, values: Any, other: float) -> Any:
    if np.ndim(values):
        return values.where(condition, other)
    return values if condition else np.float64(other)


def cumulate(state: Any, new: Any, method: str) -> tuple[Any, Any]:
    """Go on with a method such as "cummax".

    The state is a row of the latest known values, and marks for the columns that stay NaN, as
    they do after infinities of both signs.
    """
    latest, is_lost = (None, False) if state is None else state
    rows = joined(latest, new)
    with np.errstate(invalid="ignore"):
        whole = getattr(rows, method)()
    result = whole.iloc[len(rows) - len(new) :]
    if np.any(is_lost):
        result = result.mask(np.broadcast_to(is_lost, result.shape))
    is_lost = is_lost | (result.isna().to_numpy() & new.notna().to_numpy()).any(axis=0)
    return (whole.ffill().iloc[-1:], is_lost), result


def number_on(count: int, new: Any) -> tuple[int, Any]:
    """Go on with `reset_index`, whose numbers must not begin again with each batch."""
    return count + len(new), new.reset_index().set_axis(pd.RangeIndex(count, count + len(new)))


def smooth(state: Any, new: Any, decay: float) -> tuple[Any, Any]:
    """Go on with an exponentially weighted mean. The state is the mean and its total weight."""
    mean, weight = (np.nan, 0.0) if state is None else state
    values = new.to_numpy(float, copy=True, na_value=np.nan)
    for row, value in enumerate(values):
        is_known, weight = np.isfinite(value), weight * decay
        blend = (weight * np.nan_to_num(mean) + value) / (weight + 1)
        mean, weight = np.where(is_known, blend, mean), weight + is_known
        values[row] = mean
    means = new.astype(float)
    means.iloc[:] = values
    return (mean, weight), means
