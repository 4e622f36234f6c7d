"""Telling whether an env has been reset, which only Gymnasium's usual wrappers keep."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from swarm_viz.core import compat
from swarm_viz.simulators.gym.copies import Env, copier_of, copy_of
from swarm_viz.simulators.gym.given import is_foreign, stand_alike
from swarm_viz.simulators.gym.layers import layers_of, time_limits
from swarm_viz.simulators.gym.parts import is_alike

_CHOSEN_SEEDS = 2**64  # Without a seed, NumPy draws one of 128 bits.
_TRIAL_RESETS = 24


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
    return not (stand_alike(core, reset) or _is_as_made(core, make))


def has_a_state(env: Env) -> bool:
    """Whether an env has been reset, or stands as if it had."""
    core = env.unwrapped
    if compat.has_generator(core) or not is_foreign(core):
        return compat.has_generator(core)
    make = copier_of(core)
    if make is None:  # Then nothing can be tried, and its user is trusted.
        return True
    reset = make()
    reset.reset()
    return stand_alike(core, reset) or has_been_reset(env, make)


def _is_as_made(core: Env, make: Callable[[], Env]) -> bool:
    try:
        first, second = _made_anew(core), _made_anew(core)
        resets_itself = _is_at_a_drawn_seed(first)
    except Exception:  # Its arguments are not known, or it cannot be copied.
        return False
    if stand_alike(core, first) or (resets_itself and _is_at_a_drawn_seed(core)):
        return True
    # A constructor may draw by chance. Then look for its placeholders, which no reset gives.
    names = [name for name in vars(core).keys() | vars(first) if _agree(first, second, name)]
    copy = make().unwrapped
    for seed in range(_TRIAL_RESETS):
        copy.reset(seed=seed)
        names = [name for name in names if not _agree(core, copy, name)]
    return bool(names) and all(_agree(core, first, name) for name in names)


def _made_anew(core: Env) -> Env:
    """Call an env's constructor again, with the attributes that are named like its arguments."""
    kind = type(core)
    names = inspect.signature(kind).parameters
    new = kind.__new__(kind)
    if (seed := compat.seed_of(core)) is not None:  # A constructor may draw, or reset.
        new.np_random = np.random.default_rng(seed)
    kind.__init__(new, **{name: vars(core)[name] for name in names if name in vars(core)})
    return new


def _agree(first: Env, second: Env, name: str) -> bool:
    return is_alike(vars(first).get(name), vars(second).get(name))


def _is_at_a_drawn_seed(core: Env) -> bool:
    """Whether it stands at an unseeded reset, as a generator of its own tells."""
    for value in vars(core).values():
        if isinstance(value, np.random.Generator) and value is not _own_generator(core):
            seed: Any = getattr(value.bit_generator.seed_seq, "entropy", None)
            if isinstance(seed, int) and seed >= _CHOSEN_SEEDS:
                copy = copy_of(core)
                copy.reset(seed=seed)
                return stand_alike(core, copy)
    return False


def _own_generator(core: Env) -> np.random.Generator | None:
    return core.np_random if compat.has_generator(core) else None
