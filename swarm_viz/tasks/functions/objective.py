"""Calling a user's objective safely."""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from swarm_viz.swarm.checks import describe, flag
from swarm_viz.swarm.states import Array

OWN_ROW_ONLY = (
    "Each value must depend on its own row only: give sums and norms `axis=-1`, or take one point "
    "and pass batched=False."
)
_PICK_ONE = "Return only the number to optimise, as in `lambda x: f(x)[0]`."
# What a function raises when it is handed an array with an axis too many or too few.
_SHAPE_ERRORS = (IndexError, TypeError, ValueError)


class _WithArgs:
    """Calls `function(x, *args)`."""

    def __init__(self, function: Callable[..., Any], args: tuple[Any, ...]) -> None:
        self.__name__ = describe(function)
        self.function = function
        self.args = args

    def __call__(self, x: Array) -> Any:
        return self.function(x, *self.args)


def with_args(function: Callable[..., Any], args: Any) -> Callable[[Array], Any]:
    """Return a function of the point alone."""
    extra = _as_arguments(function, args) if callable(function) else ()
    return _WithArgs(function, extra) if extra else function


def _as_arguments(function: Callable[..., Any], args: Any) -> tuple[Any, ...]:
    """Unpack `args` as `differential_evolution` does, unless they fit only as one argument."""
    if isinstance(args, tuple):
        return args
    if args is None:
        return () if _takes(function, 0) else (None,)
    is_scalar = not isinstance(args, Iterable) or getattr(args, "ndim", 1) == 0
    if is_scalar or isinstance(args, str | bytes | Mapping):
        return (args,)
    if not isinstance(args, list | range) and _takes(function, 1):
        # SciPy's `minimize` would pass an array whole, and `differential_evolution` in parts.
        count = len(args) if isinstance(args, np.ndarray) else 1
        if count > 1 and _takes(function, count):
            raise TypeError(
                f"args is an array, which {describe(function)} could take as one argument or as "
                f"{count}. Write args=(array,) or args=tuple(array)."
            )
        return (args,)
    parts = tuple(args)
    return parts if _takes(function, len(parts)) else (args,)


def _takes(function: Callable[..., Any], count: int) -> bool:
    """Whether a function can be called with a point and so many further arguments."""
    try:
        inspect.signature(function).bind(*range(1 + count))
    except TypeError:
        return False
    except ValueError:  # Some compiled functions have no signature.
        pass
    return True


class Objective:
    """A user's function, called for a batch of points whichever way it is written.

    Args:
        function: The function. It may change the points that it is given.
        batched: Whether it takes all points at once. With None, it gets one point at a time if
            it can take that, since then no point can affect the value of another.
        name: What messages call it.
    """

    def __init__(
        self, function: Callable[[Array], Any], batched: bool | None, name: str | None = None
    ) -> None:
        if not callable(function):
            raise TypeError(f"{name or 'The objective'} must be a function, got {function!r}.")
        self.function = function
        self.name = name or describe(function)
        self.batched = None if batched is None else flag("batched", batched)

    def __call__(self, points: Array) -> Array:
        """Return the `(n,)` values of `(n, ...)` points, which the function may overwrite."""
        if len(points) == 0:
            return np.zeros(0)
        if self.batched is None:
            return self._detect_batching(points)
        if self.batched:
            return self._all_at_once(points)
        return self._one_by_one(points)

    def check_rows(self, points: Array, values: Array, spare: float = np.inf) -> tuple[int, bool]:
        """Raise a ValueError if a point of a batch has another value on its own, and not by noise.

        Args:
            points: A batch.
            values: What the function gave for it.
            spare: How many evaluations there are for telling noise apart, after the first.

        Returns:
            The evaluations that it took, and whether the point had the same value again.
        """
        row = int(np.argmax(np.isfinite(values)))
        alone = self(points[[row]])
        if is_close(alone[0], values[row], values) or spare <= len(points):
            return 1, is_same(alone[0], values[row])
        if not np.array_equal(self(points[[row]]), alone, equal_nan=True):
            return 2, False
        if not np.array_equal(self(points.copy()), values, equal_nan=True):
            return 2 + len(points), False
        raise ValueError(
            f"{self.name} gives {values[row]:.10g} for {points[row].tolist()!r:.80} in a "
            f"batch, but {alone[0]:.10g} for that point alone. {OWN_ROW_ONLY}"
        )

    def _detect_batching(self, points: Array) -> Array:
        """Return the first batch's values, and note whether the function needs batches."""
        try:
            first = self._one_by_one(points[:1].copy())
        except Exception as error:
            try:
                values = self._all_at_once(points)
            except _SHAPE_ERRORS:
                raise error  # noqa: B904  Its traceback shows both attempts.
            self.batched = True
            return values
        self.batched = False
        return np.concatenate([first, self(points[1:])])

    def _all_at_once(self, points: Array) -> Array:
        n = len(points)
        shape = points.shape  # The function may change that too.
        values = self._numbers(self.function(points))
        is_squeezed = n == 1 and values.shape == ()
        if values.shape not in ((n,), (n, 1)) and not is_squeezed:
            raise ValueError(
                f"{self.name} must give one value for each of the points in a batch of shape "
                f"{shape}: expected shape {(n,)}, found {values.shape}. If it takes one point at "
                "a time, pass batched=False."
            )
        return values.reshape(n)

    def _one_by_one(self, points: Array) -> Array:
        values = np.empty(len(points))
        for row, point in enumerate(points):
            value = self.function(point)
            if not isinstance(value, float):
                if (numbers := self._numbers(value)).size != 1:
                    raise ValueError(
                        f"{self.name} must give one number for a point of shape {point.shape}: "
                        f"expected shape (), found {numbers.shape} in {value!r:.80}. {_PICK_ONE}"
                    )
                value = numbers.item()
            values[row] = value
        return values

    def _numbers(self, result: Any) -> Array:
        """Return a copy, as the function may use its buffer again. Masked values become NaN."""
        if type(result) is np.ndarray and result.dtype.kind in "biuf":
            return result.astype(float)
        with suppress(TypeError, ValueError):
            values = np.ma.asarray(result)
            if result is not None and values.dtype.kind in "biufO":
                return np.array(np.ma.filled(values.astype(float), np.nan))
        raise TypeError(f"{self.name} must return real numbers, got {result!r:.80}. {_PICK_ONE}")


def is_same(first: float, second: float) -> bool:
    """Whether two values of a function differ at most by rounding in double precision."""
    return math.isclose(first, second, rel_tol=1e-12)


def is_close(first: float, second: float, others: Array) -> bool:
    """Whether two values of a function differ only by rounding, given `others` that it takes.

    A matrix product in single precision depends a little on the size of its batch. The values'
    own size is not enough of a measure, as a large offset would hide any difference.
    """
    finite = others[np.isfinite(others)]
    spread = float(np.ptp(finite)) if len(finite) else 0.0
    size = abs(second) if np.isfinite(second) else 0.0
    slack = 1e-4 * min(size, spread or size) + 1e-9 * spread
    return bool(np.isclose(first, second, rtol=1e-14, atol=slack, equal_nan=True))
