"""Which rows of a table belong together, told from the table alone, as it may come from a CSV."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from swarm_viz.experiments.settings import LabelledRun, missing_columns
from swarm_viz.experiments.stats.columns import RESULTS, runs_in
from swarm_viz.experiments.table import Label, dtype_of
from swarm_viz.runs.options import LIMITS
from swarm_viz.runs.run import Run

_OLD_INDEX = re.compile(r"Unnamed: \d+|index|level_\d+")


@dataclass(frozen=True)
class Group:
    """The rows of one planner with one combination of settings.

    Attributes:
        label: Its name, for legends and messages.
        key: Its value in each of the columns that make the groups.
        rows: Its part of the table.
    """

    label: str
    key: dict[str, Any]
    rows: pd.DataFrame


def with_settings(table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Return a table, and the columns of its settings that vary.

    Where runs that would be pooled differ in a setting that has no column, it gets one. So does a
    limit in which any runs on one game differ.
    """
    table = table.reset_index(drop=True)
    shown = _setting_columns(table)
    hidden = _hidden_settings(table, shown)
    return table.assign(**hidden), [*shown, *hidden]


def check_other_columns(table: pd.DataFrame, by: Sequence[str]) -> None:
    """Without the runs, a column that differs along with the seeds may or may not be a setting."""
    if len(runs_in(table)) == len(table):
        return
    for name in _extra_columns(table):
        # A measurement, a time or a file's name is another in every row.
        repeats = name not in by and not _texts(table[name]).is_unique
        if repeats and _splits(table, [*by, "game"], name):
            raise ValueError(
                f"Runs with different values of {name!r} would be pooled. If it is a setting, pass "
                f"by={[*by, name]}; if not, pass by={list(by)}."
            )


def split(table: pd.DataFrame, by: Sequence[str]) -> list[Group]:
    """Return the groups in the table's order. Rows with a missing value have theirs too."""
    parts = _parts(table, by)
    keys = [{name: rows[name].iloc[0] for name in by} for rows in parts]
    labels = [_label(key, exact=False) for key in keys]
    if len(set(labels)) < len(labels):
        labels = [_label(key, exact=True) for key in keys]
    return [Group(*each) for each in zip(labels, keys, parts, strict=True)]


def _extra_columns(table: pd.DataFrame) -> list[str]:
    """Return the columns that are neither results nor an old index, and so may be settings."""
    return [c for c in table.columns if c not in RESULTS and not _OLD_INDEX.fullmatch(str(c))]


def _parts(table: pd.DataFrame, by: Sequence[str]) -> list[pd.DataFrame]:
    if not by:
        return [table]
    keys = [_texts(table[name]).to_numpy() for name in by]
    return [rows for _, rows in table.groupby(keys, sort=False)]


def _splits(table: pd.DataFrame, key: Sequence[str], name: str) -> bool:
    """Whether a column differs between rows that agree in the columns of `key`."""
    texts = pd.DataFrame({column: _texts(table[column]) for column in [*key, name]})
    return len(texts.drop_duplicates()) > len(texts.drop_duplicates(list(key)))


def _setting_columns(table: pd.DataFrame) -> list[str]:
    """Return those of a table's own columns that hold a setting which varies."""
    columns = list(table.columns)
    varying = [name for name in _extra_columns(table) if _texts(table[name]).nunique() > 1]
    # `compare` puts a grid's columns here, but `concat` may move them to the end.
    declared = columns[columns.index("planner") + 1 : columns.index("game")]
    options = {name for run in runs_in(table) for name in run.settings}
    found = [name for name in varying if name in {*declared, *options, *LIMITS}]
    if "seed" in table:
        # Any other column is a setting if it tells apart rows that have the same seed.
        for name in varying:
            if name not in found and _splits(table, ["planner", "game", "seed", *found], name):
                found.append(name)
    return sorted(found, key=columns.index)


def _hidden_settings(table: pd.DataFrame, shown: Sequence[str]) -> dict[str, "pd.Series[Any]"]:
    """Return a column for each setting that only the runs tell. A row without a run has gaps."""
    if not runs_in(table):
        return {}
    texts = {name: _texts(table[name]) for name in ["planner", "game", *shown]}
    rows = {}
    for index, run in enumerate(table["run"]):
        if isinstance(run, Run):
            cells: dict[str, Label] = {name: texts[name][index] for name in shown}
            rows[index] = LabelledRun(run, texts["planner"][index], texts["game"][index], cells)
    hidden = {}
    for name, labels in missing_columns(list(rows.values()), table.columns).items():
        by_row = dict(zip(rows, labels, strict=True))
        column = [by_row.get(index) for index in table.index]
        hidden[name] = pd.Series(column, dtype=dtype_of(column))
    return hidden


def _texts(column: "pd.Series[Any]") -> "pd.Series[str]":
    """Return a column as exact texts, in which 8 equals 8.0, and all missing values are alike."""
    return pd.Series([_text(value, exact=True) for value in column], column.index, object)


def _text(value: Any, exact: bool) -> str:
    if _is_missing(value):
        return "None"
    if not isinstance(value, float):
        return str(value)
    if value.is_integer():  # A CSV file turns whole numbers with gaps into floats.
        return str(int(value))
    if exact:
        return str(value)
    return f"{value:.4g}"


def _is_missing(value: Any) -> bool:
    return bool(pd.api.types.is_scalar(value) and pd.isna(value))


def _label(key: dict[str, Any], exact: bool) -> str:
    given = {name: value for name, value in key.items() if not _is_missing(value)} or key
    words = []
    for name, value in given.items():
        if name in ("planner", "game"):
            words.append(_text(value, exact))
        else:
            words.append(f"{name}={_text(value, exact)}")
    return ", ".join(words) or "all runs"
