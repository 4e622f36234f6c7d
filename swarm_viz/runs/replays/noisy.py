"""Replaying the result of a noisy function, which is a mean."""

import math

import numpy as np

from swarm_viz.runs.replays.replay import ReplayError
from swarm_viz.swarm.states import Array
from swarm_viz.tasks.functions.function import Function

_DRAWS = 32
_STANDARD_ERRORS = 6  # Noise is seldom normal, and a false alarm is worse than a slack test.


def replay_mean(function: Function, point: Array, reported: float, error: float) -> float:
    """Return a mean of fresh values, or raise a ReplayError if it is far from the reported one."""
    values = np.array([function.value_at(point) for _ in range(_DRAWS)])
    values = values[np.isfinite(values)]
    if len(values) == 0:
        raise ReplayError(f"{function.name} now has no finite value at the run's best point.")
    mean = float(values[0] + np.mean(values - values[0]))
    allowed = _STANDARD_ERRORS * math.hypot(error, values.std() / math.sqrt(len(values)))
    if abs(mean - reported) > allowed:
        raise ReplayError(
            f"{function.name} now has the mean {mean:.10g} at the run's best point, not "
            f"{reported:.10g}. That is more than its noise explains, so it is another function."
        )
    return mean
