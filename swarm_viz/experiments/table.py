"""The table of a comparison: a row per run, and a column per setting that was swept."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from swarm_viz.runs.row import COLUMNS, results_of
from swarm_viz.runs.run import Run

# What a cell of a setting's column holds. None is also for an option that a planner lacks.
Label = bool | int | float | str | None
# One combination of a grid, as each option's name and label.
Setting = tuple[tuple[str, Label], ...]


class Entry(NamedTuple):
    """One run of a comparison, by its labels."""

    planner: str
    setting: Setting
    game: str
    seed: int

    @property
    def case(self) -> "Entry":
        """The entry that stands for all of its seeds."""
        return self._replace(seed=0)


def row_of(entry: Entry, run: Run) -> dict[str, Any]:
    """Return a run's row."""
    labels = {"planner": entry.planner, **dict(entry.setting), "game": entry.game}
    cells = {name: _cell(label) for name, label in labels.items()}
    return cells | {"seed": entry.seed} | results_of(run)


def _cell(label: Label) -> Label:
    return str(label) if isinstance(label, str) else label


def dtypes_of(entries: Sequence[Entry]) -> dict[str, Any]:
    """Return the dtype of each setting's column. All entries have the same options."""
    settings = [dict(entry.setting) for entry in entries]
    return {name: dtype_of(setting[name] for setting in settings) for name in settings[0]}


def table_of(rows: Sequence[Mapping[str, Any]], dtypes: Mapping[str, Any]) -> pd.DataFrame:
    """Return rows as a table, with the settings' columns between `planner` and `game`."""
    table = pd.DataFrame(list(rows), columns=list(COLUMNS)).astype(COLUMNS)
    for place, (name, dtype) in enumerate(dtypes.items(), 1):
        table.insert(place, name, pd.Series([row[name] for row in rows], dtype=dtype))
    return table


def dtype_of(labels: Iterable[Label]) -> Any:
    """Return the dtype of a column of labels, in which None is a gap."""
    kinds = {type(_cell(label)) for label in labels}
    has_gaps = type(None) in kinds
    kinds.discard(type(None))
    if kinds == {bool}:
        return "boolean" if has_gaps else bool
    if kinds == {int}:
        return "Int64" if has_gaps else int
    if kinds and kinds <= {int, float}:
        return float
    if kinds == {str} and not has_gaps:
        return str
    return object
