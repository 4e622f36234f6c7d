"""Named arrays with one row per walker."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self, TypeAlias, TypeVar
from weakref import ref

import numpy as np
from numpy.typing import NDArray

from swarm_viz.swarm.checks import did_you_mean, known_keywords, whole_number

Array: TypeAlias = NDArray[Any]


def object_array(items: Iterable[Any]) -> Array:
    """Return a 1-D array with one element per item, even if the items are sequences."""
    return np.fromiter(items, dtype=object)


def as_indices(rows: Array | Sequence[int], n: int) -> Array:
    """Return indices, or a mask over `n` rows, as a flat array of indices."""
    indices = np.asarray(rows)
    if indices.dtype.kind == "i" and indices.ndim == 1:
        return indices
    if indices.size == 0:
        return np.zeros(0, int)
    if indices.dtype.kind == "b":
        return np.asarray(np.arange(n)[indices.reshape(-1)])
    return indices.reshape(-1)


def _cast(name: str, array: Array, dtype: np.dtype[Any]) -> Array:
    if array.dtype == dtype or dtype.kind in "OUS":
        return array
    try:
        with np.errstate(all="ignore"):
            cast = array.real.astype(dtype) if dtype.kind != "c" else array.astype(dtype)
            # Rounding to a narrower float is ordinary; overflowing it is not.
            rounds = dtype.kind == "f" and array.dtype.kind in "fiu"
            kept = np.isfinite(cast) == np.isfinite(array) if rounds else cast == array
    except (TypeError, ValueError, OverflowError):
        kept = np.zeros(array.shape, dtype=bool)
    if not np.all(kept):
        raise ValueError(
            f"The field {name!r} holds {dtype}, which cannot keep {array[~kept].tolist()[0]!r}. "
            "Round or clip the values, or declare a wider dtype."
        )
    return cast


class States:
    """Named arrays with one row per walker, read as attributes.

    A field keeps its dtype and row shape: whole floats fit an integer field, while a lossy cast
    or a wrong length is an error. A scalar fills the whole field.

    Args:
        batch_size: The number of walkers, `n`.
        state_dict: Fields to fill with zeros, as `{name: {"dtype": ..., "size": row_shape}}`.
        **arrays: Fields with their values, each of shape `(n, ...)`.

    Examples:
        >>> states = States(3, {"dt": {"dtype": int}}, rewards=[0.5, 1.0, 2.0])
        >>> states.update(dt=[1.0, 2.0, 3.0]).dt
        array([1, 2, 3])
    """

    _defaults: ClassVar[Mapping[str, tuple[type, float]]] = {}
    # The fields are the instance's attributes, which Python reads far faster than __getattr__.
    __slots__ = ("__dict__", "__weakref__", "_filled", "_n")
    _n: int
    _filled: dict[str, Array]  # The arrays that the constructor made for the defaults.

    def __init__(
        self,
        batch_size: int,
        state_dict: Mapping[str, Mapping[str, Any]] | None = None,
        **arrays: Any,
    ) -> None:
        n = whole_number("batch_size", batch_size)
        object.__setattr__(self, "_n", n)
        fields = vars(self)
        for name, (dtype, fill) in self._defaults.items():
            fields[name] = np.zeros(n, dtype)
            if fill:
                fields[name].fill(fill)
        object.__setattr__(self, "_filled", fields.copy())
        for name, spec in (state_dict or {}).items():
            self._check_name(name)
            if not isinstance(spec, Mapping):
                raise TypeError(
                    f"state_dict[{name!r}] must be like {{'dtype': int, 'size': 3}}, got {spec!r}."
                )
            known_keywords(f"state_dict[{name!r}]", spec, ["dtype", "size"])
            sizes = () if spec.get("size") is None else np.atleast_1d(spec["size"])
            shape = [whole_number(f"The size of {name!r}", size) for size in sizes]
            fields[name] = np.zeros((n, *shape), dtype=spec.get("dtype", float))
        self.update(**arrays)

    @classmethod
    def _unchecked(cls, n: int, arrays: dict[str, Array]) -> Self:
        states = cls.__new__(cls)
        object.__setattr__(states, "_n", n)
        vars(states).update(arrays)
        return states

    @property
    def n(self) -> int:
        """The number of walkers."""
        return self._n

    def update(self, /, **arrays: Any) -> Self:
        """Replace or add fields, and return self. If one is refused, none changes."""
        vars(self).update({name: self._fit(name, value) for name, value in arrays.items()})
        return self

    def take(self, rows: Array | Sequence[int]) -> Self:
        """Return new States that hold copies of the given rows: indices, or an `(n,)` mask."""
        rows = as_indices(rows, self._n)
        # Fields that share an array, like a function's states and observations, are copied once.
        copies: dict[int, Array] = {}
        fields = {}
        for name, array in vars(self).items():
            copy = copies.get(id(array))
            if copy is None:
                copy = copies[id(array)] = array.take(rows, 0)
            fields[name] = copy
        return self._unchecked(len(rows), fields)

    def put(self, row: int, single: "States") -> None:
        """Overwrite one row, in place, with the only row of `single`."""
        for name, array in vars(self).items():
            if name in single:
                array[row] = single[name][0]

    def copy(self) -> Self:
        """Return new States that share their arrays with these until a field is replaced."""
        return self._unchecked(self._n, vars(self))

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        """Stack the rows of several States. A field that a part lacks is zero in its rows."""
        examples = {name: array for part in parts for name, array in part.items()}

        def column(part: Self, name: str) -> Array:
            if name in part:
                return part[name]
            return np.zeros((part.n, *examples[name].shape[1:]), examples[name].dtype)

        stacked = {name: np.concatenate([column(p, name) for p in parts]) for name in examples}
        return cls._unchecked(sum(part.n for part in parts), stacked)

    def items(self) -> Iterable[tuple[str, Array]]:
        """The fields, as pairs of name and array."""
        return vars(self).items()

    def _check_name(self, name: str) -> None:
        if name.startswith("_") or hasattr(States, name):
            raise ValueError(f"{name!r} is reserved and cannot name a field; choose another name.")

    def _fit(self, name: str, value: Any) -> Array:
        try:
            array = np.asarray(value)
        except ValueError:  # Rows of different lengths, such as emulator states.
            array = object_array(value)
        old = vars(self).get(name)
        if old is not None and array.shape == old.shape and array.dtype == old.dtype:
            return array
        if old is None:
            self._check_name(name)
        elif old.dtype == object and old.ndim == 1 and array.ndim > 1:
            array = object_array(array)
        row_shape = array.shape[1:] if old is None else old.shape[1:]
        if array.ndim == 0:
            array = np.full((self._n, *row_shape), array)
        if array.shape != (self._n, *row_shape):
            raise ValueError(
                f"The field {name!r} needs shape {(self._n, *row_shape)}, one row per walker, "
                f"but got shape {array.shape}."
            )
        return array if old is None else _cast(name, array, old.dtype)

    def __getattr__(self, name: str) -> Array:
        fields = vars(self)
        hint = "" if name.startswith("_") else did_you_mean(name, fields)
        raise AttributeError(
            f"{type(self).__name__} has no field {name!r}.{hint} "
            f"Its fields are: {', '.join(fields)}."
        )

    def __setattr__(self, name: str, value: Any) -> None:
        vars(self)[name] = self._fit(name, value)

    def __getitem__(self, name: str) -> Array:
        field: Array = vars(self)[name]
        return field

    def __reduce__(self) -> tuple[Any, ...]:
        return unchecked, (type(self), self._n, vars(self))

    def __iter__(self) -> Iterator[str]:
        return iter(vars(self))

    def __contains__(self, name: object) -> bool:
        return name in vars(self)

    def __len__(self) -> int:
        return self._n

    def __repr__(self) -> str:
        fields = "".join(f", {k}: {v.dtype}{list(v.shape)}" for k, v in vars(self).items())
        return f"{type(self).__name__}(n={self._n}{fields})"


class StatesEnv(States):
    """What an environment knows of each walker after a move.

    Attributes:
        states: `(n,)` snapshots of a simulator, or the `(n, dims)` points of a function.
        observs: `(n, ...)` what each walker sees.
        rewards: `(n,)` the reward of the last move, or a function's value.
        oobs: `(n,)` true for dead walkers, which cannot go on.
        terminals: `(n,)` true where the episode is over, by its rules or by a cap.
        truncations: `(n,)` true where a cap on its length ended the episode.
        frames: `(n,)` frames played in the last move.
        points: `(n,)` for simulators: the game's own reward, before any clipping.
        lives: `(n,)` for Atari games: the lives left.
        step_infos: `(n,)` for simulators: each info dict. A search keeps only what it tracks.
    """

    _defaults: ClassVar = {
        "rewards": (np.float64, 0),
        "oobs": (bool, False),
        "terminals": (bool, False),
        "truncations": (bool, False),
        "frames": (np.int64, 1),
    }


class StatesModel(States):
    """What a model chose for each walker.

    Attributes:
        actions: `(n, ...)` the action to play.
        dt: `(n,)` for how many simulator steps to hold it.
    """

    _defaults: ClassVar = {"dt": (np.int64, 1)}


class StatesWalkers(States):
    """What the swarm knows of each walker.

    Attributes:
        cum_rewards: `(n,)` the reward that walkers are compared by.
        scores: `(n,)` the game's own score so far, or a function's value.
        episode_frames: `(n,)` the length of the walker's line of play.
        nodes: `(n,)` the walker's node in the history tree.
        distances: `(n,)` the distance to a random companion.
        virtual_rewards: `(n,)` reward and distance, combined.
        sources: `(n,)` the walker that each one copies; its own index if it stays.
        outcomes: `(n,)` how its last move turned out, as a number; see `Report.outcomes`.
        decisions: `(n,)` what the planner did with it then, as a number; see `Report.decisions`.
    """

    _defaults: ClassVar = {
        "cum_rewards": (np.float64, 0),
        "scores": (np.float64, 0),
        "episode_frames": (np.int64, 0),
        "nodes": (np.int64, 0),
        "distances": (np.float64, 0),
        "virtual_rewards": (np.float64, 1),
        "sources": (np.int64, 0),
        "outcomes": (np.int8, 0),
        "decisions": (np.int32, 0),
    }

    def __new__(cls, batch_size: int = 0, state_dict: Any = None, **arrays: Any) -> Self:
        states = super().__new__(cls)
        _EXISTING.add(ref(states, _EXISTING.discard))
        return states


# Through this a history tree learns which walkers are still held, by anyone and in any container.
# It is no WeakSet, which cleans up in Python code, where an interrupt would be lost.
_EXISTING: set[ref[StatesWalkers]] = set()


def count_held_groups() -> int:
    """Return how many groups of walkers exist in this process."""
    return len(_EXISTING)


def held_nodes() -> list[Array]:
    """Return the tree nodes of all the walkers that exist in this process, from any search."""
    groups = (reference() for reference in _EXISTING.copy())
    found = (vars(group).get("nodes") for group in groups if group is not None)
    return [nodes for nodes in found if nodes is not None]


AnyStates = TypeVar("AnyStates", bound=States)


def unchecked(kind: type[AnyStates], n: int, fields: dict[str, Array]) -> AnyStates:
    """Return States of arrays that are known to fit, without the cost of checking them."""
    return kind._unchecked(n, fields)


def with_fields(states: AnyStates, **fields: Array) -> AnyStates:
    """Return a copy of `states` with some fields replaced by arrays that are known to fit."""
    return states._unchecked(states.n, vars(states) | fields)


def is_as_filled(states: States, name: str) -> bool:
    """Whether a field still has its default, since nobody has given it or written into it."""
    filled = getattr(states, "_filled", {})
    is_same = name in filled and filled[name] is states[name]
    return is_same and bool((states[name] == states._defaults[name][1]).all())


def pop_field(states: States, name: str) -> Array | None:
    """Remove a field and return it; None if there is no such field."""
    field: Array | None = vars(states).pop(name, None)
    return field
