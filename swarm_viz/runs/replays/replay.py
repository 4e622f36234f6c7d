"""Playing a trajectory again, from the start and without restoring any state."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from swarm_viz.runs.origin import Origin
from swarm_viz.tasks.simulators.base import Simulator
from swarm_viz.tasks.simulators.batches import Move
from swarm_viz.tasks.simulators.playing import EVERY_STEP, play_line


class ReplayError(RuntimeError):
    """A trajectory did not reach the score that was reported for it."""


def moves_of(trajectory: pd.DataFrame) -> Iterator[Move]:
    """Yield a trajectory's moves. They have no state: each follows on from the one before."""
    noise = trajectory["noise"] if "noise" in trajectory else np.zeros(len(trajectory), int)
    for action, dt, seed in zip(trajectory["action"], trajectory["dt"], noise, strict=True):
        own_action = action.copy() if isinstance(action, np.ndarray) else action
        yield Move(None, own_action, int(dt), int(seed))


def replay_line(
    simulator: Simulator, trajectory: pd.DataFrame, origin: Origin
) -> tuple[float, bool]:
    """Play a trajectory from the start. Return the game's own score, and whether it is over."""
    origin.enter(simulator)
    score = 0.0
    is_over = False
    for played in play_line(simulator, moves_of(trajectory), looks=EVERY_STEP):
        score += played.points
        is_over = played.is_over
    return score, is_over


def replay_score(simulator: Simulator, trajectory: pd.DataFrame, origin: Origin) -> float:
    """Play a trajectory from the start and return the game's own score."""
    return replay_line(simulator, trajectory, origin)[0]


def same_score(first: float, second: float) -> bool:
    """Whether two scores differ at most by the rounding of a sum."""
    return math.isclose(first, second, rel_tol=1e-9, abs_tol=1e-12)


def confirm(name: str, replayed: float, reported: float) -> None:
    """Raise a ReplayError unless a replay of the task `name` reached the reported score."""
    if not same_score(replayed, reported):
        raise ReplayError(
            f"The replay of {name} scored {replayed!r}, not {reported!r}. Either the simulator "
            "differs from the search's, or its state leaves something out."
        )
