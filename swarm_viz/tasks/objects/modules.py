"""Telling whose code something is: this package's, a library's or the user's."""

import sys
from functools import cache
from typing import Any

# Their code is not read. Ours has rules with versions, and a replay shows a change in the others.
KNOWN_PACKAGES = frozenset({"swarm_viz", "numpy", "gymnasium", *sys.stdlib_module_names})


def package_of(module: Any) -> str:
    """Return the first part of a module's name."""
    return str(module).partition(".")[0]


def module_of(value: Any) -> str:
    """Return the module of a value's class; SWIG's types have none."""
    return str(getattr(type(value), "__module__", ""))


def is_defined_in(code: Any, *modules: str) -> bool:
    """Whether a class or a function belongs to one of some modules, or to a module inside one.

    Examples:
        >>> from json import JSONDecoder
        >>> [is_defined_in(JSONDecoder, name) for name in ("json", "json.decoder", "js")]
        [True, True, False]
    """
    return _lies_in(str(getattr(code, "__module__", "")), modules)


@cache
def _lies_in(module: str, parents: tuple[str, ...]) -> bool:
    return any(module == parent or module.startswith(f"{parent}.") for parent in parents)


def is_installed(module: Any) -> bool:
    """Whether an imported module is a library's, and not one that the user edits."""
    if module in ("__main__", "__mp_main__"):
        return False
    return is_library_file(module, getattr(sys.modules.get(module), "__file__", None))


def is_library_file(module: Any, file: str | None) -> bool:
    """Whether the module with this name and this file is a library's."""
    return package_of(module) in KNOWN_PACKAGES or "-packages" in str(file)
