"""Saved runs, back in the table of a comparison."""

import os
import warnings
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from swarm_viz.experiments.folder import Saved, read_saved, run_files
from swarm_viz.experiments.grid import in_order
from swarm_viz.experiments.labels import label_of
from swarm_viz.experiments.table import Entry, Label, dtypes_of, row_of, table_of
from swarm_viz.planners.swarm import Swarm
from swarm_viz.runs.grouping import code_versions, spec_of, tasks_of
from swarm_viz.runs.identity import fingerprint_of
from swarm_viz.runs.options import LIMITS, PER_RUN
from swarm_viz.runs.paths import as_path
from swarm_viz.runs.row import COLUMNS, is_minimised
from swarm_viz.runs.run import Run
from swarm_viz.tasks.objects.digests import digest
from swarm_viz.tasks.objects.settings import shareable


@dataclass
class _Row:
    """A run on its way into the table."""

    run: Run
    planner: str
    game: str
    grid: dict[str, Label]
    place: int
    settings: dict[str, Any]
    task: Hashable
    old_code: str | None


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
    names = _setting_names(rows)
    names += _tell_code_apart(rows, names)
    found: dict[tuple[Entry, str], _Row] = {}
    for row in rows:
        setting = tuple((name, _cell(row, name)) for name in names)
        entry = Entry(row.planner, setting, row.game, row.run.seed)
        found.setdefault((entry, repr((row.run.best_reward, row.run.frames))), row)
    pairs = _in_order([(entry, row) for (entry, _), row in found.items()])
    entries = [entry for entry, _ in pairs]
    return table_of([row_of(entry, row.run) for entry, row in pairs], dtypes_of(entries))


def _read(source: Any) -> Iterator[Saved]:
    is_one = isinstance(source, str | bytes | os.PathLike | Run)
    if not is_one and (not isinstance(source, Iterable) or isinstance(source, pd.DataFrame | dict)):
        raise TypeError(
            "source must be a folder, or a list of files or Runs such as table['run']; got a "
            f"{type(source).__name__}."
        )
    for item in [source] if is_one else source:
        if isinstance(item, Run):
            yield Saved(item)
            continue
        path = as_path(item, "Each source that is not a Run")
        if not path.exists():
            raise FileNotFoundError(f"There is no folder or file {path}.")
        for file in run_files(path) if path.is_dir() else [path]:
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
    settings = {
        f"{name}_option" if name in COLUMNS else name: value
        for name, value in shareable(run.settings).items()
        if name not in (*PER_RUN, "minimize")
    }
    # These change a result as much as any option does.
    settings |= {
        "planner_class": run.planner,
        "steering": digest(run.changes.to_numpy().tolist()) if len(run.changes) else None,
    }
    task = task, is_minimised(run)
    if labels is None:
        return _Row(run, run.planner, run.name, {}, -1, settings, task, old_code)
    return _Row(run, labels.planner, labels.game, labels.grid, labels.row, settings, task, old_code)


def _tell_tasks_apart(rows: Sequence[_Row]) -> None:
    """Give one label to each task, and add what differs to those that share theirs."""
    for same in _split(rows, lambda row: row.task):
        for row in same:
            if row.place < 0:  # Its name is as someone happened to spell it.
                row.game = same[0].run.name
    for namesakes in _split(rows, lambda row: row.game):
        tasks = _split(namesakes, lambda row: row.task)
        if len(tasks) == 1:
            continue
        facts = [spec_of(same[0].run) | {"minimize": is_minimised(same[0].run)} for same in tasks]
        names = _differing(facts)
        notes = [", ".join(f"{k.split('.')[-1]}={each.get(k)}" for k in names) for each in facts]
        if max(map(len, notes)) > 60 or len(set(notes)) < len(notes):
            notes = [f"task {number}" for number in range(1, len(tasks) + 1)]
        for same, note in zip(tasks, notes, strict=True):
            for row in same:
                row.game = f"{row.game} ({note})"


def _tell_code_apart(rows: Sequence[_Row], names: Sequence[str]) -> list[str]:
    """Number the planners' rules where no other column tells them apart. Return that column."""
    for same in _split(rows, lambda row: (row.planner, *(_cell(row, name) for name in names))):
        runs = [row.run for row in same]
        versions = code_versions(runs, [row.game for row in same], [row.old_code for row in same])
        for row, version in zip(same, versions, strict=True):
            row.settings["planner_code"] = version
    return ["planner_code"] if any(row.settings["planner_code"] for row in rows) else []


def _setting_names(rows: Sequence[_Row]) -> list[str]:
    """Return the options that were swept, and then the others that differ."""
    widest_first = sorted(rows, key=lambda row: -len(row.grid))
    swept = list(dict.fromkeys(name for row in widest_first for name in row.grid))

    def variant(row: _Row) -> Hashable:
        return row.planner, *(_cell(row, name) for name in swept)

    within_a_game = [
        name
        for same in _split(rows, lambda row: (variant(row), row.game))
        for name in _differing([row.settings for row in same])
    ]
    names = [name for name in _differing([row.settings for row in rows]) if name in LIMITS]
    names += within_a_game
    # From game to game, the direction and the default model differ of their own accord.
    for same in _split(rows, lambda row: (variant(row), row.run.planner)):
        names += [
            name
            for name in _differing([row.settings for row in same])
            if not name.endswith("minimize")
            and not any(isinstance(row.settings.get(name), dict) for row in same)
        ]
    # A label of the user's own may stand for two values, which need a column of their own.
    hidden = [name for name in within_a_game if name in swept]
    for row in rows:
        row.settings |= {f"{name}_value": row.settings.get(name) for name in hidden}
    return list(dict.fromkeys([*swept, *names, *(f"{name}_value" for name in hidden)]))


def _cell(row: _Row, name: str) -> Label:
    return row.grid[name] if name in row.grid else label_of(row.settings.get(name))


def _differing(settings: Sequence[Mapping[str, Any]]) -> list[str]:
    """Return the names whose values differ. Older files lack those that are None by default."""
    names = dict.fromkeys(name for each in settings for name in each)
    return [k for k in names if len({label_of(each.get(k)) for each in settings}) > 1]


def _split(rows: Iterable[_Row], key: Callable[[_Row], Hashable]) -> list[list[_Row]]:
    parts = defaultdict(list)
    for row in rows:
        parts[key(row)].append(row)
    return list(parts.values())


def _in_order(pairs: list[tuple[Entry, _Row]]) -> list[tuple[Entry, _Row]]:
    """Sort as `compare` did: each column's labels by the first row that they stood in."""

    def cells(entry: Entry) -> list[tuple[Any, ...]]:
        labels = [label for _, label in entry.setting]
        owned = [(column, entry.planner, label) for column, label in enumerate(labels)]
        return [("planner", entry.planner), *owned, ("game", entry.game), ("seed", entry.seed)]

    first: dict[tuple[Any, ...], int] = {}
    for entry, row in pairs:
        for cell in cells(entry):
            first[cell] = min(row.place, first.get(cell, row.place))
    return sorted(pairs, key=lambda pair: [(first[c], in_order(c[-1])) for c in cells(pair[0])])
