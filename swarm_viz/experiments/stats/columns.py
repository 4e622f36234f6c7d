"""Reading a comparison's table, which may have been through a CSV file or a spreadsheet."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from swarm_viz.runs.row import COLUMNS, NORMALIZED, results_of
from swarm_viz.runs.run import Run
from swarm_viz.swarm.checks import did_you_mean, spelling

RESULTS = (*COLUMNS, *NORMALIZED)

_NAMES = {spelling(name): name for name in RESULTS}
_NAMES |= dict.fromkeys(["minimise", "minimised", "minimized"], "minimize")
_NAMES |= {"normalised": "normalized"}
_TRUE = ("true", "t", "yes", "y", "1", "1.0")
_FALSE = ("false", "f", "no", "n", "0", "0.0")
_FLAGS = dict.fromkeys(_TRUE, True) | dict.fromkeys(_FALSE, False) | {"": None}


def column_name(name: Any) -> Any:
    """Return the column of `compare` or `normalize` that a name spells, or else the name."""
    return _NAMES.get(spelling(str(name)), name)


def check_table(table: Any, needed: Iterable[str], maker: str = "compare") -> None:
    """Raise unless this is a table with rows and with the columns needed."""
    if not isinstance(table, pd.DataFrame):
        raise TypeError(f"This needs the table from {maker}, got a {type(table).__name__}.")
    for name in needed:
        if name not in table and len(table.columns) == 1:
            raise ValueError(
                f"The table has only the column {table.columns[0]!r:.80}, and needs {name!r}. For "
                "a file with other separators, use pd.read_csv(file, sep=';') or the like."
            )
        if name not in table:
            raise ValueError(
                f"The table has no column {name!r}; pass the table from {maker}."
                f"{did_you_mean(name, map(str, table))}"
                f" Its columns are {list(table)!r:.200}."
            )
    if table.empty:
        raise ValueError("The table has no rows.")


def read_table(table: pd.DataFrame) -> pd.DataFrame:
    """Return a table in the spelling of `compare`, and with what only its runs still tell.

    Rows that are all empty are left out. The index gives each row's position in `table`.
    """
    check_table(table, [])
    table = table.reset_index(drop=True)
    columns: dict[Any, pd.Series[Any]] = {}
    for given, cells in table.dropna(how="all").items():
        name = column_name(given)
        columns[name] = _joined(name, columns.get(name), _read_cells(name, cells))
    table = pd.DataFrame(columns)
    for name, cells in _told_by_runs(table).items():
        told = _read_cells(name, cells).reindex(table.index)
        if name not in table:
            table[name] = told
        elif name != "best_reward":  # A missing score is a failed run.
            table[name] = table[name].where(table[name].notna(), told)
    return table


def runs_in(rows: pd.DataFrame) -> list[Run]:
    """Return the Runs that a table still has. A CSV file leaves only their text."""
    return [run for run in rows.get("run", ()) if isinstance(run, Run)]


def numbers_in(rows: pd.DataFrame, name: str) -> "pd.Series[float]":
    """Return a column as numbers, with NaN where it has none or is not there."""
    if name not in rows:
        return pd.Series(np.nan, rows.index)
    numbers = pd.to_numeric(rows[name], errors="coerce")
    return pd.Series(numbers.to_numpy(float, na_value=np.nan), rows.index)


def rows_with(rows: pd.DataFrame, name: str, value: Any) -> "pd.Series[bool]":
    """Mark the rows that have a value in a column, which need not be there."""
    if name not in rows:
        return pd.Series(False, rows.index)
    return rows[name].isin([value]).astype(bool)


def named(rows: pd.DataFrame) -> str:
    """Name rows for a message, as in "uct on Pong (seeds 0, 1)"."""
    names = []
    for (planner, game), own in rows.groupby(["planner", "game"], sort=False, dropna=False):
        name = f"{planner} on {game}"
        if "seed" in own:
            seeds = [f"{seed}".removesuffix(".0") for seed in own["seed"].unique()]
            word = "seed" if len(seeds) == 1 else "seeds"
            name += f" ({word} {_first_few(seeds)})"
        names.append(name)
    return _first_few(names)


def _first_few(texts: list[str], most: int = 6) -> str:
    if len(texts) <= most:
        return ", ".join(texts)
    return f"{', '.join(texts[:most])} and {len(texts) - most} more"


def _read_cells(name: Any, cells: "pd.Series[Any]") -> "pd.Series[Any]":
    if COLUMNS.get(name) is bool:
        return pd.Series([_flag(name, cell) for cell in cells], cells.index, "boolean")
    if name == "stop_reason":
        return cells.map(lambda cell: str(cell).strip().lower(), na_action="ignore")
    if name in ("planner", "game"):
        return cells.astype(object).map(_stripped)
    return cells


def _stripped(cell: Any) -> Any:
    return cell.strip() if isinstance(cell, str) else cell


def _flag(name: str, cell: Any) -> bool | None:
    text = "" if pd.isna(cell) is True else str(cell).strip().lower()
    if text not in _FLAGS:
        raise ValueError(f"The column {name!r} must hold True or False, got {cell!r:.80}.")
    return _FLAGS[text]


def _joined(name: Any, first: "pd.Series[Any] | None", second: "pd.Series[Any]") -> Any:
    """Join two spellings of a column, as `concat` leaves them, unless they disagree."""
    if first is None:
        return second
    both = first.notna() & second.notna()
    if (first[both] != second[both]).any():
        raise ValueError(f"Two columns spell {name!r}, and they disagree; drop one of them.")
    return first.where(first.notna(), second)


def _told_by_runs(table: pd.DataFrame) -> pd.DataFrame:
    runs = table["run"].items() if "run" in table else ()
    rows = {index: results_of(run) for index, run in runs if isinstance(run, Run)}
    return pd.DataFrame(list(rows.values()), list(rows))
