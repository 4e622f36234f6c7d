"""The folder of a comparison, whose runs are used again only for the same work."""

import json
import os
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from swarm_viz.experiments.labels import label_of, shared
from swarm_viz.experiments.table import Entry, Label
from swarm_viz.planners.base import Planner
from swarm_viz.runs.archive import Archive, open_archive, write_archive
from swarm_viz.runs.file_format import members_of, read_fields
from swarm_viz.runs.fingerprint import Fingerprint
from swarm_viz.runs.identity import fingerprint_of
from swarm_viz.runs.paths import PathLike, as_path
from swarm_viz.runs.row import COLUMNS
from swarm_viz.runs.run import Run
from swarm_viz.runs.stored_scores import OtherTaskError, check_result
from swarm_viz.swarm.reports import BUDGETS
from swarm_viz.tasks.batched import as_playable
from swarm_viz.tasks.objects.digests import digest
from swarm_viz.tasks.objects.reading import contents_of
from swarm_viz.tasks.objects.settings import shareable

LABELS = "comparison.json"
_OLD_DIGESTS = "task.json"


class Labels(NamedTuple):
    """What a file says of its place in a comparison.

    Attributes:
        planner: The planner's label.
        game: The game's label.
        grid: The label of each option that was swept.
        row: The run's place in the table when it was saved.
    """

    planner: str
    game: str
    grid: dict[str, Label]
    row: int


class Saved(NamedTuple):
    """A run, with whatever its file says of its labels.

    Attributes:
        run: The run.
        labels: None unless a comparison saved it.
        old_task: What a folder had of a task's fingerprint before runs had one.
        old_code: The same for the user's code in a planner.
    """

    run: Run
    labels: Labels | None = None
    old_task: str | None = None
    old_code: str | None = None


class Case(NamedTuple):
    """What a planner's runs on a game have in common, whatever their seeds.

    Attributes:
        planner: One such planner, which has not started.
        fingerprint: Its fingerprint.
        swept: The options that it has from the grid.
    """

    planner: Planner
    fingerprint: Fingerprint
    swept: dict[str, Any]


def as_folder(path: PathLike) -> Path:
    """Return the path of a comparison's folder, which need not exist yet."""
    home = as_path(path, "folder")
    if home.exists() and not home.is_dir():
        raise NotADirectoryError(f"folder={str(home)!r} is a file; name a folder for the runs.")
    return home


def run_files(folder: Path) -> list[Path]:
    """Return a folder's `.swarm` files, whatever the case of that suffix."""
    return sorted(file for file in folder.iterdir() if file.suffix.lower() == ".swarm")


def read_saved(file: Path) -> Saved:
    """Read a run's file, which need not come from a comparison."""
    with open_archive(file) as archive:
        saved = Saved(Run(**read_fields(archive)))
        if LABELS in archive:
            found = dict(archive.read_json(LABELS))
            saved = Saved(saved.run, _labels_in(archive, found), found.get("task"))
        if _OLD_DIGESTS in archive:
            saved = saved._replace(old_code=dict(archive.read_json(_OLD_DIGESTS)).get("planner"))
        return saved


def _labels_in(archive: Archive, found: dict[str, Any]) -> Labels:
    labels = Labels(*(found[name] for name in Labels._fields))
    if list(map(type, labels)) == [str, str, dict, int]:
        # This could once be swept, and is now a column of every table.
        grid = {k: label_of(v) for k, v in labels.grid.items() if k != "minimize"}
        if not grid.keys() & COLUMNS.keys():
            return labels._replace(grid=grid)
    raise archive.damaged(f"{LABELS} does not hold a run's labels")


class Folder:
    """Keeps a comparison's runs.

    Args:
        home: The folder, which is made if need be.
        cases: Each case of the comparison.
        entries: All the runs, in the table's order.
        planner_for: Makes the planner of an entry.
    """

    def __init__(
        self,
        home: Path,
        cases: Mapping[Entry, Case],
        entries: Sequence[Entry],
        planner_for: Callable[[Entry], Planner],
    ) -> None:
        self._planner_for = planner_for
        self._home = home
        home.mkdir(parents=True, exist_ok=True)
        if not os.access(home, os.W_OK):
            raise PermissionError(f"Cannot write to folder={str(home)!r}; name another.")
        self._cases = cases
        self._rows = {entry: row for row, entry in enumerate(entries)}
        self._digests = {entry: _digest_of(entry, case) for entry, case in cases.items()}
        self._files = defaultdict(list)
        for file in run_files(home):
            self._files[file.name.partition(".")[0]].append(file)

    def find(self, entry: Entry) -> Run | None:
        """Return an entry's run, if one is here."""
        for file in self._files.get(self._stem(entry), ()):
            try:
                run, labels, *_ = read_saved(file)
            except (ValueError, OSError) as error:
                warnings.warn(f"{file} cannot be read ({error}), so it is run again.", stacklevel=3)
                continue
            now = self._labels(entry)
            earlier = labels.grid if labels else {}
            # A file is one row, even where two of a grid's values give the same settings.
            is_free = all(earlier.get(name, label) == label for name, label in now.grid.items())
            if is_free and self._is_the_work(entry, run):
                if labels is None or now.grid.keys() - earlier.keys():
                    _write(file, run, now._replace(grid=now.grid | earlier))
                return run
        return None

    def keep(self, entry: Entry, run: Run) -> None:
        """Save a run, never over other work."""
        labels = self._labels(entry)
        work = run.fingerprint and run.fingerprint.to_data()
        variant = digest([work, run.best_reward, sorted(labels.grid.items())])[:8]
        _write(self._home / f"{self._stem(entry)}.{variant}.swarm", run, labels)

    def _labels(self, entry: Entry) -> Labels:
        # A run's file holds the settings of built-in parts anyway.
        public = shareable(self._cases[entry.case].planner.settings)
        grid = {}
        for name, label in entry.setting:
            is_public = label == label_of(public.get(name))
            grid[name] = label if is_public else shared(label)
        return Labels(shared(entry.planner), shared(entry.game), grid, self._rows[entry])

    def _is_the_work(self, entry: Entry, run: Run) -> bool:
        if run.fingerprint is None or run.seed != entry.seed or not run.confirmed:
            return False
        planner = self._planner_for(entry)  # A function may give each seed another.
        if run.fingerprint.differences(fingerprint_of(planner)):
            return False
        try:
            check_result(run, as_playable(planner.env))
        except OtherTaskError:
            return False
        return True

    def _stem(self, entry: Entry) -> str:
        names = [shared(entry.planner), shared(entry.game)]
        labels = "-".join(re.sub(r"[^A-Za-z0-9]+", "_", name)[:60] for name in names)
        return f"{labels}-{entry.seed}-{self._digests[entry.case]}"


def _digest_of(entry: Entry, case: Case) -> str:
    """Give each case file names of its own, so that it need not open those of a whole sweep."""
    settings = case.planner.settings
    budgets = [settings.get(name) for name in BUDGETS]
    # A user's function took these options, and its planner may show no trace of them.
    taken = {k: v for k, v in case.swept.items() if k not in settings and v is not None}
    contents = contents_of(taken, lambda value: None)
    names = [str(entry.planner), str(entry.game)]
    parts = [names, case.fingerprint.settings, budgets, sorted(contents.digests.items())]
    return digest(parts)[:10]


def _write(file: Path, run: Run, labels: Labels) -> None:
    """A failure only warns, as an error would lose the runs that are in hand too."""
    try:
        write_archive(file, members_of(run) | {LABELS: json.dumps(labels._asdict()).encode()})
    except (OSError, ValueError) as error:
        warnings.warn(f"A run is in the results, but not in the folder. {error}", stacklevel=4)
