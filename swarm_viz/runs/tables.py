"""The DataFrames of a Run."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from swarm_viz.swarm.observer import Observer
from swarm_viz.swarm.reports import Report, history_columns
from swarm_viz.swarm.stateful import Stateful
from swarm_viz.swarm.states import Array, object_array
from swarm_viz.swarm.stored import stored


@stored("History", state="_rows _size")
class History(Observer, Stateful):
    """The rows of a search's reports, kept compactly.

    Args:
        quantities: The names of the tracked quantities.
    """

    _not_saved = frozenset({"columns"})

    def __init__(self, quantities: Iterable[str] = ()) -> None:
        self.columns = history_columns(quantities)
        self.clear()

    def __len__(self) -> int:
        return self._size

    def clear(self) -> None:
        """Drop all rows."""
        self._rows: Array = np.zeros((64, len(self.columns)))
        self._size = 0

    def on_epoch(self, report: Report) -> None:
        row = report.row()
        if self._size == len(self._rows):
            self._rows = np.concatenate([self._rows, np.zeros_like(self._rows)])
        self._rows[self._size] = [row[column] for column in self.columns]
        self._size += 1

    def prepend(self, table: pd.DataFrame) -> None:
        """Put earlier rows first. A column that they lack is NaN in them."""
        earlier = table.reindex(columns=list(self.columns)).to_numpy(float)
        self._rows = np.concatenate([earlier, self._rows])
        self._size = len(table) + self._size

    def recent(self, column: str, n: int) -> Array:
        """Return the last `n` values of one column."""
        return self._rows[max(self._size - n, 0) : self._size, list(self.columns).index(column)]

    def table(self, start: int = 0) -> pd.DataFrame:
        """Return the rows from `start` on."""
        rows = self._rows[start : self._size]
        columns = enumerate(self.columns.items())
        return pd.DataFrame({name: rows[:, i].astype(dtype) for i, (name, dtype) in columns})


def trajectory_table(line: Mapping[str, Array]) -> pd.DataFrame:
    """Return the moves of a line, as the history tree gives them, with a row per move."""
    actions = line.get("action", np.zeros(0, int))
    columns = {"action": actions if actions.ndim == 1 else object_array(actions)}
    for name, dtype in {"dt": int, "frames": int, "reward": float, "score": float}.items():
        columns[name] = line.get(name, np.zeros(0, dtype))
    if "noise" in line:
        columns["noise"] = line["noise"]
    return pd.DataFrame(columns)


def changes_table(changes: Sequence[Sequence[Any]]) -> pd.DataFrame:
    """Return `(epoch, setting, value)` records as a DataFrame."""
    table = pd.DataFrame(list(changes), columns=["epoch", "setting", "value"])
    return table.astype({"epoch": int, "setting": str, "value": float})


def seconds_of(history: pd.DataFrame) -> float:
    """Return the time that the search with this history has taken."""
    return float(history["seconds"].iloc[-1]) if len(history) else 0.0


def points_table(best_points: list[tuple[Array, float]]) -> pd.DataFrame:
    """Return a function's successive best points and their values, as a trajectory."""
    points = np.array([point for point, _ in best_points])
    values = np.array([value for _, value in best_points])
    ones = np.ones(len(values), int)
    return trajectory_table(
        {"action": points, "dt": ones, "frames": ones, "reward": values, "score": values}
    )
