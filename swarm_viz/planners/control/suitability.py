"""Telling the tasks whose rewards guide each step from those with a prize that must be found."""

import numpy as np

from swarm_viz.tasks.simulators.actions import flat_space
from swarm_viz.tasks.simulators.base import Simulator
from swarm_viz.tasks.simulators.batches import borrowed, detached, start_episode

_STEPS = 24


def has_sparse_rewards(simulator: Simulator) -> bool:
    """Whether random play earns nothing, and pays only for time and for the size of its actions.

    Then there is no value to learn before the prize is found, and a swarm that seeks new places
    finds that sooner than one that learns to save effort.
    """
    space, sizes, rewards = detached(flat_space(simulator.action_space)), [], []
    space.seed(0)
    with borrowed(simulator):
        start_episode(simulator, 0)
        for _ in range(_STEPS):
            action = np.array(space.sample())
            _, reward, terminated, truncated, _ = simulator.hold(action.copy(), 1)
            if terminated or truncated:
                start_episode(simulator, 0)
                continue
            squares = np.square(action, dtype=float).sum()
            sizes.append([1, squares, np.sqrt(squares), np.abs(action).sum()])
            rewards.append(reward)
    if len(rewards) < _STEPS / 3 or not np.isfinite(rewards).all() or max(rewards) > 0:
        return False
    explained = np.array(sizes) @ np.linalg.lstsq(sizes, rewards)[0]
    return bool(np.allclose(explained, rewards, rtol=0, atol=-1e-5 * min(rewards)))
