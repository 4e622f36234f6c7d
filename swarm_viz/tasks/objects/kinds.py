"""The objects that need special care wherever an env is read, copied or reseeded.

Those of optional libraries are known by name, so that no library is imported for a test.
"""

import random
from collections.abc import Iterable
from typing import Any

import numpy as np

PLAIN_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
_GENERATORS = (*PLAIN_GENERATORS, np.random.BitGenerator)


def is_generator(value: Any) -> bool:
    """Whether a value is a random generator of Python, NumPy or PyTorch."""
    if isinstance(value, _GENERATORS):
        return True
    return repr(type(value)) == "<class 'torch._C.Generator'>"


def seed_in_place(generator: Any, seed: int) -> None:
    """Seed a generator of any kind. It stays the same object, which others may hold too."""
    bits = getattr(generator, "bit_generator", generator)
    if isinstance(bits, np.random.BitGenerator):
        bits.state = type(bits)(seed).state
    elif hasattr(generator, "manual_seed"):  # PyTorch's.
        generator.manual_seed(seed)
    else:
        generator.seed(seed)


def reseed_each(generators: Iterable[Any], seed: int) -> None:
    """Give each generator a stream of its own, all from one seed."""
    for index, generator in enumerate(generators, 1):
        seed_in_place(generator, int(np.random.SeedSequence([seed, index]).generate_state(1)[0]))


def is_mujoco_data(value: Any) -> bool:
    """Whether a value is the changing part of a MuJoCo simulation."""
    return type(value).__name__ == "MjData"


def is_mujoco_model(value: Any) -> bool:
    """Whether a value is the fixed part of a MuJoCo simulation."""
    return type(value).__name__ == "MjModel"


def is_mujoco_renderer(value: Any) -> bool:
    """Whether a value is what Gymnasium draws a MuJoCo simulation with."""
    return type(value).__name__ == "MujocoRenderer"
