"""A recording as members of a run's file, and back. docs/file-format.md is the specification."""

import json
from typing import Any

import numpy as np

from swarm_viz.runs.archive import Archive, array_bytes
from swarm_viz.runs.recording import MAX_MOMENTS, PLACES, Moment, Recording, Table, stacked
from swarm_viz.swarm.decisions import Decision, Legend
from swarm_viz.swarm.outcomes import Outcome
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.tree import Tree

MAX_STEPS = 1_000_000_000
# For each table, the columns that it must have, with their kinds of dtype.
_REQUIRED = {
    "moments": dict.fromkeys(Moment._fields, "i"),
    "tree": {"id_step": "i", "parent_distance": "i"},
    "walkers": {
        **dict.fromkeys(["epoch", "node_step", "sources", "episode_frames"], "i"),
        **dict.fromkeys(["scores", "cum_rewards", "distances", "virtual_rewards"], "f"),
        **{"alive": "b", "position": "biuf"},
    },
    "observs": {"epoch": "i", "observs": "biuf"},
    "places": {"place_step": "i", "frames": "i"},
    "islands": {},
}
_OF_MOVES = {"dt": "i", "frames": "i", "episode_frames": "i", "reward": "f", "score": "f"}
_DECISIONS = "recording/decisions.json"
_WIDE_COLUMNS = ("action", "position", "observs")


def members_of(recording: Recording | None) -> tuple[dict[str, list[str]] | None, dict[str, bytes]]:
    """Return the columns of each table, for the header, and the members that hold them."""
    if recording is None:
        return None, {}
    tables = _tables_of(recording)
    members = {
        _member(name, column): array_bytes(_narrowed(values))
        for name, table in tables.items()
        for column, values in table.items()
    }
    members[_DECISIONS] = json.dumps(sorted(recording.legend.values())).encode()
    return {name: list(table) for name, table in tables.items()}, members


def read(archive: Archive, listing: dict[str, Any] | None, epochs: int) -> Recording | None:
    """Return the recording that a header lists, of a search with so many epochs."""
    if listing is None:
        return None
    moments, tree, walkers, observs, places, islands = (
        _read_table(archive, name, listing[name]) for name in _REQUIRED
    )
    tree["id"] = np.cumsum(tree.pop("id_step"))
    walkers["nodes"] = np.cumsum(walkers.pop("node_step"))
    tree["parent"] = np.arange(len(tree["id"])) - tree.pop("parent_distance")
    places["place"] = np.cumsum(places.pop("place_step"))
    if "ending" in tree:  # Format 3 only guessed how a line ended, so that is left out.
        went_on = tree.pop("ending") == 0
        tree.setdefault("outcome", np.where(went_on, Outcome.WENT_ON, Outcome.UNKNOWN))
    recording = Recording(
        [Moment(*row) for row in zip(*(moments[k].tolist() for k in Moment._fields), strict=True)],
        _by_epoch(walkers),
        {epoch: table["observs"] for epoch, table in _by_epoch(observs).items()},
        Tree.of(tree),
        places,
        islands,
        _read_legend(archive),
    )
    if not _is_sound(recording, epochs):
        raise archive.damaged("its recording does not hold together")
    return recording


def _tables_of(recording: Recording) -> dict[str, Table]:
    """Rising ids are stored as their differences, which shrink far better."""
    tree = recording.tree.columns
    order = np.argsort(recording.places["place"])
    tree["id_step"] = np.diff(tree.pop("id"), prepend=0)
    tree["parent_distance"] = np.arange(len(recording.tree)) - tree.pop("parent")
    walkers = stacked(
        table | {"epoch": np.full(len(table["nodes"]), epoch)}
        for epoch, table in sorted(recording.walkers.items())
    )
    walkers["node_step"] = np.diff(walkers.pop("nodes"), prepend=0)
    seen = list(recording.observs.values())
    return {
        "moments": dict(zip(Moment._fields, np.array(recording.moments).T, strict=True)),
        "tree": tree,
        "walkers": walkers,
        "observs": {
            "epoch": np.repeat(list(recording.observs), [len(observs) for observs in seen]),
            "observs": np.concatenate(seen),
        },
        "places": {
            "place_step": np.diff(recording.places["place"][order], prepend=0),
            "frames": recording.places["frames"][order],
        },
        "islands": recording.islands,
    }


def _member(table: str, column: str) -> str:
    return f"recording/{table}/{column}.npy"


def _narrowed(values: Array) -> Array:
    if values.dtype.kind != "i" or values.size == 0:
        return values
    return values.astype(np.min_scalar_type(min(int(values.min()), -int(values.max()) - 1, -1)))


def _read_table(archive: Archive, name: str, columns: list[str]) -> Table:
    table = {column: archive.read_array(_member(name, column)) for column in columns}
    has_moves = name == "tree" and len(table["id_step"]) > 1
    required = _REQUIRED[name] | (_OF_MOVES if has_moves else {})
    if missing := required.keys() - table.keys():
        raise archive.damaged(f"its recorded {name} lack the column {min(missing)}")
    rows = {len(values) for values in table.values()}
    for column, values in table.items():
        has_shape = len(rows) == 1 and (values.ndim == 1 or column in _WIDE_COLUMNS)
        if not has_shape or values.dtype.kind not in required.get(column, "biuf"):
            raise archive.damaged(f"the recorded column {column} has the wrong shape or type")
    return {
        column: values.astype(
            np.int64 if values.dtype.kind == "i" else values.dtype.newbyteorder("=")
        )
        for column, values in table.items()
    }


def _read_legend(archive: Archive) -> Legend:
    if _DECISIONS not in archive:
        return {}
    decisions = [Decision(*texts) for texts in archive.read_json(_DECISIONS)]
    return {decision.code: (decision.what, decision.why) for decision in decisions}


def _by_epoch(table: Table) -> dict[int, Table]:
    epochs, starts = np.unique(table.pop("epoch"), return_index=True)
    spans = zip(epochs.tolist(), starts, [*starts[1:], None], strict=True)
    return {epoch: {k: v[start:end] for k, v in table.items()} for epoch, start, end in spans}


def _is_sound(recording: Recording, epochs: int) -> bool:
    """Whether walking its tree ends, and each moment has its walkers."""
    tree = recording.tree
    moments = recording.moments
    places = recording.places["place"]
    ids = tree["id"]
    parents = tree["parent"]
    is_tree = ids[0] == parents[0] == 0 and (np.diff(ids) > 0).all() and parents.min() >= 0
    is_tree = is_tree and (parents < np.arange(len(tree)))[1:].all()
    is_playable = len(tree) == 1 or (
        tree["dt"].min() >= 0 and tree["dt"].sum(dtype=float) <= MAX_STEPS
    )
    return bool(
        is_tree
        and is_playable
        and ("outcome" not in tree or np.isin(tree["outcome"], list(Outcome)).all())
        and 0 < len(moments) <= MAX_MOMENTS + 1
        and ((places >= 0) & (places < PLACES)).all()
        and all(
            1 <= moment.since <= moment.epoch <= epochs
            and len(recording.walkers_until(moment)[-1]["nodes"])
            == len(recording.observs[moment.epoch])
            for moment in moments
        )
    )
