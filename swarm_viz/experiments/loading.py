"""Saved runs, back in the table of a comparison."""

import os
import warnings
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from swarm_viz.experiments.folder import Labels, Saved, read_saved, run_files
from swarm_viz.experiments.grid import in_order
from swarm_viz.experiments.grouping import spec_of, tasks_of
from swarm_viz.experiments.settings import LabelledRun, differing, missing_columns, split_by
from swarm_viz.experiments.table import Entry, dtypes_of, row_of, table_of
from swarm_viz.planners.swarm import Swarm
from swarm_viz.runs.identity import fingerprint_of
from swarm_viz.runs.paths import as_path
from swarm_viz.runs.row import is_minimised
from swarm_viz.runs.run import Run

_LONGEST_NOTE = 60


@dataclass(kw_only=True)
class _Row(LabelledRun):
    """A run on its way into the table.

    Attributes:
        task: Equal for runs on one task, in one direction.
        place: Its row in the table of the comparison that saved it; -1 if none did.
    """

    task: Hashable
    place: int

    @property
    def entry(self) -> Entry:
        return Entry(self.planner, tuple(self.cells.items()), self.game, self.run.seed)


def load_comparison(source: Any) -> pd.DataFrame:
    """Read saved runs into a table like that of `compare`. No file can run code.

    Runs from a comparison's folder have the labels and grid columns that `compare` gave them.
    Others are named after their planner and task. Any further setting that differs between a
    planner's runs gets a column, and different tasks of one name get different labels. A damaged
    file is left out with a warning, and a run that is there twice counts once.

    Args:
        source: A folder of `.swarm` files, a file or a Run, or a list of these.
    """
    saved = list(_read(source))
    if not saved:
        raise ValueError(
            f"There is no run to load in {source!r:.200}. Pass the folder of a comparison, or a "
            "list of files that Run.save wrote."
        )
    rows = list(map(_as_row, saved, _tasks_of(saved)))
    _tell_tasks_apart(rows)
    _fill_swept_columns(rows)
    for name, cells in missing_columns(rows, list(rows[0].cells), across_games=True).items():
        for row, cell in zip(rows, cells, strict=True):
            row.cells[name] = cell
    rows = _in_order(_without_copies(rows))
    dtypes = dtypes_of([row.entry for row in rows])
    return table_of([row_of(row.entry, row.run) for row in rows], dtypes)


def _read(source: Any) -> Iterator[Saved]:
    is_one = isinstance(source, str | bytes | os.PathLike | Run)
    if not is_one and (not isinstance(source, Iterable) or isinstance(source, pd.DataFrame | dict)):
        raise TypeError(
            "source must be a folder, or a list of files or Runs such as table['run']; got a "
            f"{type(source).__name__}."
        )
    items = [source] if is_one else source
    for item in items:
        if isinstance(item, Run):
            yield Saved(item)
            continue
        path = as_path(item, "Each source that is not a Run")
        if not path.exists():
            raise FileNotFoundError(f"There is no folder or file {path}.")
        files = run_files(path) if path.is_dir() else [path]
        for file in files:
            try:
                yield read_saved(file)
            except (ValueError, OSError) as error:
                warnings.warn(f"{file} is left out, as it cannot be read: {error}", stacklevel=3)


def _tasks_of(saved: Sequence[Saved]) -> list[Hashable]:
    """Return what is equal for runs on one task. If nothing tells, a run has a task of its own."""
    tasks = tasks_of([_with_fingerprint(each.run) for each in saved])
    for index, (run, _, old_task, _) in enumerate(saved):
        if tasks[index] is None:  # Without its folder's word, only a copy is sure to be alike.
            tasks[index] = run.name, old_task or repr(run.history.to_numpy().tolist())
    return tasks


def _with_fingerprint(run: Run) -> Run:
    """An older run has none, but that of any planner tells the task that the user gave it."""
    if run.fingerprint is None and run.task.maker is not None:
        return replace(run, fingerprint=fingerprint_of(Swarm(run.task.new_env())))
    return run


def _as_row(saved: Saved, task: Hashable) -> _Row:
    run, labels, _, old_code = saved
    if labels is None:
        labels = Labels(run.planner, run.name, grid={}, row=-1)
    return _Row(
        run,
        labels.planner,
        labels.game,
        labels.grid,
        old_code,
        task=(task, is_minimised(run)),
        place=labels.row,
    )


def _tell_tasks_apart(rows: Sequence[_Row]) -> None:
    """Give one label to each task, and add what differs to those that share theirs."""
    for same in split_by(rows, lambda row: row.task):
        for row in same:
            if row.place < 0:  # Its name is as someone happened to spell it.
                row.game = same[0].run.name
    for namesakes in split_by(rows, lambda row: row.game):
        tasks = split_by(namesakes, lambda row: row.task)
        if len(tasks) == 1:
            continue
        notes = _notes_on_tasks([same[0].run for same in tasks])
        for same, note in zip(tasks, notes, strict=True):
            for row in same:
                row.game = f"{row.game} ({note})"


def _notes_on_tasks(runs: Sequence[Run]) -> list[str]:
    """Say what sets each run's task apart, as in "frameskip=4"; or else number the tasks."""
    specs = [spec_of(run) | {"minimize": is_minimised(run)} for run in runs]
    names = differing(specs)
    notes = []
    for spec in specs:
        notes.append(", ".join(f"{name.split('.')[-1]}={spec.get(name)}" for name in names))
    are_short = max(map(len, notes)) <= _LONGEST_NOTE
    if are_short and len(set(notes)) == len(notes):
        return notes
    return [f"task {number}" for number in range(1, len(runs) + 1)]


def _fill_swept_columns(rows: Sequence[_Row]) -> None:
    """Give each row a cell for every option that any was swept over, from its run if need be."""
    widest_first = sorted(rows, key=lambda row: -len(row.cells))
    swept = dict.fromkeys(name for row in widest_first for name in row.cells)
    for row in rows:
        row.cells = {name: row.cells.get(name, row.label(name)) for name in swept}


def _without_copies(rows: Sequence[_Row]) -> list[_Row]:
    def identity(row: _Row) -> Hashable:
        return row.entry, repr(row.run.best_reward), row.run.frames  # NaN equals its own text.

    return [copies[0] for copies in split_by(rows, identity)]


def _in_order(rows: Sequence[_Row]) -> list[_Row]:
    """Sort as `compare` did: each column's labels by the first row that they stood in."""
    first_places: dict[tuple[Any, ...], int] = {}
    for row in rows:
        for cell in _cells_to_sort_by(row):
            first_places[cell] = min(row.place, first_places.get(cell, row.place))

    def rank(row: _Row) -> list[tuple[int, Any]]:
        return [(first_places[cell], in_order(cell[-1])) for cell in _cells_to_sort_by(row)]

    return sorted(rows, key=rank)


def _cells_to_sort_by(row: _Row) -> list[tuple[Any, ...]]:
    """Return each label after its column. Each planner has its own order of a setting's labels."""
    settings = [(name, row.planner, label) for name, label in row.cells.items()]
    return [("planner", row.planner), *settings, ("game", row.game), ("seed", row.run.seed)]
