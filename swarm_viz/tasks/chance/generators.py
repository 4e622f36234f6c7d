"""Finding the random generators within an env's reach, and giving them new luck."""

import pickle
import random
from collections.abc import Iterator
from functools import partial
from types import FunctionType, MethodType
from typing import Any

import gymnasium

from swarm_viz import compat
from swarm_viz.tasks.chance.contents import holders_of, leads_of, own_members
from swarm_viz.tasks.gym.masks import mask_finder, masked
from swarm_viz.tasks.gym.simulator import GymEnvironment
from swarm_viz.tasks.objects.bytecode import closure_of, globals_of
from swarm_viz.tasks.objects.data import GLOBAL_DICE
from swarm_viz.tasks.objects.kinds import is_generator, reseed_each
from swarm_viz.tasks.simulators.base import Simulator

_DEPTH = 8


def generators_in(parts: list[Any], with_shared: bool = True) -> dict[tuple[Any, ...], Any]:
    """Return the generators in some objects, their spaces and their functions, by their paths.

    Args:
        parts: The objects.
        with_shared: Include those that a copy shares with its original, such as globals.
    """
    found = {}
    seen = set(map(id, parts))
    waiting: list[tuple[tuple[Any, ...], Any]] = [((i,), part) for i, part in enumerate(parts)]
    for path, value in waiting:
        if is_generator(value):
            found[path] = value
        elif len(path) < _DEPTH:
            for key, member in _reached_from(value, len(path) == 1, with_shared):
                if id(member) not in seen:
                    seen.add(id(member))
                    waiting.append(((*path, key), member))
    return found


def state_of(generator: Any) -> bytes:
    """Return bytes that change when a generator draws."""
    if isinstance(generator, random.SystemRandom):
        return generator.randbytes(16)  # It has no state, and never repeats.
    if hasattr(generator, "manual_seed"):  # PyTorch's.
        return bytes(generator.get_state().numpy())
    return pickle.dumps(generator)


def restart_anew(simulator: Simulator, seed: int) -> Any:
    """Like `restart`, with new luck also in the generators that the env's reset does not seed.

    A Gymnasium env is copied for each episode, so those would give every episode the same luck.
    """
    if not isinstance(simulator, GymEnvironment) or "restart" in own_members(simulator):
        return simulator.restart(seed)
    is_copied = simulator._starts_afresh and not simulator._is_lent
    if not (is_copied or simulator.snapshots == "replay") or not _own(holders_of(simulator)):
        return simulator.restart(seed)
    simulator._drive(simulator._source.make(), simulator.snapshots)
    renew(simulator, seed)
    env = simulator.env_to_read
    observation, simulator.start_info = masked(mask_finder(env), env.reset(seed=seed))
    return observation


def renew(simulator: Simulator, seed: int) -> None:
    """Seed the generators that a Gymnasium env keeps beside `np_random`."""
    if isinstance(simulator, GymEnvironment):
        reseed_each(_own(holders_of(simulator)), seed)


def _own(parts: list[Any]) -> list[Any]:
    layers = [part for part in parts if isinstance(part, gymnasium.Env)]
    usual = [layer.np_random for layer in layers[-1:] if compat.has_generator(layer)]
    found = generators_in(layers, with_shared=False).values()
    return [each for each in found if each not in (*usual, *GLOBAL_DICE)]


def _reached_from(value: Any, is_part: bool, with_shared: bool) -> Iterator[tuple[Any, Any]]:
    if isinstance(value, FunctionType):
        if with_shared:
            yield from globals_of(value).items()
        if with_shared or "<" in value.__qualname__:  # Only a local function is copied.
            yield from closure_of(value).items()
            yield from enumerate(value.__defaults__ or ())
            yield from (value.__kwdefaults__ or {}).items()
    elif isinstance(value, partial):
        yield from enumerate([value.func, *value.args, *value.keywords.values()])
    elif isinstance(value, MethodType) or is_generator(getattr(value, "__self__", None)):
        yield "self", value.__self__
    else:
        yield from leads_of(value, is_part).items()
