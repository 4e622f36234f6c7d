"""Opening arrays, containers and other objects."""

import copyreg
import hashlib
import io
import mmap
import pickle
import random
import weakref
import zlib
from collections import deque
from collections.abc import Mapping
from enum import Enum
from itertools import chain
from types import MappingProxyType
from typing import Any

import numpy as np

from swarm_viz.tasks.objects.code import Opened
from swarm_viz.tasks.objects.files import named_files
from swarm_viz.tasks.objects.modules import package_of

SCALARS = frozenset({type(None), bool, int, float, complex, str, bytes})
# The most that a list or an array may hold, and a dict or an object, to get a digest for each.
MOST_ITEMS = 32
MOST_FIELDS = 256

_BULK_LEAVES = SCALARS | {np.float64, np.float32, np.int64, np.int32, np.bool_, np.ndarray}
_BULK_DEPTH = 6
_MOST_IN_BULK = 20_000_000
_MOST_PATHS = 2_000
# By package, the classes whose objects show, log or wait, and so decide no result.
_BYSTANDERS = {
    "_thread": ("lock", "RLock"),
    "threading": ("Thread", "Event", "Condition", "Semaphore", "Barrier"),
    "multiprocessing": ("Pool", "SemLock", "Event", "Queue", "SimpleQueue"),
    "concurrent": ("Executor",),
    "asyncio": ("AbstractEventLoop", "Event", "Lock"),
    "queue": ("Queue",),
    "_queue": ("SimpleQueue",),
    "_abc": ("_abc_data",),
    "_csv": ("writer",),
    "os": ("_Environ",),
    "logging": ("Logger", "LoggerAdapter", "Handler"),
    "tqdm": ("tqdm",),
    "pygame": ("Surface", "Clock", "Font", "Sound"),
    "matplotlib": ("Figure", "Axes", "Line2D", "AxesImage"),
    "IPython": ("DisplayHandle",),
    "holoviews": ("Stream", "DynamicMap"),
    "streamz": ("Stream", "Streaming"),
    "distributed": ("Client",),
    "stable_baselines3": ("Distribution", "Logger"),  # It keeps the last call's distribution.
}
_WIDGETS = ("ipywidgets", "panel", "bokeh")
# Whatever else a process draws moves these, and no seed of ours fixes them.
GLOBAL_DICE = [getattr(draw, "__self__", None) for draw in (random.random, np.random.rand)]


def open_data(value: Any, is_named: bool) -> Opened:
    """Open a value that is no code. `is_named` says that its parts may get digests of their own."""
    kind = type(value)
    if isinstance(value, np.ndarray) and not np.ma.isMaskedArray(value):
        return _open_array(value, is_named)
    if kind in (list, tuple, deque):
        return _open_items(list(value))
    if kind in (set, frozenset):
        return _open_items(sorted(value, key=_rank))
    if kind in (dict, MappingProxyType):
        return _open_mapping(value)
    if isinstance(value, Enum):
        return (kind.__name__, value.name), {"value": value.value}
    if isinstance(value, weakref.ref):
        return "reference", {"to": value()}
    if isinstance(value, io.IOBase):
        is_input = not value.closed and value.readable() and not value.writable()
        return "file", named_files([str(getattr(value, "name", ""))] if is_input else [])
    return _open_of_a_library(value, is_named) or _open_by_pickling(value)


def is_on_disk(array: Any) -> bool:
    """Whether an array is the whole of a read-only map, which is known by its file."""
    return isinstance(array.base, mmap.mmap) and getattr(array, "mode", None) == "r"


def _open_array(array: Any, is_named: bool) -> Opened:
    form = array.dtype.str, array.shape
    if is_on_disk(array):
        return (form, array.offset), named_files([array.filename])
    if array.dtype.hasobject or (is_named and array.size <= MOST_ITEMS):
        # An objective may write its point into an array that also holds its constants.
        count, items = _open_items(array.ravel().tolist())
        return (form, count), items
    data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    return (form, zlib.crc32(data.data)), {}


def _open_items(items: list[Any]) -> Opened:
    may_be_paths = 0 < len(items) <= _MOST_PATHS and isinstance(items[0], str)
    if len(items) > MOST_ITEMS and not may_be_paths and (whole := _in_bulk(items)):
        return whole, {}
    return len(items), {str(index): item for index, item in enumerate(items)}


def _in_bulk(items: list[Any]) -> bytes | None:
    """Sum up a table of plain data at the speed of C; None if it holds anything else."""
    level = items
    for _ in range(_BULK_DEPTH):
        kinds = set(map(type, level))
        if not kinds <= _BULK_LEAVES | {list, tuple, dict} or len(level) > _MOST_IN_BULK:
            return None
        if np.ndarray in kinds and any(type(x) is np.ndarray and x.dtype.hasobject for x in level):
            return None
        if kinds <= _BULK_LEAVES:
            written = io.BytesIO()
            pickler = pickle.Pickler(written, 4)
            pickler.fast = True  # Which equal values are one object must not count.
            pickler.dump(items)
            return hashlib.sha256(written.getbuffer()).digest()
        inner = (x for x in level if type(x) not in _BULK_LEAVES)
        level = list(
            chain.from_iterable([*x, *x.values()] if type(x) is dict else x for x in inner)
        )
    return None


def _open_mapping(mapping: Mapping[Any, Any]) -> Opened:
    if len(mapping) > MOST_FIELDS or not all(map(_is_literal, mapping)):
        keys = sorted(mapping) if set(map(type, mapping)) == {str} else list(mapping)
        return "pairs", {"keys": keys, "values": [mapping[key] for key in keys]}
    named = {key if isinstance(key, str) else f"[{key!r}]": item for key, item in mapping.items()}
    # A key that is no name may be a path, which is read like any other text.
    texts = {f"(key {key})": key for key in mapping if type(key) is str and not key.isidentifier()}
    return sorted(named), dict(sorted((named | texts).items()))


def _is_literal(value: Any) -> bool:
    return type(value) in SCALARS or (type(value) is tuple and all(map(_is_literal, value)))


def _rank(member: Any) -> str:
    """Order a set's members alike in every process, if their texts show what they are."""
    return repr(sorted(map(_rank, member)) if isinstance(member, frozenset) else member)


def _open_of_a_library(value: Any, is_named: bool) -> Opened | None:
    """Open the objects whose pickles hold too much, differ between processes, or fail."""
    kind = type(value)
    bases = {(package_of(base.__module__), base.__name__) for base in kind.__mro__}
    is_bystander = any(name in _BYSTANDERS.get(package, ()) for package, name in bases)
    if is_bystander or any(value is dice for dice in GLOBAL_DICE):
        return kind.__name__, {}
    if package_of(kind.__module__) in _WIDGETS:
        return kind.__name__, {"value": getattr(value, "value", None)}
    if ("torch", "Tensor") in bases:
        tensor = value.detach().cpu()
        is_unknown_to_numpy = "bfloat" in str(tensor.dtype)
        return _open_array(np.asarray(tensor.float() if is_unknown_to_numpy else tensor), is_named)
    if hasattr(kind, "__dlpack__") and hasattr(kind, "__array__"):
        return _open_array(np.asarray(value), is_named)
    if ("torch", "ScriptModule") in bases:
        return value.code, {"weights": dict(value.state_dict())}
    if ("scipy", "cKDTree") in bases:
        return "tree", {"data": value.data, "boxsize": value.boxsize}
    if ("numpy", "NpzFile") in bases:
        return "arrays", named_files([value.zip.filename])
    return None


def _open_by_pickling(value: Any) -> Opened:
    """Open an object as `pickle` would, so that its `__getstate__` says what counts."""
    reduce = copyreg.dispatch_table.get(type(value))
    recipe: Any = value.__reduce_ex__(4) if reduce is None else reduce(value)
    if isinstance(recipe, str):
        return recipe, {}
    _, arguments, state, items, pairs = (*recipe, None, None, None)[:5]
    inside = {"(state)": state}
    if isinstance(state, dict) and all(isinstance(name, str) for name in state):
        inside = dict(sorted(state.items()))
    inside |= {"(class)": type(value), "(arguments)": arguments}
    if items is not None:
        inside["(items)"] = list(items)
    if pairs is not None:
        inside["(entries)"] = dict(pairs)
    return list(inside), inside
