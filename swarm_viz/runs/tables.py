"""The DataFrames of a Run."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from swarm_viz.core.reports import HISTORY_COLUMNS
from swarm_viz.core.stateful import Stateful
from swarm_viz.core.states import Array, object_array


def history_table(rows: Array) -> pd.DataFrame:
    """Return `(n, columns)` numbers, in the order of `HISTORY_COLUMNS`, as a typed DataFrame."""
    columns = enumerate(HISTORY_COLUMNS.items())
    return pd.DataFrame({name: rows[:, index].astype(dtype) for index, (name, dtype) in columns})


class History(Stateful):
    """The rows of a search's reports, kept compactly."""

    def __init__(self) -> None:
        self._rows: Array = np.zeros((64, len(HISTORY_COLUMNS)))
        self._size = 0

    def __len__(self) -> int:
        return self._size

    def append(self, row: Mapping[str, float]) -> None:
        """Add one epoch's row."""
        if self._size == len(self._rows):
            self._rows = np.concatenate([self._rows, np.zeros_like(self._rows)])
        self._rows[self._size] = [row[column] for column in HISTORY_COLUMNS]
        self._size += 1

    def recent(self, column: str, n: int) -> Array:
        """Return the last `n` values of one column."""
        return self._rows[max(self._size - n, 0) : self._size, list(HISTORY_COLUMNS).index(column)]

    def table(self, start: int = 0) -> pd.DataFrame:
        """Return the rows from `start` on."""
        return history_table(self._rows[start : self._size])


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
