"""Digests of all that users' functions and objects are made of: their code, and their data."""

import copyreg
import hashlib
import importlib.util
import inspect
import io
import os
import sys
import warnings
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property, lru_cache, partial
from pathlib import Path
from types import (
    FunctionType,
    GeneratorType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any

import numpy as np

from swarm_viz.core.bytecode import closure_of, globals_of, listing_of
from swarm_viz.core.stored import tag_of

# What a value is by itself, and the values inside it by name.
Opened = tuple[Any, Mapping[str, Any]]

MAX_OBJECTS = 500_000
MAX_BYTES = 2**32
# Beyond these, values share one digest with what holds them.
_MOST_NAMES, _MOST_FIELDS, _MOST_ITEMS = 4_000, 256, 32
_LARGEST_FILE = 2**26
_LONGEST_PATH = 1024

_SCALARS = frozenset({type(None), bool, int, float, complex, str, bytes})
# Their code is not read. Ours has rules with versions, and a replay shows a change in the others.
_KNOWN = frozenset({"swarm_viz", "numpy", "gymnasium", *sys.stdlib_module_names})
# Their objects show, log or wait, and decide no result.
_BYSTANDERS = frozenset(
    {
        *("_thread", "threading", "multiprocessing", "concurrent", "asyncio", "queue", "_queue"),
        *("logging", "tqdm", "pygame", "matplotlib", "PIL.ImageTk", "tkinter", "weakref"),
        *("IPython", "ipykernel", "ipywidgets", "bokeh", "holoviews", "panel", "streamz"),
        *("distributed", "_abc", "typing"),
    }
)


def digest(value: Any) -> str:
    """Sum up plain data."""
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


@dataclass
class Contents:
    """What some values are made of.

    Attributes:
        digests: A digest of each value that they hold or read, by its dotted name.
        unread: The names of those that could not be read.
        texts: The texts among them.
    """

    digests: dict[str, str] = field(default_factory=dict)
    unread: list[str] = field(default_factory=list)
    texts: set[str] = field(default_factory=set)


def contents_of(roots: Mapping[str, Any], open_own: Callable[[Any], Opened | None]) -> Contents:
    """Read values, and all that they reach: attributes, closures, globals and named files.

    Args:
        roots: The values, by name.
        open_own: Opens the values that the caller knows better, and gives None for the others.
    """
    contents, reader = Contents(), _Reader(open_own)
    summaries: dict[str, list[str]] = {}
    waiting = deque((name, value, True) for name, value in roots.items())
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Some objects warn when they are asked for their state.
        while waiting:
            name, value, is_named = waiting.popleft()
            lines = summaries.setdefault(name, [])
            try:
                summary, inside = reader.open(value, place=(name, len(lines)))
            except Exception:  # It is a handle to something outside Python, or too large.
                contents.unread.append(name)
                summary, inside = None, {}
                if reader.is_spent:
                    break
            lines.append(repr(summary))
            if isinstance(value, str | os.PathLike):
                contents.texts.add(str(value))
            most = _MOST_ITEMS if isinstance(value, list | tuple | deque) else _MOST_FIELDS
            if is_named and len(inside) <= most and len(summaries) + len(waiting) < _MOST_NAMES:
                waiting.extend((f"{name}.{key}", item, True) for key, item in inside.items())
            else:
                waiting.extend((name, item, False) for item in inside.values())
    contents.digests = {name: digest(lines) for name, lines in summaries.items()}
    return contents


class _Reader:
    """Opens one value after another, each only once."""

    def __init__(self, open_own: Callable[[Any], Opened | None]) -> None:
        self._open_own = open_own
        self._places: dict[int, tuple[Any, Any]] = {}
        self._objects = self._bytes = 0

    @property
    def is_spent(self) -> bool:
        """Whether it has read as much as it may."""
        return self._objects > MAX_OBJECTS or self._bytes > MAX_BYTES

    def open(self, value: Any, place: Any) -> Opened:
        """Open a value that stands at `place`. Raise if it cannot be read."""
        self._objects += 1
        self._bytes += value.nbytes if isinstance(value, np.ndarray) else 0
        if self.is_spent:
            raise MemoryError
        if isinstance(value, str | os.PathLike):
            return ("text", str(value)), _named_files([str(value)])
        if type(value) in _SCALARS or isinstance(value, np.number | np.bool_):
            return _number(value), {}
        # Whether two equal tuples are one object is chance.
        if type(value) not in (tuple, frozenset):
            if id(value) in self._places:
                return ("as at", self._places[id(value)][0]), {}
            self._places[id(value)] = place, value  # Kept, so that its id stays its own.
        return self._open_own(value) or _open_code(value) or _open_data(value)


def _number(value: Any) -> Any:
    if isinstance(value, bytes):
        return hashlib.sha256(value).digest()
    return value.item() if isinstance(value, np.generic) else value


def _package(module: Any) -> str:
    return str(module).partition(".")[0]


def _is_installed(module: Any) -> bool:
    """Whether a module is a library's, and not one that the user edits."""
    if module in ("__main__", "__mp_main__"):
        return False
    file = getattr(sys.modules.get(module), "__file__", None)
    return _package(module) in _KNOWN or "-packages" in str(file)


def _named_files(texts: Any) -> dict[str, Any]:
    """Return what is in the files that some of these texts name."""
    found: dict[str, Any] = {}
    for text in texts:
        with suppress(OSError, ValueError):
            if 0 < len(text) < _LONGEST_PATH and (path := Path(text)).is_file():
                facts = path.stat()
                is_small = facts.st_size <= _LARGEST_FILE
                content = path.read_bytes() if is_small else (facts.st_size, facts.st_mtime_ns)
                found[f"the file {path.name}"] = content
    return found


def _open_code(value: Any) -> Opened | None:
    if isinstance(value, FunctionType):
        return _open_function(value)
    if isinstance(value, type):
        return _open_class(value)
    if isinstance(value, ModuleType):
        return value.__name__, _source_of(value.__name__)
    if isinstance(value, MethodType):
        return "method", {"method": value.__func__, "self": value.__self__}
    if isinstance(value, partial):
        return sorted(value.keywords), {"function": value.func, "args": value.args} | value.keywords
    if isinstance(value, property | cached_property | staticmethod | classmethod):
        names = ("fget", "fset", "func", "__func__")
        return "member", {name: getattr(value, name, None) for name in names}
    if isinstance(value, GeneratorType):
        frame = value.gi_frame
        place = None if frame is None else frame.f_lasti
        return (listing_of(value.gi_code).steps, place), inspect.getgeneratorlocals(value)
    # A cache or a compiler gives the values of the function inside it.
    is_decorator = callable(value) and "__wrapped__" in getattr(value, "__dict__", ())
    if is_decorator and _is_installed(type(value).__module__):
        return type(value).__name__, {"function": value.__wrapped__}
    return None


def _open_function(function: FunctionType) -> Opened:
    module = function.__globals__.get("__name__")
    inside = closure_of(function) | vars(function)
    if _package(module) in _KNOWN:
        return tag_of(function), inside
    listing = listing_of(function.__code__)
    if not _is_installed(module):
        inside |= globals_of(function) | _named_files(listing.texts)
        for name in listing.imports:
            inside |= _source_of(name)
        inside |= {"defaults": function.__defaults__, **(function.__kwdefaults__ or {})}
    return listing.steps, _with_members_of_modules(inside, listing.names)


def _with_members_of_modules(values: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    """Put what a function takes from a user's module, like `config.RATE`, in the module's place."""
    found, seen = {}, set()
    waiting = deque(values.items())
    while waiting:
        key, value = waiting.popleft()
        if not isinstance(value, ModuleType) or _is_installed(value.__name__):
            found[key] = value
        elif value not in seen:
            seen.add(value)
            waiting.extend((f"{key}.{n}", vars(value)[n]) for n in names if n in vars(value))
    return found


def _source_of(module: str) -> dict[str, Any]:
    """Return the file of a user's module, which need not have been imported."""
    with suppress(ImportError, ValueError):
        spec = importlib.util.find_spec(module if module in sys.modules else _package(module))
        if spec and _package(module) not in _KNOWN and "-packages" not in str(spec.origin):
            return _named_files([spec.origin or ""])
    return {}


def _open_class(kind: type) -> Opened:
    if _package(kind.__module__) in _KNOWN:
        return tag_of(kind), {}
    if _is_installed(kind.__module__):
        return (kind.__name__, _methods_of(kind)), {}
    members = {
        name: member
        for name, member in vars(kind).items()
        if not isinstance(member, MemberDescriptorType)
        and (isinstance(member, FunctionType) or not name.startswith("__"))
    }
    return sorted(members) or kind.__name__, {"bases": kind.__bases__} | members


@lru_cache
def _methods_of(kind: type) -> str:
    """Sum up the code of an installed class, which may be a user's own package."""
    owners = [each for each in kind.__mro__ if _package(each.__module__) not in _KNOWN]
    members = [member for each in owners for _, member in sorted(vars(each).items())]
    return digest([listing_of(m.__code__).steps for m in members if isinstance(m, FunctionType)])


def _open_data(value: Any) -> Opened:
    kind = type(value)
    if isinstance(value, np.ndarray) and not np.ma.isMaskedArray(value):
        return _open_array(value)
    if kind in (list, tuple, deque):
        return _open_items(list(value))
    if kind in (set, frozenset):
        return _open_items(sorted(value, key=_rank))
    if kind in (dict, MappingProxyType):
        return _open_mapping(value)
    if isinstance(value, Enum):
        return (kind.__name__, value.name), {"value": value.value}
    if hasattr(kind, "__dlpack__") and hasattr(kind, "__array__"):  # A tensor.
        return _open_array(np.asarray(value.detach().cpu() if hasattr(kind, "detach") else value))
    if isinstance(value, io.IOBase):
        is_input = not value.closed and value.readable() and not value.writable()
        return "file", _named_files([str(getattr(value, "name", ""))] if is_input else [])
    if _package(kind.__module__) in _BYSTANDERS:
        return kind.__name__, {}
    return _open_by_pickling(value)


def _open_array(array: Any) -> Opened:
    if array.dtype.hasobject:
        return array.shape, {"items": array.ravel().tolist()}
    data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    return (array.dtype.str, array.shape, hashlib.sha256(data.data).digest()), {}


def _open_items(items: list[Any]) -> Opened:
    if len(items) > _MOST_ITEMS and set(map(type, items)) <= _SCALARS:
        return digest(items), {}
    return len(items), {str(index): item for index, item in enumerate(items)}


def _open_mapping(mapping: Mapping[Any, Any]) -> Opened:
    if not all(map(_is_literal, mapping)):
        return "pairs", {"keys": list(mapping), "values": list(mapping.values())}
    named = {key if isinstance(key, str) else f"[{key!r}]": item for key, item in mapping.items()}
    names = sorted(named)
    if len(names) > _MOST_FIELDS:
        return digest(names), {"values": [named[name] for name in names]}
    return names, {name: named[name] for name in names}


def _is_literal(value: Any) -> bool:
    return type(value) in _SCALARS or (type(value) is tuple and all(map(_is_literal, value)))


def _rank(member: Any) -> str:
    """Order a set's members alike in every process."""
    if _is_literal(member):
        return repr(member)
    return digest(contents_of({"": member}, lambda value: None).digests)


def _open_by_pickling(value: Any) -> Opened:
    """Open an object as `pickle` would, so that its `__getstate__` says what counts."""
    reduce = copyreg.dispatch_table.get(type(value))
    recipe: Any = value.__reduce_ex__(4) if reduce is None else reduce(value)
    if isinstance(recipe, str):
        return recipe, {}
    _, arguments, state, items, pairs = (*recipe, None, None, None)[:5]
    inside = {"state": state}
    if isinstance(state, dict) and all(isinstance(name, str) for name in state):
        inside = dict(sorted(state.items()))
    inside |= {"its class": type(value), "its arguments": arguments}
    if items is not None:
        inside["its items"] = list(items)
    if pairs is not None:
        inside["its entries"] = dict(pairs)
    return list(inside), inside
