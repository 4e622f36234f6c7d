"""The recorded moves of a search as a table, with what became of each."""

import numpy as np
import pandas as pd

from swarm_viz.runs.recording import Recording
from swarm_viz.runs.tables import trajectory_table
from swarm_viz.swarm.decisions import UNRECORDED, Legend
from swarm_viz.swarm.outcomes import OUTCOME_NAMES, Outcome
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.tree import Tree


def moves_table(recording: Recording | None) -> pd.DataFrame:
    """Return a row for each move of a recording. `Run.moves` explains the columns."""
    tree = Tree() if recording is None else recording.tree
    legend = {} if recording is None else recording.legend
    moves = tree.nodes()
    count = len(moves["id"])
    # A function's point does not follow from its steps, so those are not kept.
    table = trajectory_table({"action": np.zeros(count, int)} | moves)
    if "action" not in moves:
        table = table.drop(columns="action")
    table.insert(0, "parent", moves["parent"])
    table["on_best_line"] = _on_best_line(recording)
    table["outcome"] = OUTCOME_NAMES[moves.get("outcome", np.full(count, Outcome.UNKNOWN))]
    codes = moves.get("decision", np.full(count, UNRECORDED))
    table["decision"], table["reason"] = _texts(codes, legend)
    return table.set_index(pd.Index(moves["id"], name="move"))


def _on_best_line(recording: Recording | None) -> Array:
    if recording is None:
        return np.zeros(0, bool)
    tree = recording.tree
    end = tree.known(np.array([recording.moments[-1].best_node]))
    return tree.ancestry(end)[1:]


def _texts(codes: Array, legend: Legend) -> tuple[Array, Array]:
    """Return what each decision was, and why. Both are None where the planner did not say."""
    texts = {UNRECORDED: ("unknown", "unknown"), **legend}
    pairs = np.array([texts.get(code, (None, None)) for code in codes.tolist()], object)
    whats, whys = pairs.reshape(-1, 2).T
    return whats, whys
