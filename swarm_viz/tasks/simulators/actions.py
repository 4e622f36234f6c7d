"""Tuple and Dict actions, as the plain numbers that planners choose."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import reduce
from typing import Any

import numpy as np
from gymnasium import spaces

from swarm_viz.swarm.states import Array

COMPOSITE_SPACES = (spaces.Tuple, spaces.Dict)
SIMPLE_SPACES = (spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary, spaces.Box)
_MAX_COMBINATIONS = 1024


def flat_space(space: spaces.Space[Any]) -> spaces.Space[Any]:
    """Return the space in which planners choose the actions of `space`."""
    return FlatActions(space).space if isinstance(space, COMPOSITE_SPACES) else space


def map_parts(space: spaces.Space[Any], function: Callable[..., Any], *values: Any) -> Any:
    """Call `function(part, *its values)` for each simple part, and nest the results as `space`."""
    if isinstance(space, spaces.Dict):
        return {
            key: map_parts(part, function, *(value[key] for value in values))
            for key, part in space.items()
        }
    if isinstance(space, spaces.Tuple):
        return tuple(
            map_parts(part, function, *(value[index] for value in values))
            for index, part in enumerate(space.spaces)
        )
    return function(space, *values)


def parts_of(space: spaces.Space[Any], *values: Any) -> list[tuple[Any, ...]]:
    """Return each simple part of a space, with what each of `values` holds for it."""
    found: list[tuple[Any, ...]] = []
    map_parts(space, lambda *part: found.append(part), *values)
    return found


class FlatActions:
    """Translates between a Tuple or Dict action and a flat one.

    Attributes:
        space: A Discrete that numbers the combinations, if there are few. Otherwise a Box with a
            coordinate for each number, in which choices are rounded.

    Examples:
        >>> flat = FlatActions(spaces.Dict(gear=spaces.Discrete(3), turn=spaces.Discrete(2)))
        >>> flat.space, flat.own_form(5), flat.flatten({"gear": 1, "turn": 0})
        (Discrete(6), {'gear': 2, 'turn': 1}, 2)
    """

    def __init__(self, own: spaces.Space[Any]) -> None:
        self._own = own
        self._parts = [part for (part,) in parts_of(own)]
        edges = [_edges(part) for part in self._parts]
        self._low = np.concatenate([np.ravel(low) for low, _ in edges]).astype(float)
        self._high = np.concatenate([np.ravel(high) for _, high in edges]).astype(float)
        sizes = [math.prod(part.shape) for part in self._parts]
        self._splits = np.cumsum(sizes)[:-1]
        self._is_whole = np.repeat([part.dtype.kind != "f" for part in self._parts], sizes)
        counts = self._high - self._low + 1
        self.space: spaces.Space[Any]
        if self._is_whole.all() and math.prod(counts.tolist()) <= _MAX_COMBINATIONS:
            self._counts = counts.astype(int).tolist()
            self.space = spaces.Discrete(math.prod(self._counts))
        else:
            margin = self._is_whole / 2  # Or rounding would halve the chance of the edges.
            self.space = spaces.Box(self._low - margin, self._high + margin, dtype=np.float64)

    def own_form(self, action: Any) -> Any:
        """Return a flat action as the env takes it. One that has that form is returned as it is."""
        if isinstance(action, tuple | list | Mapping):
            return action
        if isinstance(self.space, spaces.Discrete) and np.ndim(action) == 0:
            action = self._low + np.unravel_index(int(action), self._counts)
        numbers = np.where(self._is_whole, np.rint(action), action).clip(self._low, self._high)
        pieces = iter(np.split(numbers, self._splits))
        return map_parts(self._own, lambda part: _next_value(part, pieces))

    def flatten(self, action: Any) -> Any:
        """The inverse of `own_form`."""
        if not isinstance(action, tuple | list | Mapping):
            return action
        numbers = np.concatenate([np.ravel(value) for _, value in parts_of(self._own, action)])
        if isinstance(self.space, spaces.Discrete):
            places = (numbers - self._low).astype(int)
            return int(np.ravel_multi_index(tuple(places), self._counts))
        return numbers.astype(float)

    def mask(self, masks: Any) -> Array:
        """Return which combinations are allowed, given a mask per part as `sample` takes them."""
        is_listed = isinstance(self.space, spaces.Discrete)
        if not (is_listed and all(isinstance(part, spaces.Discrete) for part in self._parts)):
            raise ValueError(
                f"Planners cannot obey an action_mask of {self._own}. They can if all its parts "
                f"are Discrete, with up to {_MAX_COMBINATIONS:,} combinations."
            )
        allowed = [
            np.ones(part.n, bool) if mask is None else np.asarray(mask, bool)
            for part, mask in parts_of(self._own, masks)
        ]
        return np.ravel(reduce(np.logical_and.outer, allowed))


def _edges(part: Any) -> tuple[Any, Any]:
    if isinstance(part, spaces.Discrete):
        return part.start, part.start + part.n - 1
    if isinstance(part, spaces.MultiDiscrete):
        return part.start, part.start + part.nvec - 1
    if isinstance(part, spaces.MultiBinary):
        return np.zeros(part.shape), np.ones(part.shape)
    return part.low, part.high


def _next_value(part: Any, pieces: Iterator[Array]) -> Any:
    piece = next(pieces)
    if isinstance(part, spaces.Discrete):
        return int(piece[0])
    return piece.astype(part.dtype).reshape(part.shape)


def check_actions(name: str, space: spaces.Space[Any]) -> None:
    """Refuse actions among which no planner can choose."""
    parts = [part for (part,) in parts_of(space)]
    if not parts or not all(isinstance(part, SIMPLE_SPACES) for part in parts):
        raise TypeError(
            f"Cannot plan on {name}, whose actions are {space}. Planners take Discrete, "
            "MultiDiscrete, MultiBinary and Box, and any Tuple or Dict of those. Translate the "
            "actions with gymnasium.wrappers.TransformAction."
        )
    if all(isinstance(part, spaces.Box) and (part.low == part.high).all() for part in parts):
        raise ValueError(
            f"The actions of {name} are {space}, which has no width, so there is nothing to "
            "choose. Give the action_space the range that the actions may take."
        )
