"""Faithful copies of a Gymnasium env, for searches, workers and replays.

A plain pickle is not faithful. It keeps only the constructor's arguments of MuJoCo and Box2D envs,
it cuts an array loose from the one that it is a view of, and it fails on pygame's pictures.
"""

import io
import pickle
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils import EzPickle

from swarm_viz.core import pickling
from swarm_viz.core.settings import is_plain
from swarm_viz.core.states import Array
from swarm_viz.simulators.batches import detached
from swarm_viz.simulators.differences import difference

Env = gymnasium.Env[Any, Any]
_TRIAL_STEPS = 10


class EnvPickler(pickling.Pickler):
    """Writes faithful pickles of envs, for any process."""

    def reducer_override(self, value: Any) -> Any:
        if type(value) is np.ndarray and value.base is not None:
            return _reduce_view(value)
        if isinstance(value, gymnasium.Env) and _is_pickled_as_usual(value):
            return _reduce_env(value)
        if type(value).__name__ == "MujocoRenderer":  # Its viewers hold OpenGL contexts.
            return _blank(value, vars(value) | {"viewer": None, "_viewers": {}})
        return super().reducer_override(value)


class _EnvCopier(EnvPickler, pickling.Copier):
    """The same for this process."""


class _Trial(_EnvCopier):
    """Finds out whether one attribute of an env can be pickled, without the env itself."""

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


def portable_copier_of(env: Env) -> Callable[[], Env]:
    """Return a function that makes copies of `env` in any process."""
    return partial(pickle.loads, pickling.dumps(env, EnvPickler))


def holds_drawing_tool(value: Any, depth: int = 2) -> bool:
    """Whether `value` is or holds one of pygame's windows, pictures or clocks."""
    if _module_of(value).startswith(("pygame.surface", "pygame.time", "pygame.font")):
        return True
    if depth == 0 or isinstance(value, gymnasium.Env) or callable(value):
        return False
    parts = value if isinstance(value, dict | list | tuple) else getattr(value, "__dict__", ())
    items = parts.values() if isinstance(parts, dict) else parts
    return any(holds_drawing_tool(item, depth - 1) for item in items)


def _module_of(value: Any) -> str:
    return str(getattr(type(value), "__module__", ""))  # SWIG's types have none.


def _is_pickled_as_usual(env: Env) -> bool:
    kind = type(env)
    getstate: Any = kind.__getstate__
    return getstate in (object.__getstate__, EzPickle.__getstate__) and (
        kind.__reduce__ is object.__reduce__ and not getattr(kind, "__slots__", ())
    )


def _reduce_env(env: Env) -> Any:
    fields = {k: None if holds_drawing_tool(v) else v for k, v in vars(env).items()}
    if not isinstance(env, EzPickle):
        return _blank(env, fields)
    portable = {name: value for name, value in fields.items() if _can_pickle(value)}
    if len(portable) == len(fields) or "data" in fields:  # MuJoCo's parts must stay together.
        return _blank(env, fields)
    # Box2D's bodies are left to the constructor and the next reset.
    made_with = EzPickle.__getstate__(env)
    make = partial(type(env), *made_with["_ezpickle_args"], **made_with["_ezpickle_kwargs"])
    gravity = getattr(fields.get("world"), "gravity", None)
    return make, (), (portable, gravity and tuple(gravity)), None, None, _fill_box2d


def _can_pickle(value: Any) -> bool:
    try:
        _Trial(io.BytesIO()).dump(value)
    except Exception:
        return False
    return True


def _blank(value: Any, fields: dict[str, Any]) -> Any:
    return object.__new__, (type(value),), fields, None, None, _fill


def _fill(value: Any, fields: dict[str, Any]) -> None:
    vars(value).update(fields)


def _fill_box2d(env: Any, state: tuple[dict[str, Any], Any]) -> None:
    _fill(env, state[0])
    if state[1] is not None:
        env.world.gravity = state[1]


def _reduce_view(view: Array) -> Any:
    base = view.base
    if _module_of(base).startswith("mujoco") or type(base).__name__ == "PyCapsule":
        raise TypeError("it holds a view of memory that a library owns")
    if type(base) is not np.ndarray:
        return NotImplemented
    if not base.flags.c_contiguous or base.dtype.hasobject or view.size == 0:
        return NotImplemented
    offset = view.__array_interface__["data"][0] - base.__array_interface__["data"][0]
    return np.ndarray, (view.shape, view.dtype, base, offset, view.strides)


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
