"""Giving an action the form that a Gymnasium env takes."""

from typing import Any

import numpy as np
from gymnasium import spaces

from swarm_viz.swarm.checks import whole_number

_ARRAY_SPACES = (spaces.Box, spaces.MultiDiscrete, spaces.MultiBinary)


def checked_action(space: spaces.Space[Any], action: Any) -> Any:
    """Return a whole number of a `Discrete` space, or a new array of the space's type and shape."""
    if isinstance(space, _ARRAY_SPACES):
        shape = space.shape
        action = np.array(action, space.dtype, ndmin=len(shape))
        if action.shape != shape:
            raise ValueError(f"Expected an action of shape {shape}, not {action.shape}.")
    elif isinstance(space, spaces.Discrete):
        first = int(space.start)
        return whole_number("action", action, first, first + int(space.n) - 1)
    return action
