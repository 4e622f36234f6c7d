"""streamz DataFrames and Series whose windows and aggregates agree with pandas from no rows on."""

import re
from collections.abc import Callable
from typing import Any

import pandas as pd
from streamz.collection import Streaming, map_partitions
from streamz.dataframe import core

from swarm_viz import compat
from swarm_viz.view.streams.aggregates import cumulate, number_on
from swarm_viz.view.streams.windows import Aggregates, Groups, Rolling, Weighted, Window, as_extent

# Any method or subscript in a query, but for those that work row by row.
_READS_OTHER_ROWS = re.compile(
    r"(?<!\.str)(?<!\.dt)\.(?!(abs|between|isin|isna|notna|round|str|dt)\b)[a-z]|\w\["
)


class _Derived(Streaming):  # type: ignore[misc]
    """A stream from which only streams of this module's kinds are derived."""

    @staticmethod
    def map_partitions(func: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        streams = [arg for arg in args if isinstance(arg, Streaming)]
        # A new aggregate changes the result for earlier rows too, so they are all worked out anew.
        if not all(map(_brings_new_rows, streams)):
            args = tuple(_so_far(arg) if _brings_new_rows(arg) else arg for arg in args)
        return _adopted(map_partitions(func, *args, **kwargs))

    def accumulate_partitions(self, func: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        return _adopted(super().accumulate_partitions(func, *args, **kwargs))

    def _go_on(self, func: Callable[..., Any], **options: Any) -> Any:
        """Accumulate from a state of None. A table that replaces the last starts from it again."""

        def afresh(_: Any, rows: Any, **kwargs: Any) -> Any:
            return func(None, rows, **kwargs)

        step = func if _brings_new_rows(self) else afresh
        return self.accumulate_partitions(step, start=None, **options)


class _Windows(Aggregates):
    """What a table and a column have in common. Their own aggregates are of all rows so far."""

    _go_on: Callable[..., Any]

    def _reduce(self, method: str, **options: Any) -> Any:
        return self.expanding()._reduce(method, **options)

    def groupby(self, by: Any) -> Groups:
        """Return the groups of all rows so far."""
        return self.expanding().groupby(by)

    def rolling(self, window: Any, min_periods: int | None = None) -> Rolling:
        """Return the window that ends at each row: so many rows, or a time such as "2s"."""
        return Rolling(self, as_extent(self, window), min_periods)

    def window(self, n: Any = None, value: Any = None) -> Window:
        """Return the last `n` rows, or those within a time such as `value="2s"`, to aggregate."""
        extent = as_extent(self, n if value is None else value)
        if value is not None and (n is not None or isinstance(extent, int)):
            raise ValueError(
                f"window takes either n rows or a time like value='2s', got {n=} and {value=}."
            )
        return Window(self, extent)

    def expanding(self) -> Window:
        """Return all rows so far, to aggregate."""
        return Window(self, None)

    def ewm(
        self,
        com: float | None = None,
        span: float | None = None,
        halflife: float | None = None,
        alpha: float | None = None,
    ) -> Weighted:
        """Return all rows so far with exponential weights, to take the `mean` of."""
        # The mean of 1 and then 0 tells how much the older row weighs, by pandas' own rules.
        mean = pd.Series([1.0, 0.0]).ewm(com, span, halflife, alpha).mean().iloc[1]
        return Weighted(self, mean / (1 - mean))

    def tail(self, n: int = 5) -> Any:
        """Return the last `n` rows so far."""
        return self.window(n).full()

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
        return self._go_on(cumulate, returns_state=True, method=method)


class _Rows(_Windows, _Derived, core.Frame):  # type: ignore[misc]
    """Rows of which each batch follows the last."""

    def reset_index(self) -> Any:
        """Return the rows with their index as a column, numbered from 0."""
        return self.accumulate_partitions(number_on, start=0, returns_state=True)


class DataFrame(_Rows, core.DataFrame):  # type: ignore[misc]
    """A streamz DataFrame."""

    def __getitem__(self, key: Any) -> Any:
        return _so_far(self)[key] if isinstance(key, slice) else super().__getitem__(key)

    def __setitem__(self, key: Any, value: Any) -> None:
        if isinstance(value, Streaming) and not _brings_new_rows(value):
            raise TypeError(
                f"The column {key!r} rests on an aggregate, so it would change in rows that have "
                "passed. Use assign, which gives a new stream, or a rolling or cumulative value."
            )
        super().__setitem__(key, value)

    def query(self, expr: str, **kwargs: Any) -> Any:
        """Return the rows that meet a condition, such as "a > 0" or "a > a.mean()"."""
        if _READS_OTHER_ROWS.search(expr):
            return _so_far(self).query(expr, **kwargs)
        return super().query(expr, **kwargs)


class Series(_Rows, core.Series):  # type: ignore[misc]
    """A streamz Series."""

    def value_counts(self) -> Any:
        """Return how often each value has occurred."""
        return self.expanding().value_counts()


class _DataFrames(_Derived, core.DataFrames, _Windows):  # type: ignore[misc]
    """Tables of which each replaces the last."""


class _Seriess(_Derived, core.Seriess, _Windows):  # type: ignore[misc]
    """Columns of which each replaces the last."""


_OWN_KINDS = {
    Streaming: _Derived,
    core.DataFrame: DataFrame,
    core.Series: Series,
    core.DataFrames: _DataFrames,
    core.Seriess: _Seriess,
}


def _brings_new_rows(value: Any) -> bool:
    return isinstance(value, Streaming) and compat.brings_new_rows(value)


def _so_far(rows: Any) -> Any:
    if not isinstance(rows, _Rows):
        raise TypeError("Only a table or a column can be combined with an aggregate.")
    return rows.expanding().full()


def _adopted(result: Any) -> Any:
    """Return one of streamz's streams as one of this module's."""
    # It is new, so nobody else holds it; and its kind of stream cannot be read to make another.
    result.__class__ = _OWN_KINDS.get(type(result), type(result))
    return result
