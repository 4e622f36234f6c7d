"""Undoing what a reset that calls `np.random.seed` or `random.seed` does to its user's program."""

import pickle
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np


class _Global(NamedTuple):
    get: Callable[[], Any]
    put: Callable[[Any], None]
    draw: Callable[[], float]


_GLOBALS = (
    _Global(random.getstate, random.setstate, random.random),
    _Global(np.random.get_state, np.random.set_state, np.random.random),
)


def global_states() -> list[bytes]:
    """Return the states of the generators of `random` and `np.random`."""
    return [pickle.dumps(each.get()) for each in _GLOBALS]


def _set_global_states(states: list[bytes]) -> None:
    """Put these generators back to what `global_states` gave."""
    for each, state in zip(_GLOBALS, states, strict=True):
        each.put(pickle.loads(state))


def seeded_globals(reset: Callable[[], Any]) -> list[bool]:
    """Return, for each of these generators, whether `reset` seeds it. They stay as they are."""
    before = global_states()
    ends = []
    with suppress(Exception):  # The search's own check explains a broken simulator better.
        for _ in range(2):
            for each in _GLOBALS:
                each.draw()
            reset()
            ends.append(global_states())
    _set_global_states(before)
    if len(ends) < 2:
        return [False] * len(_GLOBALS)
    return [first == second for first, second in zip(*ends, strict=True)]


@contextmanager
def luck_of_its_own(seeded: Sequence[bool], own: dict[int, Any]) -> Iterator[None]:
    """Let an env play with its `own` states of the generators that it seeds, and update these."""
    theirs = {index: _GLOBALS[index].get() for index, is_seeded in enumerate(seeded) if is_seeded}
    for index, state in own.items():
        _GLOBALS[index].put(state)
    try:
        yield
    finally:
        for index, state in theirs.items():
            own[index] = _GLOBALS[index].get()
            _GLOBALS[index].put(state)


@contextmanager
def global_luck_kept(find_seeded: Callable[[], Sequence[bool]]) -> Iterator[None]:
    """Afterwards put back the generators that were seeded. What only drew from one has drawn."""
    before = global_states()
    try:
        yield
    finally:
        after = global_states()
        if after != before:
            choices = zip(find_seeded(), before, after, strict=True)
            _set_global_states([old if is_seeded else new for is_seeded, old, new in choices])
