"""The marks by which a snapshot says which env, with which wrappers, it belongs to."""

import zlib
from typing import Any

from gymnasium.wrappers import PassiveEnvChecker

from swarm_viz.swarm.stored import tag_of
from swarm_viz.tasks.atari.gym_env import AtariGymEnv
from swarm_viz.tasks.gym.copies import Env
from swarm_viz.tasks.gym.given import IDLE_WRAPPERS
from swarm_viz.tasks.gym.layers import layers_of


def full_tag(name: str, env: Env, left_out: tuple[type, ...] = ()) -> int:
    """Return a checksum of an env's name and of the classes of its layers."""
    layers = " ".join(tag_of(layer) for layer in layers_of(env) if type(layer) not in left_out)
    return zlib.crc32(f"{name} {layers}".encode())


def shared_tag(name: str, env: Env, has_plain_states: bool) -> int:
    """Like `full_tag`, without the wrappers that only check, which an env from an id lacks."""
    if isinstance(env.unwrapped, AtariGymEnv):
        return full_tag(name, env, IDLE_WRAPPERS)
    return full_tag(name, env, (PassiveEnvChecker,) if has_plain_states else ())


def misfit(state: Any, name: str, tags: tuple[int, ...]) -> ValueError:
    """Return the error for a state that the env with this name and these tags cannot take."""
    match state:
        case (int(), str(), _, _, str(other)) if other != name:
            return ValueError(f"This is not a state of {name}, but of {other}.")
        case (int(tag), str(), _, _, str()) if tag not in tags:
            return ValueError(f"This is a state of {name} with other wrappers than here.")
    return ValueError(f"This is not a state of {name}; pass one from its get_state().")
