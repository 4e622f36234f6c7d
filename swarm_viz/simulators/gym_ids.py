"""Gymnasium ids, in any ordinary spelling."""

import importlib
import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator

from swarm_viz.core.checks import import_extra, spelling

_BOX2D, _MUJOCO = "gymnasium.envs.box2d.", "gymnasium.envs.mujoco."
_KNOWN_FAMILIES = (
    *("gymnasium.envs.classic_control.", "gymnasium.envs.toy_text.", "minigrid.envs"),
    *(_BOX2D, _MUJOCO),
)
# Any other text in an env's options might be a path or an entry point.
_TEXT_OPTIONS = ("map_name", "desc")


def gym_ids() -> dict[str, EnvSpec]:
    """Return the registered envs other than Atari's, by id."""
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
    wanted = spelling(name)
    if wanted.startswith(("minigrid", "babyai")):
        import_extra("minigrid", "all", f"Planning on {name}")
    known = gym_ids()
    matches = [spec for spec in known.values() if spelling(spec.id) == wanted]
    if any_version and not matches:
        unversioned = {
            spec.id: spec.id.removesuffix(f"-v{spec.version}") for spec in known.values()
        }
        matches = [known[key] for key, bare in unversioned.items() if spelling(bare) == wanted]
    return known.get(name) or max(matches, key=lambda spec: spec.version or 0, default=None)


def maker_of(spec: EnvSpec, options: Mapping[str, Any]) -> Callable[[], gymnasium.Env[Any, Any]]:
    """Return a function that makes the env, also in a process where it is not registered."""
    if isinstance(spec.entry_point, str):
        for family, package in ((_BOX2D, "Box2D"), (_MUJOCO, "mujoco")):
            if spec.entry_point.startswith(family):
                import_extra(package, "all", f"Planning on {spec.id}")
        spec = replace(spec, entry_point=load_env_creator(spec.entry_point))
    return partial(gymnasium.make, spec, **{"disable_env_checker": True, **options})


def is_safe_to_share(name: Any, options: Any) -> bool:
    """Whether making this env imports no module and reads no path that the arguments name."""
    if not isinstance(name, str) or ":" in name or not isinstance(options, dict):
        return False
    spec = find_gym_spec(name, any_version=False)
    if spec is None or not str(spec.entry_point).startswith(_KNOWN_FAMILIES):
        return False
    try:
        texts = {key: json.dumps(value, allow_nan=False) for key, value in options.items()}
    except (TypeError, ValueError):
        return False
    return all(
        json.loads(text) == options[key] and (key in _TEXT_OPTIONS or '"' not in text)
        for key, text in texts.items()
    )
