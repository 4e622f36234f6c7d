"""Aggregates over batches that give what pandas gives over all rows.

streamz's own fail on an empty batch, which a filter often makes, and several lose their way after a
missing or infinite value. Rows are a pandas DataFrame or Series throughout.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from streamz.dataframe.aggregations import Aggregation, Full


class OfWindow(Full):  # type: ignore[misc]
    """A function of a window's rows. Running totals could not forget an infinite or huge value."""

    def __init__(self, reduce: Callable[[Any], Any]) -> None:
        self._reduce = reduce

    def on_new(self, acc: Any, new: Any) -> tuple[Any, Any]:
        rows, _ = super().on_new(acc, new)
        return rows, self._reduce(rows)

    def on_old(self, acc: Any, old: Any) -> tuple[Any, Any]:
        rows, _ = super().on_old(acc, old)
        return rows, self._reduce(rows)


class Mean(Aggregation):  # type: ignore[misc]
    """The mean of all rows so far. Its state is streamz's: a total and a count."""

    def initial(self, new: Any) -> tuple[Any, Any]:
        return 0, 0

    def on_new(self, acc: tuple[Any, Any], new: Any) -> tuple[Any, Any]:
        total, count = acc[0] + new.sum(), acc[1] + new.count()
        with np.errstate(invalid="ignore"):
            return (total, count), np.divide(total, count)


class Variance(Aggregation):  # type: ignore[misc]
    """The variance of all rows so far.

    It merges each batch's squared deviations from its own mean. A difference of raw squares would
    round to less than zero on a flat curve.
    """

    def __init__(self, ddof: int) -> None:
        self._ddof = ddof

    def initial(self, new: Any) -> tuple[Any, Any, Any]:
        return 0, 0.0, 0.0

    def on_new(self, acc: tuple[Any, Any, Any], new: Any) -> tuple[Any, Any]:
        count, mean, squares = acc
        added = new.count()
        total = count + added
        with np.errstate(invalid="ignore", divide="ignore"):
            new_mean = new.sum() / np.maximum(added, 1)
            shift, share = new_mean - mean, added / np.maximum(total, 1)
            squares = squares + ((new - new_mean) ** 2).sum() + shift**2 * count * share
            variance = squares / np.maximum(total - self._ddof, 0)
        return (total, mean + shift * share, squares), variance


def cumulate(latest: Any, new: Any, method: str) -> tuple[Any, Any]:
    """Go on with a method such as "cummax". The state is a row of the latest known values."""
    known = new.iloc[:0] if latest is None else latest
    result = getattr(pd.concat([known, new]) if len(known) else new, method)()
    return result.ffill().iloc[-1:], result.iloc[len(known) :]


def smooth(state: Any, new: Any, decay: float, with_state: bool = False) -> tuple[Any, Any]:
    """Go on with an exponentially weighted mean. The state is the mean and its total weight.

    streamz itself acts on `with_state`, but passes it on when it works out an example.
    """
    mean, weight = (np.nan, 0.0) if state is None else state
    values = new.to_numpy(float, copy=True)
    for row, value in enumerate(values):
        is_known, weight = np.isfinite(value), weight * decay
        blend = (weight * np.nan_to_num(mean) + value) / (weight + 1)
        mean, weight = np.where(is_known, blend, mean), weight + is_known
        values[row] = mean
    means = new.astype(float)
    means.iloc[:] = values
    return (mean, weight), means
