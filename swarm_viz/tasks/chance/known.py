"""What is known of the chance in Gymnasium's own tasks and wrappers, and in this package's."""

from types import FunctionType
from typing import Any

import gymnasium
import numpy as np
from gymnasium import wrappers

from swarm_viz.swarm.states import Array
from swarm_viz.tasks.atari.gym_env import AtariGymEnv
from swarm_viz.tasks.chance.contents import holders_of, is_stock_class, own_members
from swarm_viz.tasks.chance.generators import generators_in
from swarm_viz.tasks.gym.simulator import GymEnvironment
from swarm_viz.tasks.gym.wrappers import EpsilonRandom
from swarm_viz.tasks.objects.bytecode import listing_of
from swarm_viz.tasks.objects.modules import is_defined_in
from swarm_viz.tasks.simulators.base import Simulator

_OPEN_TASKS = (
    "gymnasium.envs.classic_control",
    "gymnasium.envs.mujoco",
    "gymnasium.envs.toy_text.cliffwalking",
    "gymnasium.envs.toy_text.frozen_lake",
    "gymnasium.envs.toy_text.taxi",
)
_MAY_HIDE = (
    "TransformObservation",
    "FilterObservation",
    "DelayObservation",
    "DiscretizeObservation",
)
_DRAWING = (EpsilonRandom, wrappers.StickyAction)


def open_parts(simulator: Simulator) -> set[int]:
    """Return the indices of the parts whose random start is known to hide nothing."""
    if not isinstance(simulator, GymEnvironment):
        return set()
    parts = holders_of(simulator)
    if any(map(_may_hide, parts[:-1])):
        return set()
    found = {index for index, part in enumerate(parts[:-1]) if _is_stock(part)}
    core = type(parts[-1])
    is_our_game = issubclass(core, AtariGymEnv) and is_stock_class(core)
    if is_our_game or is_defined_in(core, *_OPEN_TASKS):
        found.add(len(parts) - 1)
    return found


def has_open_start(simulator: Simulator) -> bool:
    """Whether all parts of a simulator are known to hide nothing at the start."""
    is_gym = isinstance(simulator, GymEnvironment)
    return is_gym and len(open_parts(simulator)) == len(holders_of(simulator))


def declared_chance(simulator: Simulator) -> bool | None:
    """Return whether a simulator has chance, if it says so or its parts are known; else None."""
    parts = simulator._own_parts()
    said = [getattr(part, "has_chance", None) for part in (simulator, simulator.unwrapped, *parts)]
    if any(said):
        return True
    if simulator.unwrapped is not simulator and simulator.has_chance is None:
        # The wrappers around a game may bring chance of their own.
        is_plain = has_open_start(simulator) and not any(map(_may_draw, parts))
        return False if is_plain else None
    return None if all(each is None for each in said) else False


def draws_in_vain(simulator: Simulator) -> bool:
    """Whether it is a task of toy text in which each move has one outcome, which it still draws."""
    *layers, core = holders_of(simulator)
    if any(map(_may_draw, layers)):
        return False
    step = getattr(type(core), "step", None)
    if not is_defined_in(step, "gymnasium.envs.toy_text"):
        return False
    if not hasattr(core, "P") or getattr(core, "fickle_passenger", False):
        return False
    moves = (outcomes for state in core.P.values() for outcomes in state.values())
    return all(sum(outcome[0] > 0 for outcome in outcomes) == 1 for outcomes in moves)


def place_on_the_floor(data: Any) -> Array:
    """Return where a MuJoCo robot stands, which tasks leave out as the floor is the same there."""
    model = data.model
    places = []
    for joint in np.flatnonzero(model.jnt_bodyid == 1):
        first = model.jnt_qposadr[joint]
        if model.jnt_type[joint] == 0:  # A free joint.
            places += [first, first + 1]
        elif model.jnt_type[joint] == 2 and model.jnt_axis[joint, 2] == 0:  # A level slide.
            places.append(first)
    return np.array(data.qpos[places])


def _is_stock(part: Any) -> bool:
    return is_stock_class(type(part))


def _may_draw(wrapper: Any) -> bool:
    if isinstance(wrapper, _DRAWING):
        return True
    methods = [each for each in own_members(wrapper).values() if isinstance(each, FunctionType)]
    if any("np_random" in listing_of(method.__code__).names for method in methods):
        return True
    if not isinstance(wrapper, gymnasium.Wrapper):
        return False
    held = [x for x in vars(wrapper).values() if not isinstance(x, gymnasium.Env | gymnasium.Space)]
    return bool(generators_in([*held, *methods]))


def _may_hide(wrapper: Any) -> bool:
    """Whether a wrapper may change the first observation, or draw a setting of what it wraps."""
    if _is_stock(wrapper):
        return type(wrapper).__name__ in _MAY_HIDE
    is_wrapper = isinstance(wrapper, gymnasium.Wrapper)
    return is_wrapper and (hasattr(type(wrapper), "observation") or "reset" in own_members(wrapper))
