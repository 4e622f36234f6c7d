"""Turning observations of any Gymnasium space into arrays of numbers, and back."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from swarm_viz.swarm.checks import flag, known_keywords, whole_number
from swarm_viz.swarm.states import Array
from swarm_viz.tasks.simulators import pictures

Options = Mapping[str, Any] | None

_ATARI_WIDTH = 160
_ATARI_MARGIN = 25
# Smaller grids of bytes are symbols (MiniGrid's 7x7x3), or pictures that were already scaled.
_SMALLEST_SCREEN = 96


class Preprocessor:
    """Turns observations of one space into arrays of one shape. This one changes nothing.

    A subclass writes `output_space` and `transform`, and `unpack_one` if it has an inverse.

    Args:
        space: The space of the observations.
        options: Settings, whose names and defaults are in `defaults`.

    Attributes:
        observation_space: The `Box` that holds every result of `transform`.
        shape: The shape of a result.
        size: How many numbers a result has.
    """

    # One set of options serves all the parts of a nested space.
    defaults: ClassVar[dict[str, Any]] = {"dim": 84, "grayscale": False, "zero_mean": True}

    def __init__(self, space: spaces.Space[Any], options: Options = None) -> None:
        if not isinstance(options, Mapping | None):
            raise TypeError(f"options must be a dict, like {{'dim': 42}}; got {options!r}.")
        known = [type(self), *(kind for _, kind in _registered)]
        defaults = Preprocessor.defaults | {k: v for c in known for k, v in c.defaults.items()}
        known_keywords(type(self).__name__, options or {}, defaults)
        self.space: Any = space
        self.options = defaults | self.defaults | dict(options or {})
        self.observation_space = self.output_space()
        self.shape: tuple[int, ...] = self.observation_space.shape
        self.size = math.prod(self.shape)

    def transform(self, observation: Any) -> Array:
        """Return one observation as an array of `shape`."""
        return self._as_array(observation).astype(self.observation_space.dtype)

    def transform_batch(self, observations: Iterable[Any]) -> Array:
        """Return `n` observations as an array of shape `(n, *shape)`."""
        rows = [self.transform(observation) for observation in observations]
        return np.array(rows, self.observation_space.dtype).reshape(len(rows), *self.shape)

    def unpack(self, array: Any) -> Any:
        """Undo `transform`. A batch gives a list of observations."""
        array = np.asarray(array)
        if array.shape == self.shape:
            return self.unpack_one(array)
        if array.ndim <= len(self.shape):
            raise ValueError(
                f"Expected an array of shape {self.shape} or a batch of them, found {array.shape}."
            )
        return [self.unpack(row) for row in array]

    def output_space(self) -> spaces.Box:
        """Work out `observation_space` from `space` and `options`."""
        if isinstance(self.space, spaces.MultiBinary):
            return spaces.Box(0, 1, self.space.shape, np.int8)
        if not isinstance(self.space, spaces.Box):
            raise TypeError(f"{type(self).__name__} needs a Box, got {self.space}.")
        return self.space

    def unpack_one(self, array: Array) -> Any:
        """Undo `transform` for one array of `shape`."""
        if type(self).transform is not Preprocessor.transform:
            raise NotImplementedError(f"{type(self).__name__} has no inverse; write unpack_one.")
        return array.astype(self.space.dtype)

    def _as_array(self, observation: Any) -> Array:
        array = np.asarray(observation)
        if array.shape != self.space.shape:
            raise ValueError(
                f"Expected an observation of shape {self.space.shape}, found {array.shape}."
            )
        return array


class OneHotPreprocessor(Preprocessor):
    """One-hot vectors for `Discrete`; for `MultiDiscrete`, one after another."""

    def output_space(self) -> spaces.Box:
        space = self.space
        self._counts = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec)
        self._offsets = np.cumsum(self._counts, dtype=np.int64) - self._counts.astype(np.int64)
        return spaces.Box(0, 1, (int(self._counts.sum()),), np.float32)

    def transform(self, observation: Any) -> Array:
        values = self._as_array(observation).ravel()
        try:
            with np.errstate(invalid="ignore"):
                whole = values.astype(np.int64)
        except (TypeError, ValueError):
            raise TypeError(f"Expected numbers from {self.space}, found {observation!r}.") from None
        places = whole - np.ravel(self.space.start).astype(np.int64)
        # Gymnasium's own `flatten` would take -1 for the last value.
        if ((places < 0) | (places >= self._counts) | (whole != values)).any():
            raise ValueError(f"The observation {observation!r} is not in {self.space}.")
        result = np.zeros(self.shape, np.float32)
        result[self._offsets + places] = 1
        return result

    def unpack_one(self, array: Array) -> Any:
        places = [group.argmax() for group in np.split(array, self._offsets[1:])]
        values = np.reshape(places, self.space.shape) + self.space.start
        return values.astype(self.space.dtype)


class AtariRamPreprocessor(Preprocessor):
    """The 128 bytes of RAM as `(x - 128) / 128`."""

    def output_space(self) -> spaces.Box:
        return spaces.Box(-1, 127 / 128, self.space.shape, np.float32)

    def transform(self, observation: Any) -> Array:
        return (self._as_array(observation).astype(np.float32) - 128) / 128

    def unpack_one(self, array: Array) -> Any:
        return np.rint(array * 128 + 128).astype(self.space.dtype)


class PixelPreprocessor(Preprocessor):
    """An RGB picture, scaled to `dim` by `dim`. An Atari screen first loses 25 rows at each end.

    With `grayscale` it has one channel. With `zero_mean` its values are `(x - 128) / 128`, and
    without, `x / 255`. `unpack` gives the scaled picture as bytes, since the rest is lost.
    """

    def output_space(self) -> spaces.Box:
        self._dim = whole_number("dim", self.options["dim"], 1, pictures.MAX_SIDE)
        self._grey = flag("grayscale", self.options["grayscale"])
        centred = flag("zero_mean", self.options["zero_mean"])
        self._zero, self._unit = (128, 128) if centred else (0, 255)
        height, width, _ = self.space.shape
        margin = _ATARI_MARGIN if width == _ATARI_WIDTH and height >= 210 else 0
        self._rows = slice(margin, height - margin)
        low, high = (np.array([0, 255]) - self._zero) / self._unit
        return spaces.Box(
            float(low), float(high), (self._dim, self._dim, 1 if self._grey else 3), np.float32
        )

    def transform(self, observation: Any) -> Array:
        picture = pictures.resize(self._as_array(observation)[self._rows], self._dim, self._dim)
        picture = pictures.to_grey(picture)[..., None] if self._grey else picture
        return (picture.astype(np.float32) - self._zero) / self._unit

    def unpack_one(self, array: Array) -> Any:
        return np.rint(array * self._unit + self._zero).astype(np.uint8)


class FlatteningPreprocessor(Preprocessor):
    """The parts of a `Tuple` or `Dict`, each through its own preprocessor, in one float vector.

    The order is the space's, whatever the order of an observation's keys.
    """

    def output_space(self) -> spaces.Box:
        inner = self.space.spaces
        parts = inner.items() if isinstance(inner, Mapping) else enumerate(inner)
        self._parts = {key: get_preprocessor(part)(part, self.options) for key, part in parts}
        boxes = [part.observation_space for part in self._parts.values()]
        return spaces.Box(_join(box.low for box in boxes), _join(box.high for box in boxes))

    def transform(self, observation: Any) -> Array:
        try:
            values = [observation[key] for key in self._parts]
            fits = len(observation) == len(values)
        except (LookupError, TypeError):
            fits = False
        if not fits:
            found = list(observation) if isinstance(observation, Mapping) else observation
            raise ValueError(f"Expected the parts {list(self._parts)}, found {found!r}.")
        return _join(p.transform(v) for p, v in zip(self._parts.values(), values, strict=True))

    def transform_batch(self, observations: Any) -> Array:
        """Take a list of observations, or a vector env's batch, which has an array per part."""
        if self._is_by_part(observations):
            observations = _rows_of(self.space, observations)
        return super().transform_batch(observations)

    def _is_by_part(self, observations: Any) -> bool:
        if isinstance(observations, tuple) and isinstance(self.space, spaces.Tuple):
            return not all(isinstance(item, tuple | list) for item in observations)
        return isinstance(observations, Mapping)

    def unpack_one(self, array: Array) -> Any:
        pieces = np.split(array, np.cumsum([part.size for part in self._parts.values()], dtype=int))
        values = {
            key: part.unpack(piece.reshape(part.shape))
            for (key, part), piece in zip(self._parts.items(), pieces, strict=False)
        }
        return values if isinstance(self.space, spaces.Dict) else tuple(values.values())


class OmittingPreprocessor(Preprocessor):
    """No numbers, for what has no fixed size: text, MiniGrid's mission, sequences and graphs."""

    def output_space(self) -> spaces.Box:
        return spaces.Box(np.zeros(0, np.float32), np.zeros(0, np.float32))

    def transform(self, observation: Any) -> Array:
        return np.zeros(0, np.float32)

    def unpack_one(self, array: Array) -> Any:
        return None


def _rows_of(space: spaces.Space[Any], batch: Any) -> list[Any]:
    """Split a batch that has an array for each part of `space` into observations."""
    if not isinstance(space, spaces.Tuple | spaces.Dict):
        return list(batch)
    keys: list[Any] = list(space if isinstance(space, spaces.Dict) else range(len(space)))
    try:
        columns = [_rows_of(space[key], batch[key]) for key in keys]
    except (LookupError, TypeError):
        columns = []
    if len(columns) != len(batch) or len(set(map(len, columns))) > 1:
        raise ValueError(f"Expected equally long arrays for the parts {keys}, found {batch!r}.")
    return [dict(zip(keys, row, strict=True)) for row in zip(*columns, strict=True)]


def _join(arrays: Iterable[Array]) -> Array:
    with np.errstate(over="ignore"):  # A bound beyond float32 becomes infinite.
        return np.concatenate([[], *map(np.ravel, arrays)], dtype=np.float32)


_registered: list[tuple[Callable[[Any], bool], type[Preprocessor]]] = []


def register_preprocessor(
    applies_to: type | Callable[[Any], bool], preprocessor: type[Preprocessor]
) -> Callable[[], None]:
    """Have `get_preprocessor` prefer a class of yours, also for the parts of nested spaces.

    Args:
        applies_to: A class of spaces, or a function that says whether a space is meant.
        preprocessor: A subclass of `Preprocessor`.

    Returns:
        A function that undoes the registration.
    """
    if not (isinstance(preprocessor, type) and issubclass(preprocessor, Preprocessor)):
        raise TypeError(f"preprocessor must be a subclass of Preprocessor, got {preprocessor!r}.")
    if not callable(applies_to):
        raise TypeError(f"applies_to must be a class of spaces or a function, got {applies_to!r}.")

    def applies(space: Any) -> bool:
        return isinstance(space, applies_to) if isinstance(applies_to, type) else applies_to(space)

    _registered.insert(0, (applies, preprocessor))
    return lambda: _registered.remove((applies, preprocessor))


def registered_preprocessor(space: spaces.Space[Any]) -> type[Preprocessor] | None:
    """Return the class that a user registered last for `space`, if any."""
    return next((kind for applies, kind in _registered if applies(space)), None)


def get_preprocessor(space: spaces.Space[Any]) -> type[Preprocessor]:
    """Return the preprocessor class that suits a Gymnasium space.

    Examples:
        >>> space = spaces.Tuple([spaces.Discrete(3), spaces.Box(0, 9, (1,))])
        >>> get_preprocessor(space)(space).transform((1, [7.0]))
        array([0., 1., 0., 7.], dtype=float32)
    """
    if not isinstance(space, spaces.Space):
        raise TypeError(f"Expected a Gymnasium space, like env.observation_space; got {space!r}.")
    if custom := registered_preprocessor(space):
        return custom
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return OneHotPreprocessor
    if isinstance(space, spaces.Tuple | spaces.Dict):
        return FlatteningPreprocessor
    if not isinstance(space, spaces.Box | spaces.MultiBinary):
        return OmittingPreprocessor
    if isinstance(space, spaces.Box) and (space.low == 0).all() and (space.high == 255).all():
        if space.shape == (128,):
            return AtariRamPreprocessor
        if space.shape[2:] == (3,) and min(space.shape[:2]) >= _SMALLEST_SCREEN:
            return PixelPreprocessor
    return Preprocessor
