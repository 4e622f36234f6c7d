"""A planner's state as JSON and raw numbers, with no pickle and no simulator state.

Text, numbers and None stand for themselves. Anything else is a list that begins with a tag.
"""

import math
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np

from swarm_viz.swarm.population import Population
from swarm_viz.swarm.states import (
    Array,
    States,
    StatesEnv,
    StatesModel,
    StatesWalkers,
    object_array,
    unchecked,
)
from swarm_viz.swarm.stored import tag_of
from swarm_viz.tasks.objects.settings import UsersText, shareable

MAX_NESTING = 64

_SCALARS = frozenset({type(None), bool, int, float, str})
_SEQUENCES = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
_MAPPINGS = {kind.__name__: kind for kind in (dict, Counter, OrderedDict)}
_FACTORIES = {kind.__name__: kind for kind in (int, float, bool, list, set, dict)}
_STATES: dict[str, type[States]] = {
    "States": States,
    "StatesEnv": StatesEnv,
    "StatesModel": StatesModel,
    "StatesWalkers": StatesWalkers,
}
_STATES_TAGS: dict[type, str] = {kind: tag for tag, kind in _STATES.items()}
_NUMERIC_KINDS = "biufcSU"
_MAX_DEPTH = MAX_NESTING - 4
# The commonest containers are not remembered, as nothing can tell a copy of one from itself.
_IMMUTABLE = frozenset({"tuple", "frozenset", "bytes", "number", "setup"})


class Encoder:
    """Copies one state into `data`, `layouts` and the value that `encode` returns.

    Args:
        replays: Whether the `states` of walkers are a simulator's, to be left out.
        setup: The objects, like functions, that a new planner has in its containers too. None
            collects them, from a new planner.
    """

    def __init__(self, replays: bool, setup: list[Any] | None) -> None:
        self.data = bytearray()
        self.layouts: dict[tuple[Any, ...], int] = {}
        self.setup = setup or []
        self._collects = setup is None
        self._replays = replays
        self._seen: dict[int, tuple[int, Any]] = {}
        self._attribute = ""

    def encode(self, value: Any, depth: int = 0) -> Any:
        """Return `value` as JSON data. Objects that are shared stay shared."""
        if type(value) in _SCALARS:
            return value
        if type(value) is UsersText:
            return shareable(value)
        if id(value) in self._seen:
            return ["same", self._seen[id(value)][0]]
        if depth > _MAX_DEPTH:
            raise self._refusal(f"data that is nested more than {_MAX_DEPTH} deep")
        node = self._node(value, depth + 1)
        if node[0] not in _IMMUTABLE:
            self._seen[id(value)] = len(self._seen), value  # Kept, so that its id stays its own.
        return node

    def _all(self, values: Iterable[Any], depth: int) -> list[Any]:
        return [v if type(v) in _SCALARS else self.encode(v, depth) for v in values]

    def _node(self, value: Any, depth: int) -> list[Any]:
        kind = type(value)
        name = type(value).__name__
        if kind is Population:
            parts = value.env_states, value.model_states, value.walkers_states
            return ["Population", *(self._states(part, depth + 1) for part in parts)]
        if isinstance(value, np.ndarray) and value.dtype == object:
            return ["objects", value.shape, *self._all(value.flat, depth)]
        if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in _NUMERIC_KINDS:
            tag = "array" if isinstance(value, np.ndarray) else "number"
            return [tag, value.dtype.str, value.shape, self._keep(value.tobytes())]
        if kind is bytes:
            return ["bytes", self._keep(value), len(value)]
        if _SEQUENCES.get(name) is kind:
            return [name, *self._all(value, depth)]
        if kind is deque:
            return [name, value.maxlen, *self._all(value, depth)]
        if _MAPPINGS.get(name) is kind:
            return [name, *self._items(value, depth)]
        if kind is defaultdict and value.default_factory in _FACTORIES.values():
            return [name, value.default_factory.__name__, *self._items(value, depth)]
        if kind in _STATES_TAGS and not (self._replays and "states" in value):
            return self._states(value, depth)
        return self._as_setup(value)

    def _items(self, mapping: dict[Any, Any], depth: int) -> list[Any]:
        if depth > 3:
            return self._all(chain.from_iterable(mapping.items()), depth)
        flat = []
        owner = self._attribute
        for key, value in mapping.items():
            self._attribute = f"{owner}.{key}" if isinstance(key, str) else owner
            flat += self._all((key, value), depth)
        self._attribute = owner
        return flat

    def _states(self, states: States, depth: int) -> list[Any]:
        # A planner may keep thousands of these, so their fields are described only once.
        left_out = "states" if self._replays and isinstance(states, StatesEnv) else None
        fields = [(name, array) for name, array in states.items() if name != left_out]
        layout = tuple([(name, array.dtype, array.shape[1:]) for name, array in fields])
        plain = [array.tobytes() for _, array in fields if array.dtype.kind in _NUMERIC_KINDS]
        others = [array for _, array in fields if array.dtype.kind not in _NUMERIC_KINDS]
        name = next(_STATES_TAGS[kind] for kind in type(states).__mro__ if kind in _STATES_TAGS)
        index = self.layouts.setdefault(layout, len(self.layouts))
        start = len(self.data)
        self.data += b"".join(plain)
        return [name, states.n, index, start, *self._all(others, depth)]

    def _keep(self, data: bytes) -> int:
        self.data += data
        return len(self.data) - len(data)

    def _as_setup(self, value: Any) -> list[Any]:
        index = next((i for i, known in enumerate(self.setup) if known is value), len(self.setup))
        if index == len(self.setup):
            if not self._collects or isinstance(value, States):
                raise self._refusal(f"an object of the class {type(value).__name__}")
            self.setup.append(value)
        return ["setup", index, tag_of(value)]

    def _refusal(self, what: str) -> TypeError:
        return TypeError(
            f"A checkpoint cannot hold planner{self._attribute}, which has {what}. Keep progress "
            "in numbers, text, arrays and plain containers, or leave out `checkpoint`."
        )

    def layout_table(self) -> list[Any]:
        """Return `layouts` as JSON data."""
        return [[(name, t.str, shape) for name, t, shape in layout] for layout in self.layouts]


class Decoder:
    """The inverse of `Encoder`. It builds only the kinds of data that are named in this file."""

    def __init__(self, data: bytes, layouts: list[Any], setup: list[Any]) -> None:
        self._data = data
        self._layouts = layouts
        self._setup = setup
        self._seen: list[Any] = []
        self._bytes_left = len(data)

    def decode(self, node: Any) -> Any:
        """Return the value that `node` stands for."""
        if type(node) in _SCALARS:
            return node
        tag, *parts = node
        if tag == "same":
            return self._seen[parts[0]]
        value = self._value(tag, parts)
        if tag not in _IMMUTABLE:
            self._seen.append(value)
        return value

    def _value(self, tag: str, parts: list[Any]) -> Any:
        if tag in _SEQUENCES:
            return _SEQUENCES[tag](map(self.decode, parts))
        if tag in _MAPPINGS:
            return _MAPPINGS[tag](self._items(parts))
        if tag in _STATES:
            return self._states(tag, *parts)
        match tag:
            case "Population":
                return Population(*(self._states(*part) for part in parts))
            case "array":
                return self._array(*parts)
            case "number":
                return self._array(*parts)[()]
            case "bytes":
                return self._array("u1", parts[1:], parts[0]).tobytes()
            case "objects":
                return object_array(map(self.decode, parts[1:])).reshape(parts[0])
            case "deque":
                return deque(map(self.decode, parts[1:]), parts[0])
            case "defaultdict":
                return defaultdict(_FACTORIES[parts[0]], self._items(parts[1:]))
            case "setup" if [tag_of(x) for x in self._setup[parts[0] :][:1]] == parts[1:]:
                return self._setup[parts[0]]
        raise ValueError(f"it holds {tag!r} data that this planner does not know")

    def _items(self, parts: list[Any]) -> dict[Any, Any]:
        values = list(map(self.decode, parts))
        return dict(zip(values[::2], values[1::2], strict=True))

    def _array(self, dtype: str, shape: list[int], start: int) -> Array:
        kind = np.dtype(str(dtype))
        count = math.prod(map(int, shape))
        self._bytes_left -= count * kind.itemsize  # Or the same bytes could fill all memory.
        if kind.kind not in _NUMERIC_KINDS or count < 0 or self._bytes_left < 0:
            raise ValueError(f"an array of {kind} and shape {shape} does not fit its data")
        if count * kind.itemsize == 0:
            return np.zeros(shape, kind)
        return np.frombuffer(self._data, kind, count, start).reshape(shape).copy()

    def _states(self, tag: str, n: int, layout: int, start: int, *others: Any) -> Any:
        fields = {}
        encoded = iter(others)
        for name, dtype, row_shape in self._layouts[layout]:
            if np.dtype(str(dtype)).kind in _NUMERIC_KINDS:
                fields[name] = self._array(dtype, [n, *row_shape], start)
                start += fields[name].nbytes
            else:
                fields[name] = self.decode(next(encoded))
        return unchecked(_STATES[tag], n, fields)
