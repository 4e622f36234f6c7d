"""Looking into the containers and attributes in which a user keeps things."""

from collections import deque
from collections.abc import Iterable, Iterator
from types import ModuleType
from typing import Any

import numpy as np

from swarm_viz.swarm.population import Population


def members_of(value: Any) -> Iterable[Any]:
    """Return what a container holds; nothing if `value` is not one."""
    if isinstance(value, dict):
        return value.values()
    if isinstance(value, np.ndarray):
        return value.flat if value.dtype == object else ()
    return value if isinstance(value, list | tuple | deque) else ()


def walkers_in(value: Any, skip: Iterable[Any] = ()) -> Iterator[Population]:
    """Yield the walkers in a value's containers and attributes, without looking into `skip`."""
    seen = set(map(id, skip))
    pending = [value]
    while pending:
        item = pending.pop()
        if id(item) in seen or callable(item) or isinstance(item, ModuleType):
            continue
        seen.add(id(item))
        if isinstance(item, Population):
            yield item
        else:
            pending += members_of(item)
            pending += getattr(item, "__dict__", {}).values()
            pending += [getattr(item, name, None) for name in getattr(type(item), "__slots__", ())]
