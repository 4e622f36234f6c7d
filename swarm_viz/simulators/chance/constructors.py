"""Finding chance that a user's class draws once, in its constructor."""

import inspect
import random
from types import FunctionType
from typing import Any

import gymnasium
import numpy as np

from swarm_viz.core.contents.bytecode import globals_of
from swarm_viz.simulators.base import Simulator
from swarm_viz.simulators.chance.contents import Path, fingerprint, is_generator, names_in, parts_of

_WORDS_OF_CHANCE = {
    *("random", "np_random", "random_state", "default_rng", "secrets", "urandom"),
    *("choice", "choices", "permutation", "randint", "randrange", "sample", "shuffle", "uniform"),
    *("rand", "randn", "randperm"),
}
_OBJECTS = 8


def other_constructions(simulator: Simulator, seed: int) -> list[dict[Path, Any]] | None:
    """Return the attributes that constructors draw, as they come out in new objects after a reset.

    What a constructor draws from a fixed seed is the same each time: that is the task, not luck.
    None means that a constructor may draw, and cannot be called to find out.
    """
    found: list[dict[Path, Any]] = []
    for index, part in enumerate(parts_of(simulator)):
        kind = type(part)
        # Only a constructor that speaks of chance is called, as it may be slow or open a device.
        if not any(_WORDS_OF_CHANCE & names_in(f.__code__) for f in _constructors(kind)):
            continue
        signature = inspect.signature(kind)
        seeds = [each for each in signature.parameters.values() if "seed" in each.name]
        if any(each.default is not None for each in seeds):
            continue
        arguments = {
            name: value
            for name, value in vars(part).items()
            if name in signature.parameters and isinstance(value, int | float | str)
        }
        try:
            signature.bind(**arguments)
        except TypeError:
            return None
        objects = _new_attributes(kind, arguments, seed)
        drawn = [
            name
            for name, value in objects[0].items()
            if not is_generator(value) and len({fingerprint(x.get(name)) for x in objects}) > 1
        ]
        found += [{(index, name): each.get(name) for name in drawn} for each in objects if drawn]
    return found


def _new_attributes(kind: type, arguments: dict[str, Any], seed: int) -> list[dict[str, Any]]:
    before = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        objects = [kind(**arguments) for _ in range(_OBJECTS)]
        for each in objects:
            if isinstance(each, gymnasium.Env | Simulator):
                each.reset(seed=seed)
                each.close()
        return list(map(vars, objects))
    finally:
        random.setstate(before[0])
        np.random.set_state(before[1])  # noqa: NPY002


def _constructors(kind: type) -> list[FunctionType]:
    """Return a user's constructors, and the functions, methods and classes that they name."""
    libraries = ("gymnasium.", "minigrid.", "swarm_viz.")
    own = [vars(each) for each in kind.__mro__ if not each.__module__.startswith(libraries)]
    starts = [each.get(name) for each in own for name in ("__init__", "__post_init__")]
    found = [function for function in starts if isinstance(function, FunctionType)]
    for function in found:
        # What a reset draws, it draws again for each episode.
        names = names_in(function.__code__) - {"reset", "restart"}
        methods = [getattr(kind, name, None) for name in names]
        for named in (*methods, *globals_of(function).values()):
            called = vars(named).get("__init__") if isinstance(named, type) else named
            is_near = getattr(called, "__module__", None) == function.__module__
            if isinstance(called, FunctionType) and is_near and called not in found:
                found.append(called)
    return found
