"""Playing a line's actions in other episodes than the search's."""

from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from swarm_viz.runs.origin import Origin
from swarm_viz.runs.replays.replay import moves_of
from swarm_viz.swarm.checks import whole_number
from swarm_viz.tasks.chance.draws import can_reseed
from swarm_viz.tasks.chance.generators import renew, restart_anew
from swarm_viz.tasks.simulators.base import Simulator
from swarm_viz.tasks.simulators.playing import play_line

MAX_SEEDS = 1_000_000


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
        restart_anew(simulator, seed)
    else:
        origin.enter(simulator)
        if not can_reseed(simulator):
            raise ValueError(
                f"This run starts at a saved state, whose luck {simulator.name} cannot replace. "
                "Give the simulator a method reseed(seed)."
            )
        renew(simulator, seed)
    if origin.state is not None or not simulator.clone_seeds:
        simulator._reseed_fully(seed)
    score = 0.0
    for played in play_line(simulator, moves_of(trajectory), reseed=False):
        score += played.points
    return score
