"""What a function's code does and reads. Comments, docstrings and its own name do not count.

Each version of Python has other instructions, and no other module knows them.
"""

import dis
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any, NamedTuple

_IDLE = ("NOP", "RESUME", "EXTENDED_ARG")
_CONSTANT_LOADS = ("LOAD_CONST", "LOAD_SMALL_INT")
_MOST_KEPT = 4096
COMPUTED = object()  # Stands for a value that is no constant.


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


def assignments_of(method: CodeType) -> dict[str, Any]:
    """Return the attributes that a method sets, each with its constant value or `COMPUTED`."""
    found = {}
    steps = list(dis.get_instructions(method))
    for value, owner, store in zip(steps, steps[1:], steps[2:], strict=False):
        if store.opname == "STORE_ATTR":
            is_constant = value.opname in _CONSTANT_LOADS
            is_own = owner.argval == method.co_varnames[0]
            found[store.argval] = value.argval if is_constant and is_own else COMPUTED
    return found


def words_of(code: CodeType, spell_global: Callable[[str], str]) -> Iterator[str]:
    """Spell code out, so that it can be searched as text. A ";" breaks the flow.

    Examples:
        >>> def fill(y):
        ...     x = np.full(3, y)
        >>> list(words_of(fill.__code__, str))[:6]
        ['np', '.full', '#', '$y', '()', '=x']
    """
    for each in _with_inner_codes(code):
        for step in dis.get_instructions(each):
            yield from _words_of_step(step, spell_global)
        yield ";"


def _words_of_step(step: dis.Instruction, spell_global: Callable[[str], str]) -> Iterator[str]:
    name = step.opname
    value = step.argval
    if step.is_jump_target or name in ("POP_TOP", "RETURN_VALUE", "STORE_SUBSCR"):
        yield ";"
    if name in ("CALL", "CALL_KW"):
        yield "()"
    elif name in ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR"):
        yield f".{value}"
    elif name == "LOAD_GLOBAL":
        yield spell_global(value)
    elif name in _CONSTANT_LOADS and type(value) is int:
        yield "#"
    elif name.startswith(("LOAD_FAST", "LOAD_DEREF", "STORE_")) and value is not None:
        # From Python 3.13 on, one instruction may do two things.
        variables = value if isinstance(value, tuple) else [value]
        for verb, variable in zip(re.findall("LOAD|STORE", name), variables, strict=False):
            mark = {"LOAD": "$", "STORE": "="}[verb]
            yield variable if variable == "self" else mark + variable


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
