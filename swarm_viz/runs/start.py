"""Where a search starts: at a reset, at a state, or at the end of an earlier run's line."""

import hashlib
import json
import os
import zlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from swarm_viz.runs.origin import Origin, SavedState
from swarm_viz.runs.run import load
from swarm_viz.runs.run_data import RunData, portable
from swarm_viz.runs.stored_scores import OtherTaskError, check_values
from swarm_viz.swarm.checks import spelling
from swarm_viz.tasks.environment import Environment
from swarm_viz.tasks.functions.function import Function
from swarm_viz.tasks.objects.settings import differences, flattened
from swarm_viz.tasks.simulators.base import Simulator
from swarm_viz.tasks.simulators.batches import detached, episode_seed
from swarm_viz.tasks.simulators.validation import SimulatorError
from swarm_viz.tasks.specs import with_id_caps


@dataclass(frozen=True, eq=False)
class Start:
    """The option `start`, checked. With neither field, the task says where a search starts.

    Attributes:
        state: A snapshot of the simulator, or a function's points.
        run: A run to go on from.
    """

    state: Any = None
    run: RunData | None = None

    def origin(self, seed: int, simulator: Simulator | None = None) -> Origin:
        """Return where the lines of a search with this seed begin, on this simulator."""
        if self.run is not None and self.run.task.scoring.path_matters:
            return self.run.task.origin
        if self.state is not None or simulator is None:
            return Origin(seed, self.state)
        return _own_origin(simulator, seed)

    def setting(self) -> str:
        """Describe it for the record, in words that differ for any other start."""
        if (run := self.run) is None:
            return f"state {SavedState.of(self.state).digest()}"
        origin = run.task.origin
        moves = run.trajectory.drop(columns="action")
        actions = np.array(run.trajectory["action"].tolist(), float)
        whole = (origin.seed, origin.state, actions, moves.to_numpy(float))
        parts = "".join(SavedState.of(part).digest() for part in whole)
        digest = hashlib.sha256(parts.encode()).hexdigest()[:16]
        return f"run {digest} of {run.name}, with {run.best_reward:.10g}"


def _own_origin(simulator: Simulator, seed: int) -> Origin:
    """Return where an env stood when it was handed over, or else the reset with this seed."""
    given = simulator.given_start
    if given is not None and simulator.seed is None:
        if given.refusal is not None:
            raise ValueError(given.refusal)
        if given.seed is not None:
            seed = given.seed
        if given.state is not None:
            return Origin(seed, given.state)
    fixed = simulator._fixed_starts.get(episode_seed(simulator, seed))
    if fixed is None:
        return Origin(seed)
    if simulator._copies_an_env:
        raise SimulatorError(
            f"The reset of {simulator.name} ignores the seed {seed}, so no reset of yours would "
            "lead to where the plan begins. Call env.reset() first, and the search begins there. "
            "Or draw all randomness from self.np_random, after super().reset(seed=seed)."
        )
    return Origin(seed, fixed[0])  # No seed leads there again, so the run keeps the state.


def as_start(start: Any) -> Start | None:
    """Return the `Start` for a run, a run's file or a state; None for None."""
    if start is None or isinstance(start, Start):
        return start
    # Any other text may be a state, such as a chess position.
    is_file = isinstance(start, str) and start.strip().lower().endswith(".swarm")
    if is_file or isinstance(start, os.PathLike):
        start = load(start)
    if isinstance(start, RunData):
        return Start(run=portable(replace(start, _recording=None)))
    return Start(detached(start))


def generator_for(seed: int, stream: int, earlier: RunData | None) -> np.random.Generator:
    """Return the generator of a search, which may go on from an `earlier` run."""
    # Gymnasium seeds its own generator with the bare seed, so this one must differ from that.
    entropy = [seed, stream]
    if earlier is not None:  # With the same seed, it would only draw that run's moves again.
        scores = np.nan_to_num(earlier.history["mean_reward"].to_numpy(float))
        entropy += [earlier.frames, zlib.crc32(scores.tobytes())]
    return np.random.default_rng(entropy)


def check_same_task(run: RunData, env: Environment) -> None:
    """Raise an OtherTaskError if `run` is known to have been made on another task than `env`."""
    theirs = run.task.spec
    mine = env.spec()
    if spelling(run.name) != spelling(env.name) or run.task.scoring is not env.scoring:
        raise OtherTaskError(
            f"start is a run of {run.name}, but this search is on {env.name}. Pass a run of "
            f"{env.name}, or leave out `start`."
        )
    if theirs is not None and mine is not None:
        here = flattened(json.loads(json.dumps(mine)))
        found = differences(with_id_caps(flattened(theirs), here), here)
        if found:
            raise OtherTaskError(
                f"start is a run of {run.name} with other settings than this {env.name}: "
                f"{'; '.join(list(found.values())[:8])}. Make the task as it was for that run."
            )


def check_function(run: RunData, env: Environment) -> None:
    """Raise an OtherTaskError if `env` is not the function of `run`, which names cannot tell."""
    try:
        if isinstance(env, Function):
            check_values(run, env)
    except OtherTaskError as error:
        raise OtherTaskError(
            f"start is a run of another task: {error}. To begin at its best point, pass "
            "start=run.best_position."
        ) from None
