"""Noticing that a simulator draws on chance as it steps."""

import re
from itertools import pairwise
from typing import Any

import numpy as np

from swarm_viz.swarm.states import Array
from swarm_viz.tasks.chance.contents import (
    Address,
    as_numbers,
    contents,
    holders_of,
    like,
)
from swarm_viz.tasks.chance.generators import generators_in, state_of
from swarm_viz.tasks.chance.known import draws_in_vain
from swarm_viz.tasks.simulators.base import Simulator
from swarm_viz.tasks.simulators.batched import BatchedSimulator
from swarm_viz.tasks.simulators.global_luck import global_states

# A key is a large whole number that leaps about, as each step flips about half of its bits.
_KEY_SIZE = 2**20
_KEY_FLIPS = 9
_KEY_LEAP = 2**24  # Or a third of its size, if that is less.
_KEY_STEPS = 6
_SEED_NAME = re.compile(r"(^|_)(p?rng(_|$)|seed(_|_val|_value|_state)?$)")
IDLE_SEEDS = ("np_random_seed", "step_seed")  # Each reset changes these anyway.
_LARGEST_KEY = 64  # In numbers.


def can_reseed(simulator: Simulator) -> bool:
    """Whether a simulator's chance can be replaced in the middle of an episode."""
    return type(simulator).reseed is not Simulator.reseed


class Draws:
    """Watches a simulator's generators, and the global ones, from its present state on.

    Args:
        simulator: The simulator.
        is_reseeded: Whether each move gets new luck. Then what `reseed` renews does not count.
    """

    def __init__(self, simulator: Simulator, is_reseeded: bool) -> None:
        self._simulator = simulator
        self._is_reseeded = is_reseeded
        self._before = self._states()
        self._numbers = [self._present_numbers()]

    def note_move(self) -> None:
        """Look at the simulator after a move."""
        if len(self._numbers) <= _KEY_STEPS:
            self._numbers.append(self._present_numbers())

    def has_drawn(self) -> bool:
        """Whether a generator has moved, or a number that behaves like one, as JAX's keys do."""
        simulator = self._simulator
        if isinstance(simulator, BatchedSimulator) and simulator.draws and not self._is_reseeded:
            return True
        after = self._states()
        moved = {path for path in after if after[path] != self._before.get(path)}
        if moved and draws_in_vain(simulator):
            parts = holders_of(simulator)
            own = parts[-1].np_random
            moved -= {path for path, value in generators_in(parts).items() if value is own}
        keys = ([numbers.get(path, []) for numbers in self._numbers] for path in self._numbers[0])
        return bool(moved) or any(map(_is_erratic, keys))

    def _present_numbers(self) -> dict[Address, list[int]]:
        if self._is_reseeded:
            self._simulator.reseed(0)
        return _whole_numbers(self._simulator)

    def _states(self) -> dict[Address, bytes]:
        if self._is_reseeded:
            self._simulator.reseed(0)
        shared = b"".join(global_states())
        generators = generators_in(holders_of(self._simulator))
        return {path: state_of(each) for path, each in generators.items()} | {("global",): shared}


def other_keys(simulator: Simulator) -> dict[Address, Any]:
    """Return other values for the numbers that are named as seeds, or typed as JAX's keys are."""
    found = {}
    for path, value in contents(simulator).items():
        numbers = _few_numbers(value)
        name = str(path[-1]).lower()
        if numbers is None or numbers.dtype.kind not in "iu":
            continue
        is_key = "key" in name and numbers.dtype in (np.uint32, np.uint64)
        if is_key or (_SEED_NAME.search(name) and not name.endswith(IDLE_SEEDS)):
            found[path] = like(value, numbers ^ 0x55)
    return found


def _whole_numbers(simulator: Simulator) -> dict[Address, list[int]]:
    found = {}
    for path, value in contents(simulator).items():
        if isinstance(value, int):  # It may be too large for NumPy.
            found[path] = [value]
        elif (numbers := _few_numbers(value)) is not None:
            found[path] = [int(x) if float(x).is_integer() else 0 for x in numbers.flat]
    return found


def _few_numbers(value: Any) -> Array | None:
    numbers = as_numbers(value)
    return numbers if numbers is not None and numbers.size <= _LARGEST_KEY else None


def _is_erratic(moments: list[list[int]]) -> bool:
    for values in zip(*moments, strict=False):
        flips = [(a ^ b).bit_count() for a, b in pairwise(values) if a != b]
        leap = max((abs(a - b) for a, b in pairwise(values)), default=0)
        leaps = max(values) > _KEY_SIZE and leap > min(_KEY_LEAP, max(values) // 3)
        if leaps and np.mean(flips) >= _KEY_FLIPS:
            return True
    return False
