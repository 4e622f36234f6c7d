"""The end of a search: no score leaves it unconfirmed, and no error loses what it has found."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from swarm_viz.runs.identity import fingerprint_of
from swarm_viz.runs.observers.final_value import FinalValue
from swarm_viz.runs.replays.replay import ReplayError, moves_of, same_score
from swarm_viz.runs.run import Run
from swarm_viz.swarm.search import Search
from swarm_viz.swarm.stored import is_built_in
from swarm_viz.tasks.simulators.base import Simulator
from swarm_viz.tasks.workers.heartbeat import heartbeat
from swarm_viz.tasks.workers.pool import SchedulerLostError, WorkerError

if TYPE_CHECKING:
    from swarm_viz.planners.base import Planner

_NOTE = "The best so far is this exception's `run`"


@contextmanager
def confirming(planner: "Planner", value: FinalValue) -> Iterator[None]:
    """Confirm the result of the search in this block, however that ends."""
    try:
        yield
    except BaseException as error:
        # What killed a worker could kill this process, and an interrupt waits for no function.
        is_deadly = isinstance(error, WorkerError) and not isinstance(error, SchedulerLostError)
        with suppress(Exception):  # The search's own error is the one to report.
            if not is_deadly:
                _confirm(planner, value if isinstance(error, Exception) else None)
        raise
    _confirm(planner, value)


def attach_run(error: BaseException, run: Run | None) -> None:
    """Let an exception carry the best so far, or None if the search has nothing yet."""
    vars(error)["run"] = run
    notes = [note for note in getattr(error, "__notes__", ()) if not note.startswith(_NOTE)]
    if run is not None and isinstance(error, Exception):
        notes.append(f"{_NOTE} (in a notebook, `sys.last_value.run`): {run!r}")
    if notes or hasattr(error, "__notes__"):
        vars(error)["__notes__"] = notes


def _confirm(planner: "Planner", value: FinalValue | None) -> None:
    """Put what a last look shows into `planner._findings`, as fields of its Run."""
    search, findings = planner.search, planner._findings
    simulator, problem = search.env.simulator, None
    try:
        if simulator is not None:
            problem = _replay(search, simulator, findings)
            findings["confirmed"] = True
            findings["foresaw_luck"] = planner._foresaw_luck()
        elif value is not None:
            value.confirm(search)
            findings["confirmed"] = True
    finally:
        findings["fingerprint"] = findings["fingerprint"].settled(fingerprint_of(planner))
    if problem is not None:
        raise ReplayError(f"This plan does not replay: {problem}. {_causes(planner, simulator)}")


def _replay(search: Search, simulator: Simulator, findings: dict[str, Any]) -> str | None:
    """Play the best line from its start. If it turns out otherwise, note how, and say so."""
    line, end, name = search.trajectory(), search.best.env_states, search.env.name
    points, frames = [], []
    terminated = truncated = False
    search.origin.enter(simulator)
    for move in moves_of(line):
        heartbeat()
        if not simulator.clone_seeds:
            simulator.reseed(move.noise)
        _, _, terminated, truncated, info = simulator.hold(move.action, move.dt)
        points.append(info["points"])
        frames.append(info["frames"])
        if terminated or truncated:
            break
    score, is_over = float(sum(points)), terminated or truncated
    is_capped = bool(search.options.max_episode_frames and end.truncations[0])
    if not same_score(score, search.best_reward):
        problem = f"it scores {score!r} in {name}, not {search.best_reward!r}"
    elif len(points) < len(line) or (is_over != end.terminals[0] and not is_capped):
        problem = f"its episode in {name} {'ends' if is_over else 'does not end'}"
    else:
        return None
    findings["best_reward"] = score
    findings["trajectory"] = _as_replayed(line, points, frames)
    findings["terminated"] = terminated
    findings["truncated"] = not terminated and (truncated or is_capped)
    return problem


def _as_replayed(line: pd.DataFrame, points: list[float], frames: list[int]) -> pd.DataFrame:
    played = line.head(len(points))
    return played.assign(frames=frames, reward=points, score=np.cumsum(points))


def _causes(planner: "Planner", simulator: Any) -> str:
    causes = []
    if is_built_in(type(planner)) or not simulator.exact:
        causes.append(
            "The simulator's state leaves something out; check_simulator(env, steps=10_000) may "
            "say what."
        )
    if not is_built_in(type(planner)):
        causes.append(
            f"Check that {type(planner).__name__} changes no walker's state or score itself."
        )
    return " ".join(causes)
