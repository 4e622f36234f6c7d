"""Standard test functions for optimisation, whose lowest values are known."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from swarm_viz.swarm.checks import choice, known_keywords, whole_number
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.stored import stored, tag_of
from swarm_viz.tasks.functions.bounds import Bounds
from swarm_viz.tasks.functions.box import stored_bounds
from swarm_viz.tasks.functions.function import Function

MAX_DIMS = 100_000
MAX_ATOMS = 1_000
_PAIRS_AT_ONCE = 100_000  # Bounds the memory that a large swarm of clusters takes.


class Landscape(Function):
    """A test function on its customary box. Every planner minimises it.

    Args:
        dims: The number of coordinates.
        shift: Moves the function and its box by this number or `(dims,)` vector.
        bounds: Another box to search, which `shift` does not move.

    Attributes:
        minimum: The lowest value in the customary box; None where it is not known.
    """

    minimize = True
    minimum: float | None = 0.0
    _box: tuple[float, float]
    _dims_range: ClassVar = (1, MAX_DIMS)

    def __init__(self, dims: int = 2, *, shift: ArrayLike = 0.0, bounds: Any = None) -> None:
        self.dims = whole_number("dims", dims, *self._dims_range)
        self.shift = _as_shift(shift, self.dims)
        if bounds is None:
            bounds = Bounds(low=self._box[0] + self.shift, high=self._box[1] + self.shift)
        function: Callable[[Array], Array] = self.formula
        if self.shift.any():
            function = partial(_shifted, self.formula, self.shift)
        super().__init__(function, bounds, name=tag_of(self))
        self.exact = type(self) in LANDSCAPES.values()  # A subclass may compute anything.
        if self.bounds.shape != (self.dims,):
            raise ValueError(f"Expected bounds of shape {(self.dims,)}, found {self.bounds.shape}.")

    @staticmethod
    @abstractmethod
    def formula(x: Array) -> Array:
        """Return the `(n,)` values of `(n, dims)` points, before any shift."""

    def spec(self) -> dict[str, Any] | None:
        if not self.exact or self.bounds.dtype != np.float64:
            return None
        return {
            "kind": "function",
            "name": tag_of(self),
            "dims": self.dims,
            "shift": self.shift.tolist(),
            "bounds": np.column_stack([self.bounds.low, self.bounds.high]).tolist(),
        }


def _shifted(formula: Any, shift: Array, points: Array) -> Any:
    return formula(points - shift)


def _as_shift(shift: Any, dims: int) -> Array:
    try:
        vector = np.broadcast_to(np.asarray(shift, dtype=float), (dims,)).copy()
    except (TypeError, ValueError):
        vector = np.full(dims, np.nan)
    if not np.isfinite(vector).all():
        raise ValueError(f"shift must be one finite number or {dims} of them, got {shift!r}.")
    return vector


@stored("Sphere")
class Sphere(Landscape):
    """A round bowl on [-5.12, 5.12], lowest at the origin."""

    _box = (-5.12, 5.12)

    @staticmethod
    def formula(x: Array) -> Array:
        return np.asarray(np.sum(x**2, axis=1))


@stored("Rastrigin")
class Rastrigin(Landscape):
    """A bowl on [-5.12, 5.12] with a dip near every whole-numbered point, lowest at the origin."""

    _box = (-5.12, 5.12)

    @staticmethod
    def formula(x: Array) -> Array:
        return np.asarray(10 * x.shape[1] + np.sum(x**2 - 10 * np.cos(2 * np.pi * x), axis=1))


@stored("Rosenbrock")
class Rosenbrock(Landscape):
    """A narrow, bent valley on [-5, 10], lowest at (1, ..., 1)."""

    _box = (-5.0, 10.0)
    _dims_range = (2, MAX_DIMS)

    @staticmethod
    def formula(x: Array) -> Array:
        head = x[:, :-1]
        tail = x[:, 1:]
        return np.asarray(np.sum(100 * (tail - head**2) ** 2 + (1 - head) ** 2, axis=1))


@stored("EggHolder")
class EggHolder(Landscape):
    """A rugged plane on [-512, 512], lowest on its edge at (512, 404.2318). Two dimensions."""

    minimum = -959.6406627208507
    _box = (-512.0, 512.0)
    _dims_range = (2, 2)

    @staticmethod
    def formula(x: Array) -> Array:
        u = x[:, 0]
        v = x[:, 1] + 47
        return np.asarray(-v * np.sin(np.sqrt(abs(u / 2 + v))) - u * np.sin(np.sqrt(abs(u - v))))


@stored("StyblinskiTang")
class StyblinskiTang(Landscape):
    """Two unequal wells in each coordinate, on [-5, 5], lowest at (-2.903534, ...)."""

    _box = (-5.0, 5.0)

    def __init__(self, dims: int = 2, *, shift: ArrayLike = 0.0, bounds: Any = None) -> None:
        super().__init__(dims, shift=shift, bounds=bounds)
        self.minimum = -39.16616570377141 * self.dims

    @staticmethod
    def formula(x: Array) -> Array:
        squares = x**2
        return np.asarray(np.sum(squares**2 - 16 * squares + 5 * x, axis=1) / 2)


@stored("LennardJones")
class LennardJones(Landscape):
    """The energy of a cluster of atoms, in reduced units. A point holds x, y, z of each atom.

    Args:
        n_atoms: The size of the cluster. `minimum` is known up to 13.
        shift: Moves the function and its box by this number or `(3 * n_atoms,)` vector.
        bounds: Another box to search. By default a coordinate is within the cube root of
            `n_atoms` of 0.
    """

    # The lowest known energies, from Wales and Doye, J. Phys. Chem. A 101, 5111 (1997).
    _lowest: ClassVar = {
        **{2: -1.0, 3: -3.0, 4: -6.0, 5: -9.103852, 6: -12.712062, 7: -16.505384},
        **{8: -19.821489, 9: -24.113360, 10: -28.422532, 11: -32.765970, 12: -37.967600},
        13: -44.326801,
    }

    def __init__(self, n_atoms: int = 5, *, shift: ArrayLike = 0.0, bounds: Any = None) -> None:
        self.n_atoms = whole_number("n_atoms", n_atoms, 2, MAX_ATOMS)
        self._box = (-(self.n_atoms ** (1 / 3)), self.n_atoms ** (1 / 3))
        super().__init__(3 * self.n_atoms, shift=shift, bounds=bounds)
        self.minimum = self._lowest.get(self.n_atoms)

    @staticmethod
    def formula(x: Array) -> Array:
        atoms = x.reshape(len(x), -1, 3)
        energy = np.zeros(len(x))
        first, second = _pairs(atoms.shape[1])
        chunk = max(_PAIRS_AT_ONCE // len(first), 1)
        for start in range(0, len(x), chunk):
            rows = slice(start, start + chunk)
            gaps = atoms[rows].take(first, axis=1) - atoms[rows].take(second, axis=1)
            with np.errstate(divide="ignore", over="ignore"):  # Atoms in one place: infinity.
                attraction = 1 / np.sum(gaps**2, axis=2) ** 3
                energy[rows] = 4 * np.sum(attraction * (attraction - 1), axis=1)
        return energy


@lru_cache(maxsize=4)
def _pairs(n_atoms: int) -> tuple[Array, ...]:
    return np.triu_indices(n_atoms, 1)


LANDSCAPES: dict[str, type[Landscape]] = {
    tag_of(cls): cls
    for cls in (Sphere, Rastrigin, Rosenbrock, EggHolder, StyblinskiTang, LennardJones)
}


def landscape_from_spec(spec: Mapping[str, Any]) -> Landscape:
    """Rebuild a test function from its `spec()`. Only the built-in ones can be named."""
    known_keywords("A saved function", spec, ["kind", "name", "dims", "shift", "bounds"])
    cls = LANDSCAPES[choice("A saved function's name", spec.get("name"), LANDSCAPES)]
    dims = whole_number("dims", spec.get("dims"), 1, MAX_DIMS)
    size = dims // 3 if cls is LennardJones else dims
    bounds = None if spec.get("bounds") is None else stored_bounds(spec["bounds"])
    return cls(size, shift=spec.get("shift", 0.0), bounds=bounds)
