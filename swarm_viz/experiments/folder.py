"""The folder of a comparison, whose runs are used again only for the same task and planner."""

import hashlib
import json
import os
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from swarm_viz.core.old_digests import Reading, digest
from swarm_viz.core.settings import is_plain, plain_data
from swarm_viz.core.stored import tag_of
from swarm_viz.core.version import __version__
from swarm_viz.envs.batched import as_playable
from swarm_viz.experiments.labels import label_of
from swarm_viz.experiments.marks import MARKS, Marks, OtherTaskError, check_task, marks_of
from swarm_viz.experiments.table import Entry, Label
from swarm_viz.planners.base import Planner
from swarm_viz.runs.archive import open_archive, write_archive
from swarm_viz.runs.file_format import members_of, read_fields
from swarm_viz.runs.paths import PathLike, as_path
from swarm_viz.runs.row import COLUMNS
from swarm_viz.runs.run import Run
from swarm_viz.search.options import GIVEN_ONLY, PER_RUN
from swarm_viz.simulators.batches import borrowed

LABELS = "comparison.json"


class Labels(NamedTuple):
    """What a file says of its place in a comparison.

    Attributes:
        planner: The planner's label.
        game: The game's label.
        grid: The label of each option that was swept.
        row: The run's place in the table when it was saved.
        task: A digest of the marks of the task that it last stood for.
    """

    planner: str
    game: str
    grid: dict[str, Label]
    row: int
    task: str


class Saved(NamedTuple):
    """A run, with whatever its file says of its task and its labels."""

    run: Run
    marks: Marks
    labels: Labels | None


def run_files(folder: Path) -> list[Path]:
    """Return a folder's `.swarm` files, whatever the case of that suffix."""
    return sorted(file for file in folder.iterdir() if file.suffix.lower() == ".swarm")


def read_saved(file: Path) -> Saved:
    """Read a run's file, which need not come from a comparison."""
    with open_archive(file) as archive:
        marks = dict(archive.read_json(MARKS)) if MARKS in archive else {}
        labels = None
        if LABELS in archive:
            found = archive.read_json(LABELS)
            labels = Labels(*(found[name] for name in Labels._fields))
            has_types = list(map(type, labels)) == [str, str, dict, int, str]
            if has_types:  # It could once be swept, and is now a column of every table.
                labels.grid.pop("minimize", None)
            if not has_types or labels.grid.keys() & COLUMNS.keys():
                raise archive.damaged(f"{LABELS} does not hold a run's labels")
            labels = labels._replace(grid={k: label_of(v) for k, v in labels.grid.items()})
        return Saved(Run(**read_fields(archive)), marks, labels)


def task_digest(marks: Marks) -> str:
    """Sum up what a file's marks say of its task, whatever the planner and the seed."""
    return _sha({name: marks.get(name) for name in ("setup", "code", "data", "play")})[:16]


class Folder:
    """Keeps a comparison's runs.

    Args:
        path: The folder, which is made if need be.
        planners: A new planner for each case.
        entries: All the runs, in the table's order.
        swept: Gives the options that a case has from the grid.
    """

    def __init__(
        self,
        path: PathLike,
        planners: dict[Entry, Planner],
        entries: Sequence[Entry],
        swept: Callable[[Entry], dict[str, Any]],
    ) -> None:
        self._home = home = as_path(path, "folder")
        if home.exists() and not home.is_dir():
            raise NotADirectoryError(f"folder={str(home)!r} is a file; name a folder for the runs.")
        home.mkdir(parents=True, exist_ok=True)
        if not os.access(home, os.W_OK):
            raise PermissionError(f"Cannot write to folder={str(home)!r}; name another.")
        self._rows = {entry: row for row, entry in enumerate(entries)}
        self._envs = {case.game: as_playable(planner.env) for case, planner in planners.items()}
        self._settings = {case: _settings_digest(p, swept(case)) for case, p in planners.items()}
        tasks = {}
        for game, env in self._envs.items():
            with borrowed(env.simulator):
                tasks[game] = marks_of(env)
        self._marks = {case: tasks[case.game] | _code_marks(p) for case, p in planners.items()}
        self._files = defaultdict(list)
        for file in run_files(home):
            self._files[file.name.partition(".")[0]].append(file)

    def find(self, entry: Entry) -> Run | None:
        """Return an entry's run, if one is here."""
        for file in self._files[self._stem(entry)]:
            try:
                run, marks, labels = read_saved(file)
            except (ValueError, OSError) as error:
                warnings.warn(f"{file} cannot be read ({error}), so it is run again.", stacklevel=3)
                continue
            earlier = labels.grid if labels else {}
            # A file is one row, even where two of a grid's values give the same settings.
            is_free = all(earlier.get(name, label) == label for name, label in entry.setting)
            if is_free and self._fits(entry, run, marks):
                now = self._labels(entry, earlier)
                if labels is None or (labels.grid, labels.task) != (now.grid, now.task):
                    _write(file, Saved(run, marks, now), "A saved run did not get its new labels.")
                return run
        return None

    def keep(self, entry: Entry, run: Run, sample: Marks) -> None:
        """Save a run, never over that of another task. A failure only warns: the run is in hand."""
        marks = self._marks[entry.case] | sample
        parts = [json.dumps(marks, sort_keys=True), run.best_reward] if marks else []
        parts += sorted(map(repr, entry.setting))
        variant = f".{digest(parts)[:8]}" if parts else ""
        file = self._home / f"{self._stem(entry)}{variant}.swarm"
        saved = Saved(run, marks, self._labels(entry, {}))
        _write(file, saved, "A run is in the results, but not in the folder.")

    def _labels(self, entry: Entry, earlier: dict[str, Label]) -> Labels:
        grid = dict(entry.setting)
        grid |= {name: label for name, label in earlier.items() if name not in grid}
        task = task_digest(self._marks[entry.case])
        return Labels(entry.planner, entry.game, grid, self._rows[entry], task)

    def _fits(self, entry: Entry, run: Run, there: Marks) -> bool:
        env, here = self._envs[entry.game], self._marks[entry.case]
        if there.get("planner") != here.get("planner") or ("setup" in here) != ("setup" in there):
            return False
        try:
            with borrowed(env.simulator):
                return not check_task(run, there, env, here)
        except OtherTaskError:
            return False

    def _stem(self, entry: Entry) -> str:
        names = [entry.planner, entry.game]
        labels = "-".join(re.sub(r"[^A-Za-z0-9]+", "_", name)[:60] for name in names)
        mark = _sha([*names, self._settings[entry.case]])
        return f"{labels}-{entry.seed}-{mark[:10]}"


def _write(file: Path, saved: Saved, if_it_fails: str) -> None:
    added = {MARKS: saved.marks, LABELS: saved.labels and saved.labels._asdict()}
    try:
        members = members_of(saved.run) | {k: json.dumps(v).encode() for k, v in added.items()}
        write_archive(file, members)
    except (OSError, ValueError) as error:
        warnings.warn(f"{if_it_fails} {error}", stacklevel=4)


def _settings_digest(planner: Planner, swept: dict[str, Any]) -> str:
    """Tell planners apart by every setting that can change their result, except the seed."""
    settings = {name: value for name, value in planner.settings.items() if name not in PER_RUN}
    for name in swept.keys() - settings.keys():
        # A user's function took this option, and the planner may show no trace of it.
        if (value := swept[name]) is not None or name not in GIVEN_ONLY:
            reading, plain = Reading(value), plain_data if is_plain(value) else label_of
            settings[f"grid.{name}"] = [plain(value), reading.code, reading.data]
    return _sha([__version__, tag_of(planner), settings, planner.env.spec()])


def _code_marks(planner: Planner) -> Marks:
    """Sum up the user's code in a planner, which its settings give only by name."""
    given: list[Any] = [*planner._all_settings().values(), planner.options.shaping]
    tracked = (planner.options.track or {}).values()
    reading = Reading(type(planner), *given, *tracked)
    return {} if reading.code is None else {"planner": digest([reading.code, reading.data])}


def _sha(data: Any) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()
