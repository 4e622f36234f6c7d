"""Playing a line's actions under other luck than the search had."""

from collections.abc import Callable
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from swarm_viz.core.checks import whole_number
from swarm_viz.core.states import Array
from swarm_viz.runs.origin import Origin
from swarm_viz.runs.replay import moves_of, same_score
from swarm_viz.simulators.base import Simulator
from swarm_viz.simulators.batches import detached
from swarm_viz.simulators.differences import difference

MAX_SEEDS = 1_000_000
# A short line may turn out the same by chance, so it is tried until this many steps are played.
_TRIAL_STEPS, _MOST_TRIALS = 200, 12
_KEPT_LUCK_MOVES, _KEPT_LUCK_TRIALS = 50, 3


def can_reseed(simulator: Simulator) -> bool:
    """Whether a simulator's chance can be replaced in the middle of an episode."""
    return type(simulator).reseed is not Simulator.reseed


def depends_on_luck(
    simulator: Simulator, trajectory: pd.DataFrame, origin: Origin, last_seen: Array
) -> bool:
    """Whether a line's actions can turn out otherwise from the same start.

    Args:
        simulator: It is left in an arbitrary state.
        trajectory: The line.
        origin: Where it begins.
        last_seen: The encoded observation at its end.
    """
    if (has_chance := simulator.unwrapped.has_chance) is not None or trajectory.empty:
        return bool(has_chance) and not trajectory.empty
    trials = np.clip(_TRIAL_STEPS // trajectory["dt"].sum(), 1, _MOST_TRIALS)
    for seed in range(origin.seed + 1, origin.seed + 1 + trials):
        if not _enter_with_other_luck(simulator, origin, seed):
            return False
        if not _turns_out_the_same(simulator, trajectory, last_seen):
            return True
    return False


def keeps_luck(
    simulator: Simulator, trajectory: pd.DataFrame, origin: Origin, reseed: Callable[[int], None]
) -> bool:
    """Whether a line also depends on luck that `reseed` leaves, such as a card dealt unseen."""
    if simulator.unwrapped.has_chance is not None or trajectory.empty:
        return False
    line = trajectory.head(_KEPT_LUCK_MOVES)
    origin.enter(simulator)
    reseed(0)
    points = []
    for move in moves_of(line):
        seen, _, terminated, truncated, info = simulator.hold(move.action, move.dt)
        points.append(info["points"])
        if terminated or truncated:
            break
    line, last_seen = line.head(len(points)).assign(reward=points), np.array(simulator.encode(seen))
    for seed in range(origin.seed + 1, origin.seed + 1 + _KEPT_LUCK_TRIALS):
        _enter_with_other_luck(simulator, origin, seed)
        reseed(0)
        if not _turns_out_the_same(simulator, line, last_seen):
            return True
    return False


def _enter_with_other_luck(simulator: Simulator, origin: Origin, seed: int) -> bool:
    first_seen = detached(origin.enter(simulator))
    if origin.state is None:
        # A start that looks the same also has new values for whatever the reset drew unseen.
        if difference("", first_seen, simulator.reset(seed)[1]) is not None:
            origin.enter(simulator)
        elif simulator.clone_seeds:
            return True
    if can_reseed(simulator):
        simulator._reseed_fully(seed)
    return can_reseed(simulator)


def _turns_out_the_same(simulator: Simulator, trajectory: pd.DataFrame, last_seen: Array) -> bool:
    is_over = False
    for move, points in zip(moves_of(trajectory), trajectory["reward"], strict=True):
        if is_over:
            return False
        seen, _, terminated, truncated, info = simulator.hold(move.action, move.dt)
        if not same_score(info["points"], points):
            return False
        is_over = terminated or truncated
    seen = np.asarray(simulator.encode(seen))
    if seen.size == 0 or seen.dtype.kind != "f":
        return seen.size == 0 or difference("", seen, last_seen) is None
    # A batched world may round otherwise for one walker than for many.
    return bool(np.allclose(seen, last_seen, rtol=1e-4, atol=1e-6, equal_nan=True))


def checked_seeds(seeds: Any, own_seed: int) -> list[int]:
    """Return the given seeds; or, for a count, that many that follow the line's own."""
    if np.iterable(seeds) and not isinstance(seeds, str):
        given = list(islice(seeds, MAX_SEEDS + 1))
        whole_number("The number of seeds", len(given), 1, MAX_SEEDS)
        return [whole_number("Each seed", seed) for seed in given]
    return [own_seed + 1 + count for count in range(whole_number("seeds", seeds, 1, MAX_SEEDS))]


def open_loop_score(
    simulator: Simulator, trajectory: pd.DataFrame, origin: Origin, seed: int
) -> float:
    """Play a line's actions in the episode that `seed` begins, until they or the episode end."""
    if origin.state is None:
        simulator.reset(seed)
    else:
        origin.enter(simulator)
        if not can_reseed(simulator):
            raise ValueError(
                f"This run starts at a saved state, whose luck {simulator.name} cannot replace. "
                "Give the simulator a method reseed(seed)."
            )
    if origin.state is not None or not simulator.clone_seeds:
        simulator._reseed_fully(seed)
    score = 0.0
    for move in moves_of(trajectory):
        *_, terminated, truncated, info = simulator.hold(move.action, move.dt)
        score += info["points"]
        if terminated or truncated:
            break
    return score
