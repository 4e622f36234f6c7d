"""Gymnasium ids, in any ordinary spelling."""

import importlib
import inspect
import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator

from swarm_viz.extras import import_extra
from swarm_viz.swarm.checks import known_keywords, spelling
from swarm_viz.tasks.atari.names import is_game
from swarm_viz.tasks.gym.griddly import griddly_ids
from swarm_viz.tasks.gym.render import quiet_pygame

BOX2D = "gymnasium.envs.box2d."
_MUJOCO = "gymnasium.envs.mujoco."
_STOCK_FAMILIES = (
    *("gymnasium.envs.classic_control.", "gymnasium.envs.toy_text.", BOX2D, _MUJOCO),
    *("minigrid.envs", "swarm_viz.tasks.gym.griddly:"),
)
_NEEDED_PACKAGES = {BOX2D: ("Box2D", "pygame"), _MUJOCO: ("mujoco", "imageio")}
# Any other text in an env's options might be a path or an entry point.
_TEXT_OPTIONS = ("map_name", "desc")


def gym_ids(wanted: str = "") -> dict[str, EnvSpec]:
    """Return the envs other than Atari's, by id, after loading the package that `wanted` needs."""
    if spelling(wanted).startswith("gdy"):
        return griddly_ids()
    if spelling(wanted).startswith(("minigrid", "babyai")):
        with quiet_pygame():
            import_extra("minigrid", "envs", f"Planning on {wanted}")
    return {
        name: spec
        for name, spec in gymnasium.registry.items()
        if not str(spec.entry_point).startswith("ale_py")
    }


def find_gym_spec(name: str, *, any_version: bool = True) -> EnvSpec | None:
    """Return the registered env that `name` spells. Without a version, it is the newest."""
    module, _, name = name.strip().rpartition(":")
    if module:
        if not all(part.isidentifier() for part in module.split(".")):
            return None
        importlib.import_module(module)
    known = gym_ids(name)
    wanted = spelling(name)
    matches = [spec for spec in known.values() if spelling(spec.id) == wanted]
    if any_version and not matches:
        matches = [s for s in known.values() if spelling(f"{s.namespace or ''}{s.name}") == wanted]
    return known.get(name) or max(matches, key=lambda spec: spec.version or 0, default=None)


def names_a_game(name: str) -> bool:
    """Whether `name` means Atari. "Blackjack" does, but "Blackjack-v1" is Gymnasium's."""
    return is_game(name) and (":" in name or find_gym_spec(name, any_version=False) is None)


def maker_of(spec: EnvSpec, options: Mapping[str, Any]) -> Callable[[], gymnasium.Env[Any, Any]]:
    """Return a function that makes the env, also in a process where it is not registered."""
    if isinstance(spec.entry_point, str):
        with quiet_pygame():
            for family, packages in _NEEDED_PACKAGES.items():
                for package in packages if spec.entry_point.startswith(family) else ():
                    import_extra(package, "envs", f"Planning on {spec.id}")
            creator: Any = load_env_creator(spec.entry_point)
            spec = replace(spec, entry_point=creator)
    _check_options(spec, options)
    return partial(gymnasium.make, spec, **{"disable_env_checker": True, **options})


def with_drawn_map(spec: EnvSpec, options: dict[str, Any]) -> dict[str, Any]:
    """Return the options with FrozenLake's random map drawn, so that a file can name it."""
    given = spec.kwargs | options
    is_lake = str(spec.entry_point).endswith("toy_text.frozen_lake:FrozenLakeEnv")
    if not is_lake or given.get("desc") is not None or given.get("map_name") is not None:
        return options
    from gymnasium.envs.toy_text.frozen_lake import generate_random_map

    return options | {"desc": generate_random_map()}


def _check_options(spec: EnvSpec, options: Mapping[str, Any]) -> None:
    if not callable(spec.entry_point):
        return
    parameters = inspect.signature(spec.entry_point).parameters
    if all(each.kind is not each.VAR_KEYWORD for each in parameters.values()):
        known_keywords(spec.id, options, [*parameters, "max_episode_steps", "disable_env_checker"])


def is_safe_to_share(name: Any, options: Any) -> bool:
    """Whether making this env imports no module and reads no path that the arguments name."""
    if not isinstance(name, str) or ":" in name or not isinstance(options, dict):
        return False
    spec = find_gym_spec(name, any_version=False)
    if spec is None or not str(spec.entry_point).startswith(_STOCK_FAMILIES):
        return False
    try:
        texts = {key: json.dumps(value, allow_nan=False) for key, value in options.items()}
    except (TypeError, ValueError):
        return False
    return all(
        json.loads(text) == options[key] and (key in _TEXT_OPTIONS or '"' not in text)
        for key, text in texts.items()
    )
