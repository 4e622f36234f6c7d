"""Gymnasium envs that are built on an Atari game."""

import copy
from collections.abc import Callable
from typing import Any

import gymnasium
from ale_py.env import AtariEnv as AleEnv

from swarm_viz import compat
from swarm_viz.tasks.atari.ale_env import AleTwin, twin_of
from swarm_viz.tasks.atari.game import AtariEnvironment
from swarm_viz.tasks.atari.gym_env import AtariGymEnv
from swarm_viz.tasks.gym.copies import Env, copy_of
from swarm_viz.tasks.gym.deepmind import recipe_of
from swarm_viz.tasks.gym.given import IDLE_WRAPPERS, without_recorders
from swarm_viz.tasks.gym.layers import layers_of


def with_exact_atari(env: Env, stand_in: Callable[[AleEnv], AtariGymEnv] = twin_of) -> Env:
    """If `env` is built on ale-py's own env, which cannot be restored, return a copy on ours."""
    core = env.unwrapped
    if type(core) is not AleEnv:
        return env
    ours = stand_in(core)
    env = without_recorders(env)
    try:
        return copy_of(env, {id(core): ours, id(core.ale): ours.ale})
    except Exception:  # A wrapper cannot be copied, which is allowed if a factory made it.
        return _on_core(env, ours)


def _on_core(env: Env, core: Env) -> Env:
    if not isinstance(env, gymnasium.Wrapper):
        return core
    wrapper = copy.copy(env)
    wrapper.env = _on_core(env.env, core)
    return wrapper


def bare_game(env: Env) -> AtariEnvironment | None:
    """Return the game of an env that adds nothing to it, as the game alone is quicker."""
    *wrappers, core = layers_of(env)
    if type(core) not in (AtariGymEnv, AleTwin):
        return None
    if not all(type(wrapper) in IDLE_WRAPPERS for wrapper in wrappers):
        return None
    if isinstance(core, AleTwin):
        is_plain = core.is_at_first_reset and not core.game.has_chance
    else:
        is_plain = not compat.has_generator(core)
    return core.game if is_plain else None


def spec_of(env: Env, core: AtariGymEnv, options: dict[str, Any]) -> dict[str, Any] | None:
    """Return the spec of a simulator with these options on a wrapped game, if it has one."""
    game = core.game.spec()
    recipe = recipe_of(env)
    if game is None or recipe is None:
        return None
    spec = {"kind": "wrapped_atari", "game": game, "wrappers": recipe, "options": options}
    if isinstance(core, AleTwin):
        spec["ale"] = core.settings
    return spec
