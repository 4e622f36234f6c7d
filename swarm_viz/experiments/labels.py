"""The names that a comparison's table gives to planners, games and the values of options."""

import os
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from swarm_viz.experiments.table import Label
from swarm_viz.planners.base import Planner
from swarm_viz.swarm.checks import describe
from swarm_viz.swarm.stored import is_built_in
from swarm_viz.tasks.objects.settings import UsersText, keywords_of, plain_setting, shareable

AnyLabel = TypeVar("AnyLabel", bound=Label)


class MadeLabel(str):
    """A label that was made from a value, and so may show a user's key or path.

    Attributes:
        shared: The label that a file may hold.
    """

    shared: str


def shared(label: AnyLabel) -> AnyLabel | str:
    """Return a label as a file may hold it."""
    return label.shared if isinstance(label, MadeLabel) else label


def made_label(value: Any) -> Label:
    """Return the label of an option's value, which knows how a file may hold it."""
    label = label_of(value)
    if not isinstance(label, str):
        return label
    return _made(label, str(label_of(_without_texts(value))))


def _made(label: str, for_files: str) -> MadeLabel:
    made = MadeLabel(label)
    made.shared = for_files
    return made


def _without_texts(value: Any) -> Any:
    """Return a value for labels alone, with a digest in the place of each of the user's texts."""
    if isinstance(value, str | os.PathLike):
        return shareable(UsersText(os.fsdecode(value)))
    if isinstance(value, partial):
        keywords = {k: _keyword(value.func, k, v) for k, v in value.keywords.items()}
        return partial(value.func, **keywords)
    if isinstance(value, Mapping):
        return {key: _without_texts(item) for key, item in value.items()}
    if isinstance(value, np.ndarray) and value.size <= 100:
        return _without_texts(value.tolist())
    if isinstance(value, list | tuple):
        return list(map(_without_texts, value))
    plain = plain_setting(value)
    if shareable(plain) == plain:
        return value
    return shareable(plain)


def _keyword(function: Any, name: str, value: Any) -> Any:
    """A word that chooses between our own options, like a strategy's name, is no secret."""
    is_ours = isinstance(function, type) and is_built_in(function) and name in keywords_of(function)
    if is_ours and isinstance(value, str) and value.isidentifier():
        return value
    return _without_texts(value)


def labelled(name: str, given: Any) -> dict[str, Any]:
    """Return one, a list or a dict of planners or games, by their labels."""
    if isinstance(given, Mapping):
        pairs = [(str(label), item) for label, item in given.items()]
    else:
        pairs = [(_made(_name(item), _shared_name(item)), item) for item in _listed(given)]
    if not pairs:
        raise ValueError(f"{name} is empty; give at least one.")
    found: dict[str, Any] = {}
    for label, item in pairs:
        if isinstance(item, Planner):
            raise TypeError(
                f"{name} holds a ready {describe(item)}, but each run needs a new planner. In "
                "planners, pass a name, a class or `lambda env, **options: Swarm(env, **options)`."
            )
        if label in found:
            raise ValueError(f"{name} has {label!r} twice; pass a dict to give each its own label.")
        found[label] = item
    return found


def _listed(given: Any) -> list[Any]:
    if isinstance(given, str | Planner) or not isinstance(given, Iterable):
        return [given]
    if isinstance(given, set | frozenset):  # It has no order of its own.
        return sorted(given, key=_name)
    return list(given)


def _name(item: Any) -> str:
    if isinstance(item, partial):
        keywords = ", ".join(f"{k}={plain_setting(v)}" for k, v in item.keywords.items())
        return f"{_name(item.func)}({keywords})"
    name = item if isinstance(item, str) else getattr(item, "name", None)
    return str(name).strip() if isinstance(name, str) else describe(item)


def _shared_name(item: Any) -> str:
    if isinstance(item, partial):
        return _name(_without_texts(item))
    name = _name(item)
    return Path(name).name if os.path.isfile(name) else name  # noqa: PTH113


def label_of(value: Any) -> Label:
    """Return a number, a text or None as it is, and anything else as the call that makes it."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None:
        return None
    for kind in (bool, int, float, str):
        if isinstance(value, kind):
            return kind(value)
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, partial):
        return f"{label_of(value.func)}({_keywords(value.keywords)})"
    plain = value if isinstance(value, Mapping) else plain_setting(value)
    if isinstance(plain, Mapping):
        given = {k: v for k, v in plain.items() if k != "class" and v is not None}
        return f"{plain.get('class', 'dict')}({_keywords(given)})"
    if isinstance(plain, list):
        return f"[{', '.join(str(label_of(item)) for item in plain)}]"
    return str(plain)


def _keywords(given: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={label_of(value)}" for name, value in given.items())
