"""Describing a planner's options as plain data, for the record."""

import hashlib
import inspect
import json
import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from swarm_viz.swarm.checks import spelling
from swarm_viz.swarm.stateful import Stateful
from swarm_viz.swarm.stored import declared_state, is_built_in, tag_of


class UsersText(str):
    """A text that was given to a user's own class. It may be a key or a path."""


def shareable(settings: Any) -> Any:
    """Return settings for a file or a page, with a digest in place of each `UsersText`."""
    if isinstance(settings, UsersText):
        return f"text {hashlib.sha256(settings.encode(errors='replace')).hexdigest()[:16]}"
    if isinstance(settings, dict):
        return {name: shareable(value) for name, value in settings.items()}
    if isinstance(settings, list):
        return [shareable(value) for value in settings]
    return settings


def _as_users(data: Any) -> Any:
    if isinstance(data, dict):
        return {k: v if k == "class" else _as_users(v) for k, v in data.items()}
    if isinstance(data, list):
        return [_as_users(item) for item in data]
    return UsersText(data) if isinstance(data, str) else data


def keywords_of(cls: type) -> list[str]:
    """Return the named arguments of a class's constructor and of its bases'."""
    return list(_keywords_of(cls))


@lru_cache
def _keywords_of(cls: type) -> list[str]:
    signatures = [inspect.signature(vars(c)["__init__"]) for c in cls.__mro__ if _has_init(c)]
    named = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
    names = {p.name for s in signatures for p in s.parameters.values() if p.kind in named}
    return sorted(names - {"self"})


def own_arguments(part: object) -> dict[str, Any]:
    """Return the plain data that a user's class takes and keeps under the same names."""
    kept = {name: vars(part).get(name) for name in _own_keywords(type(part))}
    return {name: plain_data(value) for name, value in kept.items() if is_plain(value)}


def derived_attributes(part: Stateful) -> dict[str, Any]:
    """Return a new object's own plain data, if it keeps an argument under some other name."""
    if vars(part).keys() >= set(_own_keywords(type(part))):
        return {}
    known = {*keywords_of(type(part)), *declared_state(type(part)), *part._not_saved}
    return {k: plain_data(v) for k, v in vars(part).items() if k not in known and is_plain(v)}


def is_plain(value: Any, depth: int = 0) -> bool:
    """Whether a value is a number or a text, or an array or a filled container of these."""
    if isinstance(value, list | tuple | dict):
        items = value.items() if isinstance(value, dict) else value
        return bool(value) and depth < 4 and all(is_plain(item, depth + 1) for item in items)
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "biuf"
    return isinstance(value, int | float | str | np.number | np.bool_)


def plain_data(value: Any) -> Any:
    """Return a value that `is_plain` as JSON data, with a digest in place of a long one."""
    text = json.dumps(_listed(value))
    if len(text) > 500:
        return f"data {hashlib.sha256(text.encode()).hexdigest()[:16]}"
    return _as_users(json.loads(text))


def _listed(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple | dict):
        return [_listed(item) for item in (value.items() if isinstance(value, dict) else value)]
    return plain_setting(value)


def _own_keywords(cls: type) -> list[str]:
    ours = {name for kind in cls.__mro__ if is_built_in(kind) for name in keywords_of(kind)}
    return [name for name in keywords_of(cls) if name not in ours]


def flattened(settings: Any, prefix: str = "") -> dict[str, Any]:
    """Return nested settings by dotted names. A game's name is reduced to its spelling."""
    if not isinstance(settings, dict):
        is_name = type(settings) is str and prefix.endswith("name.")
        return {prefix[:-1]: spelling(settings) if is_name else settings}
    parts = (flattened(value, f"{prefix}{name}.") for name, value in settings.items())
    return {name: value for part in parts for name, value in part.items()}


def differences(there: Mapping[str, Any], here: Mapping[str, Any]) -> dict[str, str]:
    """Say, by name, how two sets of flattened settings differ."""
    return {
        name: f"{name} is {there.get(name)!r:.80} there and {here.get(name)!r:.80} here"
        for name in {**here, **there}
        if there.get(name) != here.get(name)
    }


def _has_init(cls: type) -> bool:
    return inspect.isfunction(vars(cls).get("__init__"))


def plain_setting(value: Any, depth: int = 0) -> Any:
    """Return a setting as JSON data. An object becomes its class and constructor arguments."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist() if value.size <= 100 else f"array of shape {value.shape}"
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | tuple) and len(value) <= 100 and depth < 4:
        return [plain_setting(item, depth + 1) for item in value]
    if callable(value) or depth >= 4 or not hasattr(value, "__dict__"):
        return tag_of(value)
    arguments = [name for name in keywords_of(type(value)) if name in vars(value) and name != "env"]
    plain = {name: plain_setting(vars(value)[name], depth + 1) for name in arguments}
    for name in plain.keys() & _own_keywords(type(value)):
        plain[name] = _as_users(plain[name])
    return {"class": tag_of(value)} | plain
