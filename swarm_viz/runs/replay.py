"""Playing a trajectory again, from the start and without restoring any state."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from swarm_viz.simulators.base import Simulator, Transition
from swarm_viz.simulators.batches import Move, start_episode


class ReplayError(RuntimeError):
    """A trajectory did not reach the score that was reported for it."""


def moves_of(trajectory: pd.DataFrame) -> Iterator[Move]:
    """Yield a trajectory's moves. They have no state: each follows on from the one before."""
    noise = trajectory["noise"] if "noise" in trajectory else np.zeros(len(trajectory), int)
    for action, dt, seed in zip(trajectory["action"], trajectory["dt"], noise, strict=True):
        own_action = action.copy() if isinstance(action, np.ndarray) else action
        yield Move(None, own_action, int(dt), int(seed))


def begin(simulator: Simulator, seed: int) -> object:
    """Reset a simulator as a search with this seed did, and return its first observation."""
    return start_episode(simulator, seed)[1]


def play_steps(simulator: Simulator, move: Move) -> Iterator[Transition]:
    """Play a move one step at a time, so that the caller can look at every screen."""
    if not simulator.clone_seeds:
        simulator.reseed(move.noise)
    for _ in range(move.dt):
        transition = simulator.hold(move.action, 1)
        yield transition
        if transition[2] or transition[3]:
            return


def replay_score(simulator: Simulator, trajectory: pd.DataFrame, seed: int) -> float:
    """Play a trajectory from the start and return the game's own score."""
    begin(simulator, seed)
    score = 0.0
    for move in moves_of(trajectory):
        steps = list(play_steps(simulator, move))
        score += sum(info["points"] for *_, info in steps)
        if steps[-1][2] or steps[-1][3]:
            break
    return score
