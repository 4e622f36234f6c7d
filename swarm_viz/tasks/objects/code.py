"""Opening functions, classes and modules.

Names that this module adds are in brackets, so that they hide none of the user's.
"""

import importlib.util
import inspect
import sys
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from pathlib import Path, PurePath
from types import FunctionType, GeneratorType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

from swarm_viz.swarm.stored import tag_of
from swarm_viz.tasks.objects.bytecode import closure_of, globals_of, listing_of
from swarm_viz.tasks.objects.digests import digest
from swarm_viz.tasks.objects.files import named_files
from swarm_viz.tasks.objects.modules import (
    KNOWN_PACKAGES,
    is_installed,
    is_library_file,
    package_of,
)
from swarm_viz.tasks.objects.settings import is_plain

# What a value is by itself, and the values inside it by name.
Opened = tuple[Any, Mapping[str, Any]]


def open_code(value: Any) -> Opened | None:
    """Open a value if it is some kind of code."""
    if isinstance(value, FunctionType):
        return _open_function(value)
    if isinstance(value, type):
        return _open_class(value)
    if isinstance(value, ModuleType):
        return _open_module(value)
    if isinstance(value, MethodType):
        return "method", {"method": value.__func__, "self": value.__self__}
    if isinstance(value, partial):
        keywords = dict(sorted(value.keywords.items()))
        return list(keywords), {"(function)": value.func, "(args)": value.args} | keywords
    if isinstance(value, property | cached_property | staticmethod | classmethod):
        names = ("fget", "fset", "func", "__func__")
        return "member", {name: getattr(value, name, None) for name in names}
    if isinstance(value, GeneratorType):
        frame = value.gi_frame
        place = None if frame is None else frame.f_lasti
        return (listing_of(value.gi_code).steps, place), inspect.getgeneratorlocals(value)
    # A cache or a compiler gives the values of the function inside it.
    is_decorator = callable(value) and "__wrapped__" in getattr(value, "__dict__", ())
    if is_decorator and is_installed(type(value).__module__):
        return type(value).__name__, {"function": value.__wrapped__}
    return None


def _open_function(function: FunctionType) -> Opened:
    module = function.__globals__.get("__name__")
    inside = closure_of(function)
    inside |= {f"(its {name})": value for name, value in sorted(vars(function).items())}
    if package_of(module) in KNOWN_PACKAGES:
        return tag_of(function), inside
    listing = listing_of(function.__code__)
    if is_installed(module):
        return listing.steps, inside
    inside = _with_members_of_modules(globals_of(function) | inside, listing.names)
    folders = [value for value in inside.values() if issubclass(type(value), str | PurePath)]
    inside |= named_files(Path(folder, text) for folder in ("", *folders) for text in listing.texts)
    for name in listing.imports:
        inside |= _source_of(name)
    inside["(defaults)"] = function.__defaults__, function.__kwdefaults__
    return listing.steps, inside


def _with_members_of_modules(values: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    """Put what a function takes from a user's module, like `config.RATE`, in the module's place."""
    found = {}
    seen = set()
    waiting = deque(values.items())
    while waiting:
        key, value = waiting.popleft()
        if not issubclass(type(value), ModuleType) or is_installed(value.__name__):
            found[key] = value
        elif value not in seen:
            seen.add(value)
            waiting.extend((f"{key}.{n}", vars(value)[n]) for n in names if n in vars(value))
    return found


def _open_module(module: ModuleType) -> Opened:
    if is_installed(module.__name__):
        return module.__name__, {}
    public = {name: value for name, value in vars(module).items() if not name.startswith("_")}
    constants = {name: value for name, value in sorted(public.items()) if is_plain(value)}
    return module.__name__, {**_source_of(module.__name__), **constants}


def _source_of(module: str) -> Mapping[str, Any]:
    """Return the file of a user's module, which need not have been imported."""
    with suppress(ImportError, ValueError):
        spec = importlib.util.find_spec(module if module in sys.modules else package_of(module))
        if spec and not is_library_file(module, spec.origin):
            return named_files([spec.origin or ""])
    return {}


def _open_class(kind: type) -> Opened:
    if package_of(kind.__module__) in KNOWN_PACKAGES:
        return tag_of(kind), {}
    if is_installed(kind.__module__):
        return (kind.__name__, _methods_of(kind)), {}
    # A worker's copy has another order. Of two names for one method, the public one comes first.
    in_order = sorted(vars(kind).items(), key=lambda item: (item[0].startswith("_"), item[0]))
    members = {
        name: member
        for name, member in in_order
        if not isinstance(member, MemberDescriptorType)
        and (isinstance(member, FunctionType) or not name.startswith("__"))
    }
    return list(members) or kind.__name__, {"(bases)": kind.__bases__} | members


@lru_cache
def _methods_of(kind: type) -> str:
    """Sum up the code of an installed class, which may be a user's own package."""
    owners = [each for each in kind.__mro__ if package_of(each.__module__) not in KNOWN_PACKAGES]
    members = [member for each in owners for _, member in sorted(vars(each).items())]
    return digest([listing_of(m.__code__).steps for m in members if isinstance(m, FunctionType)])
