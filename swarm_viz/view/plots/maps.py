"""Walkers in their space, and maps of that space."""

from collections.abc import Callable, Sequence
from typing import Any

import holoviews as hv
import numpy as np

from swarm_viz.runs.run import Run
from swarm_viz.swarm.checks import describe, whole_number
from swarm_viz.swarm.reports import Phase, Report
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.walkers import one_per_walker
from swarm_viz.tasks.functions.bounds import Bounds
from swarm_viz.view.display.notebook import prepare_notebook
from swarm_viz.view.display.sketch import Sketch
from swarm_viz.view.display.style import BLUE, GREEN, ORANGE, RED
from swarm_viz.view.futures.trails import arrows
from swarm_viz.view.plots.ground import ground_of
from swarm_viz.view.plots.quantities import quantity_of
from swarm_viz.view.plots.sources import Plot, of_scenes, recording_in
from swarm_viz.view.plots.space import MAX_WALKERS_DRAWN, Dims, Limits, Plane
from swarm_viz.view.streams.feed import Feed
from swarm_viz.view.streams.scene import Scene, recorded_scene

SHADED: dict[str, Any] = {
    "color": "shade",
    "cmap": "viridis",
    "colorbar": True,
    "show_legend": False,
}
_MAX_ARROWS = 30
_CELLS = 48
_NOWHERE = np.zeros((0, 2))


def walkers(
    source: Feed | Run, *, dims: Dims = None, color: str | None = None, title: str = "Walkers"
) -> Plot:
    """Draw the walkers, with arrows from some that clone to those that they copy.

    A function of one or two coordinates is drawn under them. With more, they are projected.

    Args:
        source: A Feed or a Run.
        dims: The two axes: coordinates of the observation, by number or by name, or any
            quantities that `histogram` takes.
        color: Such a quantity, by which to colour the living.
        title: The title.
    """
    plane, shade = (
        Plane(source, dims),
        None if color is None else quantity_of(source, color, "color"),
    )
    ground = ground_of(plane)

    def layers(scene: Scene | None) -> list[Any]:
        alive = dead = best = _NOWHERE
        clones, values = np.zeros((0, 4)), np.zeros(0)
        if scene is not None:
            places = plane.of_walkers(scene.population)
            lives = scene.population.alive[: len(places)]
            alive, dead = places[lives], places[~lives]
            best = _best_place(scene, plane, places)
            values = shade.of(scene.population)[: len(places)][lives] if shade else values
            if scene.phase in (None, Phase.CLONE):
                clones = _arrows(places, scene.population.walkers_states.sources, plane)
        return [
            *(layer for layer, _ in ground),
            hv.Segments(clones, ["x", "y", "x1", "y1"], label="clones"),
            hv.Points((*alive.T, values), vdims=[shaded(shade.words, values)], label="alive")
            if shade
            else hv.Points(alive, label="alive"),
            hv.Points(dead, label="dead"),
            hv.Points(best, label="best"),
        ]

    styles: list[dict[str, Any]] = [
        *(style for _, style in ground),
        {"color": GREEN, "line_width": 1.2, "alpha": 0.85},
        {"color": BLUE, "size": 6.5, "line_color": "white", "line_width": 0.6}
        | (SHADED | {"size": 9, "clabel": shade.words} if shade else {}),
        {"color": RED, "size": 7, "marker": "x", "line_width": 1.5},
        {"color": ORANGE, "size": 17, "marker": "star", "line_color": "#333", "line_width": 0.7},
    ]
    frame = plane.frame(title) | {"height": 400, "show_grid": plane.size != 2 or not ground}
    return of_scenes(source, Sketch(layers, styles, frame, steady=shade is None))


def projection(source: Feed | Run, *, title: str = "Projection") -> Plot:
    """Draw the walkers on the two directions in which they differ most, coloured by score."""
    return landscape(source, "reward", title=title)


def landscape(
    source: Feed | Run, quantity: str = "reward", *, dims: Dims = None, title: str | None = None
) -> Plot:
    """Colour each place by the nearby walkers' quantity: any that `histogram` takes."""
    plane, shown = Plane(source, dims), quantity_of(source, quantity)
    name, values_of = shown.words, shown.of

    def layers(scene: Scene | None) -> list[Any]:
        places, values = _NOWHERE, np.zeros(0)
        if scene is not None:
            places = plane.of_walkers(scene.population, 400)
            values = values_of(scene.population)[: len(places)]
            known = np.isfinite(values) & np.isfinite(places).all(axis=1)
            places, values = places[known], values[known]
        box, grid = _box(plane, places), np.full((_CELLS, _CELLS), np.nan)
        if len(places):
            cells = np.stack(np.meshgrid(*_centers(box)), axis=-1)[:, :, None]
            gaps = ((cells - places) / np.ptp(box, axis=1)) ** 2
            weights = (gaps.sum(axis=-1) + 1e-4) ** -2
            grid = weights @ values / weights.sum(axis=-1)
        return [_image(box, grid, name), hv.Points(places)]

    dots = {"color": "white", "size": 4, "line_color": "#333", "line_width": 0.5}
    frame = plane.frame(f"{name.capitalize()} landscape" if title is None else title)
    return of_scenes(source, Sketch(layers, [_heat(name, plane.labels), dots], frame, steady=False))


def density(source: Feed | Run, *, dims: Dims = None, title: str = "Density") -> Plot:
    """Map how many walkers are in each place now."""
    plane = Plane(source, dims)

    def layers(scene: Scene | None) -> list[Any]:
        places = _NOWHERE if scene is None else plane.of_walkers(scene.population, 100_000)
        box = _box(plane, places)
        counts = _count(places, box, _CELLS // 2)
        return [_image(box, np.where(counts > 0, counts, np.nan), "walkers")]

    style = _heat("walkers", plane.labels)
    return of_scenes(source, Sketch(layers, [style], plane.frame(title), steady=False))


def visits(source: Feed | Run, *, dims: Dims = None, title: str = "Visits") -> Plot:
    """Map how often walkers have been in each place: in all epochs, or in a Run's recorded ones."""
    plane = Plane.fixed(source, dims)
    tally = _Tally(plane)
    if isinstance(source, Feed):
        source.listeners.append(tally.add)
    else:
        recording = recording_in(source)
        for moment in recording.moments:
            report = recorded_scene(source, recording, moment).report
            assert report is not None
            tally.add(report)

    def layers(_scene: Scene | None) -> list[Any]:
        tally.count()
        counts = np.where(tally.counts > 0, tally.counts, np.nan)
        return [_image(tally.box, counts, "visits")]

    style = _heat("visits", plane.labels) | {"logz": True}
    return of_scenes(source, Sketch(layers, [style], plane.frame(title), steady=False))


def value_map(
    value: Callable[[Array], Any],
    bounds: Bounds,
    *,
    source: Any = None,
    cells: int = 64,
    labels: tuple[str, str] = ("observation 0", "observation 1"),
    title: str | None = None,
) -> Plot:
    """Draw a heat map of a value function over a grid of 2-D observations.

    Args:
        value: Takes `(n, 2)` observations and gives `(n,)` values. Given `(n, actions)`, as from
            a Q function, the highest of each row is drawn.
        bounds: The box to cover.
        source: A Feed or a HoloViews Pipe. The map is then worked out anew as that moves on.
        cells: The size of the grid along each axis.
        labels: The names of the axes.
        title: The title.
    """
    if not isinstance(bounds, Bounds) or bounds.shape != (2,):
        raise ValueError(f"bounds must be Bounds with two coordinates, got {bounds!r}.")
    box = np.column_stack([bounds.low, bounds.high]).astype(float)
    if not (np.isfinite(box).all() and np.ptp(box, axis=1).all()):
        raise ValueError(f"bounds must be finite and have an area, got {bounds!r}.")
    pipe = source.scene_pipe if isinstance(source, Feed) else source
    if not isinstance(pipe, hv.streams.Pipe | None):
        raise TypeError(f"source must be a Feed or a Pipe, got {type(source).__name__}.")
    side = whole_number("cells", cells, 2, 1_000)
    points = np.stack(np.meshgrid(*_centers(box, side)), axis=-1).reshape(-1, 2)

    def layers(_data: object) -> list[Any]:
        values = np.asarray(value(points.copy()), float)
        best = values.max(axis=1) if values.ndim == 2 else values
        grid = one_per_walker(describe(value), best, len(points)).reshape(side, side)
        return [_image(box, grid, "value")]

    prepare_notebook()
    frame = {"title": "Value" if title is None else title, "xlabel": labels[0], "ylabel": labels[1]}
    sketch = Sketch(layers, [_heat("value", labels)], frame, steady=False)
    return sketch(None) if pipe is None else sketch.live(pipe)


def best_path(plane: Plane, places: Array) -> Plot:
    """Draw a function's successive best points, given as `(n, 2)` places on its plane."""
    ground = ground_of(plane)
    layers = [*(layer for layer, _ in ground), hv.Curve(places), hv.Points(places)]
    own: list[dict[str, Any]] = [{"color": BLUE, "line_width": 1.2}, {"color": BLUE, "size": 5}]
    styles = [*(style for _, style in ground), *own]
    return Sketch(lambda _: layers, styles, plane.frame("Best points") | {"height": 400})(None)


class _Tally:
    """Counts of visits on a grid that doubles its reach when a walker leaves it."""

    def __init__(self, plane: Plane) -> None:
        self._plane, self._epoch = plane, np.inf
        self._waiting: list[Array] = []
        self.box, self.counts = _box(plane, _NOWHERE), np.zeros((_CELLS, _CELLS))

    def add(self, report: Report) -> None:
        if report.epoch <= self._epoch:
            self._waiting, self.counts = [], np.zeros((_CELLS, _CELLS))
        self._epoch = report.epoch
        self._waiting.append(self._plane.of_walkers(report.population, 100_000))
        if len(self._waiting) * report.n_walkers > 10_000:
            self.count()

    def count(self) -> None:
        """Count the waiting places. One epoch at a time would cost more than a quick epoch."""
        places, self._waiting = np.concatenate([_NOWHERE, *self._waiting]), []
        places = places[(np.abs(places) < 1e30).all(axis=1)]
        if not self.counts.any():
            self.box = _box(self._plane, places)
        for axis, limits in enumerate(self._plane.limits):
            while limits is None and len(places):
                (low, high), values = self.box[axis], places[:, axis]
                if low <= values.min() and values.max() <= high:
                    break
                self._widen(axis, downwards=values.min() < low)
        self.counts += _count(places, self.box, _CELLS)

    def _widen(self, axis: int, downwards: bool) -> None:
        counts = self.counts.T if axis == 0 else self.counts
        halved = counts[::2] + counts[1::2]
        parts = [np.zeros_like(halved), halved]
        counts = np.concatenate(parts if downwards else parts[::-1])
        self.counts = counts.T if axis == 0 else counts
        self.box[axis, 0 if downwards else 1] += (-1 if downwards else 1) * np.ptp(self.box[axis])


def _best_place(scene: Scene, plane: Plane, places: Array) -> Array:
    if scene.best_position is not None and scene.report is not None and not plane.has_quantities:
        return plane.place(scene.best_position[None], np.array([scene.report.best_reward]))
    nodes = scene.population.walkers_states.nodes[: len(places)]
    return np.asarray(places[nodes == scene.best_node][:1])


def _arrows(places: Array, sources: Array, plane: Plane) -> Array:
    """Return `(n, 4)` segments: for each arrow its shaft and the two sides of its head."""
    sources = sources[:MAX_WALKERS_DRAWN]
    rows = np.flatnonzero((sources != np.arange(len(sources))) & (sources < len(places)))
    tails, tips = places[rows[:_MAX_ARROWS]], places[sources[rows[:_MAX_ARROWS]]]
    segments = arrows(tails, tips, 1 / np.ptp(_box(plane, places), axis=1))
    for axis in (0, 1):  # Where all walkers are level, the heads alone would set the axis.
        if len(rows) and plane.limits[axis] is None and not np.ptp(places[:, axis]):
            segments[:, axis::2] = places[0, axis]
    return segments


def _box(plane: Plane, places: Array) -> Array:
    """Return `(2, 2)` edges: the plane's own, or else just around the places."""

    def around(values: Array) -> Limits:
        values = values[np.isfinite(values)]
        low, high = (values.min(), values.max()) if len(values) else (0.0, 0.0)
        margin = max(0.05 * (high - low), 1e-6 * abs(high)) or 0.5
        return low - margin, high + margin

    return np.array([edges or around(places[:, axis]) for axis, edges in enumerate(plane.limits)])


def shaded(words: str, values: Array) -> hv.Dimension:
    """Return the dimension that `SHADED` colours by, with a range that fits these values."""
    known = values[np.isfinite(values)]
    low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 0.0)
    return hv.Dimension(("shade", words), range=(low, high if high > low else low + 1))


def _centers(box: Array, cells: int = _CELLS) -> list[Array]:
    return [low + (np.arange(cells) + 0.5) * (high - low) / cells for low, high in box]


def _count(places: Array, box: Array, cells: int) -> Array:
    return np.histogram2d(places[:, 0], places[:, 1], cells, box.tolist())[0].T


def _image(box: Array, grid: Array, name: str) -> Any:
    if np.isnan(grid).all():  # HoloViews warns of a picture that has no value at all.
        grid = np.where(np.arange(grid.size).reshape(grid.shape), np.nan, 1)
    values = grid[::-1].astype(np.float32)
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    colors = hv.Dimension(name, range=(low, high if high > low else low + 1))
    return hv.Image(values, vdims=[colors], bounds=tuple(box.T.ravel()))


def _heat(name: str, labels: Sequence[str]) -> dict[str, Any]:
    """Return the style of a heat map of `name`, whose axes have these labels."""
    return {
        **{"cmap": "viridis", "colorbar": True, "clipping_colors": {"NaN": "transparent"}},
        **{"show_grid": False, "tools": ["hover"]},
        "hover_tooltips": [(labels[0], "$x"), (labels[1], "$y"), (name, "@image")],
    }
