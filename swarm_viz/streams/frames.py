"""streamz DataFrames and Series whose windows and aggregates agree with pandas from no rows on."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from streamz.collection import map_partitions
from streamz.dataframe import core

from swarm_viz.streams.aggregates import Mean, OfWindow, Variance, cumulate, smooth

_MOST_SAMPLE_ROWS = 1_000


class _Window(core.Window):  # type: ignore[misc]
    def sum(self) -> Any:
        return self.aggregate(OfWindow(lambda rows: rows.sum()))

    def mean(self) -> Any:
        return self.aggregate(OfWindow(lambda rows: rows.mean()))

    def var(self, ddof: int = 1) -> Any:
        return self.aggregate(OfWindow(lambda rows: rows.var(ddof=ddof)))

    def apply(self, func: Callable[[Any], Any]) -> Any:
        return _apply(self, func)


class _Expanding(core.Expanding):  # type: ignore[misc]
    def mean(self) -> Any:
        return self.aggregate(Mean())

    def var(self, ddof: int = 1) -> Any:
        return self.aggregate(Variance(ddof))

    def apply(self, func: Callable[[Any], Any]) -> Any:
        return _apply(self, func)


class _Weighted(core.EWM):  # type: ignore[misc]
    def mean(self) -> Any:
        """Return a row for each row, as pandas does."""
        return self.root.accumulate_partitions(
            smooth,
            returns_state=True,
            start=self.start,
            with_state=self.with_state,
            decay=self._decay(),
        )

    def _decay(self) -> float:
        """The share of its weight that a row keeps with each newer one."""
        if self.com is not None:
            return float(self.com / (self.com + 1))
        if self.span is not None:
            return float((self.span - 1) / (self.span + 1))
        if self.halflife is not None:
            return float(0.5 ** (1 / self.halflife))
        return float(1 - self.alpha)


def _apply(window: Any, func: Callable[[Any], Any]) -> Any:
    """streamz learns what a function returns by calling it, and most need some rows for that."""
    rows = window.full()
    length = min(max(window.n or 0, 2), _MOST_SAMPLE_ROWS)
    with np.errstate(all="ignore"):
        example = func(_rows_of_ones(window.example, length))
    if isinstance(example, pd.Series | pd.DataFrame) and example.index.dtype.kind in "biuf":
        example = example.iloc[:0]  # These are rows of the sample, not names of columns.
    return rows.map_partitions(func, rows, example=example)


def _rows_of_ones(example: Any, length: int) -> Any:
    if len(example) or example.index.dtype.kind not in "iuf":
        return example
    return example.astype(object).reindex(range(length), fill_value=1).astype(example.dtypes)


class _Rows(core.Frame):  # type: ignore[misc]
    """What a table and a column have in common. All rows derived from them are of this kind too."""

    @staticmethod
    def map_partitions(func: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        return _adopted(map_partitions(func, *args, **kwargs))

    def accumulate_partitions(self, func: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        return _adopted(super().accumulate_partitions(func, *args, **kwargs))

    def mean(self, start: Any = None) -> Any:
        """Return the mean of all rows so far."""
        return self.aggregate(Mean(), start)

    def window(
        self, n: Any = None, value: Any = None, with_state: bool = False, start: Any = None
    ) -> Any:
        """Return the last `n` rows, to aggregate."""
        return _Window(self, n=n, value=value, with_state=with_state, start=start)

    def expanding(self, with_state: bool = False, start: Any = None) -> Any:
        """Return all rows so far, to aggregate."""
        return _Expanding(self, n=1, with_state=with_state, start=start)

    def ewm(
        self,
        com: float | None = None,
        span: float | None = None,
        halflife: float | None = None,
        alpha: float | None = None,
        with_state: bool = False,
        start: Any = None,
    ) -> Any:
        """Return all rows so far with exponential weights, to take the `mean` of."""
        decay = {"com": com, "span": span, "halflife": halflife, "alpha": alpha}
        return _Weighted(self, with_state=with_state, start=start, **decay)

    def cumsum(self) -> Any:
        """Return the sum up to each row."""
        return self._cumulate("cumsum")

    def cumprod(self) -> Any:
        """Return the product up to each row."""
        return self._cumulate("cumprod")

    def cummin(self) -> Any:
        """Return the lowest value up to each row."""
        return self._cumulate("cummin")

    def cummax(self) -> Any:
        """Return the highest value up to each row."""
        return self._cumulate("cummax")

    def _cumulate(self, method: str) -> Any:
        return self.accumulate_partitions(cumulate, start=None, returns_state=True, method=method)


class DataFrame(_Rows, core.DataFrame):  # type: ignore[misc]
    """A streamz DataFrame."""


class Series(_Rows, core.Series):  # type: ignore[misc]
    """A streamz Series."""


def _adopted(result: Any) -> Any:
    """Return a stream of rows as one of this module's, and any other stream as it is."""
    kind = {core.DataFrame: DataFrame, core.Series: Series}.get(type(result))
    return result if kind is None else kind(result.stream, result.example)
