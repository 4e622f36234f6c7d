"""Atari, and other pictures, as DeepMind's DQN saw them (Mnih et al., Nature 518, 2015)."""

import math
import os
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.wrappers import ClipReward, FrameStackObservation, TimeLimit

from swarm_viz import compat
from swarm_viz.swarm.checks import flag, number, whole_number
from swarm_viz.swarm.stored import stored, tag_of
from swarm_viz.tasks.atari.game import AtariEnvironment
from swarm_viz.tasks.atari.gym_env import AtariGymEnv
from swarm_viz.tasks.atari.names import ID_FRAMES
from swarm_viz.tasks.atari.options import checked_cap, checked_step_limit
from swarm_viz.tasks.gym import wrappers
from swarm_viz.tasks.gym.given import IDLE_WRAPPERS
from swarm_viz.tasks.gym.ids import find_gym_spec, maker_of, names_a_game
from swarm_viz.tasks.gym.layers import layers_of
from swarm_viz.tasks.gym.wrappers import Env

_MAX_STACK = 64


def make_atari(
    id: Any,
    max_frames: float | None = ID_FRAMES,
    *,
    noop_max: int = 30,
    frame_skip: int = 4,
    max_episode_steps: float | None = None,
    **options: Any,
) -> Env:
    """Return a game as a Gymnasium env with RGB screens, no-op starts and max-and-skip.

    Args:
        id: A game's name, id or ROM. An id keeps its sticky actions, but not its frame skip.
        max_frames: Truncate episodes after this many frames, by default 30 minutes; None for never.
        noop_max: Begin with 1 to this many frames of doing nothing; 0 for none.
        frame_skip: Hold each action for this many frames.
        max_episode_steps: Also truncate episodes after this many steps of the returned env.
        **options: Passed to `AtariEnvironment`: `repeat_action_probability=0.25`, say.
    """
    cap = checked_cap("max_frames", max_frames) or math.inf
    steps = checked_step_limit(max_episode_steps)
    settings: dict[str, Any] = {"obs_type": "rgb", "frameskip": 1, "max_episode_frames": cap}
    env: Env = AtariGymEnv(AtariEnvironment(id, **(settings | options)))
    if whole_number("noop_max", noop_max):
        env = wrappers.NoopStart(env, noop_max)
    env = wrappers.MaxAndSkip(env, frame_skip)
    return env if steps is None else TimeLimit(env, steps)


def wrap_deepmind(
    env: Any,
    episode_life: bool = True,
    clip_rewards: bool = True,
    frame_stack: int = 4,
    *,
    fire_reset: bool = True,
    size: int | tuple[int, int] | None = 84,
    crop: int | tuple[int, int, int, int] = 0,
    grayscale: bool = True,
    scale: bool = False,
    normalize: bool = False,
    channel_order: str = "hwc",
    epsilon: float = 0.0,
) -> Env:
    """Return a Gymnasium env that observes a stack of small pictures: `(84, 84, 4)` by default.

    Args:
        env: An env from `make_atari`, any other Gymnasium env, or a name. If its observations are
            not pictures, its rendered frames are used.
        episode_life: In Atari, end an episode at each lost life; the next reset plays on.
        clip_rewards: Limit rewards to [-1, 1]. A planner still reports an Atari game's own score.
        frame_stack: How many pictures to stack. True means 4, and False 1.
        fire_reset: Press FIRE after a reset, in games that have it.
        size: The side or `(height, width)` to scale to; None keeps the size.
        crop: The pixels to cut off first, at `(top, bottom, left, right)`.
        grayscale: One channel per picture, not three.
        scale: Give floats in [0, 1], not bytes.
        normalize: Give floats with each pixel's running mean and deviation taken out.
        channel_order: `"hwc"`, or `"chw"` as PyTorch has it.
        epsilon: The chance that a random action replaces the chosen one.
    """
    if isinstance(frame_stack, bool | np.bool_):
        frame_stack = 4 if frame_stack else 1
    frame_stack = max(whole_number("frame_stack", frame_stack, 0, _MAX_STACK), 1)
    if flag("normalize", normalize) and flag("scale", scale):
        raise ValueError("Give scale=True or normalize=True, not both.")
    wrapped = _as_gym_env(env)
    meanings = wrappers.action_meanings(wrapped)
    if flag("episode_life", episode_life) and hasattr(wrapped.unwrapped, "ale"):
        wrapped = wrappers.EpisodicLife(wrapped)
    if flag("fire_reset", fire_reset) and "FIRE" in meanings:
        wrapped = wrappers.FireStart(wrapped)
    if number("epsilon", epsilon, 0, 1):
        wrapped = wrappers.EpsilonRandom(wrapped, epsilon)
    if not _is_picture(wrapped.observation_space):
        wrapped = wrappers.Rendered(wrapped)
    wrapped = wrappers.Warp(wrapped, size, crop, grayscale)
    if normalize:
        wrapped = wrappers.Normalize(wrapped)
    if flag("clip_rewards", clip_rewards):
        wrapped = ClipReward(wrapped, -1.0, 1.0)
    return wrappers.Arrange(FrameStackObservation(wrapped, frame_stack), channel_order, scale)


def _as_gym_env(source: Any) -> Env:
    if isinstance(source, gymnasium.Env):
        return source
    if isinstance(source, AtariEnvironment):
        return AtariGymEnv(source)
    if isinstance(source, os.PathLike):
        return make_atari(source)
    if not isinstance(source, str):
        raise TypeError(f"Expected a Gymnasium env, like make_atari('Pong'); got {source!r}.")
    spec = None if names_a_game(source) else find_gym_spec(source)
    return make_atari(source) if spec is None else maker_of(spec, {})()


def _is_picture(space: spaces.Space[Any]) -> bool:
    if not isinstance(space, spaces.Box) or space.dtype != np.uint8 or space.high.max() < 255:
        return False
    return len(space.shape) > 1 and space.shape[2:] in ((), (1,), (3,), (4,))


def _stacked(env: Env, stack_size: Any, padding_type: Any) -> Env:
    size = whole_number("stack_size", stack_size, 1, _MAX_STACK)
    return FrameStackObservation(env, size, padding_type=padding_type)


stored("ClipReward")(ClipReward)
stored("FrameStackObservation")(FrameStackObservation)

# The only wrappers that a saved run can name, and what rebuilds each.
_REBUILDERS: dict[type, Any] = {
    **{kind: kind for kind in (wrappers.NoopStart, wrappers.MaxAndSkip, wrappers.EpisodicLife)},
    **{kind: kind for kind in (wrappers.FireStart, wrappers.EpsilonRandom, wrappers.Rendered)},
    **{kind: kind for kind in (wrappers.Warp, wrappers.Normalize, wrappers.Arrange, ClipReward)},
    FrameStackObservation: _stacked,
    TimeLimit: TimeLimit,
}


def recipe_of(env: Env) -> list[Any] | None:
    """Return the tags and settings of an env's wrappers, if all are the ones used here."""
    layers = [layer for layer in layers_of(env)[-2::-1] if type(layer) not in IDLE_WRAPPERS]
    if not all(type(layer) in _REBUILDERS for layer in layers):
        return None
    recipe: list[Any] = [[tag_of(layer), compat.wrapper_arguments(layer)] for layer in layers]
    values = [value for _, settings in recipe for value in settings.values()]
    return recipe if all(isinstance(v, int | float | str | list | None) for v in values) else None


def follow_recipe(env: Env, recipe: list[Any]) -> Env:
    """Wrap `env` as `recipe_of` described."""
    rebuilders = {tag_of(kind): rebuild for kind, rebuild in _REBUILDERS.items()}
    if len(recipe) > 2 * len(rebuilders):
        raise ValueError(f"{len(recipe)} wrappers are too many")
    for name, settings in recipe:
        env = rebuilders[name](env, **settings)
    return env
