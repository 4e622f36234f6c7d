"""The numbers on which walkers measure their distance."""

import dataclasses
import zlib
from collections.abc import Callable, Mapping, Set
from typing import Any

import numpy as np
from gymnasium import spaces

from swarm_viz.swarm.states import Array
from swarm_viz.tasks.simulators.preprocessors import get_preprocessor, registered_preprocessor

# One-hot vectors beyond this would cost a swarm more than the simulator does.
_MAX_ONE_HOT = 10_000


def encoder_for(space: Any) -> Callable[[Any], Array]:
    """Return the function that encodes the observations of `space`, which may be None."""
    if not isinstance(space, spaces.Space):
        return numbers_in
    if registered_preprocessor(space) is None:
        if isinstance(space, spaces.Box):
            return np.asarray  # Scaling changes no ranking of distances, and bytes are compact.
        if isinstance(space, spaces.Text) or _one_hot_size(space) > _MAX_ONE_HOT:
            return numbers_in
    return get_preprocessor(space)(space).transform


def _one_hot_size(space: spaces.Space[Any]) -> int:
    if isinstance(space, spaces.Tuple | spaces.Dict):
        parts = space.values() if isinstance(space, spaces.Dict) else space.spaces
        return sum(map(_one_hot_size, parts))
    if isinstance(space, spaces.MultiDiscrete):
        return sum(space.nvec.ravel().tolist())
    return int(space.n) if isinstance(space, spaces.Discrete) else 0


def numbers_in(observation: Any) -> Array:
    """Return the numbers in an observation whose space is not known.

    Text and sets become the 32 bits of a checksum: equal ones coincide, and all others lie apart.
    """
    if isinstance(observation, np.ndarray) and observation.dtype.kind in "biuf":
        return observation
    if isinstance(observation, int | float | np.number | np.bool_):
        return np.array([observation], float)
    if isinstance(observation, str | bytes | Set):
        items = sorted(map(repr, observation)) if isinstance(observation, Set) else observation
        checksum = zlib.crc32(ascii(items).encode()).to_bytes(4)
        return np.unpackbits(np.frombuffer(checksum, np.uint8))
    if isinstance(observation, Mapping):
        parts = [observation[key] for key in sorted(observation, key=str)]
    elif dataclasses.is_dataclass(observation):
        parts = [getattr(observation, field.name) for field in dataclasses.fields(observation)]
    elif isinstance(observation, np.ndarray):
        parts = observation.ravel().tolist()
    elif hasattr(observation, "__array__"):
        return numbers_in(np.asarray(observation))
    elif observation is None or hasattr(observation, "__iter__"):
        parts = list(observation or ())
    else:
        raise TypeError(
            f"Cannot measure distances on an observation of type {type(observation).__name__}. "
            "Return numbers, arrays, tuples or dicts, or write the simulator's `encode`."
        )
    return np.concatenate([[], *(numbers_in(part).ravel() for part in parts)])
