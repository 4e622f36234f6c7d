"""Reading from one of Gymnasium's own envs that its episode has ended, which it does not keep."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from swarm_viz import compat
from swarm_viz.tasks.atari.gym_env import AtariGymEnv
from swarm_viz.tasks.gym.copies import Env, copy_of
from swarm_viz.tasks.gym.given import owner_of
from swarm_viz.tasks.gym.layers import time_limits
from swarm_viz.tasks.objects.modules import is_defined_in

_ENDED_BY_AN_ACTION = ("GoToDoorEnv", "GoToObjectEnv", "PutNearEnv")
_ROUND_TRIPS = (
    ("left", "right"),
    ("toggle", "toggle"),
    ("drop", "pickup"),
    ("pickup", "drop"),
    ("pickup",),
)


def episode_limit(env: Env, frames_per_step: int) -> int | None:
    """Return the frames after which a time limit, or an Atari game's own cap, ends an episode."""
    limits = [compat.step_limit(limit) * frames_per_step for limit in time_limits(env)]
    core = env.unwrapped
    if isinstance(core, AtariGymEnv) and core.game.episode_limit:
        limits.append(core.game.episode_limit)
    return min(limits, default=None)


def has_ended(core: Any) -> bool:
    """Whether an unwrapped env is known to have ended its episode. It is only read."""
    if isinstance(core, AtariGymEnv):
        return bool(core.game.observation_and_info()[1]["episode_over"])
    owner = owner_of(core, "step")
    if is_defined_in(owner, "minigrid"):
        return _has_left_the_grid(core)
    if not is_defined_in(owner, "gymnasium"):
        return False
    if hasattr(core, "world") and not core.world.bodyCount:  # A plain pickle drops the bodies.
        return True
    if hasattr(core, "is_healthy"):
        return not core.is_healthy and compat.ends_when_unhealthy(core)
    return owner.__name__ in _RULES and bool(_RULES[owner.__name__](core))


def may_have_ended(core: Any) -> bool:
    """Whether a MiniGrid env stands where a step may have ended its episode without a trace."""
    owner = owner_of(core, "step")
    if not is_defined_in(owner, "minigrid") or not core.step_count:
        return False
    if owner.__name__ == "DynamicObstaclesEnv":  # It ends by a bump, after which obstacles move.
        gaps = [np.abs(np.subtract(ball.cur_pos, core.agent_pos)).max() for ball in core.obstacles]
        return core.grid.get(*core.front_pos) is not None or 1 in gaps
    return owner.__name__ in _ENDED_BY_AN_ACTION or _ends_on_a_round_trip(core)


def _has_left_the_grid(env: Any) -> bool:
    cell = env.grid.get(*env.agent_pos)
    if env.step_count >= env.max_steps or (cell is not None and cell.type in ("goal", "lava")):
        return True
    has_stages = hasattr(getattr(env, "instrs", None), "instr_a")  # A trip may fulfil the last.
    name = owner_of(env, "step").__name__
    if has_stages or not env.step_count or name in (*_ENDED_BY_AN_ACTION, "DynamicObstaclesEnv"):
        return False
    return _ends_on_a_round_trip(env)


def _ends_on_a_round_trip(env: Any) -> bool:
    """Whether a mission is fulfilled by coming back to what already is."""
    for trip in _ROUND_TRIPS:
        copy: Any = copy_of(env)
        ends = [copy.step(env.actions[name])[2] for name in trip]
        if ends[-1] and copy.grid == env.grid:
            return True
    return False


def _is_on_the_hill(env: Any) -> bool:
    return bool(env.state[0] >= env.goal_position and env.state[1] >= env.goal_velocity)


def _has_delivered(env: Any) -> bool:
    _, _, passenger, destination = env.decode(env.s)
    return bool(passenger == destination)


def _has_landed(env: Any) -> bool:
    return bool(env.game_over or not env.lander.awake or not 0 < env.lander.position[0] < 20)


def _has_walked(env: Any) -> bool:
    from gymnasium.envs.box2d.bipedal_walker import TERRAIN_GRASS, TERRAIN_LENGTH, TERRAIN_STEP

    end = (TERRAIN_LENGTH - TERRAIN_GRASS) * TERRAIN_STEP
    return bool(env.game_over or not 0 <= env.hull.position[0] <= end)


def _has_raced(env: Any) -> bool:
    from gymnasium.envs.box2d.car_racing import PLAYFIELD

    is_lost = max(map(abs, env.car.hull.position)) > PLAYFIELD
    return bool(is_lost or env.new_lap or env.tile_visited_count == len(env.track))


_RULES: dict[str, Callable[[Any], Any]] = {
    "CartPoleEnv": lambda env: env.steps_beyond_terminated is not None,
    "MountainCarEnv": _is_on_the_hill,
    "Continuous_MountainCarEnv": _is_on_the_hill,
    "AcrobotEnv": lambda env: -math.cos(env.state[0]) - math.cos(env.state[0] + env.state[1]) > 1,
    "FrozenLakeEnv": lambda env: env.desc.flat[env.s] in (b"G", b"H"),
    "CliffWalkingEnv": lambda env: env.s == env.nS - 1,
    "TaxiEnv": _has_delivered,
    "BlackjackEnv": lambda env: sum(env.player) > 21 or len(env.dealer) > 2,
    "InvertedPendulumEnv": lambda env: not abs(env.data.qpos[1]) <= 0.2,
    "InvertedDoublePendulumEnv": lambda env: env.data.site_xpos[0][2] <= 1,
    "LunarLander": _has_landed,
    "BipedalWalker": _has_walked,
    "CarRacing": _has_raced,
}
