"""Reading what an env holds, also in the parts that no pickle reaches, such as Box2D's."""

import hashlib
import pickle
import random
import re
from collections import deque
from collections.abc import Callable, Mapping, Sequence, Set
from types import FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from swarm_viz import compat
from swarm_viz.tasks.atari.gym_env import AtariGymEnv
from swarm_viz.tasks.objects.kinds import PLAIN_GENERATORS, is_mujoco_data, is_mujoco_renderer
from swarm_viz.tasks.objects.modules import module_of, package_of
from swarm_viz.tasks.simulators.base import Simulator
from swarm_viz.tasks.simulators.differences import difference

_BOX2D_SETTINGS = (
    *("gravity", "allowSleeping", "warmStarting", "continuousPhysics", "subStepping"),
    *("autoClearForces", "friction", "density", "restitution", "isSensor", "sensor"),
    *("categoryBits", "maskBits", "groupIndex", "shape", "radius", "vertices", "pos"),
)
_BOX2D_CONTENTS = (
    *("bodies", "joints", "contacts", "fixtures", "filterData", "fixtureA", "fixtureB"),
    *("position", "angle", "linearVelocity", "angularVelocity", "awake", "active", "bullet"),
    *("type", "mass", "inertia", "localCenter", "fixedRotation", "gravityScale", "touching"),
    *("linearDamping", "angularDamping", "sleepingAllowed", "anchorA", "anchorB", "limits"),
    *("limitEnabled", "motorEnabled", "motorSpeed"),
)
_BOX2D_PLUMBING = re.compile("^this$|Listener|^_b2")
_HANDLES = (
    *("_thread", "threading", "_io", "socket", "logging", "queue", "multiprocessing", "tempfile"),
    *("concurrent", "subprocess", "weakref", "pygame"),
)
_FIXTURES = (gymnasium.Space, EnvSpec, ModuleType, type, FunctionType, MethodType)
_LEFT_OUT = (
    *("render_mode", "lidar_render"),
    *compat.CONSTRUCTION_RECORDS,
    *compat.OTHER_RECORDS,
)
_MUJOCO_STATE = (
    *("time", "qpos", "qvel", "act", "ctrl", "qacc_warmstart", "qfrc_applied", "xfrc_applied"),
    *("mocap_pos", "mocap_quat", "userdata"),
)
_LISTED_NUMBERS = 64
_SETUP_DEPTH = 4


class Value(NamedTuple):
    """A setting that can be pickled as it is."""

    value: Any


def is_handle(value: Any) -> bool:
    """Whether `value` is a lock, a file, a window or the like, which holds nothing of the play."""
    return is_mujoco_renderer(value) or package_of(module_of(value)) in _HANDLES


def holds_play(value: Any) -> bool:
    """Whether `value` can hold anything that changes in an episode."""
    return not (isinstance(value, _FIXTURES) or is_handle(value))


def members_of(value: Any, with_contents: bool = True) -> dict[Any, Any] | None:
    """Return the items or attributes of a value; None if it shows none."""
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, list | tuple | deque):
        return dict(enumerate(value))
    if not is_box2d(value):
        return dict(vars(value)) if hasattr(value, "__dict__") else None
    names = _BOX2D_SETTINGS + _BOX2D_CONTENTS if with_contents else _BOX2D_SETTINGS
    members = {name: getattr(value, name) for name in names if hasattr(type(value), name)}
    if "fixtures" in members:  # The world lists a body's joints and contacts.
        del members["joints"], members["contacts"]
    members |= {k: v for k, v in vars(value).items() if not _BOX2D_PLUMBING.search(k)}
    return {name: tuple(each) if _is_vector(each) else each for name, each in members.items()}


def member_at(owner: Any, name: Any) -> Any:
    """Return an item or an attribute; None if there is none."""
    if isinstance(owner, Mapping | list | tuple | deque):
        return (members_of(owner) or {}).get(name)
    return getattr(owner, name, None) if isinstance(name, str) else None


def settings_of(part: Any, can_pickle: Callable[[Any], bool], depth: int = 6) -> dict[Any, Any]:
    """Return all that can be pickled of a part that cannot be, for `apply_settings`."""
    settings: dict[Any, Any] = {}
    for name, member in (members_of(part, with_contents=False) or {}).items():
        if can_pickle(member):
            settings[name] = Value(member)
        elif depth and not (is_handle(member) or _lives_in_a_world(member)):
            settings[name] = settings_of(member, can_pickle, depth - 1)
    return settings


def apply_settings(part: Any, settings: dict[Any, Any]) -> None:
    """Give a part that was made anew the settings of its original."""
    for name, setting in settings.items():
        present = member_at(part, name)
        if not isinstance(setting, Value):
            if present is not None:
                apply_settings(present, setting)
        elif is_box2d(part):
            if difference("", setting.value, present) is not None:
                setattr(part, name, setting.value)
        elif isinstance(part, dict) or (isinstance(part, list) and name < len(part)):
            part[name] = setting.value
        elif hasattr(part, "__dict__"):
            vars(part)[name] = setting.value


class Outline:
    """All that some objects hold, as plain data that `difference` can compare.

    Args:
        value: The objects.
        with_luck: Include the states of random generators.
        with_contents: Include the bodies of a Box2D world.
        apart_from: Objects that are only named, and not read.

    Attributes:
        data: The plain data.
        unread: The classes of the objects that showed nothing of what they hold.
    """

    def __init__(
        self,
        value: Any,
        with_luck: bool = True,
        with_contents: bool = True,
        apart_from: Sequence[Any] = (),
    ) -> None:
        self._with_luck = with_luck
        self._with_contents = with_contents
        self._seen = {id(each): (index, each) for index, each in enumerate(apart_from)}
        self.unread: list[str] = []
        self.data = self._read(value)

    def _read(self, value: Any) -> Any:
        if value is None or isinstance(value, str | bytes | int | float | np.generic):
            return value.item() if isinstance(value, np.generic) else value
        if not holds_play(value) or (_lives_in_a_world(value) and not self._with_contents):
            return None
        if isinstance(value, np.ndarray):
            is_listed = value.size <= _LISTED_NUMBERS or value.dtype.hasobject
            return self._read(value.tolist()) if is_listed else _digest(value.tobytes())
        if isinstance(value, PLAIN_GENERATORS):
            return self._read(_luck_of(value)) if self._with_luck else None
        if isinstance(value, Set):
            return sorted(repr(self._read(item)) for item in value)
        if isinstance(value, AtariGymEnv):
            return self._read([value.get_state(), compat.has_generator(value) and value.np_random])
        if isinstance(value, Simulator) and value.exact:
            return self._read(value.get_state())
        if is_mujoco_data(value):
            return [self._read(getattr(value, name)) for name in _MUJOCO_STATE]
        if not isinstance(value, tuple):
            # Each look at one of Box2D's objects gives a new one, with the same hash.
            key = hash(value) if _lives_in_a_world(value) else id(value)
            if key in self._seen:
                return f"as object {self._seen[key][0]}"
            self._seen[key] = len(self._seen), value  # Kept, so that its id stays its own.
        return self._read_members(value)

    def _read_members(self, value: Any) -> Any:
        members = members_of(value, self._with_contents)
        if members or isinstance(value, Mapping | list | tuple | deque):
            read = {k: self._read(v) for k, v in (members or {}).items() if k not in _LEFT_OUT}
            return {name: data for name, data in read.items() if data is not None}
        try:
            return _digest(pickle.dumps(value))
        except Exception:
            self.unread.append(type(value).__name__)
            return type(value).__name__


def constant_paths(value: Any, later: Any, path: tuple[Any, ...] = ()) -> dict[int, Any]:
    """Return, by its id, the path to each text, array or object that is the same in `later`."""
    paths: dict[int, Any] = {}
    others = members_of(later) or {}
    for name, member in (members_of(value) or {}).items():
        is_number = member is None or isinstance(member, int | float | np.number | np.bool_)
        if is_number or isinstance(member, gymnasium.Env) or type(name) not in (int, str):
            continue
        if path and name in others and is_alike(member, others[name]):
            paths[id(member)] = (*path, name)
        elif len(path) < _SETUP_DEPTH:
            paths |= constant_paths(member, others.get(name), (*path, name))
    return paths


def is_alike(first: Any, second: Any) -> bool:
    """Whether two objects hold the same."""
    return difference("", Outline(first).data, Outline(second).data) is None


def _luck_of(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    return generator.getstate() if isinstance(generator, random.Random) else generator.get_state()


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def is_box2d(value: Any) -> bool:
    """Whether an object's class, or a base of it, is Box2D's."""
    return any(kind.__module__.startswith("Box2D") for kind in type(value).__mro__[:-1])


def _is_vector(value: Any) -> bool:
    return type(value).__name__ == "b2Vec2"


def _lives_in_a_world(value: Any) -> bool:
    return is_box2d(value) and type(value).__name__.endswith(("Body", "Joint", "Fixture"))
