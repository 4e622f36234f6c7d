"""What plots can know of Gymnasium's own tasks: their observations' names, and where they draw."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from swarm_viz.tasks.gym.copies import Env
from swarm_viz.tasks.gym.given import owner_of
from swarm_viz.tasks.objects.modules import is_defined_in

_UP = (0.0, -1.0)
_NAMES = {
    "CartPoleEnv": "cart position, cart velocity, pole angle, pole angular velocity",
    "PendulumEnv": "cos angle, sin angle, angular velocity",
    "MountainCarEnv": "position, velocity",
    "Continuous_MountainCarEnv": "position, velocity",
    "AcrobotEnv": "cos angle 1, sin angle 1, cos angle 2, sin angle 2, "
    "angular velocity 1, angular velocity 2",
    "LunarLander": "x, y, x velocity, y velocity, angle, angular velocity, left leg, right leg",
}


def observation_names(env: Env) -> Sequence[str]:
    """Return the names of an env's coordinates; none if a wrapper may have changed them."""
    core: Any = env.unwrapped
    if env.observation_space is not core.observation_space:
        return ()
    if (name := _stock_name(core)) in _NAMES:
        return _NAMES[name].split(", ")
    layout = getattr(core, "observation_structure", {})
    if "skipped_qpos" not in layout or not hasattr(core, "model"):
        return ()
    places, speeds = (_joint_names(core.model, kind) for kind in ("qposadr", "dofadr"))
    return [*places[layout["skipped_qpos"] :], *(f"{name} velocity" for name in speeds)]


def player_position(core: Any) -> Sequence[float] | None:
    """Return what `Simulator.render_position` does, for a task whose drawing is known."""
    name = _stock_name(core)
    return _POSITIONS[name](core) if name in _POSITIONS else None


def _stock_name(core: Any) -> str:
    """Return the name of the class that draws an env, if that is a library's."""
    owner = owner_of(core, "render")
    return owner.__name__ if is_defined_in(owner, "gymnasium", "minigrid") else ""


def _joint_names(model: Any, address: str) -> list[str]:
    joints = [model.joint(index) for index in range(model.njnt)]
    starts = [int(getattr(joint, address)[0]) for joint in joints]
    ends = [*starts[1:], model.nq if address == "qposadr" else model.nv]
    return [
        joint.name if end - start == 1 else f"{joint.name} {part}"
        for joint, start, end in zip(joints, starts, ends, strict=True)
        for part in range(end - start)
    ]


def _pole_tip(env: Any) -> Sequence[float]:
    x, _, angle, _ = env.state
    scale = env.screen_width / (2 * env.x_threshold)
    pole = scale * 2 * env.length - 5
    across = env.screen_width / 2 + x * scale + pole * math.sin(angle)
    return across, env.screen_height - 107.5 - pole * math.cos(angle), *_UP


def _rod_end(env: Any) -> Sequence[float]:
    outwards = -math.sin(env.state[0]), -math.cos(env.state[0])
    return *(env.screen_dim * (0.5 + part / 4.4) for part in outwards), *outwards


def _car(env: Any) -> Sequence[float]:
    x = env.state[0]
    scale = env.screen_width / (env.max_position - env.min_position)
    height = (0.45 * math.sin(3 * x) + 0.55) * scale + 20
    return (x - env.min_position) * scale, env.screen_height - height, *_UP


def _free_end(env: Any) -> Sequence[float]:
    links = (env.LINK_LENGTH_1, env.state[0]), (env.LINK_LENGTH_2, env.state[0] + env.state[1])
    scale = env.SCREEN_DIM / (2 * (env.LINK_LENGTH_1 + env.LINK_LENGTH_2 + 0.2))
    return [
        env.SCREEN_DIM / 2 + scale * sum(length * along(angle) for length, angle in links)
        for along in (math.sin, math.cos)
    ]


def _lander(env: Any) -> Sequence[float]:
    return 30 * env.lander.position[0], 400 - 30 * env.lander.position[1]


def _tile(column: float, row: float, size: Sequence[float]) -> Sequence[float]:
    return (column + 0.5) * size[0], (row + 0.5) * size[1]


def _agent(env: Any) -> Sequence[float] | None:
    return None if env.agent_pov else _tile(env.agent_pos[0], env.agent_pos[1], [env.tile_size] * 2)


_POSITIONS: dict[str, Callable[[Any], Sequence[float] | None]] = {
    "CartPoleEnv": _pole_tip,
    "PendulumEnv": _rod_end,
    "MountainCarEnv": _car,
    "Continuous_MountainCarEnv": _car,
    "AcrobotEnv": _free_end,
    "LunarLander": _lander,
    "FrozenLakeEnv": lambda env: _tile(env.s % env.ncol, env.s // env.ncol, env.cell_size),
    "CliffWalkingEnv": lambda env: _tile(
        env.s % env.shape[1], env.s // env.shape[1], env.cell_size
    ),
    "MiniGridEnv": _agent,
}
