"""Faithful copies of a Gymnasium env, for searches, workers and replays.

A plain pickle is not faithful. It keeps only the constructor's arguments of MuJoCo and Box2D envs,
it cuts an array loose from the one that it is a view of, and it fails on pygame's pictures.
"""

import io
import pickle
from collections.abc import Callable
from functools import partial
from types import FunctionType
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils import EzPickle

from swarm_viz import compat
from swarm_viz.swarm.states import Array
from swarm_viz.tasks.gym.parts import apply_settings, settings_of
from swarm_viz.tasks.objects import pickling
from swarm_viz.tasks.objects.bytecode import globals_of
from swarm_viz.tasks.objects.kinds import is_mujoco_data, is_mujoco_renderer
from swarm_viz.tasks.objects.modules import is_defined_in, is_installed, module_of
from swarm_viz.tasks.objects.settings import is_plain
from swarm_viz.tasks.simulators.batches import detached
from swarm_viz.tasks.simulators.differences import difference

Env = gymnasium.Env[Any, Any]
_TRIAL_STEPS = 10


class EnvPickler(pickling.Pickler):
    """Writes faithful pickles of envs, for any process.

    Attributes:
        overrules_users: Whether to keep what the `__getstate__` of a user's class would drop.
    """

    overrules_users = True

    def reducer_override(self, value: Any) -> Any:
        if type(value) is np.ndarray and value.base is not None:
            return self.reduce_view(value)
        if module_of(value).startswith("pygame") and type(value).__name__ in ("Surface", "Clock"):
            return _reduce_drawing_tool(value)
        if isinstance(value, gymnasium.Env) and _has_only_attributes(value):
            return _reduce_whole(value)
        if self.overrules_users and _has_users_pickling(value):
            return _reduce_whole(value)
        if is_mujoco_renderer(value):
            return _blank(value, compat.fields_without_viewers(value))
        return super().reducer_override(value)

    def reduce_view(self, view: Array) -> Any:
        """Pickle an array as a view of its base."""
        base = view.base
        if is_view_of_library(view):
            raise TypeError("it holds a view of memory that a library owns")
        if type(base) is not np.ndarray or not base.flags.c_contiguous or base.dtype.hasobject:
            return NotImplemented
        offset = view.__array_interface__["data"][0] - base.__array_interface__["data"][0]
        recipe = np.ndarray, (view.shape, view.dtype, base, offset, view.strides)
        return recipe if view.size else NotImplemented


class _EnvCopier(EnvPickler, pickling.Copier):
    """The same for this process."""

    def own_globals(self, function: FunctionType) -> dict[str, Any]:
        # In `TransformReward(env, lambda r: env.unwrapped.x)`, the copy must read the copy.
        if is_defined_in(function, "swarm_viz"):
            return {}
        return {k: v for k, v in globals_of(function).items() if _is_live(v) or _reads_live(v)}

    def persistent_id(self, value: Any) -> int | None:
        is_layer = isinstance(value, type) and issubclass(value, gymnasium.Env)
        if is_layer and id(value) not in self.shared and has_method_on_global_env(value):
            raise TypeError("its methods read a global env")
        return super().persistent_id(value)


class _AttributePickler(_EnvCopier):
    """Finds out whether one attribute of an env can be pickled, without the env itself."""

    overrules_users = False

    def persistent_id(self, value: Any) -> int | None:
        return 0 if isinstance(value, gymnasium.Env) else super().persistent_id(value)


def copier_of(env: Env) -> Callable[[], Env] | None:
    """Return a function that makes copies of `env` in this process; None if there can be none."""
    try:
        copier = pickling.copier_of(env, _EnvCopier)
        copier()
    except Exception:  # It holds a lock, a socket or a handle.
        return None
    return copier


def copy_of(env: Env, swaps: dict[int, Any] | None = None) -> Env:
    """Return one copy of `env`, or raise what keeps it from being copied."""
    return pickling.copier_of(env, _EnvCopier, swaps)()


def portable_copier_of(env: Env) -> Callable[[], Env]:
    """Return a function that makes copies of `env` in any process."""
    return partial(pickle.loads, pickling.dumps(env, EnvPickler))


def holds_drawing_tool(value: Any, depth: int = 2) -> bool:
    """Whether `value` is or holds one of pygame's windows, pictures or clocks."""
    if module_of(value).startswith(("pygame.surface", "pygame.time", "pygame.font")):
        return True
    if depth == 0 or isinstance(value, gymnasium.Env) or callable(value):
        return False
    parts = value if isinstance(value, dict | list | tuple) else getattr(value, "__dict__", ())
    items = parts.values() if isinstance(parts, dict) else parts
    return any(holds_drawing_tool(item, depth - 1) for item in items)


def rebuilt_parts(layer: Any) -> dict[str, Any]:
    """Return the attributes that a copy of a layer does not take over, but has to make anew."""
    if not _has_own_pickling(layer) or _holds_physics(layer):
        return {}
    return {name: value for name, value in vars(layer).items() if not _can_pickle(value)}


def _has_only_attributes(value: Any) -> bool:
    return hasattr(value, "__dict__") and not getattr(type(value), "__slots__", ())


def _has_own_pickling(value: Any) -> bool:
    kind: Any = type(value)
    return kind.__getstate__ is not object.__getstate__ or kind.__reduce__ is not object.__reduce__


def _has_users_pickling(value: Any) -> bool:
    kind: Any = type(value)
    is_usual = kind.__new__ is object.__new__ and kind.__reduce__ is object.__reduce__
    if not (is_usual and isinstance(kind.__getstate__, FunctionType)):
        return False
    return not is_installed(kind.__getstate__.__module__) and _has_only_attributes(value)


def _holds_physics(layer: Any) -> bool:
    return is_mujoco_data(vars(layer).get("data"))  # Its parts must stay together.


def _reduce_whole(value: Any) -> Any:
    """Pickle all attributes. What cannot be pickled is made anew, and gets its settings back."""
    if not rebuilt_parts(value):
        return _blank(value, dict(vars(value)))
    settings = settings_of(value, _can_pickle)
    kind: Any = type(value)
    if kind.__getstate__ is EzPickle.__getstate__:
        arguments, keywords = compat.env_arguments(value)
        return (
            partial(kind, *arguments, **keywords),
            (),
            settings,
            None,
            None,
            apply_settings,
        )
    recipe = value.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
    state = recipe[2] if len(recipe) > 2 else None
    return *recipe[:2], (state, settings), None, None, _refill


def _can_pickle(value: Any) -> bool:
    try:
        _AttributePickler(io.BytesIO()).dump(value)
    except Exception:
        return False
    return True


def _blank(value: Any, fields: dict[str, Any]) -> Any:
    return object.__new__, (type(value),), fields, None, None, _fill


def _fill(value: Any, fields: dict[str, Any]) -> None:
    vars(value).update(fields)


def _refill(value: Any, saved: tuple[Any, dict[Any, Any]]) -> None:
    state, settings = saved
    if state is not None:
        getattr(value, "__setstate__", vars(value).update)(state)
    apply_settings(value, settings)


def is_view_of_library(value: Any) -> bool:
    """Whether `value` is an array whose memory belongs to MuJoCo or a library like it."""
    base = value.base if isinstance(value, np.ndarray) else None
    while isinstance(base, np.ndarray):
        base = base.base
    return module_of(base).startswith("mujoco") or type(base).__name__ == "PyCapsule"


def _reduce_drawing_tool(tool: Any) -> Any:
    import pygame

    if isinstance(tool, pygame.Surface):
        layout: Any = "RGBA" if tool.get_flags() & pygame.SRCALPHA else "RGB"
        return _surface, (pygame.image.tobytes(tool, layout), tool.get_size(), layout)
    return type(tool), ()


def _surface(*picture: Any) -> Any:
    import pygame

    return pygame.image.frombytes(*picture)


def _is_live(value: Any) -> bool:
    return isinstance(value, gymnasium.Env) or is_mujoco_data(value)


def _reads_live(function: Any) -> bool:
    return isinstance(function, FunctionType) and any(map(_is_live, globals_of(function).values()))


def has_method_on_global_env(kind: type) -> bool:
    """Whether a class reaches an env through a global variable, as no copy of it could."""
    own = (each for each in kind.__mro__ if not is_defined_in(each, "gymnasium"))
    return any(_reads_live(method) for each in own for method in vars(each).values())


def plain_fields(env: Env) -> list[dict[str, Any]]:
    """Return a copy of the numbers, texts and arrays that each layer keeps."""
    own = {name: detached(value) for name, value in vars(env).items() if is_plain(value)}
    return [own, *(plain_fields(env.env) if isinstance(env, gymnasium.Wrapper) else [])]


def plays_alike(first: Env, second: Env) -> bool:
    """Whether two envs agree in a short trial, and in the numbers that they keep."""
    return difference("", _trial(first), _trial(second)) is None


def _trial(env: Env) -> list[Any]:
    actions = detached(env.action_space)
    actions.seed(0)
    seen = [detached(env.reset(seed=1)[0])]
    for _ in range(_TRIAL_STEPS):
        seen.append(detached(env.step(actions.sample())[:4]))
        if any(seen[-1][2:]):
            break
    return [seen, plain_fields(env)]
