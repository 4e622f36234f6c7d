"""Reading an env as a user hands it over, without changing it."""

import copy
from collections.abc import Callable
from contextlib import suppress
from typing import cast

import gymnasium
from gymnasium import wrappers

from swarm_viz.core import compat
from swarm_viz.simulators.atari.gym_env import AtariGymEnv
from swarm_viz.simulators.differences import difference
from swarm_viz.simulators.gym.copies import Env, plain_fields
from swarm_viz.simulators.gym.layers import layers_of

IDLE_WRAPPERS = (wrappers.OrderEnforcing, wrappers.PassiveEnvChecker)
_RECORDERS = (wrappers.RenderCollection, wrappers.RecordVideo, wrappers.HumanRendering)


def without_recorders(env: Env) -> Env:
    """Return `env` without the wrappers that draw every step, which a search must not do."""
    if not isinstance(env, gymnasium.Wrapper):
        return env
    inner = without_recorders(env.env)
    if isinstance(env, _RECORDERS):
        return inner
    if inner is not env.env:
        env = copy.copy(env)
        env.env = inner
    return env


def without_watchers(env: Env) -> Env:
    """Return the part of `env` inside the outer wrappers that are known to leave the play alone."""
    watchers = (*_RECORDERS, wrappers.RecordEpisodeStatistics, wrappers.NormalizeObservation)
    for layer in layers_of(env)[:-1]:
        # Both this package and Stable-Baselines3 have a Monitor.
        if not (isinstance(layer, watchers) or type(layer).__name__ == "Monitor"):
            return cast(Env, layer)
    return env.unwrapped


def skip_idle_wrappers(env: Env) -> None:
    """Let an env of our own step past the inner wrappers that only check how it is called."""
    for layer in reversed(layers_of(env)[:-1]):
        if type(layer.env) in IDLE_WRAPPERS:
            layer.env = layer.env.env


def is_under_way(env: Env, copier: Callable[[], Env] | None) -> bool:
    """Whether an env has been stepped since its last reset, as far as can be told."""
    for layer in layers_of(env):
        if isinstance(layer, wrappers.TimeLimit):
            return compat.has_counted_steps(layer)
    core = vars(env.unwrapped)
    if isinstance(env.unwrapped, AtariGymEnv):
        return env.unwrapped.frames > 0
    if "ale" in core:
        return bool(core["ale"].getEpisodeFrameNumber())
    if copier is not None and compat.has_generator(env.unwrapped):  # It has been reset.
        with suppress(Exception):  # Its own error will come with the search.
            twin = copier()
            before = plain_fields(twin.unwrapped)
            twin.reset(seed=twin.unwrapped.np_random_seed)
            return difference("", before, plain_fields(twin.unwrapped)) is not None
    return False
