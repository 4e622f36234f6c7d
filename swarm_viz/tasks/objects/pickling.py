"""Copying users' objects and sending them to workers, without changing their classes.

cloudpickle sends a class from a notebook or a script by value. When such a pickle is loaded in the
process that defined the class, it overwrites the class's methods with copies that see a frozen copy
of their globals. So the package uses cloudpickle only through this module.
"""

import io
import pickle
import weakref
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from types import CellType, FunctionType, ModuleType
from typing import Any, TypeVar

import cloudpickle

from swarm_viz import compat

Value = TypeVar("Value")

_defined_here: weakref.WeakSet[type] = weakref.WeakSet()
_received: weakref.WeakSet[type] = weakref.WeakSet()


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Writes pickles for any process. They leave a class as it is where it was defined."""

    def reducer_override(self, value: Any) -> Any:
        recipe = super().reducer_override(value)
        if not isinstance(value, type):
            return recipe
        careful = compat.with_class_filler(recipe, lambda fill: partial(_fill_class, fill))
        if careful is None:
            return recipe
        if value not in _received:
            _defined_here.add(value)
        return careful


def _fill_class(fill: Callable[[type, Any], object], cls: type, state: Any) -> None:
    if cls not in _defined_here:
        _received.add(cls)
        fill(cls, state)


def dumps(value: Any, pickler: type[Pickler] = Pickler) -> bytes:
    """Pickle a value for another process, which reads it with `pickle.loads`."""
    file = io.BytesIO()
    pickler(file).dump(value)
    return file.getvalue()


class Copier(Pickler):
    """Writes pickles for this process, which share the original's classes and globals."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.shared: dict[int, Any] = {}

    def persistent_id(self, value: Any) -> int | None:
        is_code = isinstance(value, FunctionType) and not self._has_own_data(value)
        if is_code or isinstance(value, type | ModuleType):
            self.shared[id(value)] = value
        return id(value) if id(value) in self.shared else None

    def reducer_override(self, value: Any) -> Any:
        # A closure may hold the very object that is being copied, so it is copied along.
        if isinstance(value, CellType):
            with suppress(ValueError):  # Its variable is not set yet.
                return _cell, (), {"cell_contents": value.cell_contents}, None, None, _set_all
            return _cell, ()
        if not isinstance(value, FunctionType):
            return super().reducer_override(value)
        own = self.own_globals(value)
        scope = value.__globals__
        self.shared[id(scope)] = scope
        names = ("__defaults__", "__kwdefaults__", "__dict__", "__name__", "__qualname__")
        state = {name: getattr(value, name) for name in names}, own
        parts = value.__code__, scope, value.__closure__, bool(own)
        return _function, parts, state, None, None, _fill_function

    def own_globals(self, function: FunctionType) -> dict[str, Any]:
        """Return the globals of a function that must be copied along with it."""
        return {}

    def _has_own_data(self, function: FunctionType) -> bool:
        is_local = "<" in function.__qualname__  # A lambda, or defined inside a function.
        has_variables = is_local and (function.__closure__ or function.__defaults__)
        return bool(has_variables or self.own_globals(function))


def _cell() -> CellType:
    return CellType()


def _function(code: Any, scope: dict[str, Any], cells: Any, is_own: bool) -> FunctionType:
    return FunctionType(code, dict(scope) if is_own else scope, closure=cells)


def _set_all(value: Any, attributes: dict[str, Any]) -> None:
    for name, attribute in attributes.items():
        setattr(value, name, attribute)


def _fill_function(function: FunctionType, state: tuple[dict[str, Any], dict[str, Any]]) -> None:
    _set_all(function, state[0])
    function.__globals__.update(state[1])


class SharingUnpickler(pickle.Unpickler):
    """Reads a pickle whose persistent ids are keys of `shared`."""

    def __init__(self, data: bytes, shared: Any) -> None:
        super().__init__(io.BytesIO(data))
        self._shared = shared

    def persistent_load(self, key: Any) -> Any:
        return self._shared[key]


def copier_of(
    value: Value, copier: type[Copier] = Copier, swaps: Mapping[int, Any] | None = None
) -> Callable[[], Value]:
    """Return a function that makes copies of `value` as it is now, in this process.

    `swaps` gives, by the id of an object in `value`, what the copies hold in its place.
    """
    file = io.BytesIO()
    pickler = copier(file)
    pickler.shared.update(swaps or {})
    pickler.dump(value)
    data = file.getvalue()
    shared = pickler.shared
    return lambda: SharingUnpickler(data, shared).load()
