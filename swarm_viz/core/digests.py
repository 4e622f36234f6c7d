"""Short texts that tell when a user's code has been edited. Comments and its name do not count."""

import dis
import hashlib
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, MethodType
from typing import Any

import numpy as np

from swarm_viz.core.settings import is_plain, plain_data, plain_setting

_LIBRARIES = ("swarm_viz", "gymnasium", "numpy", "builtins", "abc", "typing", "functools")


def digest(value: Any) -> str:
    """Sum up plain data."""
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def class_digest(kind: type) -> str:
    """Sum up a class's own code, and the constants in capitals that it reads."""
    return digest(_Reader(variables=False).of_class(kind))


def code_digest(*parts: Any) -> str | None:
    """Sum up users' functions, and the classes of their objects; None if there are none.

    That includes the numbers, texts and arrays that they read from outside.
    """
    reader = _Reader(variables=True)
    found = [described for part in parts if (described := reader.of_part(part))]
    return digest(found) if found else None


class _Reader:
    def __init__(self, variables: bool) -> None:
        self._variables = variables
        self._seen: set[int] = set()

    def of_part(self, part: Any) -> list[Any]:
        if isinstance(part, partial):
            given = [*part.args, *part.keywords.items()]
            return [self.of_part(part.func), *map(self._of_argument, given)]
        if isinstance(part, MethodType):
            return self.of_part(part.__func__) + self.of_part(part.__self__)
        if isinstance(part, FunctionType):
            return self._of_function(part) if _is_users(part) else []
        kind = part if isinstance(part, type) else type(part)
        classes = [self.of_class(each) for each in kind.__mro__ if _is_users(each)]
        kept = {} if part is kind else getattr(part, "__dict__", {})
        functions = [x for x in kept.values() if isinstance(x, FunctionType) and _is_users(x)]
        return classes + [self._of_function(function) for function in functions]

    def of_class(self, kind: type) -> list[Any]:
        members = {
            name: getattr(x, "fget", getattr(x, "__func__", x)) for name, x in vars(kind).items()
        }
        return [
            (name, self._of_function(member) if callable(member) else plain_data(member))
            for name, member in sorted(members.items())
            if (name.isupper() and is_plain(member))
            or (isinstance(member, FunctionType) and member.__module__ == kind.__module__)
        ]

    def _of_argument(self, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return hashlib.sha256(value.tobytes()).hexdigest()
        if isinstance(value, tuple):
            return [self._of_argument(item) for item in value]
        return self.of_part(value) if callable(value) else plain_setting(value)

    def _of_function(self, function: FunctionType) -> list[Any]:
        """Describe a function, with the values and the functions beside it that it uses."""
        if id(function) in self._seen:
            return ["again"]
        self._seen.add(id(function))
        codes = list(_codes(function.__code__))
        parts: list[Any] = [(c.co_code, c.co_names, _literals(c, function.__doc__)) for c in codes]
        outside = {name: function.__globals__.get(name) for c in codes for name in c.co_names}
        if self._variables:
            outside |= _own_variables(function)
        # What it assigns to is a counter or a cache, and no setting.
        steps = (step for code in codes for step in dis.get_instructions(code))
        written = {step.argval for step in steps if step.opname in ("STORE_GLOBAL", "STORE_DEREF")}
        for name, value in sorted(outside.items()):
            is_fixed = isinstance(value, int | float | str | tuple | np.ndarray | np.generic)
            if isinstance(value, FunctionType) and value.__module__ == function.__module__:
                parts.append(self._of_function(value))
            elif self._variables and is_fixed and name not in written:
                parts.append(self._of_argument(value))
            elif not self._variables and name.isupper() and is_plain(value):
                parts.append((name, plain_data(value)))
        return parts


def _own_variables(function: FunctionType) -> dict[str, Any]:
    variables = {"defaults": function.__defaults__, **(function.__kwdefaults__ or {})}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # It is not set yet.
            variables[name] = cell.cell_contents
    return variables


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _codes(inner)


def _literals(code: CodeType, docstring: str | None) -> list[Any]:
    # The order of a set's members differs from process to process.
    return [
        sorted(map(repr, value)) if isinstance(value, frozenset) else value
        for value in code.co_consts
        if not isinstance(value, CodeType) and value not in (None, docstring)
    ]


def _is_users(code: Any) -> bool:
    return str(code.__module__).partition(".")[0] not in _LIBRARIES
