"""Guesses at where an env keeps its observation, its action mask and its end."""

import copy
import re
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import Any

import numpy as np
from gymnasium import spaces, wrappers
from gymnasium.vector.utils import concatenate, create_empty_array

from swarm_viz import compat
from swarm_viz.tasks.gym.copies import Env
from swarm_viz.tasks.gym.layers import layers_of
from swarm_viz.tasks.gym.parts import holds_play
from swarm_viz.tasks.gym.wrappers import MaxAndSkip
from swarm_viz.tasks.simulators.base import Simulator

Accessor = Callable[[Env], Any]
# The depth of a layer, and the names that lead from it to a value or to a method that gives one.
Place = tuple[int, tuple[str, ...]]

_OBSERVING = re.compile(r"_*((get|gen|make|compute|build)_?)?(obs|observation|observe|state|ob)")
_MASKING = re.compile(r"_*(get_)?((\w+_)?masks?|info)")
_ENDING = re.compile(r"_*(is_|episode_|game_)?(done|over|ended|terminated|truncated|finished)")
_MEMORIES = (list, deque, dict, np.ndarray)


def observation_readers(env: Env) -> list[Accessor]:
    """Return functions that may give the last observation of envs like `env`."""
    layers = enumerate(layers_of(env))
    stored = [(depth, (k,)) for depth, x in layers for k, v in vars(x).items() if not callable(v)]
    places = dict.fromkeys([*_named(env, _OBSERVING), *stored])
    return [partial(_observation, place, cast) for place in places for cast in (False, True)]


def mask_readers(env: Env) -> list[Accessor]:
    """Return functions that may give their last action mask."""
    return [partial(_mask, place) for place in _named(env, _MASKING)]


def end_readers(env: Env) -> list[Accessor]:
    """Return functions that may say whether their episode has ended."""
    return [partial(_value, place) for place in _named(env, _ENDING)]


def read(reader: Accessor, env: Env) -> Any:
    """Return what a reader gives; None if it fails, as most attributes are something else."""
    try:
        return reader(env)
    except Exception:
        return None


def through_wrappers(layer: Any, observation: Any, depth: int) -> Any:
    """Return what `layer` made of the observation of the layer that lies `depth` further in."""
    if depth == 0:
        return observation
    if isinstance(layer, wrappers.FrameStackObservation):
        space = layer.env.observation_space
        stack: Any = create_empty_array(space, layer.stack_size)
        return concatenate(space, layer.obs_queue, stack)
    if isinstance(layer, wrappers.AtariPreprocessing):
        return compat.last_atari_picture(layer)
    if isinstance(layer, MaxAndSkip):
        return layer.last_observation
    inner = through_wrappers(layer.env, observation, depth - 1)
    if inner is None or not hasattr(layer, "observation"):
        return inner
    # Reading must leave no trace in a wrapper that remembers what it has seen.
    twin = copy.copy(layer)
    vars(twin).update({k: copy.copy(v) for k, v in vars(layer).items() if isinstance(v, _MEMORIES)})
    if isinstance(twin, wrappers.NormalizeObservation):
        twin.update_running_mean = False  # Its statistics already count this observation.
    return twin.observation(inner)


def _named(env: Env, names: re.Pattern[str]) -> Iterator[Place]:
    """Yield the members with such a name, of each layer and of the objects that it holds."""
    for depth, layer in enumerate(layers_of(env)):
        yield from ((depth, (name,)) for name in dir(layer) if names.fullmatch(name))
        for key, part in vars(layer).items():
            is_game = isinstance(part, Simulator)  # The screen of its copy is stale.
            if hasattr(part, "__dict__") and holds_play(part) and key != "env" and not is_game:
                yield from ((depth, (key, name)) for name in dir(part) if names.fullmatch(name))


def _value(place: Place, env: Env) -> Any:
    depth, path = place
    value = reduce(getattr, path, layers_of(env)[depth])
    return value() if callable(value) else value


def _observation(place: Place, cast: bool, env: Env) -> Any:
    depth = place[0]
    value = _value(place, env)
    space = layers_of(env)[depth].observation_space
    if cast and isinstance(space, spaces.Box):
        value = np.array(value, space.dtype).reshape(space.shape)
    return through_wrappers(env, value, depth)


def _mask(place: Place, env: Env) -> Any:
    layer = layers_of(env)[place[0]]
    if type(layer).__name__ == "TaxiEnv":
        return layer.action_mask(layer.s)
    value = _value(place, env)
    return value.get("action_mask", value) if isinstance(value, dict) else value
