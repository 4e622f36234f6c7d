"""Windows and groups of a stream's rows. They leave the arithmetic to pandas wherever they can."""

from collections.abc import Callable
from datetime import timedelta
from functools import partialmethod
from operator import attrgetter, methodcaller
from typing import Any, Self

import numpy as np
import pandas as pd
from streamz.collection import OperatorMixin, Streaming

from swarm_viz.swarm.checks import whole_number
from swarm_viz.view.streams import aggregates
from swarm_viz.view.streams.aggregates import Extent, Totals
from swarm_viz.view.streams.source import sources_of

# Over all rows so far these need only running totals, and the others need the rows.
_BY_TOTALS = ("sum", "count", "size", "mean", "var", "std", "value_counts")
_MOST_SAMPLE_ROWS = 1_000


def as_extent(rows: Any, extent: Any) -> int | pd.Timedelta:
    """Return a window's number of rows, or its stretch of time."""
    if not isinstance(extent, str | timedelta | np.timedelta64 | pd.offsets.Tick):
        return whole_number("A window's number of rows", extent, 1)
    stretch = pd.Timedelta(extent)
    if not stretch > pd.Timedelta(0) or str(extent).strip().isdigit():
        raise ValueError(f"A window takes a number of rows or a time like '2s', got {extent!r}.")
    is_search = any(head.search is not None for head in sources_of(rows.stream))
    if is_search and rows.example.index.dtype.kind not in "mM":
        raise ValueError(
            f"A search's rows are indexed by epoch, so give a number of rows, not {extent!r}."
        )
    return stretch


class _Columns:
    """Picks columns by name, or as attributes."""

    _rows: Any

    def __getitem__(self, key: Any) -> Self:
        raise NotImplementedError

    def __getattr__(self, key: str) -> Self:
        if not key.startswith("_") and key in getattr(self._rows.example, "columns", ()):
            return self[key]
        methods = [name for name in dir(type(self)) if not name.startswith("_")]
        raise AttributeError(f"{key!r} is neither a column nor one of {', '.join(methods)}.")


class Rolling(_Columns):
    """The window that ends at each row. Its methods take what those of pandas take."""

    def __init__(self, rows: Any, extent: int | pd.Timedelta, min_periods: int | None) -> None:
        self._rows = rows
        self._extent = extent
        self._min_periods = min_periods

    def __getitem__(self, key: Any) -> Self:
        return type(self)(self._rows[key], self._extent, self._min_periods)

    def _reduce(self, method: str, *args: Any, **kwargs: Any) -> Any:
        def reduce(rows: Any) -> Any:
            return getattr(rows.rolling(self._extent, self._min_periods), method)(*args, **kwargs)

        return self._rows._go_on(
            aggregates.roll, returns_state=True, extent=self._extent, reduce=reduce
        )

    sum = partialmethod(_reduce, "sum")
    count = partialmethod(_reduce, "count")
    mean = partialmethod(_reduce, "mean")
    median = partialmethod(_reduce, "median")
    min = partialmethod(_reduce, "min")
    max = partialmethod(_reduce, "max")
    std = partialmethod(_reduce, "std")
    var = partialmethod(_reduce, "var")
    quantile = partialmethod(_reduce, "quantile")
    aggregate = partialmethod(_reduce, "aggregate")


class Weighted(_Columns):
    """All rows so far with exponential weights, of which each keeps the share `decay` a row."""

    def __init__(self, rows: Any, decay: float) -> None:
        self._rows = rows
        self._decay = decay

    def __getitem__(self, key: Any) -> Self:
        return type(self)(self._rows[key], self._decay)

    def mean(self) -> Any:
        """Return a row for each row, as pandas does."""
        return self._rows._go_on(aggregates.smooth, returns_state=True, decay=self._decay)


class Aggregates:
    """The aggregates that give one result for each batch."""

    def _reduce(self, method: str, **options: Any) -> Any:
        raise NotImplementedError

    def sum(self) -> Any:
        """Return the sum."""
        return self._reduce("sum")

    def count(self) -> Any:
        """Return how many values are not missing."""
        return self._reduce("count")

    def mean(self) -> Any:
        """Return the mean."""
        return self._reduce("mean")

    def var(self, ddof: int = 1) -> Any:
        """Return the variance."""
        return self._reduce("var", ddof=whole_number("ddof", ddof))

    def std(self, ddof: int = 1) -> Any:
        """Return the standard deviation."""
        return self._reduce("std", ddof=whole_number("ddof", ddof))

    def min(self) -> Any:
        """Return the lowest value."""
        return self._reduce("min")

    def max(self) -> Any:
        """Return the highest value."""
        return self._reduce("max")

    def median(self) -> Any:
        """Return the median."""
        return self._reduce("median")


class Window(Aggregates, _Columns, OperatorMixin):  # type: ignore[misc]
    """The last rows at the end of each batch, or all rows so far."""

    def __init__(self, rows: Any, extent: Extent) -> None:
        self._rows = rows
        self._extent = extent

    def __getitem__(self, key: Any) -> Self:
        if isinstance(key, Window | Streaming):
            raise TypeError("Filter the rows before taking a window, as in x[x.a > 0].window(10).")
        return type(self)(self._rows[key], self._extent)

    def map_partitions(self, func: Callable[..., Any], *args: Any, **kwargs: Any) -> Self:
        """Return the same window of what a function makes of each batch. Operators call this."""
        parts = [_rows_of(arg, self._extent) for arg in args]
        return type(self)(self._rows.map_partitions(func, *parts, **kwargs), self._extent)

    @property
    def size(self) -> Any:
        """How many values there are."""
        return self._reduce("size")

    def value_counts(self) -> Any:
        """Return how often each value occurs."""
        return self._reduce("value_counts")

    def groupby(self, by: Any) -> "Groups":
        """Return the window's groups."""
        return Groups(self._rows, self._extent, by)

    def full(self) -> Any:
        """Return the rows."""
        return _kept(self._rows, self._extent)

    def apply(self, func: Callable[[Any], Any]) -> Any:
        """Return a function of the rows. It is called once on rows of ones, to learn its type."""
        length = np.clip(self._extent if isinstance(self._extent, int) else 2, 2, _MOST_SAMPLE_ROWS)
        with np.errstate(all="ignore"):
            example = func(_rows_of_ones(self._rows.example, length))
        if isinstance(example, pd.Series | pd.DataFrame) and example.index.dtype.kind in "biuf":
            example = example.iloc[:0]  # These are rows of the sample, not names of columns.
        rows = self.full()
        return rows.map_partitions(func, rows, example=example)

    def _reduce(self, method: str, **options: Any) -> Any:
        return _aggregated([self._rows], self._extent, None, method, options)


class Groups(Aggregates, _Columns):
    """The groups in a window, by columns or by streams of keys."""

    def __init__(self, rows: Any, extent: Extent, by: Any, columns: Any = None) -> None:
        self._rows = rows
        self._extent = extent
        self._by = by
        self._columns = columns

    def __getitem__(self, key: Any) -> Self:
        return type(self)(self._rows, self._extent, self._by, key)

    def size(self) -> Any:
        """Return how many rows each group has."""
        return self._reduce("size")

    def _reduce(self, method: str, **options: Any) -> Any:
        given = self._by if isinstance(self._by, list) else [self._by]
        keys = [_rows_of(key, self._extent) for key in given]
        streams = [
            self._rows.map_partitions(_keys_for, self._rows, key)
            for key in keys
            if isinstance(key, Streaming)
        ]

        def group(rows: Any, *columns: Any) -> Any:
            rest = iter(columns)
            groups = rows.groupby([next(rest) if isinstance(k, Streaming) else k for k in keys])
            return groups if self._columns is None else groups[self._columns]

        return _aggregated([self._rows, *streams], self._extent, group, method, options)


def _aggregated(
    streams: list[Any],
    extent: Extent,
    group: Callable[..., Any] | None,
    method: str,
    options: dict[str, Any],
) -> Any:
    """Return an aggregate of the first stream, or of what `group` makes of them all."""
    is_property = method == "size" and group is None
    reduce = attrgetter(method) if is_property else methodcaller(method, **options)

    def select(*batches: Any) -> Any:
        return batches[0] if group is None else group(*batches)

    def of_rows(*batches: Any) -> Any:
        with np.errstate(all="ignore"):  # Infinities give NaN, as they should.
            return reduce(select(*batches))

    def add(totals: Totals | None, batches: tuple[Any, ...]) -> tuple[Totals, Any]:
        with np.errstate(all="ignore"):
            new = aggregates.totals_of(select(*batches), method)
            totals = new if totals is None else aggregates.merged(totals, new)
            result = aggregates.result_of(totals, method, options.get("ddof", 1))
        return totals, result if group is None else result.sort_index()

    rows = streams[0]
    if extent is not None or method not in _BY_TOTALS:
        return rows.map_partitions(of_rows, *(_kept(stream, extent) for stream in streams))
    batches = rows.map_partitions(lambda *parts: parts, *streams)
    return batches._go_on(add, returns_state=True, stream_type="updating")


def _kept(rows: Any, extent: Extent) -> Any:
    return rows._go_on(aggregates.keep, stream_type="updating", extent=extent)


def _rows_of(part: Any, extent: Extent) -> Any:
    """Return the stream of a window with this extent, and anything else as it is."""
    if not isinstance(part, Window):
        return part
    if part._extent != extent:
        raise ValueError(f"Windows of {extent} and {part._extent} cannot be combined row by row.")
    return part._rows


def _keys_for(rows: Any, keys: Any) -> Any:
    """Return a key for each row, where either may have been filtered."""
    if isinstance(keys, pd.Index):
        return keys.to_series(index=rows.index)
    return keys if keys.index.equals(rows.index) else keys.reindex(rows.index)


def _rows_of_ones(example: Any, length: int) -> Any:
    if len(example) or example.index.dtype.kind not in "iuf":
        return example
    return example.astype(object).reindex(range(length), fill_value=1).astype(example.dtypes)
