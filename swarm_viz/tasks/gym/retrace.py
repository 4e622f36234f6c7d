"""Finding a step that leads to where an env stands, to learn what that step returned.

Most steps change an env's numbers by about as much as the step before did. So a guess at the
earlier state is stepped, and corrected by how far it misses. Only an exact hit tells the
observation. Whether the episode ended shows in a step that comes close, too.
"""

import copy
import math
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from swarm_viz import compat
from swarm_viz.tasks.gym.copies import Env, copy_of
from swarm_viz.tasks.gym.given import outline_of
from swarm_viz.tasks.gym.parts import holds_play
from swarm_viz.tasks.gym.random_play import some_actions
from swarm_viz.tasks.simulators.base import Transition
from swarm_viz.tasks.simulators.batches import detached
from swarm_viz.tasks.simulators.differences import difference

_LEAST_TRIES = 12  # Chance may have to fall as it did.
_ENOUGH_HITS = 4
_CORRECTIONS = 16
_PATIENCE = 2  # So many tries may use up their corrections in vain.
_STALLED = 3  # The steps that it takes to see that an action was not the one.
_DEPTH = 8
_ROUNDING = 1e-4


class Approach(NamedTuple):
    """A step that leads to a place, or near it.

    Attributes:
        miss: The sum of the relative errors of all numbers.
        outcome: What the step returned.
        origin: An env that stands where the step began.
    """

    miss: float
    outcome: Transition
    origin: Env

    @property
    def arrives(self) -> bool:
        """Whether it misses only by rounding."""
        return self.miss < _ROUNDING

    @property
    def ends(self) -> bool:
        """Whether it ended the episode."""
        return any(self.outcome[2:4])


def steps_to(make: Callable[[], Env]) -> list[Approach]:
    """Return a few steps that arrive where the envs of `make` stand, or else the closest."""
    wanted = make()
    actions = some_actions(wanted.action_space)
    closest: list[Approach] = []
    hits: list[Approach] = []
    steps = 0
    for attempt in range(max(len(actions), _LEAST_TRIES)):
        tries: list[Approach] = []
        with suppress(Exception):  # A guess need not be a state that the env can step from.
            tries.extend(_guesses(wanted, make(), actions[attempt % len(actions)], attempt))
        steps += len(tries)
        closest += sorted(tries, key=lambda step: step.miss)[:1]
        hits = [step for step in closest if step.arrives]
        has_tried_all = attempt + 1 >= len(actions)
        is_hopeless = not hits and steps > _CORRECTIONS * _PATIENCE + _STALLED * attempt
        if is_hopeless or (has_tried_all and len(hits) >= _ENOUGH_HITS):
            break
    return hits or closest


def _guesses(wanted: Env, guess: Env, action: Any, luck: int) -> Iterator[Approach]:
    """Yield the step from each better guess."""
    if compat.has_generator(guess.unwrapped):
        guess.np_random = np.random.default_rng(luck)
    goal = outline_of(wanted, with_luck=False).data
    before = None
    for _ in range(_CORRECTIONS):
        got = copy_of(guess)
        outcome: Any = got.step(detached(action))
        reached = outline_of(got, with_luck=False).data
        if difference("", reached, before) is None:  # The corrections change nothing.
            return
        miss = _miss(reached, goal)
        yield Approach(miss, outcome, guess)
        if not miss:
            return
        before = reached
        guess = _corrected(copy_of(guess), got, wanted, _DEPTH)


def _miss(reached: Any, goal: Any) -> float:
    """Return how far two outlines are apart. Each value adds up to 1."""
    if isinstance(reached, dict) and isinstance(goal, dict):
        return sum(_miss(reached.get(key), goal.get(key)) for key in {**reached, **goal})
    if type(reached) is type(goal) and difference("", reached, goal) is None:
        return 0.0
    if isinstance(reached, float) and isinstance(goal, float) and math.isfinite(reached - goal):
        return abs(reached - goal) / (abs(reached) + abs(goal) + _ROUNDING)
    return float(reached != goal)


def _corrected(guess: Any, got: Any, wanted: Any, depth: int) -> Any:
    """Return `guess - (got - wanted)`, for each number in it. Objects are changed in place."""
    if isinstance(guess, bool | np.bool_) or not depth or not holds_play(guess):
        return guess
    if isinstance(guess, int | float | np.number | np.ndarray):
        is_number = np.asarray(got).dtype.kind in "iuf" and np.asarray(wanted).dtype.kind in "iuf"
        return guess - (got - wanted) if is_number else guess
    # What copies share, such as the member of an Enum, belongs to the user's env too.
    if guess is wanted or type(got) is not type(guess) or type(wanted) is not type(guess):
        return guess
    if type(guess) in (list, deque) and len(got) > len(wanted):  # A history, which steps add to.
        shorter = copy.copy(guess)
        shorter.pop()
        return shorter
    if type(guess) in (list, tuple) and len(guess) == len(got) == len(wanted):
        items = zip(guess, got, wanted, strict=True)
        return type(guess)(_corrected(*item, depth - 1) for item in items)
    if isinstance(guess, dict):
        for key in guess.keys() & got.keys() & wanted.keys():
            guess[key] = _corrected(guess[key], got[key], wanted[key], depth - 1)
    elif hasattr(guess, "__dict__"):
        _corrected(vars(guess), vars(got), vars(wanted), depth)
    return guess
