"""Reading a user's code for draws that no trial can repeat.

A constructor is never called, as it may write files or open a device.
"""

import dataclasses
import inspect
import re
from collections.abc import Iterator
from functools import partial
from types import FunctionType, ModuleType
from typing import Any

from swarm_viz.tasks.objects.bytecode import closure_of, globals_of, listing_of, words_of
from swarm_viz.tasks.objects.kinds import is_generator
from swarm_viz.tasks.objects.modules import is_defined_in, is_installed, package_of

_LIBRARIES = ("gymnasium", "minigrid", "swarm_viz")
_RESETS = ("reset", "restart")

# These match the text that `words_of` gives.
_MAKER = r"(?:default_rng|RandomState|Random|Generator|PRNGKey)"
_MADE = re.compile(rf"\b{_MAKER} ([^=]*?\(\)(?: \(\)| ;)*)(?: (?:self )?=(\w+))?")
_SEEDED_GLOBAL = re.compile(r"\b(numpy \.)?random \.seed # \(\)")
_GENERATOR = rf"random|rng|random_state|{_MAKER} [^=]*?\(\)(?: ;)?"
_DRAWING_NAME = (
    r"rand(?!om )\w*|(?!np_)\w+_rand(?!om \.)\w*|random(?! \.)|urandom|rvs|secrets|choices?"
    r"|integers|normal|permutation|sample|shuffle|uniform|bernoulli|multinomial"
)
_OPTIONS = re.compile(r"(?<!\.reset \$seed )\$options ")


def drawn_once(kind: type) -> set[str]:
    """Return the attributes that a class's constructor may fill by chance, with no literal seed.

    An empty name stands for a draw that cannot be followed to one attribute.
    """
    return set(_drawn(_text_of(kind, _constructors(kind))))


def draws_by_options(kind: type) -> bool:
    """Whether a class's reset draws and reads its options, which may change what it draws."""
    text = _text_of(kind, _methods(kind, *_RESETS))
    return bool(_OPTIONS.search(text) and _draws(text))


def _draws(text: str) -> list[re.Match[str]]:
    """Find each use of a generator, and each function or method that is named like a draw."""
    generators = "|".join([_GENERATOR, *(rf"\b{name}" for _, name in _MADE.findall(text) if name)])
    use = rf"(?:{generators}) \.(?!{_MAKER}|seed |PCG|SeedSequence)\w+"
    return list(re.finditer(rf"{use}|(?<![\w$=<])(?<!self \.)(?:{_DRAWING_NAME})(?= )", text))


def _drawn(text: str) -> Iterator[str]:
    made = _MADE.findall(text)
    # The text before a draw that has a literal seed.
    seeded = [rf"{_MAKER} # \(\)"]
    if all(arguments == "# ()" for arguments, _ in made):
        seeded += [rf"\b{name}" for _, name in made if name and f"<{name}>" not in text]
    seeded += [rf"(?<![.\w]){module}random" for module in _SEEDED_GLOBAL.findall(text)]
    for draw in _draws(text):
        if re.search(rf"(?:{'|'.join(seeded)}) \.\w+$", text[: draw.end()]):
            continue
        stored = re.match(r"[^=;]* self =(\w+) (?!(self )?=)", text[draw.end() :])
        is_plain = stored is not None and f".{stored[1]} " not in text
        yield stored[1] if stored and is_plain else ""


def _constructors(kind: type) -> list[Any]:
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    # A parent's constructor counts only if it is called.
    first = [*_methods(kind, "__init__")[:1], *_methods(kind, "__post_init__")]
    return [*first, *(field.default_factory for field in fields)]


def _methods(kind: type, *names: str) -> list[Any]:
    own = [vars(each) for each in kind.__mro__ if not is_defined_in(each, *_LIBRARIES)]
    return [each[name] for each in own for name in names if name in each]


def _text_of(kind: type, starts: list[Any]) -> str:
    """Return the words of some functions, and of all that they name in the user's own modules."""
    words: list[str] = []
    seen = set()
    waiting = [(kind, start) for start in starts]
    for owner, value in waiting:
        if id(value) in seen:
            continue
        seen.add(id(value))
        if is_generator(getattr(value, "__self__", None)):  # As after `from random import gauss`.
            words.append("random .draw ;")
        elif isinstance(value, partial | staticmethod | classmethod):
            waiting.append((owner, value.func if isinstance(value, partial) else value.__func__))
        elif not _is_followed(getattr(value, "__module__", None), kind):
            continue
        elif isinstance(value, type):
            waiting += [(value, each) for each in _constructors(value)]
        elif isinstance(value, FunctionType):
            words += words_of(value.__code__, partial(_spell_global, value.__globals__))
            if any(value is start for start in starts):  # Its caller may have passed any generator.
                words += [f"<{name}>" for name in inspect.signature(value).parameters]
            waiting += _named_by(value, owner, kind)
    return " ".join(words) + " "


def _named_by(function: FunctionType, owner: type, kind: type) -> Iterator[tuple[type, Any]]:
    """Yield what a function may call, each with the class whose methods that may call in turn."""
    # What a reset draws, it draws again for each episode.
    names = [name for name in listing_of(function.__code__).names if name not in _RESETS]
    values = list((globals_of(function) | closure_of(function)).values())
    for value in values:
        if isinstance(value, ModuleType) and _is_followed(value.__name__, kind):
            members = [vars(value)[name] for name in names if name in vars(value)]
            values += [each for each in members if not any(each is known for known in values)]
        elif callable(value):
            yield owner, value
    for each in (owner, *(value for value in values if isinstance(value, type))):
        yield from ((each, method) for method in _methods(each, *names))


def _is_followed(module: Any, kind: type) -> bool:
    """Whether a module is the user's, or of the package of the class that is being read."""
    is_beside = package_of(module) == package_of(kind.__module__)
    return is_beside or (isinstance(module, str) and not is_installed(module))


def _spell_global(scope: dict[str, Any], name: str) -> str:
    """Spell a global by what it is, whatever its name."""
    value = scope.get(name)
    if isinstance(value, ModuleType):
        return value.__name__.rpartition(".")[2]
    if is_generator(value):
        return "rng"
    return "#" if type(value) is int else name
