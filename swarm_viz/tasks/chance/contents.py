"""Reading the values that a simulator's objects hold, and putting others in their place."""

import copy
import pickle
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from types import ModuleType
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from swarm_viz.swarm.states import Array, States
from swarm_viz.tasks.atari.game import AtariEnvironment
from swarm_viz.tasks.gym.copies import holds_drawing_tool
from swarm_viz.tasks.gym.simulator import GymEnvironment
from swarm_viz.tasks.objects.kinds import (
    is_generator,
    is_mujoco_data,
    is_mujoco_model,
    is_mujoco_renderer,
)
from swarm_viz.tasks.objects.modules import is_defined_in
from swarm_viz.tasks.simulators.batched import BatchedSimulator
from swarm_viz.tasks.simulators.batches import detached

# The index of one of `_own_parts`, and then the names and keys that lead to a value.
Address = tuple[Any, ...]

_DEPTH = 6
_MOST_MEMBERS = 32  # A larger list or dict counts as one value.
_FIXTURES = (gymnasium.Space, EnvSpec, ModuleType, type)
_COLLECTIONS = (dict, list, tuple)
# The package's own notes on a simulator or a batched world, which are no part of the task.
_BOOKKEEPING = {"_fixed_starts", "_encoder", "_seed", "random_state"}


def contents(simulator: Any) -> dict[Address, Any]:
    """Return the values in a simulator's objects, uncopied, by the path that leads to each."""
    parts = holders_of(simulator)
    seen = set(map(id, parts))
    found: dict[Address, Any] = {}

    def visit(path: Address, members: Mapping[Any, Any]) -> None:
        for key, value in members.items():
            if key in _BOOKKEEPING or id(value) in seen or _is_fixture(value):
                continue
            inner = _members(value) if len(path) < _DEPTH else None
            if inner is None:
                found[*path, key] = value
            else:
                seen.add(id(value))
                visit((*path, key), inner)

    for index, part in enumerate(parts):
        visit((index,), _attributes(part))
    return found


def holders_of(simulator: Any) -> list[Any]:
    """Return the objects that hold a simulator's present state."""
    parts = simulator._own_parts()
    if isinstance(simulator, BatchedSimulator):
        return [*parts, simulator.row]
    return [part for part in parts if type(part) is not GymEnvironment]


def leads_of(value: Any, is_part: bool) -> dict[Any, Any]:
    """Return what a value holds that may be a generator or lead to one."""
    if isinstance(value, gymnasium.Space) or (is_part and not isinstance(value, _COLLECTIONS)):
        members: Mapping[Any, Any] = _attributes(value)
    else:
        members = {} if _is_fixture(value) else _members(value) or {}
    return {key: member for key, member in members.items() if key not in _BOOKKEEPING}


def is_stock_class(kind: type) -> bool:
    """Whether a class is Gymnasium's or this package's."""
    return is_defined_in(kind, "gymnasium", "swarm_viz")


def own_members(part: Any) -> dict[str, Any]:
    """Return what a user's classes add to an object, such as methods."""
    own = (vars(kind) for kind in type(part).__mro__ if not is_stock_class(kind))
    return {name: member for each in own for name, member in each.items()}


def copy_of_value(value: Any) -> Any:
    """Return a copy of a value, in the form that `replaced` takes."""
    if is_mujoco_data(value):
        return np.concatenate([value.qpos, value.qvel])
    if isinstance(value, AtariEnvironment):
        return value.get_state()
    return detached(value) if as_bytes(value) is not None else None


def as_numbers(value: Any) -> Array | None:
    """Return a value as an array of numbers; None if it is something else."""
    if isinstance(value, int | float | list | tuple) or hasattr(value, "__array__"):
        with suppress(Exception):  # A ragged list, or a tensor on another device.
            array = np.asarray(value)
            if array.dtype.kind in "biuf":
                return array
    return None


def as_bytes(value: Any) -> bytes | None:
    """Return bytes that tell values apart; None for a handle, which cannot be read."""
    try:
        return pickle.dumps(sorted(value, key=repr) if isinstance(value, set) else value)
    except Exception:
        return None


def like(original: Any, numbers: Array) -> Any:
    """Return numbers in the kind of container that `original` is."""
    if isinstance(original, list | tuple):
        items = list(map(like, original, numbers))
        return getattr(type(original), "_make", type(original))(items)
    if isinstance(original, int | float | np.generic):
        return type(original)(numbers)
    return numbers


@contextmanager
def replaced(simulator: Any, values: Mapping[Address, Any]) -> Iterator[None]:
    """Put values into a simulator for a trial, which must be followed by a reset.

    What lies on the way to a value is copied first, as it may belong to a table of levels.
    """
    parts = holders_of(simulator)
    present = contents(simulator)
    originals: dict[Address, Any] = {}
    try:
        for path, value in values.items():
            if path not in present:
                continue
            if is_mujoco_data(present[path]):
                _set_physics(present[path], value)
            elif isinstance(present[path], AtariEnvironment):
                present[path].set_state(value)
            else:
                index, name, *rest = path
                held = getattr(parts[index], name)
                originals.setdefault((index, name), held)
                object.__setattr__(parts[index], name, _with(held, rest, detached(value)))
        yield
    finally:
        for (index, name), held in originals.items():
            object.__setattr__(parts[index], name, held)


def _with(holder: Any, path: list[Any], value: Any) -> Any:
    if not path:
        return value
    key, *rest = path
    if isinstance(holder, tuple):
        items = _with(list(holder), path, value)
        return getattr(type(holder), "_make", type(holder))(items)
    holder = copy.copy(holder)
    if isinstance(holder, dict | list):
        holder[key] = _with(holder[key], rest, value)
    else:
        object.__setattr__(holder, key, _with(getattr(holder, key), rest, value))
    return holder


def _set_physics(data: Any, values: Array) -> None:
    data.qpos[:], data.qvel[:] = np.split(values, [len(data.qpos)])
    sys.modules["mujoco"].mj_forward(data.model, data)


def _members(value: Any) -> Mapping[Any, Any] | None:
    """Return what a value is made of; None if it counts as one value."""
    if isinstance(value, dict):
        is_record = len(value) <= _MOST_MEMBERS and all(isinstance(key, str) for key in value)
        return value if is_record or any(map(is_generator, value.values())) else None
    if isinstance(value, list | tuple):
        # A board of objects has empty cells in other places at each start.
        is_record = len(value) <= _MOST_MEMBERS and all(item is not None for item in value)
        if (is_record and as_numbers(value) is None) or any(map(is_generator, value)):
            return dict(enumerate(value))
        return None
    is_whole = is_generator(value) or is_mujoco_data(value) or isinstance(value, AtariEnvironment)
    if is_whole or hasattr(value, "__array__") or hasattr(type(value), "__members__"):  # An Enum.
        return None
    return _attributes(value) or None


def _attributes(value: Any) -> dict[str, Any]:
    slots = (name for kind in type(value).__mro__ for name in vars(kind).get("__slots__", ()))
    in_slots = {name: getattr(value, name, None) for name in slots if not name.startswith("__")}
    return in_slots | dict(getattr(value, "__dict__", {}))


def _is_fixture(value: Any) -> bool:
    if isinstance(value, AtariEnvironment | States):
        return False
    is_ours = is_defined_in(type(value), "swarm_viz")
    is_scenery = is_mujoco_model(value) or is_mujoco_renderer(value)
    is_drawing = is_scenery or holds_drawing_tool(value, depth=0)
    is_code = callable(value) and hasattr(value, "__name__")
    return is_ours or is_drawing or is_code or isinstance(value, _FIXTURES)
