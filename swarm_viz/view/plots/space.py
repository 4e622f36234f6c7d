"""The plane on which walkers are drawn."""

import math
import time
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from swarm_viz.runs.recording import MAX_COORDINATES, sample_of
from swarm_viz.runs.run import Run
from swarm_viz.runs.run_data import last_walkers
from swarm_viz.swarm.checks import spelling, whole_number
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.states import Array
from swarm_viz.tasks.functions.function import Function
from swarm_viz.view.plots.quantities import Quantity, quantity_of
from swarm_viz.view.plots.sources import renderer_of, scene_of, scoring_of
from swarm_viz.view.streams.feed import Feed

MAX_WALKERS_DRAWN = 2_000
_SECONDS_FOR_GROUND = 1.0

Limits = tuple[float, float]
Dims = Sequence[int | str] | None


def _bounded(low: float, high: float) -> Limits | None:
    if not (abs(low) < 1e30 and abs(high) < 1e30):
        return None
    return (float(low), float(high)) if low < high else (float(low) - 0.5, float(high) + 0.5)


class Plane:
    """Maps observations to two coordinates: two of their own, or their principal components.

    Args:
        source: A Feed or a Run.
        dims: The two axes: coordinates by number or by name, or quantities of the walkers. By
            default all coordinates, if there are at most two.

    Attributes:
        labels: The names of the axes.
        limits: For each axis, the edges of a function's box; None where there are none.
    """

    def __init__(self, source: Feed | Run, dims: Dims = None) -> None:
        env = renderer_of(source).env
        self._function = env if isinstance(env, Function) else None
        if self._function is not None:
            size = self._function.bounds.low.size
        elif isinstance(source, Run) and (env is None or last_walkers(source) is not None):
            size = scene_of(source).population.env_states.observs[0].size
        else:
            size = 3 if env is None else env.reset(1).observs[0].size
        if dims is not None and (isinstance(dims, str) or len(dims) != 2):
            raise ValueError(f"dims must name two coordinates, like (0, 2); got {dims!r}.")
        word = "observation " if scoring_of(source).path_matters else "x"
        known = getattr(getattr(env, "simulator", None), "observation_names", ())
        chosen = range(size if size <= 2 else 0) if dims is None else dims
        self._dims = [_axis(source, dim, known[:size], size) for dim in chosen]
        self.size, self._basis = size, np.zeros((0, 2))
        self.labels = [
            dim.words
            if isinstance(dim, Quantity)
            else str(known[dim])
            if dim < len(known)
            else f"{word}{dim}"
            for dim in self._dims
        ] or ["component 1", "component 2"]
        self.limits: list[Limits | None] = [None, None]
        if self._function is not None:
            low, high = self._function.bounds.low.ravel(), self._function.bounds.high.ravel()
            for axis, dim in enumerate(self._dims):
                self.limits[axis] = _bounded(low[dim], high[dim]) if isinstance(dim, int) else None
        if len(self._dims) == 1:
            self.labels = [str(known[0]) if known else word.strip(), scoring_of(source).score_word]

    @classmethod
    def fixed(cls, source: Feed | Run, dims: Dims = None) -> "Plane":
        """Return a plane whose axes stay put: by default, that of a recording's `position`."""
        plane = cls(source, dims)
        return (
            cls(source, (0, math.ceil(plane.size / MAX_COORDINATES)))
            if plane.is_projected
            else plane
        )

    @property
    def has_quantities(self) -> bool:
        """Whether an axis shows something other than a coordinate."""
        return any(isinstance(dim, Quantity) for dim in self._dims)

    @property
    def is_projected(self) -> bool:
        """Whether the axes are principal components, which turn as the swarm moves."""
        return not self._dims

    def frame(self, title: str) -> dict[str, Any]:
        """Return the options of a plot on this plane."""
        limits = {f"{a}lim": edges for a, edges in zip("xy", self.limits, strict=True) if edges}
        return {"title": title, "xlabel": self.labels[0], "ylabel": self.labels[1], **limits}

    def of_walkers(self, walkers: Population, most: int = MAX_WALKERS_DRAWN) -> Array:
        """Return the `(n, 2)` places of the first `most` walkers."""
        observs = walkers.env_states.observs[:most]
        if self.is_projected:
            self._fit(_features(observs))
        if not self.has_quantities:
            return self.place(observs, walkers.walkers_states.scores[:most])
        axes = (
            d.of(walkers)[:most] if isinstance(d, Quantity) else self._column(observs, d)
            for d in self._dims
        )
        return np.column_stack(list(axes))

    def place(self, observs: Array, scores: Array) -> Array:
        """Return the `(n, 2)` places of observations. With one coordinate, height is the score."""
        if self.is_projected:
            return np.asarray((_features(observs) - self._center) @ self._basis)
        columns = [self._column(observs, dim) for dim in self._dims if isinstance(dim, int)]
        return np.column_stack([*columns, scores][:2])

    def _column(self, observs: Array, dim: int) -> Array:
        flat = observs.reshape(len(observs), -1)
        stride = 1 if flat.shape[1] == self.size else math.ceil(self.size / MAX_COORDINATES)
        if dim % stride:
            raise ValueError(
                f"A recording keeps one in {stride} of these {self.size:,} coordinates, and not "
                f"{dim}. Pick multiples of {stride} for dims."
            )
        return flat[:, dim // stride].astype(float)

    @cached_property
    def ground(self) -> tuple[Array, ...] | None:
        """A function of one or two coordinates on a grid: its axes, then its values."""
        edges = [limits for limits in self.limits[: self.size] if limits]
        if self._function is None or len(edges) != self.size or self.has_quantities:
            return None
        finest = 400 if self.size == 1 else 140
        if self._function.exact:  # The test functions are quick.
            return self._survey(edges, finest)
        started = time.perf_counter()
        coarse = self._survey(edges, 4)
        each = (time.perf_counter() - started) / coarse[-1].size
        if each > 1e-3:  # Fewer points of a slow function, so that the search can start.
            side = int((_SECONDS_FOR_GROUND / each) ** (1 / self.size))
            return self._survey(edges, min(side, 30)) if side > 4 else coarse
        side = int((4 * _SECONDS_FOR_GROUND / max(each, 1e-9)) ** (1 / self.size))
        return self._survey(edges, min(side, finest))

    def _survey(self, edges: list[Limits], side: int) -> tuple[Array, ...]:
        assert self._function is not None
        bounds = self._function.bounds
        axes = [low + (np.arange(side) + 0.5) * (high - low) / side for low, high in edges]
        grids = np.meshgrid(*axes)
        points = np.stack([grid.ravel() for grid in grids], axis=1)
        points = (
            points[:, np.argsort(np.array(self._dims))]
            .reshape(-1, *bounds.shape)
            .astype(bounds.dtype)
        )
        values = np.full(len(points), np.nan)

        inside = self._function.allows(points)
        with np.errstate(all="ignore"):
            if inside.any():
                values[inside] = _values_of(self._function, points[inside])
        return *axes, np.where(np.isfinite(values), values, np.nan).reshape(grids[0].shape)

    def _fit(self, features: Array) -> None:
        self._center = features.mean(axis=0)
        centered = features[:256] - self._center
        basis = np.zeros((features.shape[1], 2))
        _, spreads, directions = np.linalg.svd(centered, full_matrices=False)
        directions = directions[spreads > 1e-9 * spreads[0]][:2]  # The others are rounding noise.
        basis[:, : len(directions)] = directions.T
        if self._basis.shape == basis.shape:  # A component's sign is arbitrary; keep the last one.
            basis *= np.where((basis * self._basis).sum(axis=0) < 0, -1, 1)
        self._basis = basis


def _values_of(function: Function, points: Array) -> Array:
    try:
        return function.evaluate(points)
    except Exception:  # As in a replay, a loaded run's function may take one point at a time.
        return np.array([function.value_at(point) for point in points])


def _features(observs: Array) -> Array:
    return np.asarray(np.nan_to_num(sample_of(observs).astype(float), posinf=0, neginf=0))


def _axis(source: Feed | Run, dim: int | str, names: Sequence[str], size: int) -> int | Quantity:
    if not isinstance(dim, str):
        return whole_number("Each of dims", dim, 0, size - 1)
    if spelling(dim) in (spelt := [spelling(str(name)) for name in names]):
        return spelt.index(spelling(dim))
    try:
        return quantity_of(source, dim, "Each name in dims")
    except ValueError as error:
        if names:
            error.add_note(f"The observation has: {', '.join(map(str, names[:20]))}.")
        raise
