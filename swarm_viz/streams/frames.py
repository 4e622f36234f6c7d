"""streamz DataFrames and Series whose windows and aggregates agree with pandas from no rows on."""

from collections.abc import Callable
from typing import Any

import pandas as pd
from streamz.collection import Streaming, map_partitions
from streamz.dataframe import core

from swarm_viz.streams.aggregates import cumulate, number_on
from swarm_viz.streams.windows import Aggregates, Groups, Rolling, Weighted, Window, as_extent


class _Derived(Streaming):  # type: ignore[misc]
    """A stream from which only streams of this module's kinds are derived."""

    @staticmethod
    def map_partitions(func: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        return _adopted(map_partitions(func, *args, **kwargs))

    def accumulate_partitions(self, func: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        return _adopted(super().accumulate_partitions(func, *args, **kwargs))


class _Rows(Aggregates, _Derived, core.Frame):  # type: ignore[misc]
    """What a table and a column have in common. Their own aggregates are of all rows so far."""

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

    def reset_index(self) -> Any:
        """Return the rows with their index as a column, numbered from 0."""
        return self.accumulate_partitions(number_on, start=0, returns_state=True)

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

    def value_counts(self) -> Any:
        """Return how often each value has occurred."""
        return self.expanding().value_counts()


class _DataFrames(_Derived, core.DataFrames):  # type: ignore[misc]
    """Tables of which each replaces the last."""


class _Seriess(_Derived, core.Seriess):  # type: ignore[misc]
    """Columns of which each replaces the last."""


_OWN_KINDS = {
    Streaming: _Derived,
    core.DataFrame: DataFrame,
    core.Series: Series,
    core.DataFrames: _DataFrames,
    core.Seriess: _Seriess,
}


def _adopted(result: Any) -> Any:
    """Return one of streamz's streams as one of this module's."""
    # It is new, so nobody else holds it; and its kind of stream cannot be read to make another.
    result.__class__ = _OWN_KINDS.get(type(result), type(result))
    return result
