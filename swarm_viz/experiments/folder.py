"""The folder of a comparison, whose runs are used again only for the same task and planner."""

import hashlib
import json
import os
import re
import warnings
from collections import defaultdict
from typing import Any, NamedTuple

from swarm_viz.core.digests import Reading, digest
from swarm_viz.core.stored import tag_of
from swarm_viz.core.version import __version__
from swarm_viz.envs.batched import as_playable
from swarm_viz.planners.base import Planner
from swarm_viz.runs.archive import open_archive, write_archive
from swarm_viz.runs.file_format import members_of, read_fields
from swarm_viz.runs.paths import PathLike, as_path
from swarm_viz.runs.run import Run
from swarm_viz.search.identity import MARKS, Marks, OtherTaskError, check_task, marks_of
from swarm_viz.simulators.batches import borrowed


class Entry(NamedTuple):
    """One run of a comparison, by its labels."""

    planner: str
    game: str
    seed: int


class Folder:
    """Keeps a comparison's runs.

    Args:
        path: The folder, which is made if need be.
        planners: A new planner for each pair of labels.
    """

    def __init__(self, path: PathLike, planners: dict[tuple[str, str], Planner]) -> None:
        self._home = home = as_path(path, "folder")
        if home.exists() and not home.is_dir():
            raise NotADirectoryError(f"folder={str(home)!r} is a file; name a folder for the runs.")
        home.mkdir(parents=True, exist_ok=True)
        if not os.access(home, os.W_OK):
            raise PermissionError(f"Cannot write to folder={str(home)!r}; name another.")
        self._envs = {game: as_playable(planner.env) for (_, game), planner in planners.items()}
        self._settings = {pair: _settings_digest(planner) for pair, planner in planners.items()}
        tasks = {}
        for game, env in self._envs.items():
            with borrowed(env.simulator):
                tasks[game] = marks_of(env)
        self._marks = {pair: tasks[pair[1]] | _code_marks(p) for pair, p in planners.items()}
        self._files = defaultdict(list)
        for file in sorted(home.glob("*.swarm")):
            self._files[file.name.partition(".")[0]].append(file)

    def find(self, entry: Entry) -> Run | None:
        """Return an entry's run, if one is here."""
        for file in self._files[self._stem(entry)]:
            try:
                with open_archive(file) as archive:
                    run = Run(**read_fields(archive))
                    marks = archive.read_json(MARKS) if MARKS in archive else {}
            except (ValueError, OSError) as error:
                warnings.warn(f"{file} cannot be read ({error}), so it is run again.", stacklevel=3)
                continue
            if self._fits(entry, run, marks):
                return run
        return None

    def keep(self, entry: Entry, run: Run, sample: Marks) -> None:
        """Save a run, never over that of another task. A failure only warns: the run is in hand."""
        marks = self._marks[entry[:2]] | sample
        variant = (
            f".{digest([json.dumps(marks, sort_keys=True), run.best_reward])[:8]}" if marks else ""
        )
        file = self._home / f"{self._stem(entry)}{variant}.swarm"
        try:
            write_archive(file, members_of(run) | {MARKS: json.dumps(marks).encode()})
        except (OSError, ValueError) as error:
            warnings.warn(f"A run is in the results, but not in the folder. {error}", stacklevel=3)

    def _fits(self, entry: Entry, run: Run, there: Marks) -> bool:
        env, here = self._envs[entry.game], self._marks[entry[:2]]
        if there.get("planner") != here.get("planner") or ("setup" in here) != ("setup" in there):
            return False
        try:
            with borrowed(env.simulator):
                return not check_task(run, there, env, here)
        except OtherTaskError:
            return False

    def _stem(self, entry: Entry) -> str:
        labels = "-".join(re.sub(r"[^A-Za-z0-9]+", "_", label)[:60] for label in entry[:2])
        mark = _sha([*entry[:2], self._settings[entry[:2]]])
        return f"{labels}-{entry.seed}-{mark[:10]}"


def _settings_digest(planner: Planner) -> str:
    """Tell planners apart by every setting that can change their result, except the seed."""
    ignored = ("seed", "workers", "worker_timeout")
    settings = {name: value for name, value in planner.settings.items() if name not in ignored}
    return _sha([__version__, tag_of(planner), settings, planner.env.spec()])


def _code_marks(planner: Planner) -> Marks:
    """Sum up the user's code in a planner, which its settings give only by name."""
    given: list[Any] = [*planner._all_settings().values(), planner.options.shaping]
    tracked = (planner.options.track or {}).values()
    reading = Reading(type(planner), *given, *tracked)
    return {} if reading.code is None else {"planner": digest([reading.code, reading.data])}


def _sha(data: Any) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()
