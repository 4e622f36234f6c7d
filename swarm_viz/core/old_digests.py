"""Short texts that tell when a user's code has been edited. Comments and its name do not count."""

import dis
import hashlib
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import is_dataclass
from functools import partial
from itertools import islice
from types import CodeType, FunctionType, MethodType, SimpleNamespace
from typing import Any

import numpy as np

from swarm_viz.core.settings import is_plain, plain_data
from swarm_viz.core.stored import is_built_in

_LIBRARIES = ("swarm_viz", "gymnasium", "numpy", "builtins", "abc", "typing", "functools")
_MOST_KEYS = 200


def digest(value: Any) -> str:
    """Sum up plain data."""
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def class_digest(kind: type) -> str:
    """Sum up a class's own code, and the constants in capitals that it reads."""
    reading = Reading()
    code = reading.of_class(kind)
    return digest([code, [item for item in reading.data.items() if item[0].isupper()]])


class Reading:
    """What users' functions and objects are made of.

    Attributes:
        code: A digest of their code; None if all of it is a library's.
        data: By name, a digest of each value that they keep or read from outside.
    """

    def __init__(self, *parts: Any) -> None:
        self.data: dict[str, str] = {}
        self._seen: set[int] = set()
        found = [described for part in parts if (described := self._of_part(part))]
        self.code = digest(found) if found else None

    def of_class(self, kind: type) -> list[Any]:
        """Describe the methods that a class itself defines."""
        found = []
        for name, member in sorted(vars(kind).items()):
            member = getattr(member, "fget", getattr(member, "__func__", member))
            if isinstance(member, FunctionType) and member.__module__ == kind.__module__:
                found.append((name, self._of_function(member)))
            elif not name.startswith("__"):
                self._note(name, member)
        return found

    def _of_part(self, part: Any) -> list[Any]:
        if isinstance(part, partial):
            for name, value in [*enumerate(part.args), *part.keywords.items()]:
                self._note(f"argument {name}", value)
            return self._of_part(part.func)
        if isinstance(part, MethodType):
            return self._of_part(part.__func__) + self._of_part(part.__self__)
        if isinstance(part, FunctionType):
            return self._of_function(part) if _is_users(part) else []
        kind = part if isinstance(part, type) else type(part)
        found = [self.of_class(each) for each in kind.__mro__ if _is_users(each)]
        for name, value in {} if part is kind else getattr(part, "__dict__", {}).items():
            if isinstance(value, FunctionType | partial):
                found += self._of_part(value)
            elif not is_built_in(kind) and name != "_seed":
                self._note(name, value)
        return found

    def _of_function(self, function: FunctionType) -> list[Any]:
        """Describe a function, with the functions beside it that it uses."""
        if id(function) in self._seen:
            return ["again"]
        self._seen.add(id(function))
        codes = _codes(function.__code__)
        parts: list[Any] = [(c.co_code, c.co_names, _literals(c, function.__doc__)) for c in codes]
        defaults = {"defaults": function.__defaults__, **(function.__kwdefaults__ or {})}
        for name, value in (globals_of(function) | closure_of(function) | defaults).items():
            if isinstance(value, FunctionType) and value.__module__ == function.__module__:
                parts.append(self._of_function(value))
            else:
                self._note(name, value)
        return parts

    def _note(self, name: str, value: Any, depth: int = 2) -> None:
        is_record = isinstance(value, SimpleNamespace | Namespace) or (
            is_dataclass(value) and not isinstance(value, type) and hasattr(value, "__dict__")
        )
        if hasattr(value, "__array__") and not isinstance(value, type):
            with suppress(Exception):  # A tensor may refuse.
                array = np.asarray(value)
                content = array.tolist() if array.dtype.hasobject else array.tobytes()
                if not array.dtype.hasobject or is_plain(content):
                    self._add(name, content)
        elif (is_record or isinstance(value, dict)) and depth:
            fields = vars(value) if is_record else value
            for key in islice(fields, _MOST_KEYS):
                self._note(f"{name}.{key}", fields[key], depth - 1)
        elif value is None or is_plain(value):
            self._add(name, plain_data(value))

    def _add(self, name: str, content: Any) -> None:
        data = content if isinstance(content, bytes) else repr(content).encode()
        self.data[name] = digest([self.data.get(name), hashlib.sha256(data).hexdigest()])


def globals_of(function: FunctionType) -> dict[str, Any]:
    """Return the globals that a function reads."""
    steps = (step for code in _codes(function.__code__) for step in dis.get_instructions(code))
    names = {step.argval for step in steps if step.opname == "LOAD_GLOBAL"}
    return {
        name: function.__globals__[name] for name in sorted(names & function.__globals__.keys())
    }


def closure_of(function: FunctionType) -> dict[str, Any]:
    """Return the variables that a function shares with the one that made it."""
    variables = {}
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
    return str(getattr(code, "__module__", "builtins")).partition(".")[0] not in _LIBRARIES
