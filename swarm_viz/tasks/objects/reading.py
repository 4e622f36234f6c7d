"""Following all that some values reach, and giving each part a digest."""

import hashlib
import warnings
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

import numpy as np

from swarm_viz.tasks.objects.code import Opened, open_code
from swarm_viz.tasks.objects.data import MOST_FIELDS, MOST_ITEMS, SCALARS, is_on_disk, open_data
from swarm_viz.tasks.objects.digests import digest
from swarm_viz.tasks.objects.files import NamedFile, named_files

MAX_OBJECTS = 500_000
MAX_BYTES = 2**32
_MOST_NAMES = 4_000  # Beyond these, values share one digest with what holds them.

# Opens the values that a caller knows better, and gives None for the others.
Opener = Callable[[Any], Opened | None]


@dataclass
class Contents:
    """What some values are made of.

    Attributes:
        digests: A digest of each value that they hold or read, by its dotted name.
        unread: The names of those that could not be read.
        texts: The texts among them.
        files: The files that those name, with their sizes and dates, by dotted name.
    """

    digests: dict[str, str] = field(default_factory=dict)
    unread: list[str] = field(default_factory=list)
    texts: set[str] = field(default_factory=set)
    files: dict[str, tuple[NamedFile, Any]] = field(default_factory=dict)


def contents_of(roots: Mapping[str, Any], open_own: Opener) -> Contents:
    """Read values, and all that they reach: attributes, closures, globals and named files."""
    reader = _ObjectWalker(open_own)
    summaries: dict[str, list[str]] = {}
    waiting = deque((name, value, True) for name, value in roots.items())
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Some objects warn when they are asked for their state.
        while waiting:
            name, value, is_named = waiting.popleft()
            lines = summaries.setdefault(name, [])
            is_roomy = is_named and len(summaries) + len(waiting) < _MOST_NAMES
            try:
                summary, inside = reader.open(value, (name, len(lines)), is_roomy)
                lines.append(repr(summary))
            except Exception:  # It is a handle to something outside Python, or too large.
                reader.contents.unread.append(name)
                if reader.is_spent:
                    break
                continue
            most = MOST_ITEMS if type(value) in (list, tuple, deque, np.ndarray) else MOST_FIELDS
            if is_roomy and len(inside) <= most:
                waiting.extend((f"{name}.{key}", item, True) for key, item in inside.items())
            else:
                waiting.extend((name, item, False) for item in inside.values())
    reader.contents.digests = {name: digest(lines) for name, lines in summaries.items()}
    return reader.contents


class _ObjectWalker:
    """Opens one value after another, each only once."""

    def __init__(self, open_own: Opener) -> None:
        self.contents = Contents()
        self._open_own = open_own
        self._places: dict[int, tuple[Any, Any]] = {}
        self._objects = self._bytes = 0

    @property
    def is_spent(self) -> bool:
        """Whether it has read as much as it may."""
        return self._objects > MAX_OBJECTS or self._bytes > MAX_BYTES

    def open(self, value: Any, place: tuple[str, int], is_named: bool) -> Opened:
        """Open a value that stands at `place`. Raise if it cannot be read."""
        self._objects += 1
        if isinstance(value, np.ndarray) and not is_on_disk(value):
            self._bytes += value.nbytes
        if self.is_spent:
            raise MemoryError
        if isinstance(value, NamedFile):
            self.contents.files[place[0]] = value, value.stamp()
            return value.summary(), {}
        if isinstance(value, str | PurePath):
            self.contents.texts.add(str(value))
            return ("text", str(value)), named_files([value])
        if type(value) in SCALARS or isinstance(value, np.number | np.bool_):
            return _number(value), {}
        # Whether two equal tuples are one object is chance.
        if type(value) not in (tuple, frozenset):
            if id(value) in self._places:
                return ("as at", self._places[id(value)][0]), {}
            self._places[id(value)] = place, value  # Kept, so that its id stays its own.
        return self._open_own(value) or open_code(value) or open_data(value, is_named)


def _number(value: Any) -> Any:
    if isinstance(value, bytes):
        return hashlib.sha256(value).digest()
    return value.item() if isinstance(value, np.generic) else value
