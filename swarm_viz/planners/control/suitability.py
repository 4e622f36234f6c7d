"""Telling the tasks whose rewards guide each step from those with a prize that must be found."""

import numpy as np

from swarm_viz.swarm.states import Array
from swarm_viz.tasks.simulators.base import Simulator
from swarm_viz.tasks.simulators.batches import borrowed, start_episode
from swarm_viz.tasks.simulators.playing import Played, RandomPlayer

_STEPS = 24


def has_sparse_rewards(simulator: Simulator) -> bool:
    """Whether random play earns nothing, and pays only for time and for the size of its actions.

    Then there is no value to learn before the prize is found, and a swarm that seeks new places
    finds that sooner than one that learns to save effort.
    """
    with borrowed(simulator):
        steps = [step for step in _random_steps(simulator) if not step.is_over]
    rewards = [step.reward for step in steps]
    if len(rewards) < _STEPS / 3 or not np.isfinite(rewards).all() or max(rewards) > 0:
        return False
    sizes = np.array([_sizes_of(step.move.action) for step in steps])
    explained = sizes @ np.linalg.lstsq(sizes, rewards)[0]
    return bool(np.allclose(explained, rewards, rtol=0, atol=-1e-5 * min(rewards)))


def _random_steps(simulator: Simulator) -> list[Played]:
    player = RandomPlayer(simulator.action_space, seed=0)
    steps: list[Played] = []
    while len(steps) < _STEPS:
        start_episode(simulator, 0)
        steps += player.play(simulator, range(len(steps), _STEPS), mask=None, reseed=False)
    return steps


def _sizes_of(action: Array) -> list[float]:
    """Return what a step usually pays for: time, and the usual norms of its action."""
    squares = np.square(action, dtype=float).sum()
    return [1, squares, np.sqrt(squares), np.abs(action).sum()]
