"""Telling whether an env has been reset, which only Gymnasium's usual wrappers keep."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from swarm_viz import compat
from swarm_viz.tasks.gym.copies import Env, copier_of
from swarm_viz.tasks.gym.given import is_foreign, stand_alike
from swarm_viz.tasks.gym.layers import layers_of, time_limits
from swarm_viz.tasks.gym.parts import is_alike
from swarm_viz.tasks.objects.bytecode import COMPUTED, assignments_of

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
    reset = _after_a_reset(make())
    if compat.has_generator(reset) and not compat.has_generator(core):
        return False
    # Where a reset would change nothing, the seed's start is as good.
    return not (stand_alike(core, reset) or _is_as_made(core, reset, make))


def has_a_state(env: Env) -> bool:
    """Whether an env has been reset, or stands as if it had."""
    core = env.unwrapped
    if compat.has_generator(core) or not is_foreign(core):
        return compat.has_generator(core)
    make = copier_of(env) or copier_of(core)
    if make is None:  # Then nothing can be tried, and its user is trusted.
        return True
    return stand_alike(core, _after_a_reset(make())) or has_been_reset(env, make)


def _after_a_reset(env: Env, seed: int | None = None) -> Env:
    env.reset(seed=seed)  # A wrapper may give the options that the env inside needs.
    return env.unwrapped


def _is_as_made(core: Env, reset: Env, make: Callable[[], Env]) -> bool:
    """Whether it holds what its constructor gave it. That is only read, as it may write files."""
    if vars(reset).keys() - vars(core).keys() - set(compat.OTHER_RECORDS):
        return True
    methods: list[Any] = [vars(kind).get("__init__") for kind in reversed(type(core).__mro__)]
    codes = [method.__code__ for method in methods if hasattr(method, "__code__")]
    if any("reset" in code.co_names for code in codes):
        return _is_at_a_drawn_seed(core, make)
    assigned = {name: value for code in codes for name, value in assignments_of(code).items()}
    held = {name for name in assigned if _is_placeholder(vars(core).get(name), assigned[name])}
    always = set(vars(core))
    ever: set[str] = set()
    copy = make()
    for seed in range(_TRIAL_RESETS):
        reset = _after_a_reset(copy, seed)
        changed = {name for name in vars(core) if not _agree(core, reset, name)}
        always &= changed
        ever |= changed
    if ever - set(compat.OTHER_RECORDS) <= held:
        return True
    # A constructor may draw by chance. Then look for its placeholders, which no reset gives.
    constants = {name for name, value in assigned.items() if value is not COMPUTED}
    telling = {name for name in always & held if not _is_numpy_generator(vars(core)[name])}
    return bool(telling) and ever & constants <= held


def _is_placeholder(value: Any, assigned: Any) -> bool:
    if assigned is not COMPUTED:
        return is_alike(value, assigned)
    if isinstance(value, np.random.Generator):
        bits: Any = value.bit_generator
        return is_alike(bits.state, type(bits)(bits.seed_seq).state)
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "biuf" and not value.any()
    return value is None or (isinstance(value, list | dict | set) and not value)


def _is_numpy_generator(value: Any) -> bool:
    return isinstance(value, np.random.Generator)


def _agree(first: Env, second: Env, name: str) -> bool:
    return is_alike(vars(first).get(name), vars(second).get(name))


def _is_at_a_drawn_seed(core: Env, make: Callable[[], Env]) -> bool:
    """Whether it stands at the unseeded reset that made one of its generators."""
    for generator in filter(_is_numpy_generator, vars(core).values()):
        seed: Any = getattr(generator.bit_generator.seed_seq, "entropy", None)
        is_drawn = isinstance(seed, int) and seed >= _CHOSEN_SEEDS
        with suppress(ValueError, OverflowError, TypeError):  # Not every env takes 128 bits.
            if is_drawn and stand_alike(core, _after_a_reset(make(), seed)):
                return True
    return False
