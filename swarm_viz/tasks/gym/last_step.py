"""What the last step of a user's env returned, which Gymnasium cannot be asked for.

Each way to find it out is first tried in an episode of a copy, where the truth is known.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property, partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from swarm_viz import compat
from swarm_viz.tasks.atari.gym_env import AtariGymEnv
from swarm_viz.tasks.gym.copies import Env, copier_of, copy_of
from swarm_viz.tasks.gym.endings import may_have_ended
from swarm_viz.tasks.gym.given import is_foreign, outline_of
from swarm_viz.tasks.gym.layers import layers_of, time_limits
from swarm_viz.tasks.gym.masks import mask_finder, masked, observed_mask
from swarm_viz.tasks.gym.random_play import random_play, some_actions
from swarm_viz.tasks.gym.readers import (
    end_readers,
    mask_readers,
    observation_readers,
    read,
    through_wrappers,
)
from swarm_viz.tasks.gym.retrace import Approach, steps_to
from swarm_viz.tasks.simulators.base import mask_of
from swarm_viz.tasks.simulators.batches import detached
from swarm_viz.tasks.simulators.differences import difference

_STEPS_PER_RETRACE = 3


class Seen(NamedTuple):
    """What a step or a reset returned. None stands for what is absent or not known."""

    observation: Any = None
    mask: Any = None
    is_over: bool | None = None

    @classmethod
    def of(cls, outcome: Sequence[Any]) -> "Seen":
        """Take it from the return value of `step` or `reset`."""
        mask = outcome[-1].get("action_mask")
        return cls(detached(outcome[0]), detached(mask), any(outcome[2:4]))


class LastStep:
    """Finds out what an env last returned, from copies that stand where it does.

    Args:
        make: Makes such a copy.
        first: What the innermost env's reset returned, if it has played no step since.

    Attributes:
        gives_masks: Whether the env says which actions are allowed.
    """

    def __init__(self, make: Callable[[], Env], first: Any = None) -> None:
        self._make = make
        self._first = None if first is None else Seen.of(first)
        self._here = make()
        layers = layers_of(self._here)
        foreign = [depth for depth, layer in enumerate(layers) if is_foreign(layer)]
        self._core_depth = len(layers) - 1
        self._own_depth = min(foreign, default=self._core_depth)  # All further out is a library's.
        is_game = isinstance(self._here.unwrapped, AtariGymEnv)  # Each copy would load a ROM.
        self._can_probe = bool(foreign) and not is_game
        self._observers = observation_readers(self._here)
        self._maskers = mask_readers(self._here)
        self._enders = end_readers(self._here)
        # The depths from which the wrappers' observation, and their mask, can be worked out.
        self._seen_from = {self._core_depth, self._own_depth}
        self._masked_from = set(self._seen_from)
        self._known_steps: list[tuple[Callable[[], Env], Seen]] = []
        self._has_long_episodes = False
        self._observes_masks = True
        self.gives_masks = False
        self._play_a_trial()

    def observation(self) -> Any:
        """Return the last observation; None if it cannot be told."""
        found = _agreed([read(reader, self._here) for reader in self._observers])
        if found is not None:
            return detached(found)
        for depth, seen in self._from_within(self._seen_from):
            found = read(partial(_outermost, seen.observation, depth), self._here)
            if found is not None:
                return detached(found)
        return None

    @cached_property
    def mask(self) -> Any:
        """The last action mask; None if there is none, or it cannot be told."""
        if not self.gives_masks:
            return None
        found = _agreed([read(reader, self._here) for reader in self._maskers])
        if found is None and self._observes_masks:
            found = observed_mask(self.observation())
        if found is not None:
            return detached(found)
        masks = (seen.mask for _, seen in self._from_within(self._masked_from))
        return next((mask for mask in masks if mask is not None), None)

    def is_over(self) -> bool | None:
        """Whether the last step ended the episode, where no rule says; None if nothing shows it."""
        if self._first is not None:
            return False
        if self._can_probe and any(_is_true(read(r, self._here)) for r in self._enders):
            return True
        verdict = self._infer_the_end() if self._can_probe else False
        if verdict is None or (not verdict and may_have_ended(self._here.unwrapped)):
            return False if self._says_that_it_goes_on() else None
        return verdict

    def _infer_the_end(self) -> bool | None:
        """Judge by the steps that lead here, and by those that lead on."""
        ends = [is_over for _, is_over in self._next_steps]
        steps = self._steps_here
        arrive = bool(steps) and steps[0].arrives
        if not (ends or arrive):  # Many envs refuse a step after their end.
            return True
        if not self._has_long_episodes:
            return False
        if steps and not any(step.ends for step in steps):
            return False
        if _all_end(steps) and not self._has_false_ends():
            if arrive:
                return True
            # They miss, so their end counts only if it comes of what they have put back.
            earlier = steps_to(partial(copy_of, steps[0].origin))
            return True if earlier and not any(step.ends for step in earlier) else None
        # An action like "stop" ends the episode in a place where others do not.
        return None if all(ends) or (arrive and any(ends)) else False

    def _has_false_ends(self) -> bool:
        """Whether only steps that end lead to a place at which the trial went on."""
        return any(_all_end(steps) and not truth.is_over for steps, truth in self._trial_steps)

    def _says_that_it_goes_on(self) -> bool:
        """Whether a flag is False, which each step that ends the episode from here would set."""
        ended = [env for env, is_over in self._next_steps if is_over]
        flags = [r for r in self._enders if isinstance(read(r, self._here), bool | np.bool_)]
        return any(all(_is_true(read(flag, env)) for env in ended) for flag in flags)

    @cached_property
    def _next_steps(self) -> list[tuple[Env, bool]]:
        """Copies after an allowed step each, and whether the user's layers ended the episode."""
        steps = []
        space = self._here.action_space
        for action in some_actions(space, mask_of(space, {"action_mask": self.mask})):
            env = self._make()
            for limit in time_limits(env):  # It has been read, and must not hide the env's own end.
                setattr(limit, compat.ELAPSED_STEPS, 0)
            with suppress(Exception):
                steps.append((env, any(env.step(action)[2:4])))
        return steps

    @cached_property
    def _steps_here(self) -> list[Approach]:
        if not self._can_probe or outline_of(self._here).unread:
            return []
        return steps_to(lambda: layers_of(self._make())[self._own_depth])

    @cached_property
    def _trial_steps(self) -> list[tuple[list[Approach], Seen]]:
        return [(steps_to(make), truth) for make, truth in self._known_steps]

    def _from_within(self, depths: set[int]) -> Iterator[tuple[int, Seen]]:
        """Yield what is known of the layers at these depths, the cheapest first."""
        if self._core_depth in depths:
            yield self._core_depth, self._first or Seen()
        if self._own_depth in depths:
            yield self._own_depth, self._retraced

    @cached_property
    def _retraced(self) -> Seen:
        """What the steps that lead here returned, as far as the trial shows the place to fix it."""
        found = Seen(*map(_agreed, zip(*_exact(self._steps_here), strict=True)))
        if found.observation is None and found.mask is None:
            return found
        for steps, truth in self._trial_steps:
            for step in _exact(steps):
                facts = zip(Seen._fields, step, truth, strict=True)
                found = found._replace(
                    **{k: None for k, fact, true in facts if not _same(fact, true)}
                )
        return found

    def _play_a_trial(self) -> None:
        env = self._make()
        layers = layers_of(env)
        seen = {depth: Seen() for depth in (0, self._own_depth, self._core_depth)}
        for count, is_step in enumerate(_watched_play(env, seen)):
            self._judge(env, seen)
            self._has_long_episodes |= is_step and not seen[0].is_over
            is_wanted = count % _STEPS_PER_RETRACE == 0 or seen[0].is_over
            if self._can_probe and is_step and is_wanted:
                copier = copier_of(layers[self._own_depth])
                if copier is not None:
                    self._known_steps.append((copier, seen[self._own_depth]))

    def _judge(self, env: Env, seen: dict[int, Seen]) -> None:
        """Drop the ways to read `env` that do not give what it has just returned."""
        observation, mask, is_over = seen[0]
        self._observers = [r for r in self._observers if _is_just(read(r, env), observation)]
        self._enders = [r for r in self._enders if is_over or not _is_true(read(r, env))]
        for depth in list(self._seen_from):
            outer = read(partial(_outermost, seen[depth].observation, depth), env)
            if not _is_just(outer, observation):
                self._seen_from.remove(depth)
        if mask is not None:
            self.gives_masks = True
            self._observes_masks &= _same(observed_mask(observation), mask)
            self._maskers = [r for r in self._maskers if _same(read(r, env), mask)]
            self._masked_from = {d for d in self._masked_from if _same(seen[d].mask, mask)}


def _watched_play(env: Env, seen: dict[int, Seen]) -> Iterator[bool]:
    """Like `random_play`, and note in `seen` what the layers at those depths return."""

    def noting(depth: int, method: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        outcome = method(*arguments, **keywords)
        seen[depth] = Seen.of(masked(mask_finder(layers_of(env)[depth]), outcome))
        return outcome

    play = random_play(env)
    while True:
        with ExitStack() as watching:  # Only while it plays, so that copies are not watched.
            for depth, name in product(seen, ("reset", "step")):
                layer = layers_of(env)[depth]
                noted = partial(noting, depth, getattr(layer, name))
                watching.enter_context(_overridden(layer, name, noted))
            is_step = next(play, None)
        if is_step is None:
            return
        yield is_step


@contextmanager
def _overridden(layer: Any, name: str, method: Callable[..., Any]) -> Iterator[None]:
    own = {key: value for key, value in vars(layer).items() if key == name}
    setattr(layer, name, method)
    yield
    delattr(layer, name)
    vars(layer).update(own)


def _exact(steps: list[Approach]) -> list[Seen]:
    return [Seen.of(step.outcome) for step in steps if not step.miss]


def _all_end(steps: list[Approach]) -> bool:
    return bool(steps) and all(step.ends for step in steps)


def _outermost(observation: Any, depth: int, env: Env) -> Any:
    return through_wrappers(env, observation, depth)


def _is_true(flag: Any) -> bool:
    return isinstance(flag, bool | np.bool_) and bool(flag)


def _same(value: Any, truth: Any) -> bool:
    try:
        return value is not None and difference("", truth, value) is None
    except Exception:  # It is another kind of thing.
        return False


def _is_just(value: Any, truth: Any) -> bool:
    """Whether a reading is the truth, also in the type of an array."""
    types = [each.dtype if isinstance(each, np.ndarray) else None for each in (value, truth)]
    return str(types[0]) == str(types[1]) and _same(value, truth)


def _agreed(values: Sequence[Any]) -> Any:
    """Return the value that all are; None if they differ, or there is none."""
    if values and all(_same(value, values[0]) for value in values):
        return values[0]
    return None
