"""Whether a function's search ended as it was asked to."""

import math

from swarm_viz.runs.row import is_minimised
from swarm_viz.runs.run_data import RunData
from swarm_viz.swarm.reports import StopReason


def is_success(run: RunData) -> bool:
    """Whether the run has a point whose value was confirmed, and met what it was asked for."""
    reason = run.stop_reason
    error = run.standard_error
    if run.best_position is None or math.isinf(error):
        return False
    if reason in (StopReason.INTERRUPTED, StopReason.ALL_DEAD):
        return False
    limit = run.settings.get("reward_limit")
    tol = run.settings.get("tol", run.settings.get("swarm.tol"))
    if not error:
        return tol is None or reason in (StopReason.CONVERGED, StopReason.REWARD_LIMIT)
    # Luck may have ended the search of a noisy function, so the mean has to bear that out.
    sign = -1 if is_minimised(run) else 1
    if limit is not None and sign * run.best_reward >= sign * limit:
        return True
    if tol is None:
        return limit is None
    return reason == StopReason.CONVERGED and bool(error <= tol * abs(run.best_reward))
