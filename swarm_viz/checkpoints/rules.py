"""The rules that a search ran under, so that a checkpoint can tell when they have changed."""

import json
from collections.abc import Iterator
from typing import Any

from swarm_viz.core.digests import class_digest
from swarm_viz.core.stateful import Stateful
from swarm_viz.core.stored import DECLARATIONS, is_built_in

Rules = dict[str, Any]
USERS_PART = "your "


def rules_of(planner: object) -> Rules:
    """Return, by tag, each built-in part's version and constants, and a digest of users' code."""
    rules: Rules = {}
    for kind in _classes_of(planner, set()):
        if (declared := DECLARATIONS.get(kind)) is not None:
            rules[declared.tag] = [declared.version, *declared.constants()]
        elif not is_built_in(kind) and issubclass(kind, Stateful):
            rules[USERS_PART + kind.__name__] = class_digest(kind)
    return dict(json.loads(json.dumps(rules)))


def changed_parts(saved: Rules, present: Rules) -> list[str]:
    """Name the parts whose rules differ, or that only one side has."""
    return [tag for tag in {**present, **saved} if saved.get(tag) != present.get(tag)]


def _classes_of(part: object, seen: set[int]) -> Iterator[type]:
    seen.add(id(part))
    for kind in type(part).__mro__:
        yield kind
        yield from DECLARATIONS[kind].uses if kind in DECLARATIONS else ()
    for value in vars(part).values():
        if isinstance(value, Stateful) and id(value) not in seen:
            yield from _classes_of(value, seen)
