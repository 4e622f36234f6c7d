"""The columns that a table needs so that unlike runs are not taken for seeds of one planner.

`load_comparison` adds them to the table that it makes, and the statistics to the one they get.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from swarm_viz.experiments.grouping import code_versions
from swarm_viz.experiments.labels import label_of
from swarm_viz.experiments.table import Label
from swarm_viz.runs.options import LIMITS, PER_RUN
from swarm_viz.runs.row import COLUMNS
from swarm_viz.runs.run import Run
from swarm_viz.tasks.objects.digests import digest
from swarm_viz.tasks.objects.settings import shareable

Item = TypeVar("Item")
# By name, a cell for each row.
Columns = dict[str, list[Label]]

# Rivals differ in their other settings by nature, but a larger budget must not go unseen.
_TERMS_OF_A_CONTEST = (*LIMITS, "start")


@dataclass
class LabelledRun:
    """A run, with what its row says of it already.

    Attributes:
        run: The run.
        planner: Its planner's label.
        game: Its game's label.
        cells: Its label in each column of settings.
        old_code: What an older folder had of the user's code in its planner.
    """

    run: Run
    planner: str
    game: str
    cells: dict[str, Label]
    old_code: str | None = None

    @cached_property
    def settings(self) -> dict[str, Any]:
        """All that the run was given, apart from its task, its direction and its seed."""
        settings = {}
        for name, value in shareable(self.run.settings).items():
            if name in (*PER_RUN, "minimize"):
                continue
            column = f"{name}_option" if name in COLUMNS else name
            settings[column] = value
        # These change a result as much as any option does.
        settings["planner_class"] = self.run.planner
        if len(self.run.changes):
            settings["steering"] = digest(self.run.changes.to_numpy().tolist())
        return settings

    @property
    def variant(self) -> Hashable:
        """What is equal for the rows that a table shows as one planner with one setting."""
        return self.planner, *self.cells.values()

    def label(self, name: str) -> Label:
        """Return the label of one of the run's settings; None if it has no such setting."""
        return label_of(self.settings.get(name))


def missing_columns(
    rows: Sequence[LabelledRun], taken: Collection[str], *, across_games: bool = False
) -> Columns:
    """Return the columns that tell unlike runs apart, where their labels do not.

    A setting gets one if it differs between the runs of a variant on one game, and a limit if it
    differs between any runs on a game. What then still differs is the planner's rules or code,
    whose versions are numbered in `planner_code`.

    Args:
        rows: The runs. All have cells in the same columns.
        taken: The names of the table's columns. A new one of such a name ends in `_value`.
        across_games: Also show the settings that differ only from one game to another.
    """
    names = _unequal_terms(rows, across_games)
    for alike in split_by(rows, lambda row: (row.variant, row.game)):
        names += differing([row.settings for row in alike])
    if across_games:
        names += _differing_between_games(rows)
    columns: Columns = {name: [row.label(name) for row in rows] for name in dict.fromkeys(names)}
    versions = _code_versions(rows, columns)
    if any(versions):
        columns["planner_code"] = versions
    # A label of the user's own may stand for two values, which then need a column beside it.
    return {_free_name(name, taken): cells for name, cells in columns.items()}


def differing(settings: Sequence[Mapping[str, Any]]) -> list[str]:
    """Return the names whose values differ. Older files lack those that are None by default."""
    names = dict.fromkeys(name for each in settings for name in each)
    return [name for name in names if len({label_of(each.get(name)) for each in settings}) > 1]


def split_by(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    """Return the items of each key, in the order in which they come."""
    parts = defaultdict(list)
    for item in items:
        parts[key(item)].append(item)
    return list(parts.values())


def _unequal_terms(rows: Sequence[LabelledRun], across_games: bool) -> list[str]:
    names = []
    if across_games:
        names += [name for name in _differing_unseen(rows) if name in LIMITS]
    for rivals in split_by(rows, lambda row: row.game):
        names += [name for name in _differing_unseen(rivals) if name in _TERMS_OF_A_CONTEST]
    return names


def _differing_between_games(rows: Sequence[LabelledRun]) -> list[str]:
    """The default planner, its model and a direction follow the game, so they do not count."""
    names = []
    for alike in split_by(rows, lambda row: (row.variant, row.run.planner)):
        for name in _differing_unseen(alike):
            is_a_part = any(isinstance(row.settings.get(name), dict) for row in alike)
            if not is_a_part and not name.endswith("minimize"):
                names.append(name)
    return names


def _differing_unseen(rows: Sequence[LabelledRun]) -> list[str]:
    """Return the settings that differ, and have no column yet."""
    names = differing([row.settings for row in rows])
    return [name for name in names if name not in rows[0].cells]


def _code_versions(rows: Sequence[LabelledRun], columns: Columns) -> list[Label]:
    """Number the rules and code of the runs that agree in all else, if those differ."""

    def all_else(index: int) -> Hashable:
        return rows[index].variant, *(cells[index] for cells in columns.values())

    versions: list[Label] = [None] * len(rows)
    for indices in split_by(range(len(rows)), all_else):
        runs = [rows[index].run for index in indices]
        games = [rows[index].game for index in indices]
        old_codes = [rows[index].old_code for index in indices]
        for index, version in zip(indices, code_versions(runs, games, old_codes), strict=True):
            versions[index] = version
    return versions


def _free_name(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += "_value"
    return name
