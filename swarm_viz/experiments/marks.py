"""Whether stored work was done on the task at hand, judged by what the task does.

Checkpoints and the folders of `compare` store a task's marks beside each run.
"""

import json
import sys
from typing import Any

import numpy as np

from swarm_viz.core.old_digests import Reading, digest
from swarm_viz.core.settings import differences, flattened, plain_data
from swarm_viz.core.states import Array
from swarm_viz.envs.base import Environment
from swarm_viz.envs.function import Function
from swarm_viz.envs.objective import is_close
from swarm_viz.runs.record import Record
from swarm_viz.runs.replay import replay_line, same_score
from swarm_viz.simulators.base import Simulator, mask_of
from swarm_viz.simulators.batches import start_episode
from swarm_viz.simulators.validation import SnapshotCheck

Marks = dict[str, Any]
MARKS = "task.json"

_SEED = 20_180_313  # Any will do but 0, which some envs take for none.
_STEPS, _DOMAIN_POINTS, _POINTS = 12, 200, 5
_LEAST_DRAWS, _MOST_DRAWS = 4, 9
_MOST_NUMBERS = 10_000
_NOISE_WIDTHS = 6  # A run's best values are lucky ones, so they lie far out.


class OtherTaskError(ValueError):
    """A run or a checkpoint was made on another task than the one at hand."""


def marks_of(env: Environment) -> Marks:
    """Return what tells a playable environment from others, as JSON data. It moves a simulator."""
    if env.spec() is not None:  # That says it all.
        return {}
    marks: Marks = {"python": sys.version_info[:2], "setup": {}}
    if isinstance(env, Function):
        dice = np.random.default_rng(_SEED)
        count = max(min(_DOMAIN_POINTS, 100 * _MOST_NUMBERS // env.bounds.low.size), 1)
        allowed = env.allows(env.bounds.sample(count, random_state=dice))
        reading = _reading(env)
        marks["code"], marks["data"] = reading.code, reading.data
        marks["setup"] = {
            "bounds": plain_data([env.bounds.low, env.bounds.high]),
            "start": None if env.start is None else plain_data(env.start),
            "domain_check": None if allowed.all() else f"pattern {digest(allowed.tolist())}",
        }
    elif (simulator := env.simulator) is not None:
        marks["setup"] = {
            "actions": str(env.action_space),
            "episode_limit": simulator.episode_limit,
            "arguments": simulator.outline_spec(),
        }
        (first, play), (second, again) = _trial(simulator), _trial(simulator)
        # What differs between two equal trials is a counter, or comes from ignoring the seed.
        marks["code"], marks["data"] = first.code, dict(first.data.items() & second.data.items())
        if play == again:
            marks["play"] = play
    return dict(json.loads(json.dumps(marks)))


def sample_marks(first: tuple[Array, Array] | None) -> Marks:
    """Return a few of a search's first points with their values, which have cost nothing extra."""
    if first is None:
        return {}
    points, values = first
    count = min(_POINTS, _MOST_NUMBERS // max(points[:1].size, 1))
    return {"points": points[:count].tolist(), "values": values[:count].tolist()}


def check_task(run: Record, there: Marks, env: Environment, here: Marks) -> list[str]:
    """Raise an OtherTaskError if `env` behaves otherwise than the task of a stored run.

    Return what else differs, although no trial shows it: its code, or values by their names.
    """
    if "setup" in there and "setup" in here:
        found = differences(flattened(there["setup"]), flattened(here["setup"]))
        if found:
            raise OtherTaskError("; ".join(found.values()))
    is_noisy, steady = False, here.get("data", {})
    if isinstance(env, Function) and not env.exact:
        if run.best_position is not None and not env.allows(run.best_position[None])[0]:
            raise OtherTaskError("this domain_check, or a constraint, forbids its best point")
        is_noisy = check_values(run, env, there)
        steady = dict(steady.items() & _reading(env).data.items())  # Not counters or scratch.
    elif "play" in there and "play" in here:
        first, second = there["play"], here["play"]
        if len(first) != len(second) or not np.allclose(first, second, 1e-6, 1e-9):
            raise OtherTaskError(f"the same random moves play out differently in this {env.name}")
    if "setup" in here:
        _check_line(run, env)
    edits = sorted(k for k, value in there.get("data", {}).items() if steady.get(k, value) != value)
    if there.get("python") == here.get("python") and there.get("code") != here.get("code"):
        edits.insert(0, "its code")
    if is_noisy and edits:
        raise OtherTaskError(f"{env.name} is noisy, and these have changed: {', '.join(edits[:4])}")
    return edits


def _check_line(run: Record, env: Environment) -> None:
    """Raise an OtherTaskError unless a run's line has the same score and end in `env`."""
    # A state in a file may be a pickle, which is not opened for this.
    if (simulator := env.simulator) is not None and run.task.origin.state is None:
        score, is_over = replay_line(simulator, run.trajectory, run.task.origin)
        if not same_score(score, run.best_reward) or (
            is_over != run.terminated and not run.truncated
        ):
            raise OtherTaskError(f"its moves play out differently in this {env.name}")


def check_values(run: Record, function: Function, marks: Marks) -> bool:
    """Raise an OtherTaskError unless `function` has a run's values. Return whether it is noisy."""
    if run.best_position is not None and run.best_position.shape != function.bounds.shape:
        raise OtherTaskError(
            f"the run's best point has the shape {run.best_position.shape}, and the points of "
            f"this {function.name} have {function.bounds.shape}"
        )
    rows = np.unique(np.linspace(len(run.trajectory) - 1, 0, _POINTS).astype(int))
    line = run.trajectory.iloc[rows[::-1] if len(run.trajectory) else []]
    points = np.array([*line["action"], *marks.get("points", ())], function.bounds.dtype)
    points = points.reshape(-1, *function.bounds.shape)
    stored = np.array([*line["score"], *marks.get("values", ())], float)
    is_usable = function.bounds.contains(points) & function.allows(points)
    points, stored = points[is_usable], stored[is_usable]

    def evaluate() -> Array:
        return np.array([function.value_at(point) for point in points])

    values = evaluate()
    others = [i for i in range(len(points)) if not is_close(values[i], stored[i], stored)]
    if not others:
        return False
    draws, is_noisy = [values], False
    while len(draws) < (_LEAST_DRAWS if is_noisy else _MOST_DRAWS):  # Noise may be rare.
        draws.append(evaluate())
        is_noisy = is_noisy or not np.array_equal(values, draws[-1], equal_nan=True)
    if is_noisy:
        table = np.ma.masked_invalid(draws)
        is_far = np.abs(table - stored).min(axis=0) > _NOISE_WIDTHS * table.std(axis=0)
        if np.ma.filled(is_far, False).mean() <= 0.5:
            return True
    raise OtherTaskError(
        f"the point {points[others[0]].tolist()!r:.80} gave {stored[others[0]]:.15g}, and now "
        f"gives {values[others[0]]:.15g}, so this {function.name} is another function"
    )


def _reading(function: Function) -> Reading:
    return Reading(function.function, function.domain_check, type(function))


def _trial(simulator: Simulator) -> tuple[Reading, list[float]]:
    """Return a simulator as it is at a start, and numbers that sum up a few random steps."""
    actions, numbers = SnapshotCheck(simulator, _SEED), []
    start_episode(simulator, _SEED)
    reading, info = Reading(*simulator._own_parts()), simulator.start_info
    for step in range(_STEPS):
        if not simulator.clone_seeds:
            simulator.reseed(step)
        action = actions.draw_action(mask_of(simulator.action_space, info))
        observation, reward, terminated, truncated, info = simulator.hold(action, 1)
        seen = np.asarray(simulator.encode(observation), float).ravel()
        numbers += [reward, info["points"], seen @ np.cos(np.arange(len(seen)))]
        if terminated or truncated:
            break
    return reading, list(np.nan_to_num(numbers).tolist())
