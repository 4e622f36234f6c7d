"""The walkers' futures, over the scene or on a plane."""

from typing import Any

import holoviews as hv
import numpy as np

from swarm_viz.runs.recording import stacked
from swarm_viz.runs.run import Run
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.tree import ROOT
from swarm_viz.tasks.simulators.pictures import to_rgb
from swarm_viz.view.display.marks import NO_MARKS, Role, marks, rgba
from swarm_viz.view.display.sketch import Layer, Sketch
from swarm_viz.view.display.style import INK, ORANGE
from swarm_viz.view.futures.trails import ON_LIGHT, Trails
from swarm_viz.view.plots.ground import ground_of
from swarm_viz.view.plots.maps import SHADED, shaded
from swarm_viz.view.plots.quantities import Quantity, quantity_of
from swarm_viz.view.plots.screens import PictureSketch, picture_frame
from swarm_viz.view.plots.sources import Plot, of_scenes, renderer_of
from swarm_viz.view.plots.space import Plane
from swarm_viz.view.streams.feed import Feed
from swarm_viz.view.streams.futures_film import shots_of, traced_fan
from swarm_viz.view.streams.scene import Scene

_SECONDS_LIVE, _SECONDS_STILL = 0.1, 2.0
MOVES_ON_A_PLANE = 8
_LINE = {"color": "color", "line_alpha": "line_alpha", "line_width": "line_width"}
_LAYERS: dict[str, tuple[Role, dict[str, Any]]] = {
    "tried": (Role.TRIED, _LINE),
    "chosen": (Role.CHOSEN, _LINE),
    "links": (Role.LINK, _LINE),
    "walkers": (
        Role.WALKER,
        {"color": "color", "size": "size", "line_color": "#333", "line_width": 0.6},
    ),
    "died": (Role.DEATH, {"color": ON_LIGHT.death, "size": 9, "marker": "x", "line_width": 2}),
    "rings": (
        Role.RING,
        {"line_color": ORANGE, "fill_color": None, "size": "size", "line_width": 2},
    ),
}


def futures(
    source: Feed | Run, *, color: str | None = None, epoch: int | None = None, title: str = ""
) -> Plot:
    """Draw the lines that the walkers are trying, as trails that fan out from the player.

    The chosen line stands out, and deaths are crossed. While a search waits after a phase, that
    phase has its picture. On a function the trails lie on its contours; for a task without
    pictures, on the first two coordinates of the observation.

    Args:
        source: A Feed or a Run.
        color: A quantity that `histogram` takes, by which to colour the trails. By default their
            colour is the time.
        epoch: For a Run, draw the recorded moment nearest to this one; by default the last.
        title: The title.
    """
    shade = None if color is None else quantity_of(source, color, "color")
    has_pictures = renderer_of(source).simulator is not None
    sketch = (_over_picture if has_pictures else _on_plane)(source, shade, title)
    return of_scenes(source, sketch, epoch)


def _over_picture(source: Feed | Run, shade: Quantity | None, title: str) -> Sketch:
    renderer = renderer_of(source)
    assert renderer.simulator is not None
    blank = np.zeros_like(to_rgb(renderer.simulator.render()))
    seconds = _SECONDS_LIVE if isinstance(source, Feed) else _SECONDS_STILL

    def layers(scene: Scene | None) -> list[Any]:
        picture, found = blank, NO_MARKS
        if scene is not None:
            tracer = renderer.tracer(scene.origin)
            (shot,) = shots_of(tracer, scene, traced_fan(tracer, scene, seconds), scene.phase)
            found = NO_MARKS if shot.marks is None else shot.marks
            veil = (found["color"][found["role"] == Role.VEIL] & 0xFF).sum() / 255
            picture = (shot.picture * (1 - veil)).astype(np.uint8)
            found["y"], found["y1"], found["size"] = (
                1 - found["y"],
                1 - found["y1"],
                0.8 * found["size"],
            )
        return [hv.RGB(picture, bounds=(0, 0, 1, 1)), *_layers_of(found, scene, shade)]

    frame = picture_frame(title) | {"show_legend": False}
    return PictureSketch(layers, [{}, *_styles(shade)], frame, steady=shade is None)


def _on_plane(source: Feed | Run, shade: Quantity | None, title: str) -> Sketch:
    plane = Plane.fixed(source)
    ground = ground_of(plane)

    def layers(scene: Scene | None) -> list[Any]:
        found = NO_MARKS if scene is None else _marks_on(plane, scene)
        return [*(layer for layer, _ in ground), *_layers_of(found, scene, shade)]

    styles = [*(style for _, style in ground), *_styles(shade)]
    frame = plane.frame(title) | {"height": 480, "show_grid": not ground, "show_legend": False}
    return Sketch(layers, styles, frame, steady=shade is None)


def _marks_on(plane: Plane, scene: Scene) -> Array:
    """Join the places that the last epochs' walkers had to those of their parents."""
    table, fan = stacked(scene.figures), scene.fan(MOVES_ON_A_PLANE)
    places = np.column_stack([table["position"], table["scores"]])[:, :2].astype(float)
    epochs = np.repeat(np.arange(len(scene.figures)), [len(own["nodes"]) for own in scene.figures])
    rows = np.column_stack([places, np.zeros_like(places), epochs])
    is_known = np.isfinite(places).all(axis=1)
    if fan is None:  # A swarm of thousands has no tree.
        shown = plane.of_walkers(scene.population)
        return marks(
            Role.WALKER, shown[np.isfinite(shown).all(axis=1)], size=5, color=rgba(ON_LIGHT.soon)
        )
    # A walker that stays put is there in several epochs, and came in the first.
    at = dict(zip(table["nodes"][is_known][::-1].tolist(), rows[is_known][::-1], strict=True))
    # A function's walkers all start at the root, each at a point of its own.
    pairs = zip(fan.moves["parent"].tolist(), fan.moves["id"].tolist(), strict=True)
    tracks = {
        node: np.array([at[n] for n in (parent, node) if n in at and n != ROOT])
        for parent, node in pairs
        if node in at
    }
    spans = np.ptp(places[is_known], axis=0) if is_known.any() else np.ones(2)
    size = np.array(
        [
            np.ptp(edges) if edges else span or 1.0
            for edges, span in zip(plane.limits, spans, strict=True)
        ]
    )
    trails = Trails(fan, tracks, size, in_picture=False)
    found = trails.marks(
        -0.5, len(scene.figures) - 1, ON_LIGHT, 0.0, scene.figures[-1], scene.phase
    )
    for name, side in zip(("x", "y", "x1", "y1"), [*size, *size], strict=True):
        found[name] *= side
    last = scene.figures[-1]
    unmoved = places[-len(last["nodes"]) :][(last["nodes"] == ROOT) & last["alive"]]
    found = np.append(found, marks(Role.WALKER, unmoved, size=7, color=rgba(ON_LIGHT.soon)))
    if scene.best_position is not None and scene.report is not None:
        best = plane.place(scene.best_position[None], np.array([scene.report.best_reward]))
        found = np.append(found, marks(Role.RING, best, size=20))
    return found


def _layers_of(found: Array, scene: Scene | None, shade: Quantity | None) -> list[Any]:
    layers = []
    for label, (role, style) in _LAYERS.items():
        own, is_line = found[found["role"] == role], style is _LINE
        columns = {
            name: own[name].astype(np.float32 if name == "size" else float)
            for name in ("x", "y", "x1", "y1", "size", "node")
        }
        columns["line_width"] = columns["size"]
        # For Matplotlib, HoloViews would take colours of eight digits for categories.
        columns["color"] = np.array([f"#{rgb:06x}" for rgb in (own["color"] >> 8).tolist()], object)
        columns["line_alpha"] = (own["color"] & 0xFF).astype(np.float32) / 255
        axes = ["x", "y", "x1", "y1"] if is_line else ["x", "y"]
        looks: list[Any] = [
            "color",
            *(["line_alpha", "line_width"] if is_line else ["size"]),
            "node",
        ]
        if shade is not None and role == Role.TRIED:
            values = scene.figure_of(own["node"], shade.field) if scene else np.zeros(0)
            columns["shade"], looks = values, [shaded(shade.words, values), *looks]
        names = [*axes, *(getattr(look, "name", look) for look in looks)]
        kind = hv.Segments if is_line else hv.Points
        layers.append(Layer(kind, {name: columns[name] for name in names}, axes, looks, label))
    return layers


def _styles(shade: Quantity | None) -> list[dict[str, Any]]:
    styles = [style | {"show_legend": False} for _, style in _LAYERS.values()]
    if shade is not None:
        styles[0] |= SHADED | {"clabel": shade.words, "clipping_colors": {"NaN": INK}}
    return styles
