"""Copying users' objects and sending them to workers, without changing their classes.

cloudpickle sends a class from a notebook or a script by value. When such a pickle is loaded in the
process that defined the class, it overwrites the class's methods with copies that see a frozen copy
of their globals. So the package pickles only through this module.
"""

import io
import pickle
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import CellType, FunctionType, ModuleType
from typing import Any, TypeVar

import cloudpickle

Value = TypeVar("Value")

_defined_here: weakref.WeakSet[type] = weakref.WeakSet()
_received: weakref.WeakSet[type] = weakref.WeakSet()


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Writes pickles for any process. They leave a class as it is where it was defined."""

    def reducer_override(self, value: Any) -> Any:
        recipe = super().reducer_override(value)
        if not (isinstance(value, type) and isinstance(recipe, tuple) and len(recipe) == 6):
            return recipe
        if value not in _received:
            _defined_here.add(value)
        return *recipe[:5], partial(_fill_class, recipe[5])  # The last item sets the state.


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
        is_code = isinstance(value, FunctionType) and not _has_own_data(value)
        if is_code or isinstance(value, type | ModuleType):
            self.shared[id(value)] = value
        return id(value) if id(value) in self.shared else None

    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, FunctionType):
            return super().reducer_override(value)
        # A closure may hold the very object that is being copied, so it is copied along.
        self.shared[id(value.__globals__)] = value.__globals__
        cells = value.__closure__ or ()
        contents = {}
        for index, cell in enumerate(cells):
            with suppress(ValueError):  # Its variable is not set yet.
                contents[index] = cell.cell_contents
        names = ("__defaults__", "__kwdefaults__", "__dict__", "__name__", "__qualname__")
        state = {name: getattr(value, name) for name in names}, contents
        blank = value.__code__, value.__globals__, len(cells)
        return _blank_function, blank, state, None, None, _fill_function


def _has_own_data(function: FunctionType) -> bool:
    is_local = "<" in function.__qualname__  # A lambda, or defined inside a function.
    return is_local and bool(function.__closure__ or function.__defaults__)


def _blank_function(code: Any, scope: dict[str, Any], n_cells: int) -> FunctionType:
    return FunctionType(code, scope, closure=tuple(CellType() for _ in range(n_cells)))


def _fill_function(function: FunctionType, state: tuple[dict[str, Any], dict[int, Any]]) -> None:
    attributes, contents = state
    for name, value in attributes.items():
        setattr(function, name, value)
    for index, value in contents.items():
        (function.__closure__ or ())[index].cell_contents = value


class SharingUnpickler(pickle.Unpickler):
    """Reads a pickle whose persistent ids are keys of `shared`."""

    def __init__(self, data: bytes, shared: Any) -> None:
        super().__init__(io.BytesIO(data))
        self._shared = shared

    def persistent_load(self, key: Any) -> Any:
        return self._shared[key]


def copier_of(value: Value, copier: type[Copier] = Copier) -> Callable[[], Value]:
    """Return a function that makes copies of `value` as it is now, in this process."""
    file = io.BytesIO()
    pickler = copier(file)
    pickler.dump(value)
    data, shared = file.getvalue(), pickler.shared
    return lambda: SharingUnpickler(data, shared).load()
