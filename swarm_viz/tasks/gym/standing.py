"""Telling where a user's env stands: nowhere yet, at a reset, in mid-episode or at its end."""

import warnings
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from swarm_viz import compat
from swarm_viz.tasks.atari.ale_env import AleTwin
from swarm_viz.tasks.gym.copies import Env, rebuilt_parts
from swarm_viz.tasks.gym.endings import has_ended
from swarm_viz.tasks.gym.given import is_foreign, outline_of, stand_alike
from swarm_viz.tasks.gym.last_step import LastStep
from swarm_viz.tasks.gym.layers import all_layers, layers_of, time_limits
from swarm_viz.tasks.gym.random_play import some_actions
from swarm_viz.tasks.gym.resets import has_been_reset
from swarm_viz.tasks.simulators.batches import detached
from swarm_viz.tasks.simulators.differences import difference

_TRIAL_STEPS = 4
_SMALL_SEEDS = 2**32  # Every env takes these.


@dataclass(frozen=True)
class Standing:
    """The place in its episode at which an env was handed over.

    Attributes:
        seed: The seed of its episode, if that is known.
        is_at_reset: Whether a reset with that seed leads there.
        refusal: Why no search can begin there, if none can.
        core_seed: The seed with which the core of a copy must be reset to stand there, if it must.
        number: Tells this place from others, and is below -1.
        observation: What is seen there; None if that cannot be told.
        mask: The action mask there, if there is one.
    """

    seed: int | None = None
    is_at_reset: bool = False
    refusal: str | None = None
    core_seed: int | None = None
    number: int = -2
    observation: Any = None
    mask: Any = None

    @property
    def needs_a_state(self) -> bool:
        """Whether searches begin there, and no seed leads there."""
        return not self.is_at_reset and self.refusal is None


def copy_there(make: Callable[[], Env], core_seed: int | None) -> Env:
    """Return a copy of an env that stands where that did."""
    env = make()
    if core_seed is not None:
        env.unwrapped.reset(seed=core_seed)
    return env


def is_in_an_episode(env: Env, make: Callable[[], Env]) -> bool:
    """Whether an env has been reset, and is not known to have ended."""
    if not has_been_reset(env, make):
        return False
    for limit in time_limits(env):
        if vars(limit).get(compat.ELAPSED_STEPS, 0) >= compat.step_limit(limit):
            return False
    return not has_ended(env.unwrapped)


def find_standing(
    name: str, env: Env, make: Callable[[], Env], are_copies: bool
) -> Standing | None:
    """Return where an env in an episode stands; None if that episode turns out to be over.

    Args:
        name: For messages.
        env: It is only read.
        make: Makes copies of it.
        are_copies: False if `make` is a factory, whose envs stand alike.
    """
    core = env.unwrapped
    if isinstance(core, AleTwin) and core.doubt is not None:
        return Standing(refusal=core.doubt)
    seed = compat.seed_of(core)
    with warnings.catch_warnings(action="ignore"):  # Copies are stepped in odd places.
        is_whole = not (are_copies and any(map(rebuilt_parts, all_layers(env))))
        is_at_reset = _reset_to(env, make, seed, only_core=False) is not None
        # A reset may seed np.random too, which copies share.
        start = partial(_reset_copy, make, seed) if is_at_reset else make
        if are_copies and is_whole and (found := _difference_of_copies(env, start)):
            return Standing(
                refusal=f"Two copies of this {name} play differently ({found}), so it has no seed "
                "yet, or keeps state outside itself, in a global, a class or np.random. Keep all "
                "state in its attributes and self.np_random, or plan right after a "
                "reset(seed=...) that seeds all of it."
            )
        if is_at_reset:
            return Standing(seed, is_at_reset=True)
        # Wrappers with running statistics are never where a second reset would put them.
        first = _reset_to(env, make, seed, only_core=True)
        if is_whole or (stand_alike(env, make()) and not outline_of(env).unread):
            return _look_around(name, env, make, None, first)
        if first is not None:
            return _look_around(name, env, make, seed, first)
    return Standing(
        refusal=f"This {name} has been stepped, changed or reset again since it was seeded, and "
        "its physics cannot be copied. Call env.reset(seed=...) first, or pass a function that "
        "makes one and plays it to the place where the search should begin."
    )


def _reset_copy(make: Callable[[], Env], seed: int | None) -> Env:
    copy = make()
    copy.reset(seed=seed)
    return copy


def _difference_of_copies(env: Env, make: Callable[[], Env]) -> str | None:
    if not any(map(is_foreign, layers_of(env))):
        return None
    actions = some_actions(env.action_space)[:_TRIAL_STEPS]
    plays: list[list[Any]] = [[], []]
    for play in plays:
        copy = make()
        with suppress(Exception):  # An action may be forbidden, or the episode over.
            for action in actions:
                play.append(detached(copy.step(detached(action))[:4]))
    return difference("step", *plays)


def _reset_to(env: Env, make: Callable[[], Env], seed: int | None, only_core: bool) -> Any:
    """Reset a copy, or its core. Return what that gave, if it then stands like `env`."""
    if seed is None or _has_counted_steps(env):
        return None
    copy = make()
    layer = copy.unwrapped if only_core else copy
    try:
        first = layer.reset(seed=seed)
    except Exception:  # It takes no seed of 128 bits, or needs the options that a wrapper gives.
        return None
    return first if stand_alike(env, copy) else None


def _has_counted_steps(env: Env) -> bool:
    return any(map(compat.has_counted_steps, time_limits(env)))


def _look_around(
    name: str, env: Env, make: Callable[[], Env], core_seed: int | None, first: Any
) -> Standing | None:
    last = LastStep(partial(copy_there, make, core_seed), first)
    is_at_a_start = bool(time_limits(env)) and not _has_counted_steps(env)
    is_over = False if is_at_a_start else last.is_over()
    if is_over:
        return None
    if is_over is None:
        return Standing(
            refusal=f"Nothing in this {name} shows whether its last step ended the episode. Call "
            "env.reset(seed=...) first. To plan in mid-episode, have it, or a wrapper, keep "
            "`terminated or truncated` in an attribute `done`."
        )
    if last.gives_masks and last.mask is None:
        return Standing(
            refusal=f"{name} masks its actions, and Gymnasium cannot be asked which are allowed "
            "where it stands. Give it a method action_masks(), or call env.reset(seed=...) first."
        )
    seed = compat.seed_of(env.unwrapped)
    return Standing(
        seed=seed if seed is not None and seed < _SMALL_SEEDS else None,
        core_seed=core_seed,
        number=-2 - zlib.crc32(repr(outline_of(env).data).encode()),
        observation=last.observation(),
        mask=last.mask,
    )
