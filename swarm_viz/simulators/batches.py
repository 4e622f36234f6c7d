"""Playing one move for each of many states, in this process or spread over workers."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from swarm_viz.simulators.base import Simulator, Step
from swarm_viz.workers.pool import Pool


class Move(NamedTuple):
    """A state, and what to play from it. `noise` seeds chance if `clone_seeds` is False."""

    state: Any
    action: Any
    dt: int
    noise: int = 0


def play_move(simulator: Simulator, move: Move) -> Step:
    """Play a move, from its state if it has one."""
    if move.state is not None:
        simulator.set_state(move.state)
    if not simulator.clone_seeds:
        simulator.reseed(move.noise)
    return simulator.step(move.action, dt=move.dt)


def play_moves(simulator: Simulator, moves: Sequence[Move], encode: bool) -> list[Step]:
    """Play each move from its own state. With `encode`, observations become arrays."""
    steps = []
    for move in moves:
        step = play_move(simulator, move)
        if encode:  # Copied at once, as a simulator may write its next observation over this one.
            step = step._replace(observation=np.array(simulator.encode(step.observation)))
        steps.append(step)
    return steps


def share_out(costs: Sequence[float], n_shares: int) -> list[list[int]]:
    """Split indices into shares of near-equal cost: the dearest first, each to the lightest."""
    shares: list[list[int]] = [[] for _ in range(n_shares)]
    loads = [0.0] * n_shares
    for index in sorted(range(len(costs)), key=costs.__getitem__, reverse=True):
        lightest = loads.index(min(loads))
        shares[lightest].append(index)
        loads[lightest] += costs[index]
    return [share for share in shares if share]


def play_moves_on(pool: Pool, moves: Sequence[Move], encode: bool) -> list[Step]:
    """Like `play_moves`, on a pool whose resource is the simulator."""
    shares = share_out([move.dt + 1 for move in moves], len(pool))  # A restore costs about a step.
    answers = pool.map(play_moves, [([moves[i] for i in share], encode) for share in shares])
    steps = {
        index: step
        for share, answer in zip(shares, answers, strict=True)
        for index, step in zip(share, answer, strict=True)
    }
    return [steps[index] for index in range(len(moves))]
