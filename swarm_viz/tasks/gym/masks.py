"""The three places in which envs say which actions are allowed."""

from collections.abc import Callable, Mapping
from typing import Any

from gymnasium import spaces

from swarm_viz.tasks.gym.copies import Env
from swarm_viz.tasks.gym.layers import layers_of

MaskFinder = Callable[[Any], Any]


def mask_finder(env: Env) -> MaskFinder | None:
    """Return what gives an env's present mask, from its observation; None if only infos can."""
    if not isinstance(env.action_space, spaces.Discrete):
        return None
    for layer in layers_of(env):
        method = getattr(layer, "action_masks", None)  # The convention of sb3-contrib.
        if callable(method) and layer.action_space == env.action_space:
            return lambda _: method()
    space = getattr(env, "observation_space", None)
    is_observed = isinstance(space, spaces.Dict) and "action_mask" in space.spaces
    return observed_mask if is_observed else None


def with_mask(finder: MaskFinder | None, observation: Any, info: Any) -> Any:
    """Return the info of a step or a reset, with the mask under `action_mask` if there is one."""
    if finder is None or "action_mask" in info:
        return info
    mask = finder(observation)
    return info if mask is None else {**info, "action_mask": mask}


def masked(finder: MaskFinder | None, outcome: Any) -> Any:
    """Return what a step or a reset has just returned, with the mask in its info."""
    if finder is None or any(outcome[2:4]):
        return outcome
    return *outcome[:-1], with_mask(finder, outcome[0], outcome[-1])


def observed_mask(observation: Any) -> Any:
    """Return the mask in an observation; None if it holds none."""
    return observation.get("action_mask") if isinstance(observation, Mapping) else None
