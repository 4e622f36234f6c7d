"""A Run as the members of its file, and back. docs/file-format.md is the specification."""

import inspect
import json
import math
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from swarm_viz.core.reports import HISTORY_COLUMNS, StopReason
from swarm_viz.core.states import Array, object_array
from swarm_viz.envs.registry import as_environment, copy_environment, is_factory
from swarm_viz.runs.archive import (
    FORMAT,
    HEADER,
    VERSION,
    Archive,
    RunFileError,
    array_bytes,
    open_archive,
    write_archive,
)
from swarm_viz.runs.paths import PathLike, as_path, writable_file
from swarm_viz.runs.run import Run
from swarm_viz.runs.tables import changes_table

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
}
_OTHER_FIELDS: dict[str, tuple[type, ...]] = {
    "best_reward": (int, float, _NONE),
    "stop_reason": (str,),
    "environment": (dict, _NONE),
    "changes": (list,),
    "tables": (dict,),
}
# The columns that each table must have, with their kinds of dtype.
_TABLES = {
    "history": {name: "i" if kind is int else "f" for name, kind in HISTORY_COLUMNS.items()},
    "trajectory": {"action": "biuf", "dt": "i", "frames": "i", "reward": "f", "score": "f"},
}
_POSITION = "best_position.npy"


def save(run: Run, path: PathLike) -> Path:
    """Write a run to exactly `path`, atomically."""
    file = writable_file(path)
    write_archive(file, members_of(run))
    return file


def load(path: PathLike, env: Any = None) -> Run:
    """Read a run that `Run.save` wrote, or a checkpoint as the run so far. It runs no code.

    Args:
        path: The file.
        env: The simulator or `Function` that the run was made on, or a function that makes it.
            Only replays and exports need it, and only if it is your own: a file holds no code.

    Raises:
        RunFileError: If the file is empty, cut, foreign, damaged, too large or of a newer version.
    """
    maker = None
    if env is not None:
        _refuse_objective(env)
        maker = partial(copy_environment, as_environment(env), env if is_factory(env) else None)
    with open_archive(as_path(path)) as archive:
        return read_run(archive, maker)


def _refuse_objective(env: Any) -> None:
    if inspect.isfunction(env):
        try:
            inspect.signature(env).bind()
        except TypeError:
            raise TypeError(
                f"env must be a simulator, or a function that makes one from no arguments. For an "
                f"objective, pass env=Function({env.__name__}, bounds)."
            ) from None


def members_of(run: Run) -> dict[str, bytes]:
    """Return the members of a run's file."""
    if problem := _too_long(len(run.trajectory), run.trajectory["dt"].to_numpy()):
        raise RunFileError(f"This run is too large to save: {problem}.")
    tables = {name: getattr(run, name) for name in _TABLES}
    header = {
        "format": FORMAT,
        "version": VERSION,
        **{name: getattr(run, name) for name in _FIELDS},
        "best_reward": None if math.isnan(run.best_reward) else run.best_reward,
        "stop_reason": run.stop_reason.value,
        "environment": run._spec,
        "changes": [list(change) for change in run.changes.itertuples(index=False)],
        "tables": {name: {"rows": len(t), "columns": list(t)} for name, t in tables.items()},
    }
    members = {HEADER: json.dumps(header, indent=1).encode()}
    for name, table in tables.items():
        for column in table:
            members[f"{name}/{column}.npy"] = array_bytes(_stacked(table[column]))
    if run.best_position is not None:
        members[_POSITION] = array_bytes(run.best_position)
    return members


def read_run(archive: Archive, env_maker: Any = None) -> Run:
    """Return the run in an open file."""
    header = archive.header
    for name, types in (_FIELDS | _OTHER_FIELDS).items():
        if name not in header or type(header[name]) not in types:
            raise archive.damaged(f"its {name} is missing or of the wrong type")
    if header["seed"] < 0 or not 0 <= header["frames"] < 2**63:
        raise archive.damaged("its seed or its count of frames is out of range")
    if problem := _too_long(header["tables"]["trajectory"]["rows"]):
        raise archive.too_large(problem)
    trajectory = _read_columns(archive, "trajectory")
    if problem := _too_long(len(trajectory["dt"]), trajectory["dt"]):
        raise archive.too_large(problem)
    if np.any(trajectory["dt"] < 1):
        raise archive.damaged("a move is held for less than one step")
    return Run(
        **{name: header[name] for name in _FIELDS},
        best_reward=math.nan if header["best_reward"] is None else float(header["best_reward"]),
        best_position=archive.read_array(_POSITION).copy() if _POSITION in archive else None,
        stop_reason=StopReason(header["stop_reason"]),
        history=_as_table(_read_columns(archive, "history")),
        trajectory=_as_table(trajectory),
        changes=changes_table(header["changes"]),
        _spec=header["environment"],
        _env_maker=env_maker,
    )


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
    listing, required = archive.header["tables"][table], _TABLES[table]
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
