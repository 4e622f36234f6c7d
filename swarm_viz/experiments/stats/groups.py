"""Which rows of a table belong together, told from the table alone, as it may come from a CSV."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from swarm_viz.experiments.stats.columns import RESULTS, runs_in
from swarm_viz.runs.grouping import code_versions
from swarm_viz.runs.options import LIMITS, PER_RUN
from swarm_viz.runs.run import Run
from swarm_viz.tasks.objects.settings import flattened, shareable

_TERMS = (*LIMITS, "start")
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
    columns = list(table.columns)
    extra = [name for name in _extra_columns(table) if _texts(table[name]).nunique() > 1]
    # `compare` puts a grid's columns here, but `concat` may move them to the end.
    declared = columns[columns.index("planner") + 1 : columns.index("game")]
    options = {name for run in runs_in(table) for name in run.settings}
    found = [name for name in extra if name in {*declared, *options, *LIMITS}]
    for name in extra:
        key = [c for c in ("planner", "game", "seed", *found) if c in table]
        if "seed" in table and name not in found and _splits(table, key, name):
            found.append(name)
    hidden = _hidden_settings(table, ["planner", *found, "game"])
    table = table.assign(**hidden)
    settings = [*sorted(found, key=columns.index), *hidden]
    versions = _code_versions(table, ["planner", *settings])
    if versions.isna().all():
        return table, settings
    name = "run.planner_code" if "planner_code" in table else "planner_code"
    return table.assign(**{name: versions}), [*settings, name]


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
    keys = [_texts(table[name]).to_numpy() for name in by]
    return [rows for _, rows in table.groupby(keys, sort=False)] if by else [table]


def _splits(table: pd.DataFrame, key: Sequence[str], name: str) -> bool:
    """Whether a column differs between rows that agree in the columns of `key`."""
    texts = pd.DataFrame({column: _texts(table[column]) for column in [*key, name]})
    return len(texts.drop_duplicates()) > len(texts.drop_duplicates(list(key)))


def _hidden_settings(table: pd.DataFrame, key: Sequence[str]) -> dict[str, list[Any]]:
    if not runs_in(table):
        return {}
    found = [_settings_of(run) if isinstance(run, Run) else None for run in table["run"]]

    def differing(columns: Sequence[str]) -> Iterator[str]:
        for rows in _parts(table, columns):
            pooled = [settings for row in rows.index if (settings := found[row]) is not None]
            for name in dict.fromkeys(name for settings in pooled for name in settings):
                if len({settings.get(name) for settings in pooled}) > 1:
                    yield name

    # Planners differ in their other settings by nature, but a larger budget must not go unseen.
    unequal = [name for name in differing(["game"]) if name in _TERMS and name not in key]
    names = dict.fromkeys([*differing(key), *unequal])
    return {
        f"run.{name}" if name in table else name: [(each or {}).get(name) for each in found]
        for name in names
    }


def _code_versions(table: pd.DataFrame, key: Sequence[str]) -> "pd.Series[Any]":
    """Number the rules and code of runs that agree in all else, if those differ."""
    versions = pd.Series(None, table.index, "Int64")
    if runs_in(table):
        has_run = [isinstance(run, Run) for run in table["run"]]
        for rows in _parts(table[has_run], key):
            found = code_versions(runs_in(rows), list(rows["game"]))
            versions[rows.index] = pd.array(found, "Int64")
    return versions


def _settings_of(run: Run) -> dict[str, Any]:
    settings = {k: v for k, v in shareable(run.settings).items() if k not in PER_RUN}
    flat = flattened(settings) | {"planner_class": run.planner}
    return {k: json.dumps(v) if isinstance(v, list) else v for k, v in flat.items()}


def _texts(column: "pd.Series[Any]") -> "pd.Series[str]":
    """Return a column as exact texts, in which 8 equals 8.0, and all missing values are alike."""
    return pd.Series([_text(value, exact=True) for value in column], column.index, object)


def _text(value: Any, exact: bool) -> str:
    if _is_missing(value):
        return "None"
    if isinstance(value, float):  # A CSV file turns whole numbers with gaps into floats.
        return str(int(value)) if value.is_integer() else str(value) if exact else f"{value:.4g}"
    return str(value)


def _is_missing(value: Any) -> bool:
    return bool(pd.api.types.is_scalar(value) and pd.isna(value))


def _label(key: dict[str, Any], exact: bool) -> str:
    given = {name: value for name, value in key.items() if not _is_missing(value)} or key
    words = [
        _text(value, exact) if name in ("planner", "game") else f"{name}={_text(value, exact)}"
        for name, value in given.items()
    ]
    return ", ".join(words) or "all runs"
