"""Refusing what is not one env with Gymnasium's interface, in words that name the cause."""

import inspect
from collections.abc import Mapping
from typing import Any

import gymnasium

from swarm_viz.tasks.gym.copies import Env, has_method_on_global_env
from swarm_viz.tasks.gym.given import is_foreign
from swarm_viz.tasks.gym.layers import layers_of, mujoco_layers
from swarm_viz.tasks.gym.masks import mask_finder, masked
from swarm_viz.tasks.gym.random_play import some_actions
from swarm_viz.tasks.simulators.actions import check_actions
from swarm_viz.tasks.simulators.base import mask_of


def refuse_other_kinds(source: Any) -> None:
    """Refuse a vector env, and an env of the old `gym` package."""
    name = type(source).__name__
    if isinstance(source, gymnasium.vector.VectorEnv) or hasattr(source, "step_wait"):
        raise TypeError(
            f"{name} is a vector env, but a search plays one episode. Pass a single env, such as "
            "gymnasium.make(id) or env.envs[0]; workers= spreads the search over processes."
        )
    if any(kind.__module__ == "gym.core" for kind in type(source).__mro__):
        raise TypeError(
            f"{name} is an env of the old gym package. Derive it from gymnasium.Env, whose step "
            "returns (observation, reward, terminated, truncated, info), or wrap it in shimmy's "
            "GymV21CompatibilityV0 or GymV26CompatibilityV0."
        )


def check_settings(name: str, env: Env) -> None:
    """Refuse an env that draws in a window, reads a global env, or leaves no choice of action."""
    if env.unwrapped.render_mode == "human":
        raise ValueError(
            f"{name} has render_mode='human', so a search would draw every step in a window. Make "
            "it without render_mode; watch() shows the best walker."
        )
    for layer in layers_of(env):
        if has_method_on_global_env(type(layer)):
            raise TypeError(
                f"A method of {type(layer).__name__} reads an env in a global variable, so {name} "
                "cannot be copied. Have it read self.env or self.unwrapped."
            )
    space = getattr(env, "action_space", None)
    if not isinstance(space, gymnasium.Space):
        raise TypeError(
            f"{name} needs an action_space from Gymnasium, like gymnasium.spaces.Discrete(4); got "
            f"{space!r} of {type(space).__module__}."
        )
    if isinstance(space, gymnasium.spaces.Box):
        is_stuck = ((space.low == 0) & (space.high == 0)).ravel()
        for layer in mujoco_layers(env):
            if len(is_stuck) == layer.model.nu:
                _check_motors(name, layer.model, is_stuck)
    check_actions(name, space)


def _check_motors(name: str, model: Any, is_stuck: Any) -> None:
    stuck = (is_stuck & ~model.actuator_ctrllimited.astype(bool)).nonzero()[0]
    if motors := [model.actuator(index).name or f"number {index}" for index in stuck]:
        raise ValueError(
            f"These motors of {name} have no ctrlrange, so their actions are a Box(0, 0): "
            f"{', '.join(motors)}. Give each a ctrlrange in the XML, or set env.action_space."
        )


def check_interface(env: Env) -> None:
    """Refuse layers that were written for the old gym. It resets and steps `env`."""
    # From the inside out, as a wrapper would trip over the fault of what it wraps.
    for layer in filter(is_foreign, reversed(layers_of(env))):
        name = type(layer).__name__
        parameters = inspect.signature(layer.reset).parameters.values()
        if not any(each.name == "seed" or each.kind is each.VAR_KEYWORD for each in parameters):
            raise _old(f"The reset of {name} takes no seed", "reset(self, seed=None, options=None)")
        try:
            start = layer.reset(seed=0)
        except (TypeError, LookupError, AttributeError, AssertionError, ValueError) as error:
            if _can_reset(env):  # A wrapper gives it what it needs.
                continue
            raise TypeError(
                f"The reset of {name} raises {error!r} when it gets only a seed, as in a search. "
                "If it needs options, give them defaults, or wrap it in a gymnasium.Wrapper whose "
                "reset passes them."
            ) from error
        if not (isinstance(start, tuple) and len(start) == 2 and isinstance(start[1], Mapping)):
            raise _old(f"The reset of {name} returns {start!r:.60}", "return observation, info")
        space = layer.action_space
        info = masked(mask_finder(layer), start)[1]
        outcome = layer.step(some_actions(space, mask_of(space, info))[0])
        if isinstance(outcome, tuple | list) and len(outcome) == 4:
            raise _old(
                f"The step of {name} returns four values",
                "return observation, reward, terminated, truncated, info",
            )


def _can_reset(env: Env) -> bool:
    try:
        env.reset(seed=0)
    except Exception:
        return False
    return True


def _old(fault: str, remedy: str) -> TypeError:
    return TypeError(f"{fault}, as in the old gym API. Gymnasium needs `{remedy}`.")
