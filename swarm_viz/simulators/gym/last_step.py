"""What the last step of a user's env returned, which Gymnasium cannot be asked for.

Each way to read it from the env is first tried in an episode of a copy, where the truth is known.
"""

import copy
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces, wrappers
from gymnasium.vector.utils import concatenate, create_empty_array

from swarm_viz.core import compat
from swarm_viz.simulators.atari.gym_env import AtariGymEnv
from swarm_viz.simulators.base import Transition, mask_of
from swarm_viz.simulators.batches import detached
from swarm_viz.simulators.differences import difference
from swarm_viz.simulators.gym.copies import Env
from swarm_viz.simulators.gym.given import is_foreign, outline_of
from swarm_viz.simulators.gym.layers import layers_of
from swarm_viz.simulators.gym.retrace import some_actions, steps_to
from swarm_viz.simulators.gym.wrappers import MaxAndSkip

Reader = Callable[[Env], Any]

_TRIAL_STEPS = 20
_MEMORIES = (list, deque, dict, np.ndarray)
_OBSERVING = re.compile(r"_*((get|gen|make|compute|build)_?)?(obs|observation|observe|state|ob)")
_MASKING = re.compile(r".*mask.*|_*(get_)?info")
_END_FLAGS = re.compile(r"_*(is_|episode_|game_)?(done|over|ended|terminated|truncated|finished)")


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
        self._first = first
        self._here = make()
        layers = layers_of(self._here)
        # Outside this layer, all wrappers are a library's.
        foreign = [index for index, layer in enumerate(layers) if is_foreign(layer)]
        self._depth = min(foreign, default=len(layers) - 1)
        is_game = isinstance(self._here.unwrapped, AtariGymEnv)  # Each copy would load a ROM.
        self._can_probe = bool(foreign) and not is_game
        self._observers = _readers(layers[self._depth :], _OBSERVING, any_attribute=True)
        self._maskers = _readers(layers, _MASKING, any_attribute=False)
        self._core_can_be_read = True
        self._wrappers_can_be_read = True
        self._wrappers_keep_masks = True
        self._core_gives_masks = True
        self.gives_masks = False
        self._try_readers()

    def observation(self) -> Any:
        """Return the last observation; None if it cannot be told."""
        inner = _agreed([_read(reader, self._here) for reader in self._observers])
        if inner is None and self._first is not None and self._core_can_be_read:
            inner = _read(lambda env: _wrapped(self._inner(env), self._first[0]), self._here)
        if inner is None:
            inner = _agreed([step[0] for step in self._retraced])
        if not self._wrappers_can_be_read:
            return None
        return detached(_read(lambda env: _wrapped(env, inner, self._depth), self._here))

    @cached_property
    def mask(self) -> Any:
        """The last action mask; None if there is none, or it cannot be told."""
        if not self.gives_masks:
            return None
        mask = _agreed([_read(reader, self._here) for reader in self._maskers])
        if mask is None and self._first is not None and self._core_gives_masks:
            mask = self._first[1].get("action_mask")
        if mask is None and self._wrappers_keep_masks:
            mask = _agreed([step[4].get("action_mask") for step in self._retraced])
        return detached(mask)

    def is_over(self) -> bool | None:
        """Whether a layer of the user's own has ended the episode; None if that cannot be told."""
        if not self._can_probe or self._first is not None:
            return False
        for layer in layers_of(self._inner(self._here)):
            flags = [value for name, value in vars(layer).items() if _END_FLAGS.fullmatch(name)]
            if any(isinstance(flag, bool | np.bool_) and flag for flag in flags):
                return True
        ended = _agreed([bool(step[2] or step[3]) for step in self._retraced])
        if ended is not None:
            return bool(ended) and self._has_long_episodes
        ends = []
        space = self._here.action_space
        for action in some_actions(space, mask_of(space, {"action_mask": self.mask})):
            with suppress(Exception):  # Many envs refuse a step after their end.
                if not any(self._make().step(action)[2:4]):
                    return False
                ends.append(action)
        if not ends:
            return True
        return None if self._has_long_episodes else False

    @cached_property
    def _retraced(self) -> list[Transition]:
        if not self._can_probe or outline_of(self._here).unread:
            return []
        return steps_to(lambda: self._inner(self._make()))

    def _inner(self, env: Env) -> Env:
        inner: Env = layers_of(env)[self._depth]
        return inner

    def _try_readers(self) -> None:
        """Play a copy, and keep only the readers that always give what its steps return."""
        env = self._make()
        inner = _Spy(self._inner(env))
        core = inner if inner.env is env.unwrapped else _Spy(env.unwrapped)
        self._has_long_episodes = False
        for observation, info, goes_on in random_play(env):
            self._has_long_episodes |= goes_on
            self._judge(env, detached(observation), info.get("action_mask"), inner, core)

    def _judge(self, env: Env, observation: Any, mask: Any, inner: "_Spy", core: "_Spy") -> None:
        self._observers = [r for r in self._observers if _same(_read(r, env), inner.observation)]
        from_core = _read(lambda env: _wrapped(inner.env, core.observation), env)
        self._core_can_be_read &= _same(from_core, inner.observation)
        from_inner = _read(lambda env: _wrapped(env, inner.observation, self._depth), env)
        self._wrappers_can_be_read &= _same(from_inner, observation)
        if mask is not None:
            self.gives_masks = True
            self._maskers = [r for r in self._maskers if _same(_read(r, env), mask, False)]
            self._wrappers_keep_masks &= _same(inner.mask, mask)
            self._core_gives_masks &= _same(core.mask, mask)


def random_play(env: Env) -> Iterator[tuple[Any, dict[str, Any], bool]]:
    """Play a little. Yield each observation and info, and whether a step left the episode going."""
    space = env.action_space
    info: dict[str, Any] = {}
    is_over = True
    for count in range(_TRIAL_STEPS):
        if is_over:
            observation, info = env.reset(seed=count)
            is_over = False
            yield observation, info, False
        action = some_actions(space, mask_of(space, info), count)[0]
        observation, _, terminated, truncated, info = env.step(action)
        is_over = terminated or truncated
        yield observation, info, not is_over


class _Spy:
    """Notes what a layer returns to its wrappers."""

    observation: Any = None
    mask: Any = None

    def __init__(self, env: Env) -> None:
        self.env = env
        for name in ("reset", "step"):
            setattr(env, name, partial(self._call, getattr(env, name)))

    def _call(self, method: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        outcome = method(*arguments, **keywords)
        self.observation = detached(outcome[0])
        self.mask = detached(outcome[-1].get("action_mask"))
        return outcome


def _readers(layers: Sequence[Any], names: re.Pattern[str], any_attribute: bool) -> list[Reader]:
    """Return ways to read a value from the last `len(layers)` layers of an env like theirs."""
    readers: list[Reader] = []
    for height, layer in enumerate(reversed(layers), 1):
        found = {name for name in dir(layer) if names.fullmatch(name)}
        if not any_attribute:
            readers += [partial(_mask_in, height, name) for name in sorted(found)]
            continue
        found |= {name for name, value in vars(layer).items() if not callable(value)}
        for name in sorted(found):
            readers += [partial(_seen_in, len(layers), height, name, cast) for cast in (0, 1)]
    return readers


def _seen_in(count: int, height: int, name: str, cast: int, env: Env) -> Any:
    layers = layers_of(env)
    value = getattr(layers[-height], name)
    if callable(value):
        value = value()
    space = layers[-height].observation_space
    if cast and isinstance(space, spaces.Box):
        value = np.array(value, space.dtype).reshape(space.shape)
    return _wrapped(layers[-count], value, count - height)


def _mask_in(height: int, name: str, env: Env) -> Any:
    layer = layers_of(env)[-height]
    value = getattr(layer, name)
    if callable(value):
        value = value(layer.s) if type(layer).__name__ == "TaxiEnv" else value()
    return value.get("action_mask", value) if isinstance(value, dict) else value


def _wrapped(layer: Any, observation: Any, depth: int | None = None) -> Any:
    """Return what `layer` made of an observation from `depth` layers further in, or the core."""
    if depth == 0 or not isinstance(layer, gymnasium.Wrapper):
        return observation
    if isinstance(layer, wrappers.FrameStackObservation):
        space = layer.env.observation_space
        stack: Any = create_empty_array(space, layer.stack_size)
        return concatenate(space, layer.obs_queue, stack)
    if isinstance(layer, wrappers.AtariPreprocessing):
        return compat.last_atari_picture(layer)
    if isinstance(layer, MaxAndSkip):
        return layer.last_observation
    inner = _wrapped(layer.env, observation, None if depth is None else depth - 1)
    if inner is None or not hasattr(layer, "observation"):
        return inner
    # Reading must leave no trace in a wrapper that remembers what it has seen.
    twin = copy.copy(layer)
    vars(twin).update({k: copy.copy(v) for k, v in vars(layer).items() if isinstance(v, _MEMORIES)})
    if isinstance(twin, wrappers.NormalizeObservation):
        twin.update_running_mean = False  # Its statistics already count this observation.
    return twin.observation(inner)


def _read(reader: Reader, env: Env) -> Any:
    try:
        return reader(env)
    except Exception:  # Most attributes and methods are something else.
        return None


def _same(value: Any, truth: Any, in_type: bool = True) -> bool:
    """Whether a reading is the truth; `in_type` if it must also be the same kind of thing."""
    if value is None or (
        in_type and isinstance(value, np.ndarray) != isinstance(truth, np.ndarray)
    ):
        return False
    if in_type and isinstance(truth, np.ndarray) and value.dtype != truth.dtype:
        return False
    try:
        return difference("", truth, value) is None
    except Exception:
        return False


def _agreed(values: Sequence[Any]) -> Any:
    """Return the value that all are; None if they differ, or there is none."""
    if values and all(_same(value, values[0], in_type=False) for value in values):
        return values[0]
    return None
