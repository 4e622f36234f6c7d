"""A run as a row of a comparison's table, which says all that is needed to rank it."""

from typing import Any

import numpy as np

from swarm_viz.runs.run_data import RunData
from swarm_viz.runs.tables import seconds_of

COLUMNS = {
    "planner": str,
    "game": str,
    "seed": int,
    "best_reward": float,
    "frames": int,
    "seconds": float,
    "episode_frames": int,
    "episode_ended": bool,
    "stop_reason": str,
    "minimize": bool,
    "foresaw_luck": bool,
    "points_lost": float,
    "run": object,
}
# `stats.normalize` adds these.
NORMALIZED = ("normalized", "normalized_from")


def results_of(run: RunData) -> dict[str, Any]:
    """Return the cells of a run's row that follow its labels."""
    history = run.history
    return {
        "best_reward": run.best_reward,
        "frames": run.frames,
        "seconds": seconds_of(history),
        "episode_frames": int(history["episode_frames"].iloc[-1]) if len(history) else 0,
        "episode_ended": run.episode_ended,
        "stop_reason": run.stop_reason.value,
        "minimize": is_minimised(run),
        "foresaw_luck": run.foresaw_luck,
        "points_lost": _points_lost(run),
        "run": run,
    }


def is_minimised(run: RunData) -> bool:
    """Whether a run sought low scores."""
    return bool(run.settings.get("minimize"))


def _points_lost(run: RunData) -> float:
    """Return how far a line's score has fallen from the best that it had on the way."""
    if not run.task.scoring.path_matters:
        return 0.0
    merits = np.append(0.0, run.trajectory["score"])
    if is_minimised(run):
        merits = -merits
    return float(merits.max() - merits[-1])
