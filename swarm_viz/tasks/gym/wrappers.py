"""The Gymnasium wrappers behind `make_atari` and `wrap_deepmind`.

Each keeps its memory where snapshots reach it: in `get_state`, or in the env's `np_random`.
"""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs
from gymnasium.wrappers import NormalizeObservation
from gymnasium.wrappers.utils import RunningMeanStd

from swarm_viz.swarm.checks import choice, flag, number, whole_number
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.stored import stored
from swarm_viz.tasks.atari.options import MAX_FRAMESKIP
from swarm_viz.tasks.gym.render import Artist
from swarm_viz.tasks.simulators import pictures

Env = gymnasium.Env[Any, Any]
Start = tuple[Any, dict[str, Any]]
Options = dict[str, Any] | None

_MAX_NOOPS = 10_000


class _Wrapper(gymnasium.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """A wrapper that has no memory of its own, unless it overrides the two methods for that."""

    def __init__(self, env: Env, **settings: Any) -> None:
        RecordConstructorArgs.__init__(self, **settings)
        gymnasium.Wrapper.__init__(self, env)

    def get_state(self) -> Any:
        return None

    def set_state(self, state: Any) -> None:
        pass

    def _play_on(self, start: Start, actions: list[int]) -> Start:
        """Play `actions` as a part of a reset. If they end the episode, begin without them."""
        for action in actions:
            observation, _, terminated, truncated, info = self.env.step(action)
            if terminated or truncated:
                return self.env.reset()
            start = observation, info
        return start


class _PictureWrapper(_Wrapper):
    """A wrapper that changes observations."""

    def reset(self, *, seed: int | None = None, options: Options = None) -> Start:
        observation, info = self.env.reset(seed=seed, options=options)
        return self.observation(observation), info

    def step(self, action: Any) -> Any:
        observation, *rest = self.env.step(action)
        return self.observation(observation), *rest

    def observation(self, observation: Any) -> Array:
        raise NotImplementedError


def action_meanings(env: Env) -> list[str]:
    """Return the names of an Atari env's actions; nothing for any other env."""
    return list(getattr(env.unwrapped, "get_action_meanings", list)())


@stored("NoopStart")
class NoopStart(_Wrapper):
    """Begins each episode with 1 to `noop_max` steps of doing nothing."""

    def __init__(self, env: Env, noop_max: int) -> None:
        self.noop_max = whole_number("noop_max", noop_max, 1, _MAX_NOOPS)
        super().__init__(env, noop_max=self.noop_max)
        if "NOOP" not in action_meanings(env):
            raise ValueError("No-op starts need a NOOP action; add one, or pass noop_max=0.")
        self._noop = action_meanings(env).index("NOOP")

    def reset(self, *, seed: int | None = None, options: Options = None) -> Start:
        start = self.env.reset(seed=seed, options=options)
        return self._play_on(start, [self._noop] * self.np_random.integers(1, self.noop_max + 1))


@stored("FireStart")
class FireStart(_Wrapper):
    """Presses FIRE after each reset, as games like Breakout wait for that."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self._fire = action_meanings(env).index("FIRE")

    def reset(self, *, seed: int | None = None, options: Options = None) -> Start:
        return self._play_on(self.env.reset(seed=seed, options=options), [self._fire])


@stored("MaxAndSkip")
class MaxAndSkip(_Wrapper):
    """Holds each action for `skip` steps, and shows the brighter pixels of the last two.

    Gymnasium's own shows old screens when the episode ends within a step.
    """

    def __init__(self, env: Env, skip: int) -> None:
        self.skip = whole_number("frame_skip", skip, 1, MAX_FRAMESKIP)
        super().__init__(env, skip=self.skip)
        self.metadata = {**env.metadata, "render_fps": env.metadata["render_fps"] / self.skip}
        self._is_screen = len(env.observation_space.shape or ()) > 1

    def reset(self, *, seed: int | None = None, options: Options = None) -> Start:
        self.last_observation, info = self.env.reset(seed=seed, options=options)
        return self.last_observation, info

    def step(self, action: Any) -> Any:
        seen: list[Any] = []
        total = 0.0
        for _ in range(self.skip):
            observation, reward, terminated, truncated, info = self.env.step(action)
            seen = [*seen[-1:], observation]
            total += float(reward)
            if terminated or truncated:
                break
        shown = np.maximum(seen[0], seen[-1]) if self._is_screen else seen[-1]
        self.last_observation = shown  # A search from here could not work it out.
        return shown, total, terminated, truncated, info


@stored("EpisodicLife")
class EpisodicLife(_Wrapper):
    """Ends an episode at each lost life. The next reset plays on, unless it is given a seed."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self._lives = 0
        self._plays_on = False

    def reset(self, *, seed: int | None = None, options: Options = None) -> Start:
        if self._plays_on and seed is None:
            observation, info = self._play_on((None, {}), [0])
        else:
            observation, info = self.env.reset(seed=seed, options=options)
        self._lives = info["lives"]
        self._plays_on = False
        return observation, info

    def step(self, action: Any) -> Any:
        observation, reward, terminated, truncated, info = self.env.step(action)
        # Q*bert shows no lives for some frames before its game is over.
        lost = 0 < info["lives"] < self._lives
        self._lives = info["lives"]
        self._plays_on = lost and not (terminated or truncated)
        return observation, reward, terminated or lost, truncated, info

    def get_state(self) -> Any:
        return self._lives, self._plays_on

    def set_state(self, state: Any) -> None:
        self._lives, self._plays_on = state


@stored("EpsilonRandom")
class EpsilonRandom(_Wrapper):
    """Replaces each action, with probability `epsilon`, by a random one."""

    def __init__(self, env: Env, epsilon: float) -> None:
        self.epsilon = number("epsilon", epsilon, 0, 1)
        super().__init__(env, epsilon=self.epsilon)
        if not isinstance(env.action_space, spaces.Discrete):
            raise ValueError(f"epsilon needs Discrete actions, not {env.action_space}; leave it 0.")
        self._first = int(env.action_space.start)
        self._count = int(env.action_space.n)

    def step(self, action: Any) -> Any:
        if self.np_random.random() < self.epsilon:
            action = self._first + int(self.np_random.integers(self._count))
        return self.env.step(action)


@stored("Rendered")
class Rendered(_PictureWrapper):
    """Observes the env's picture instead of its own observations, whatever its `render_mode`."""

    has_reset = False  # Its constructor's reset begins no episode of the user's.

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        env.reset()
        self._artist = Artist()
        picture = self._artist.draw(env)
        if picture is None:
            raise ValueError(
                f"wrap_deepmind needs pictures, but this env observes {env.observation_space} and "
                "has no 'rgb_array' render mode."
            )
        self.observation_space = spaces.Box(0, 255, picture.shape, np.uint8)

    def reset(self, *, seed: int | None = None, options: Options = None) -> Start:
        self.has_reset = True
        return super().reset(seed=seed, options=options)

    def observation(self, observation: Any) -> Array:
        return np.asarray(self._artist.draw(self.env))


@stored("Warp")
class Warp(_PictureWrapper):
    """Crops, greys and scales pictures, to `(height, width, channels)` bytes."""

    def __init__(self, env: Env, size: Any, crop: Any, grayscale: bool) -> None:
        old_height, old_width, *_ = env.observation_space.shape or ()
        top, bottom, left, right = crop = _whole_numbers("crop", crop, 4, 0)
        self._box = slice(top, old_height - bottom), slice(left, old_width - right)
        kept = [old_height - top - bottom, old_width - left - right]
        if min(kept) < 1:
            raise ValueError(f"crop={tuple(crop)} leaves nothing of {old_height}x{old_width}.")
        self._size = kept if size is None else _whole_numbers("size", size, 2, 1)
        self._grey = flag("grayscale", grayscale)
        super().__init__(env, size=self._size, crop=crop, grayscale=self._grey)
        self.observation_space = spaces.Box(0, 255, (*self._size, 1 if self._grey else 3), np.uint8)

    def observation(self, observation: Any) -> Array:
        convert = pictures.to_grey if self._grey else pictures.to_rgb
        return np.atleast_3d(pictures.resize(convert(observation[self._box]), *self._size))


def _whole_numbers(name: str, value: Any, count: int, low: int) -> list[int]:
    values = list(value) if isinstance(value, tuple | list) or np.ndim(value) else [value] * count
    if len(values) != count:
        raise ValueError(f"{name} must be one whole number or {count} of them, got {value!r}.")
    return [whole_number(name, each, low, pictures.MAX_SIDE) for each in values]


@stored("Normalize")
class Normalize(NormalizeObservation[Any, Any, Any]):
    """Gymnasium's running normalisation, with snapshots. A reset with a seed starts it anew."""

    def __init__(self, env: Env) -> None:
        RecordConstructorArgs.__init__(self)
        super().__init__(env)

    def reset(self, *, seed: int | None = None, options: Options = None) -> Start:
        if seed is not None:
            self.obs_rms = RunningMeanStd(shape=self.obs_rms.mean.shape, dtype=np.float32)
        return super().reset(seed=seed, options=options)

    def get_state(self) -> Any:
        return self.obs_rms.mean, self.obs_rms.var, self.obs_rms.count  # Updates replace these.

    def set_state(self, state: Any) -> None:
        self.obs_rms.mean, self.obs_rms.var, self.obs_rms.count = state


@stored("Arrange")
class Arrange(_PictureWrapper):
    """Joins a stack of `(frames, height, width, channels)` along the channels, oldest first."""

    def __init__(self, env: Env, channel_order: str, scale: bool) -> None:
        self._order = choice("channel_order", channel_order, ["hwc", "chw"])
        self._scale = flag("scale", scale)
        super().__init__(env, channel_order=self._order, scale=self._scale)
        stack: Any = env.observation_space
        self.observation_space = spaces.Box(
            self.observation(stack.low),
            self.observation(stack.high),
            dtype=np.float32 if self._scale else stack.dtype,
        )

    def observation(self, observation: Any) -> Array:
        joined = np.concatenate(observation, axis=2)
        joined = np.ascontiguousarray(joined.transpose(2, 0, 1)) if self._order == "chw" else joined
        return joined / np.float32(255) if self._scale else joined
