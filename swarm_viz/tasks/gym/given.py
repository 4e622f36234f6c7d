"""Reading an env as a user hands it over, without changing it."""

import copy
from typing import Any, cast

import gymnasium
from gymnasium import wrappers

from swarm_viz.tasks.gym.copies import Env
from swarm_viz.tasks.gym.layers import layers_of
from swarm_viz.tasks.gym.parts import Outline
from swarm_viz.tasks.objects.modules import is_defined_in
from swarm_viz.tasks.simulators.differences import difference

_LIBRARIES = ("gymnasium", "minigrid", "swarm_viz.tasks")
_MONITORS = ("swarm_viz", "stable_baselines3")
_PLAYING = ("step", "reset")
IDLE_WRAPPERS = (wrappers.OrderEnforcing, wrappers.PassiveEnvChecker)
_RECORDERS = (wrappers.RenderCollection, wrappers.RecordVideo, wrappers.HumanRendering)


def without_recorders(env: Env) -> Env:
    """Return `env` without the wrappers that draw or log every step, which a search must not do."""
    if not isinstance(env, gymnasium.Wrapper):
        return env
    inner = without_recorders(env.env)
    if isinstance(env, _RECORDERS) or (_only_counts(env) and is_defined_in(type(env), *_MONITORS)):
        return inner
    if inner is not env.env:
        env = copy.copy(env)
        env.env = inner
    return env


def without_watchers(env: Env) -> Env:
    """Return the part of `env` inside the outer wrappers that are known to leave the play alone."""
    watchers = (*_RECORDERS, wrappers.NormalizeObservation)
    for layer in layers_of(env)[:-1]:
        if not (isinstance(layer, watchers) or _only_counts(layer)):
            return cast(Env, layer)
    return env.unwrapped


def skip_idle_wrappers(env: Env) -> None:
    """Let an env of our own step past the inner wrappers that only check how it is called."""
    for layer in reversed(layers_of(env)[:-1]):
        if type(layer.env) in IDLE_WRAPPERS:
            layer.env = layer.env.env


def is_foreign(layer: Any) -> bool:
    """Whether a layer's steps or resets are not those of Gymnasium, MiniGrid or this package."""
    return not all(is_defined_in(owner_of(layer, name), *_LIBRARIES) for name in _PLAYING)


def owner_of(layer: Any, method: str) -> type:
    """Return the class that gives a layer one of its methods."""
    return next(kind for kind in type(layer).__mro__ if method in vars(kind))


def outline_of(env: Env, with_luck: bool = True) -> Outline:
    """Return all that the layers of an env hold, but for those that only check or count."""
    layers = [x for x in layers_of(env) if not (isinstance(x, IDLE_WRAPPERS) or _only_counts(x))]
    wrapped = [{k: v for k, v in vars(layer).items() if k != "env"} for layer in layers[:-1]]
    return Outline([*wrapped, layers[-1]], with_luck)


def stand_alike(first: Env, second: Env) -> bool:
    """Whether two envs hold the same, as far as that can be read."""
    return difference("", outline_of(first).data, outline_of(second).data) is None


def _only_counts(layer: Any) -> bool:
    # Both this package and Stable-Baselines3 have a Monitor.
    is_monitor = type(layer).__name__ == "Monitor" and isinstance(layer, gymnasium.Wrapper)
    return is_monitor or isinstance(layer, wrappers.RecordEpisodeStatistics)
