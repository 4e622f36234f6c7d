"""Streams of table rows, and the bridge from them to HoloViews."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from streamz.collection import Streaming
from streamz.dataframe import Frames

from swarm_viz.swarm.checks import choice
from swarm_viz.swarm.states import Array
from swarm_viz.view.display.notebook import LivePipe, prepare_notebook
from swarm_viz.view.streams.frames import DataFrame
from swarm_viz.view.streams.source import Source, sources_of

MAX_POINTS = 2_000
_THINNED_POINTS = 1_600
_EPOCH = pd.Timestamp(0).as_unit("us")
_MICROSECOND = pd.Timedelta(microseconds=1)


def row_stream(columns: Mapping[str, type], index: str | None = None) -> DataFrame:
    """Return an empty streamz DataFrame. Its `emit` takes pandas rows with these columns.

    Args:
        columns: The name and type of each column.
        index: What the rows' index counts. It labels the x axis of a curve: "epoch" by default.
            The index may hold numbers or dates.
    """
    prepare_notebook()
    example = pd.DataFrame({name: np.zeros(0, dtype) for name, dtype in columns.items()})
    return DataFrame(Source(index), example=example.rename_axis(index))


def frame_pipe() -> LivePipe:
    """Return an empty HoloViews Pipe. Its `send` takes a `(height, width, 3)` picture."""
    return LivePipe()


def is_stream(source: object) -> bool:
    """Whether this is a streamz DataFrame, Series or stream of aggregates."""
    return isinstance(source, Streaming)


def thin(rows: Array, places: Array | None = None) -> Array:
    """Return which of `(n, columns)` rows to draw: at most `MAX_POINTS`, evenly spread.

    The first and last row stay, and in each stretch the highest and lowest of every column.

    Args:
        rows: The values.
        places: Each row's rising position in the whole, if some were dropped before.
    """
    n = len(rows)
    if n <= MAX_POINTS:
        return np.arange(n)
    places = np.arange(n) if places is None else places
    stretches = max(_THINNED_POINTS // (2 * rows.shape[1]) - 1, 1)
    stretch = (places - places[0]) * stretches // (places[-1] - places[0] + 1)
    starts = np.flatnonzero(np.diff(stretch, prepend=-1))
    orders = (np.lexsort((sign * column, stretch)) for column in rows.T for sign in (1, -1))
    return np.unique(np.concatenate([[0, n - 1], *(order[starts] for order in orders)]))


class XAxis:
    """Turns what is drawn along the x axis into numbers, and back.

    Attributes:
        column: The column that is drawn along it; None for the index.
        has_dates: Whether it has met dates. A stream's first rows may be the first to show that.
    """

    def __init__(self, column: str | None = None) -> None:
        self.column = column
        self.has_dates = False

    def numbers(self, table: pd.DataFrame) -> Array:
        """Return the rows' places: dates as microseconds on their own clock, spans as seconds."""
        places = table.index if self.column is None else pd.Index(table[self.column])
        if isinstance(places, pd.PeriodIndex):
            places = places.to_timestamp()
        elif places.inferred_type in ("date", "datetime"):
            places = pd.DatetimeIndex(places)
        if isinstance(places, pd.DatetimeIndex):
            self.has_dates = True
            return np.asarray((places.tz_localize(None) - _EPOCH) / _MICROSECOND)
        if isinstance(places, pd.TimedeltaIndex):
            return np.asarray(places.total_seconds())
        try:
            return np.asarray(places, dtype=float).reshape(len(places))
        except (TypeError, ValueError):
            raise ValueError(
                f"A curve needs numbers or dates along its x axis, got {places[:3].tolist()}. "
                "Convert them, as with pd.to_datetime, or name another column as x."
            ) from None

    def values(self, numbers: Array) -> Array:
        """Return what a plot is given for these places."""
        return numbers.astype("datetime64[us]") if self.has_dates else numbers


def curve_points(table: pd.DataFrame, x: XAxis, columns: Sequence[str]) -> Array:
    """Return `(n, 1 + columns)` numbers: first the places along `x`, then the columns."""
    values = [np.asarray(table[name], dtype=float) for name in columns]
    points = np.column_stack([x.numbers(table), *values])
    return np.where(np.isfinite(points), points, np.nan)


def as_table(rows: Any) -> pd.DataFrame:
    """Return a DataFrame or a Series as a DataFrame whose columns are named by text."""
    if isinstance(rows, pd.Series):
        rows = rows.to_frame("value" if rows.name is None else rows.name)
    table: pd.DataFrame = rows
    return table if all(isinstance(name, str) for name in table) else table.rename(columns=str)


def pick_columns(table: pd.DataFrame, x: str | None, y: str | Sequence[str] | None) -> list[str]:
    """Return the columns that `y` names; by default every numeric one but `x`."""
    numeric = [name for name in table if table[name].dtype.kind in "biuf" and name != x]
    names = numeric if y is None else [y] if isinstance(y, str) else list(y)
    if not names:
        raise ValueError(f"There is no column of numbers to draw among {list(table)}.")
    return [choice("y", name, table.columns) for name in names]


def example_of(stream: Streaming) -> pd.DataFrame:
    """Return a table with the columns and the index's name that a stream's rows have."""
    table = _as_rows(stream, stream.example, 0)
    head = next(sources_of(stream.stream), None)
    if head is not None and _is_one_row(stream):
        return table.rename_axis(head.index_name)
    return table


def _is_one_row(stream: Streaming) -> bool:
    """Whether each batch is an aggregate, such as a window's mean: a number, or one per column."""
    if isinstance(stream, Frames) and isinstance(stream.example, pd.Series):
        return len(stream.example) > 0
    return bool(np.ndim(stream.example) == 0)


def _is_whole_table(stream: Streaming) -> bool:
    """Whether each batch replaces the one before, as the means of groups do."""
    return isinstance(stream, Frames) and not _is_one_row(stream)


def _as_rows(stream: Streaming, batch: Any, position: Any) -> pd.DataFrame:
    if np.ndim(batch) == 0:
        return pd.DataFrame({"value": [batch]}, index=[position], dtype=float)
    if _is_one_row(stream):
        return as_table(batch.to_frame(position).T)
    return as_table(batch)


class PointsPipe(LivePipe):
    """Holds a whole stream as `curve_points`, thinned so that its size and cost stay level."""

    _places: Array

    def follow(self, stream: Streaming, x: XAxis | None, columns: Sequence[str]) -> "PointsPipe":
        """Take in the rows that `stream` emits from now on, and return self."""
        self._stream = stream
        self._x = x or XAxis()
        self._columns = columns
        is_by_group = self._x.column is None and _is_whole_table(stream)
        if is_by_group and stream.example.index.dtype.kind == "O":
            raise ValueError("A curve of groups needs one column of numbers to group by.")
        self._head = next(sources_of(stream.stream), None)
        if self._head is not None:
            self.search = self._head.search
        self._restart()
        # A sink would live for ever. A map lives only as long as this pipe holds it.
        self._tap = stream.stream.map(self._take)
        return self

    def add(self, table: pd.DataFrame) -> None:
        """Append rows."""
        had_dates = self._x.has_dates
        new = curve_points(table, self._x, self._columns)
        if self._x.has_dates and not had_dates:  # Aggregates of no rows had no date to stand at.
            self._restart()
        points = np.concatenate([self.data, new])
        places = np.concatenate([self._places, self._seen + np.arange(len(new))])
        kept = thin(points[:, 1:], places)
        self._seen += len(new)
        self._places = places[kept]
        self.send(points[kept])

    def _restart(self) -> None:
        self._seen, self._places = 0, np.zeros(0, int)
        self._run = self._head.runs if self._head else 0
        self.update(data=np.zeros((0, 1 + len(self._columns))))

    def _take(self, batch: Any) -> None:
        is_whole = _is_whole_table(self._stream)
        if is_whole or (self._head and self._head.runs != self._run):
            self._restart()
        position = self._head.position if self._head else self._seen
        rows = _as_rows(self._stream, batch, position)
        self.add(rows.sort_index() if is_whole else rows)
