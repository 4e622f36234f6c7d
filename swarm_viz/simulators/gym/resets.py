"""Telling whether an env has been reset, which only Gymnasium's usual wrappers keep."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from swarm_viz.core import compat
from swarm_viz.simulators.gym.copies import Env
from swarm_viz.simulators.gym.given import is_foreign, stand_alike
from swarm_viz.simulators.gym.layers import layers_of, time_limits
from swarm_viz.simulators.gym.parts import is_alike

_CHOSEN_SEEDS = 2**64  # Without a seed, NumPy draws one of 128 bits.


def has_been_reset(env: Env, make: Callable[[], Env]) -> bool:
    """Whether an env has been reset since it was made. `make` gives copies of it."""
    counts = [vars(limit).get(compat.ELAPSED_STEPS, 0) for limit in time_limits(env)]
    marks = [layer.has_reset for layer in layers_of(env) if hasattr(type(layer), "has_reset")]
    if None in counts or not all(marks):
        return False
    if counts or marks:
        return True
    core = env.unwrapped
    if not is_foreign(core):
        return compat.has_generator(core)
    seed = compat.seed_of(core)
    if seed is not None and seed < _CHOSEN_SEEDS:
        return True
    reset = make().unwrapped
    reset.reset()
    if compat.has_generator(reset) and not compat.has_generator(core):
        return False
    # Where a reset would change nothing, the seed's start is as good.
    return not (stand_alike(core, reset) or _is_as_made(core, reset, make))


def _is_as_made(core: Env, reset: Env, make: Callable[[], Env]) -> bool:
    try:
        first, second = _made_anew(core), _made_anew(core)
    except Exception:  # Its arguments are not known.
        return False
    if stand_alike(core, first):
        return True
    # Its constructor may draw by chance, so only what two new envs share can be compared.
    names = vars(core).keys() | vars(first).keys()
    steady = [name for name in names if _agree(first, second, [name])]
    if not _agree(core, first, steady):
        return False
    return not _agree(core, reset, steady) or _is_at_a_drawn_seed(core, make)


def _made_anew(core: Env) -> Env:
    """Call an env's constructor again, with the attributes that are named like its arguments."""
    kind = type(core)
    names = inspect.signature(kind).parameters
    new = kind.__new__(kind)
    if (seed := compat.seed_of(core)) is not None:  # A constructor may draw, or reset.
        new.np_random = np.random.default_rng(seed)
    kind.__init__(new, **{name: vars(core)[name] for name in names if name in vars(core)})
    return new


def _agree(first: Env, second: Env, names: list[str]) -> bool:
    return is_alike(*({name: vars(env).get(name) for name in names} for env in (first, second)))


def _is_at_a_drawn_seed(core: Env, make: Callable[[], Env]) -> bool:
    """Whether it stands where a constructor's unseeded reset left a generator of its own."""
    for value in vars(core).values():
        if isinstance(value, np.random.Generator) and value is not _own_generator(core):
            seed: Any = getattr(value.bit_generator.seed_seq, "entropy", None)
            if isinstance(seed, int) and seed >= _CHOSEN_SEEDS:
                copy = make().unwrapped
                copy.reset(seed=seed)
                return stand_alike(core, copy)
    return False


def _own_generator(core: Env) -> np.random.Generator | None:
    return core.np_random if compat.has_generator(core) else None
