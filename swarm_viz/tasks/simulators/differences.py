"""Saying how two observations differ."""

from collections.abc import Mapping
from typing import Any

import numpy as np


def difference(what: str, first: Any, second: Any) -> str | None:
    """Describe the first place where two nested values differ; None if they are the same."""
    if isinstance(first, Mapping) and isinstance(second, Mapping):
        if first.keys() != second.keys():
            return f"the keys of {what} were {list(first)}, then {list(second)}"
        pairs = [(f"{what}[{key!r}]", first[key], second[key]) for key in first]
    elif isinstance(first, tuple | list) and isinstance(second, tuple | list):
        if len(first) != len(second):
            return f"the length of {what} was {len(first)}, then {len(second)}"
        pairs = [(f"{what}[{i}]", first[i], second[i]) for i in range(len(first))]
    elif hasattr(first, "__array__") or isinstance(first, float):
        return _array_difference(what, np.asarray(first), np.asarray(second))
    elif type(first) is type(second) and hasattr(first, "__dict__") and first is not second:
        pairs = [(what, vars(first), vars(second))]
    else:
        return None if np.all(first == second) else f"{what} was {first!r}, then {second!r}"
    return next(filter(None, (difference(*pair) for pair in pairs)), None)


def _array_difference(what: str, first: Any, second: Any) -> str | None:
    if first.shape != second.shape:
        return f"the shape of {what} was {first.shape}, then {second.shape}"
    if first.dtype == object:
        return difference(what, first.ravel().tolist(), second.ravel().tolist())
    differs = (first != second) & ((first == first) | (second == second))  # NaN equals NaN here.
    if not differs.any():
        return None
    place = tuple(np.argwhere(differs)[0].tolist())
    where = str(list(place)) if place else ""
    return f"{what}{where} was {first[place].item()!r}, then {second[place].item()!r}"
