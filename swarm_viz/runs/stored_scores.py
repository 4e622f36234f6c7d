"""Whether a stored run's score holds on the task at hand.

A fingerprint sees code and data. This also sees what lies outside them, such as a server's answers.
"""

import numpy as np

from swarm_viz.runs.replays.replay import replay_line, same_score
from swarm_viz.runs.run_data import RunData
from swarm_viz.swarm.states import Array
from swarm_viz.tasks.environment import Environment
from swarm_viz.tasks.functions.function import Function
from swarm_viz.tasks.functions.objective import is_close
from swarm_viz.tasks.simulators.batches import borrowed

_POINTS = 5
_LEAST_DRAWS = 4
_MOST_DRAWS = 9
_NOISE_WIDTHS = 6  # A run's best values are lucky ones, so they lie far out.


class OtherTaskError(ValueError):
    """A run or a checkpoint was made on another task than the one at hand."""


def check_result(run: RunData, env: Environment) -> None:
    """Raise an OtherTaskError unless a run's line, or its points, score the same in `env`."""
    if isinstance(env, Function):
        _check_best_is_allowed(run, env)
        if not env.exact:
            check_values(run, env)
    else:
        _check_line(run, env)


def _check_best_is_allowed(run: RunData, function: Function) -> None:
    point = run.best_position
    if point is None or point.shape != function.bounds.shape:
        return
    if not function.allows(point[None])[0]:
        raise OtherTaskError("this domain_check, or a constraint, forbids its best point")


def _check_line(run: RunData, env: Environment) -> None:
    simulator = env.simulator
    origin = run.task.origin
    # A built-in task is all in its spec. A state in a file may be a pickle, which stays shut.
    if simulator is None or env.spec() is not None or origin.state is not None:
        return
    with borrowed(simulator):
        score, is_over = replay_line(simulator, run.trajectory, origin)
    ends_alike = run.truncated or is_over == run.terminated
    if not (same_score(score, run.best_reward) and ends_alike):
        raise OtherTaskError(f"its moves play out differently in this {env.name}")


def check_values(run: RunData, function: Function) -> None:
    """Raise an OtherTaskError unless `function` has a run's values."""
    if run.best_position is not None and run.best_position.shape != function.bounds.shape:
        raise OtherTaskError(
            f"the run's best point has the shape {run.best_position.shape}, and the points of "
            f"this {function.name} have {function.bounds.shape}"
        )
    points, stored = _some_points(run, function)
    values = _values_at(function, points)
    changed = [i for i in range(len(points)) if not is_close(values[i], stored[i], stored)]
    if not changed or _noise_explains(function, points, stored, values):
        return
    first = changed[0]
    raise OtherTaskError(
        f"the point {points[first].tolist()!r:.80} gave {stored[first]:.15g}, and now "
        f"gives {values[first]:.15g}, so this {function.name} is another function"
    )


def _some_points(run: RunData, function: Function) -> tuple[Array, Array]:
    """Return a few of a run's points that `function` allows, the best first, and their values."""
    line = run.trajectory
    if len(line):
        rows = np.unique(np.linspace(len(line) - 1, 0, _POINTS).astype(int))
        line = line.iloc[rows[::-1]]
    points = np.array(line["action"].tolist(), function.bounds.dtype)
    points = points.reshape(-1, *function.bounds.shape)
    values = line["score"].to_numpy(float)
    is_usable = function.bounds.contains(points) & function.allows(points)
    return points[is_usable], values[is_usable]


def _values_at(function: Function, points: Array) -> Array:
    return np.array([function.value_at(point) for point in points])


def _noise_explains(function: Function, points: Array, stored: Array, values: Array) -> bool:
    """Whether a function is noisy, and at least half of the stored values lie within its noise."""
    draws = [values]
    is_noisy = False
    while len(draws) < _MOST_DRAWS:  # Noise may be rare.
        draws.append(_values_at(function, points))
        is_noisy |= not np.array_equal(values, draws[-1], equal_nan=True)
        if is_noisy and len(draws) >= _LEAST_DRAWS:
            break
    if not is_noisy:
        return False
    table = np.ma.masked_invalid(draws)
    is_far = np.abs(table - stored).min(axis=0) > _NOISE_WIDTHS * table.std(axis=0)
    return bool(np.ma.filled(is_far, False).mean() <= 0.5)
