"""Random play on a bare Gymnasium env, for the trials that come before it can be a simulator."""

from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from swarm_viz.swarm.states import Array
from swarm_viz.tasks.gym.masks import mask_finder, masked
from swarm_viz.tasks.simulators.actions import COMPOSITE_SPACES, FlatActions, flat_space
from swarm_viz.tasks.simulators.base import mask_of
from swarm_viz.tasks.simulators.batches import detached

_LISTED_ACTIONS = 32
_DRAWN_ACTIONS = 6
_STEPS = 20


def some_actions(space: spaces.Space[Any], mask: Array | None = None, seed: int = 0) -> list[Any]:
    """Return all allowed actions if they are few, or else some, in the env's own form."""
    flat = detached(flat_space(space))
    flat.seed(seed)
    if isinstance(flat, spaces.Discrete):
        actions = _distinct_actions(flat, mask)
    else:
        actions = [flat.sample() for _ in range(_DRAWN_ACTIONS)]
    if isinstance(space, COMPOSITE_SPACES):
        return list(map(FlatActions(space).own_form, actions))
    return actions


def random_play(env: gymnasium.Env[Any, Any]) -> Iterator[bool]:
    """Play a little. After each step yield True, and after each reset False."""
    space = env.action_space
    masks = mask_finder(env)
    info: dict[str, Any] = {}
    is_over = True
    for count in range(_STEPS):
        if is_over:
            info = masked(masks, env.reset(seed=count))[1]
            yield False
        action = some_actions(space, mask_of(space, info), count)[0]
        _, _, terminated, truncated, info = masked(masks, env.step(action))
        is_over = terminated or truncated
        yield True


def _distinct_actions(space: "spaces.Discrete[Any]", mask: Array | None) -> list[Any]:
    allowed: Any = int(space.n)  # NumPy takes a number for its range.
    count = allowed
    if mask is not None and mask.any():
        allowed = np.flatnonzero(mask)
        count = len(allowed)
    chosen = space.np_random.choice(allowed, min(count, _LISTED_ACTIONS), replace=False)
    return [int(space.start) + index for index in chosen.tolist()]
