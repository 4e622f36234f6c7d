"""What a function's code does and reads. Comments, docstrings and its own name do not count."""

import dis
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any, NamedTuple

_IDLE = ("NOP", "RESUME", "EXTENDED_ARG")
_MOST_KEPT = 4096


class Listing(NamedTuple):
    """A function's code, with that of the functions inside it.

    Attributes:
        steps: Its instructions, as text.
        names: Every global, attribute and module that it names.
        loads: The globals that it reads.
        stores: The attributes that it sets.
        imports: The modules that it imports.
        texts: Its literal texts.
    """

    steps: str
    names: tuple[str, ...]
    loads: tuple[str, ...]
    stores: tuple[str, ...]
    imports: tuple[str, ...]
    texts: tuple[str, ...]


@lru_cache(_MOST_KEPT)
def listing_of(code: CodeType) -> Listing:
    """Take a function's code apart."""
    codes = list(_with_inner_codes(code))
    steps = [_resolved(step, each) for each in codes for step in dis.get_instructions(each)]

    def arguments_of(*operations: str) -> tuple[str, ...]:
        found = {s.argval for s in steps if s.opname in operations and isinstance(s.argval, str)}
        return tuple(sorted(found))

    return Listing(
        steps=repr([(step.opname, step.argval) for step in steps if step.opname not in _IDLE]),
        names=tuple(sorted({name for each in codes for name in each.co_names})),
        loads=arguments_of("LOAD_GLOBAL", "LOAD_NAME"),
        stores=arguments_of("STORE_ATTR"),
        imports=arguments_of("IMPORT_NAME"),
        texts=arguments_of("LOAD_CONST"),
    )


def globals_of(function: FunctionType) -> dict[str, Any]:
    """Return the globals that a function reads."""
    scope = function.__globals__
    return {name: scope[name] for name in listing_of(function.__code__).loads if name in scope}


def closure_of(function: FunctionType) -> dict[str, Any]:
    """Return the variables that a function shares with the one that made it."""
    variables = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # It is not set yet.
            variables[name] = cell.cell_contents
    return variables


def _with_inner_codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _with_inner_codes(inner)


def _resolved(step: dis.Instruction, code: CodeType) -> dis.Instruction:
    """Give an instruction an argument that is the same in every process."""
    if step.opcode in dis.haslocal:  # A variable's name does not count.
        return step._replace(argval=step.arg)
    if step.arg is None or step.opcode not in dis.hasconst:
        return step
    constant = code.co_consts[step.arg]
    if isinstance(constant, frozenset):
        constant = sorted(map(repr, constant))
    return step._replace(argval=None if isinstance(constant, CodeType) else constant)
