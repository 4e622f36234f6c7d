"""A Run as the members of its file, and back. docs/file-format.md is the specification."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from swarm_viz.runs import recording_file
from swarm_viz.runs.archive import (
    FORMAT,
    VERSION,
    Archive,
    RunFileError,
    array_bytes,
    open_archive,
    write_archive,
)
from swarm_viz.runs.fingerprint import Fingerprint
from swarm_viz.runs.origin import DATA, PICKLE, STATE, Origin, SavedState
from swarm_viz.runs.paths import CHECKPOINT, HEADER, RUN, PathLike, as_path, kind_of, writable_file
from swarm_viz.runs.run_data import RunData, recording_of
from swarm_viz.runs.tables import changes_table
from swarm_viz.swarm.reports import HISTORY_COLUMNS, StopReason
from swarm_viz.swarm.scoring import ALONG_PATH, AT_POINT, SCORINGS
from swarm_viz.swarm.states import Array, object_array
from swarm_viz.tasks.objects.settings import shareable

MAX_MOVES = 5_000_000
MAX_STEPS = 100_000_000

_NONE = type(None)
_FIELDS: dict[str, tuple[type, ...]] = {
    "name": (str,),
    "planner": (str,),
    "seed": (int,),
    "settings": (dict,),
    "versions": (dict,),
    "frames": (int,),
    "terminated": (bool,),
    "truncated": (bool,),
    "foresaw_luck": (bool,),
    "confirmed": (bool,),
}
_OTHER_FIELDS: dict[str, tuple[type, ...]] = {
    "best_reward": (int, float, _NONE),
    "stop_reason": (str,),
    "environment": (dict, _NONE),
    "scoring": (str,),
    "episode_seed": (int,),
    "starts_at_state": (bool,),
    "changes": (list,),
    "tables": (dict,),
    "recording": (dict, _NONE),
}
# The columns that each table must have, with their kinds of dtype.
_TABLES = {
    "history": {name: "i" if kind is int else "f" for name, kind in HISTORY_COLUMNS.items()},
    "trajectory": {"action": "biuf", "dt": "i", "frames": "i", "reward": "f", "score": "f"},
}
_WITHOUT_CHANCE = (
    *("Acrobot-", "CartPole-", "MountainCar", "Pendulum-", "MiniGrid-Empty-"),
    *("Ant-", "HalfCheetah-", "Hopper-", "Humanoid", "Inverted", "Swimmer-", "Walker2d-"),
)
_POSITION = "best_position.npy"
_FINGERPRINT = "fingerprint.json"


def save(run: RunData, path: PathLike) -> Path:
    """Write a run to exactly `path`, atomically."""
    if _is_in_checkpoint(run, as_path(path)):
        return as_path(path)
    file = writable_file(path, replaces=RUN)
    write_archive(file, members_of(run))
    return file


def _is_in_checkpoint(run: RunData, file: Path) -> bool:
    """Whether a file is this very run's checkpoint, which `load` opens as the run already."""
    if not file.is_file() or kind_of(file) != CHECKPOINT:
        return False
    with open_archive(file) as archive:
        held = RunData(**read_fields(archive))
    is_same_search = (held.name, held.seed, held.frames) == (run.name, run.seed, run.frames)
    return is_same_search and held.history.equals(run.history)


def members_of(run: RunData) -> dict[str, bytes]:
    """Return the members of a run's file."""
    if problem := _too_long(len(run.trajectory), run.trajectory["dt"].to_numpy()):
        raise RunFileError(f"This run is too large to save: {problem}.")
    tables = {name: getattr(run, name) for name in _TABLES}
    task = run.task
    header = {
        "format": FORMAT,
        "version": VERSION,
        **{name: getattr(run, name) for name in _FIELDS},
        "settings": shareable(run.settings),
        "best_reward": None if math.isnan(run.best_reward) else run.best_reward,
        "stop_reason": run.stop_reason.value,
        "environment": task.spec,
        "scoring": task.scoring.tag,
        "episode_seed": task.origin.seed,
        "starts_at_state": task.origin.state is not None,
        "changes": [list(change) for change in run.changes.itertuples(index=False)],
        "tables": {name: {"rows": len(t), "columns": list(t)} for name, t in tables.items()},
    }
    header["recording"], recorded = recording_file.members_of(recording_of(run))
    members = {HEADER: json.dumps(header, indent=1).encode(), **recorded}
    for name, table in tables.items():
        for column in table:
            members[f"{name}/{column}.npy"] = array_bytes(_stacked(table[column]))
    if run.best_position is not None:
        members[_POSITION] = array_bytes(run.best_position)
    if run.fingerprint is not None:
        members[_FINGERPRINT] = json.dumps(run.fingerprint.to_data()).encode()
    if task.origin.state is not None:
        members |= SavedState.of(task.origin.state).members
    return members


def read_fields(archive: Archive, trust: bool = False) -> dict[str, Any]:
    """Return the fields of the run in an open file."""
    header = _migrated(archive)
    for name, types in (_FIELDS | _OTHER_FIELDS).items():
        if name not in header or type(header[name]) not in types:
            raise archive.damaged(f"its {name} is missing or of the wrong type")
    if min(header["seed"], header["episode_seed"]) < 0 or not 0 <= header["frames"] < 2**63:
        raise archive.damaged("its seed or its count of frames is out of range")
    if header["scoring"] not in SCORINGS:
        raise archive.damaged(f"its scoring is the unknown {header['scoring']!r:.40}")
    if problem := _too_long(header["tables"]["trajectory"]["rows"]):
        raise archive.too_large(problem)
    trajectory = _read_columns(archive, "trajectory")
    if problem := _too_long(len(trajectory["dt"]), trajectory["dt"]):
        raise archive.too_large(problem)
    if np.any(trajectory["dt"] < 1):
        raise archive.damaged("a move is held for less than one step")
    start = {name: archive.read(name) for name in (STATE, DATA, PICKLE) if name in archive}
    state = SavedState(start, trust) if header["starts_at_state"] else None
    history = _as_table(_read_columns(archive, "history"))
    fingerprint = None
    if _FINGERPRINT in archive:
        fingerprint = Fingerprint.from_data(archive.read_json(_FINGERPRINT))
    return dict(
        fingerprint=fingerprint,
        **{name: header[name] for name in _FIELDS},
        best_reward=math.nan if header["best_reward"] is None else float(header["best_reward"]),
        best_position=archive.read_array(_POSITION).copy() if _POSITION in archive else None,
        stop_reason=StopReason(header["stop_reason"]),
        history=history,
        trajectory=_as_table(trajectory),
        changes=changes_table(header["changes"]),
        _spec=header["environment"],
        _scoring=SCORINGS[header["scoring"]],
        _origin=Origin(header["episode_seed"], state),
        _recording=recording_file.read(archive, header["recording"], len(history)),
    )


def _migrated(archive: Archive) -> dict[str, Any]:
    """Return a file's header as the present version has it."""
    header: dict[str, Any] = archive.header
    if header["version"] == 1:
        # Only a function's run had a best point, or no value at all.
        is_function = _POSITION in archive or header.get("best_reward") is None
        scoring = AT_POINT if is_function else ALONG_PATH
        added = {"scoring": scoring.tag, "episode_seed": header.get("seed")}
        header = header | added | {"starts_at_state": False}
    if header["version"] < 3:
        header = header | {"recording": None}
    if header["version"] < 4:
        header = header | {"confirmed": True}
    if "foresaw_luck" not in header:
        is_function = header.get("scoring") == AT_POINT.tag
        is_free = is_function or _has_no_chance(header.get("environment") or {})
        header = header | {"foresaw_luck": not is_free}
    return header


def _has_no_chance(spec: Mapping[str, Any]) -> bool:
    """Whether a spec alone rules luck out, for a file from before searches looked for it."""
    if spec.get("kind") == "wrapped_atari":
        return _has_no_chance(spec["game"]) and "EpsilonRandom" not in json.dumps(spec["wrappers"])
    if spec.get("kind") == "atari":
        options = spec["options"]
        return not options["repeat_action_probability"] and isinstance(options["frameskip"], int)
    return str(spec.get("id")).startswith(_WITHOUT_CHANCE)


def _too_long(moves: int, dt: Array | None = None) -> str | None:
    if moves > MAX_MOVES:
        return f"its trajectory has {moves:,} moves, and the limit is {MAX_MOVES:,}"
    steps = 0 if dt is None else dt.sum(dtype=float)  # An integer sum could wrap around.
    if steps > MAX_STEPS:
        return f"its trajectory has {steps:,.0f} steps, and the limit is {MAX_STEPS:,}"
    return None


def _stacked(column: "pd.Series[Any]") -> Array:
    return np.array(column.tolist()) if column.dtype == object else column.to_numpy()


def _read_columns(archive: Archive, table: str) -> dict[str, Array]:
    listing = archive.header["tables"][table]
    required = _TABLES[table]
    names = dict.fromkeys(listing["columns"])
    if missing := required.keys() - names:
        raise archive.damaged(f"its {table} lacks the column {min(missing)}")
    columns = {name: archive.read_array(f"{table}/{name}.npy") for name in names}
    for name, values in columns.items():
        shape = values.shape[:1] if (table, name) == ("trajectory", "action") else values.shape
        if shape != (listing["rows"],) or values.dtype.kind not in required.get(name, "biuf"):
            raise archive.damaged(f"the column {name} of its {table} has the wrong shape or type")
    return columns


def _as_table(columns: Mapping[str, Array]) -> pd.DataFrame:
    owned = {name: v.astype(v.dtype.newbyteorder("=")) for name, v in columns.items()}
    return pd.DataFrame({k: v if v.ndim == 1 else object_array(v) for k, v in owned.items()})
