"""Rebuilding a simulator from the description in a saved run, which a stranger may have written."""

import math
from collections.abc import Mapping
from typing import Any

import gymnasium

from swarm_viz.tasks.atari.ale_env import AleTwin
from swarm_viz.tasks.atari.game import AtariEnvironment
from swarm_viz.tasks.atari.gym_env import AtariGymEnv
from swarm_viz.tasks.atari.names import ID_FRAMES
from swarm_viz.tasks.atari.roms import is_rom_path
from swarm_viz.tasks.gym.deepmind import follow_recipe
from swarm_viz.tasks.gym.ids import is_safe_to_share
from swarm_viz.tasks.gym.simulator import SETTINGS, GymEnvironment
from swarm_viz.tasks.simulators.base import Simulator

_REMEDY = "If you trust it, make the simulator yourself and pass it as `env=`."


def simulator_from_spec(spec: Mapping[str, Any]) -> Simulator:
    """Rebuild a simulator from its `spec()`. No module or path that the spec names is opened.

    Raises:
        ValueError: If the spec is malformed, names such a thing, or was made with another ROM.
    """
    builders = {"atari": _atari, "gymnasium": _gymnasium, "wrapped_atari": _wrapped_atari}
    kind = spec.get("kind") if isinstance(spec, Mapping) else None
    if not isinstance(kind, str) or kind not in builders:
        raise ValueError(f"Unknown kind of simulator {kind!r}; update swarm_viz. {_REMEDY}")
    try:
        return builders[kind](spec)
    except (
        *(ValueError, TypeError, LookupError, AttributeError, AssertionError),
        gymnasium.error.Error,
    ) as error:
        problem = f"it lacks or misnames {error}" if isinstance(error, KeyError) else str(error)
        raise ValueError(
            f"Cannot rebuild the saved simulator: {problem.rstrip('.')}. {_REMEDY}"
        ) from error


def with_id_caps(there: Mapping[str, Any], here: Mapping[str, Any]) -> dict[str, Any]:
    """Return a file's flattened settings, as the call that wrote them would give them now.

    Release 1 gave Atari ids no cap and had no `max_episode_steps`. Its searches go on under the
    id's cap, or under none.
    """
    settings = dict(there)
    games = [key.removesuffix("name") for key in there if key.endswith("options.name")]
    for game in games:
        cap = f"{game}max_episode_frames"
        is_of_release_1 = f"{game}max_episode_steps" not in there
        is_an_id = str(there[f"{game}name"]).endswith(("v0", "v4", "v5"))
        has_gained_a_cap = there.get(cap) is None and here.get(cap) == ID_FRAMES
        if is_of_release_1 and is_an_id and has_gained_a_cap:
            settings[cap] = ID_FRAMES
    return settings


def _atari(spec: Mapping[str, Any]) -> AtariEnvironment:
    if is_rom_path(name := spec["options"]["name"]):
        raise ValueError(f"it names the file {name!r}")
    # A spec states the cap that held, so null is no cap, and not the default of the name.
    cap = spec["options"].get("max_episode_frames")
    options = {**spec["options"], "max_episode_frames": math.inf if cap is None else cap}
    game = AtariEnvironment(**options)
    if game.rom_md5 != spec["rom_md5"]:
        raise ValueError(
            f"it was made with another ROM of {game.game} (checksum {spec['rom_md5']!r}, "
            f"but here {game.rom_md5!r})"
        )
    return game


def _settings(spec: Mapping[str, Any]) -> dict[str, Any]:
    if unknown := spec["options"].keys() - set(SETTINGS):
        raise ValueError(f"it has unknown options {sorted(unknown)}")
    return dict(spec["options"])


def _gymnasium(spec: Mapping[str, Any]) -> Simulator:
    name = spec["id"]
    env_options = spec["env_options"]
    if not is_safe_to_share(name, env_options):
        raise ValueError(
            f"{name!r} with options {env_options!r} is not a stock env, or could load code or files"
        )
    return GymEnvironment(name, **_settings(spec), **env_options)


def _wrapped_atari(spec: Mapping[str, Any]) -> Simulator:
    game = _atari(spec["game"])
    core = AleTwin(game, **spec["ale"]) if "ale" in spec else AtariGymEnv(game)
    env = follow_recipe(core, spec["wrappers"])
    return GymEnvironment(env, **_settings(spec))
