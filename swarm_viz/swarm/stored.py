"""The fixed names under which files know the built-in parts, whatever the code calls them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from types import FunctionType
from typing import Any, NamedTuple, TypeVar

from swarm_viz.swarm.checks import describe

Part = TypeVar("Part")


class Declaration(NamedTuple):
    """What files say of one class, without its bases. `stored` explains the fields."""

    tag: str
    version: int
    state: Mapping[str, str]
    tuning: type | None
    uses: tuple[type, ...]

    def rules_of(self, part: Any) -> list[Any]:
        """Return the version, and then the values of the tuning that a part or its class has."""
        rules: list[Any] = [self.version]
        if self.tuning is not None:
            rules.extend(_values_of(part.tuning, self.tuning))
        return rules


DECLARATIONS: dict[Any, Declaration] = {}


def stored(
    tag: str,
    *,
    version: int = 1,
    state: str = "",
    renamed: Mapping[str, str] | None = None,
    tuning: type | None = None,
    uses: tuple[type, ...] = (),
) -> Callable[[Part], Part]:
    """Declare how a built-in class or function is stored.

    A planner keeps the numbers that its rules depend on in one frozen dataclass, as its class
    attribute `tuning`. It reads them from `self.tuning`, and hands that to its parts, which
    declare none of their own:

        @dataclass(frozen=True)
        class Tuning:
            patience: int = 400

        @stored("Climber", state="_best", tuning=Tuning)
        class Climber(Planner):
            tuning = Tuning()

    An ablation is then `planner.tuning = replace(Tuning(), patience=0)` before the search, or
    the same line in a subclass. A tuning is set-up and not state, so no checkpoint holds it.

    Args:
        tag: Its name in files, which never changes.
        version: Raise it whenever the part's rules or the meaning of its state change. A search
            that was saved under another version goes on from its best line.
        state: The keys of its state, separated by spaces. Each is an attribute of that name.
        renamed: More of its state, as `{attribute: key}`, where the two differ.
        tuning: The dataclass of its attribute `tuning`. The values of its fields, in their order,
            count as part of the version. They are numbers, or tuples or dataclasses of numbers.
            A subclass with more to tune extends the dataclass, and declares that.
        uses: The classes of the parts that it makes when a search begins.
    """

    def declare(part: Part) -> Part:
        keys = {key: key for key in state.split()} | dict(renamed or {})
        DECLARATIONS[part] = Declaration(tag, version, keys, tuning, uses)
        return part

    return declare


def tag_of(value: Any) -> str:
    """Return the tag of a built-in class, function or object; the plain name of a user's."""
    part = value if isinstance(value, type | FunctionType) else type(value)
    return DECLARATIONS[part].tag if part in DECLARATIONS else describe(value)


def is_built_in(kind: type) -> bool:
    """Whether a class is this package's own, and not a user's."""
    return kind.__module__.partition(".")[0] == "swarm_viz"


def declared_state(kind: type) -> dict[str, str]:
    """Return the key of each attribute that a class or one of its bases declares."""
    declarations = [DECLARATIONS[base] for base in reversed(kind.__mro__) if base in DECLARATIONS]
    return {name: key for declared in declarations for name, key in declared.state.items()}


def _values_of(tuning: Any, kind: type) -> Iterator[Any]:
    """Yield the values of the fields that the dataclass `kind` has, with inner ones unpacked."""
    for field in fields(kind):
        value = getattr(tuning, field.name)
        if is_dataclass(value):
            yield from _values_of(value, type(value))
        elif isinstance(value, tuple):
            yield from value
        else:
            yield value
