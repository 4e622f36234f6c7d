"""What the walkers see."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import holoviews as hv
import numpy as np
from PIL import Image

from swarm_viz.runs.export.footage import picture_of
from swarm_viz.runs.replays.replay import replay_score
from swarm_viz.runs.run import Run
from swarm_viz.swarm.checks import whole_number
from swarm_viz.swarm.states import Array
from swarm_viz.tasks.simulators.pictures import to_rgb
from swarm_viz.view.display.sketch import Sketch
from swarm_viz.view.display.style import shown_size
from swarm_viz.view.plots.sources import Plot, of_scenes, renderer_of
from swarm_viz.view.streams.feed import Feed
from swarm_viz.view.streams.scene import NO_PICTURES, Scene

MAX_SCREENS = 256
_BLANK = np.zeros((210, 160, 3), np.uint8)


@dataclass(frozen=True, eq=False)
class PictureSketch(Sketch):
    """A sketch of one picture, which keeps its proportions and has no axes."""

    def _finish(self, plot: Any, element: Any) -> None:
        super()._finish(plot, element)
        if "picture" not in plot.state.tags:
            plot.state.tags = [*plot.state.tags, "picture"]
            plot.state.min_border = 0
        if plot.state.sizing_mode == "fixed":  # Bokeh would warn that only the frame has a size.
            plot.state.sizing_mode = None

    def _frame_of(self, layers: Sequence[Any]) -> dict[str, Any]:
        width, height = shown_size(layers[0].data)
        return super()._frame_of(layers) | {"frame_width": width, "frame_height": height}


def picture_frame(title: str) -> dict[str, Any]:
    """Return the options of a plot that shows a picture."""
    return {
        **{"title": title, "width": None, "height": None, "show_grid": False},
        **{"xaxis": None, "yaxis": None, "xlim": (0, 1), "ylim": (0, 1)},
        **{"toolbar": None, "default_tools": [], "active_tools": []},
    }


def _sketch(picture: Callable[[Any], Array], title: str) -> Sketch:
    def layers(data: Any) -> list[Any]:
        return [hv.RGB(picture(data), bounds=(0, 0, 1, 1))]

    return PictureSketch(layers, [{}], picture_frame(title))


def screen(source: Any, *, title: str = "") -> Plot:
    """Show the game.

    Args:
        source: A Feed or a Pipe of pictures, for a live plot; a Run, for the end of its best
            line; or one grey or RGB picture.
        title: The title.
    """
    sketch = _sketch(lambda frame: _BLANK if frame is None else to_rgb(frame), title)
    if isinstance(source, Run):
        return sketch(last_picture(source))
    pipe = source.frame_pipe if isinstance(source, Feed) else source
    if isinstance(pipe, hv.streams.Pipe):
        return sketch.live(pipe)
    if not isinstance(source, np.ndarray):
        raise TypeError(
            f"screen needs a Feed, a Pipe, a Run or a picture, got {type(source).__name__}."
        )
    return sketch(source)


def ghosts(source: Feed | Run, *, most: int = 32, title: str = "Ghosts") -> Plot:
    """Blend the screens of up to `most` walkers into one, so that all are seen in one world."""
    return _of_screens(source, _blend, most, title)


def mosaic(source: Feed | Run, *, most: int = 16, title: str = "Mosaic") -> Plot:
    """Show the screens of up to `most` walkers side by side."""
    return _of_screens(source, lambda pictures: _tile(pictures, int(most)), most, title)


def last_picture(run: Run) -> Array:
    """Return the screen at the end of a run's best line."""
    simulator = run.task.new_simulator()
    replay_score(simulator, run.trajectory, run.task.origin)
    return picture_of(simulator)


def _of_screens(
    source: Feed | Run, combine: Callable[[list[Array]], Array], most: int, title: str
) -> Plot:
    most, renderer = whole_number("most", most, 1, MAX_SCREENS), renderer_of(source)
    if renderer.simulator is None:
        raise ValueError(NO_PICTURES)
    blank = np.zeros_like(to_rgb(renderer.simulator.render()))

    def picture(scene: Scene | None) -> Array:
        return combine([blank] if scene is None else renderer.pictures(scene, most))

    return of_scenes(source, _sketch(picture, title))


def _blend(pictures: list[Array]) -> Array:
    """Draw what differs from the usual background boldly: a mean would hide a lone walker."""
    stack = np.stack(pictures)
    mean = stack.mean(axis=0, dtype=np.float32)
    varies = (stack != stack[0]).any(axis=0).any(axis=-1)
    pixels = stack[:, varies].astype(np.float32)
    usual = np.median(pixels, axis=0)
    differs = (pixels != usual).any(axis=-1, keepdims=True)
    count = differs.sum(axis=0)
    unusual = (pixels * differs).sum(axis=0) / np.maximum(count, 1)
    weight = np.where(count > 0, 0.4 + 0.6 * np.sqrt(count / len(stack)), 0)
    mean[varies] = usual + weight * (unusual - usual)
    return np.asarray(mean.round(), np.uint8)


def _tile(pictures: list[Array], places: int) -> Array:
    columns = math.ceil(math.sqrt(places))
    width, height = (max(side // columns, 4) for side in shown_size(pictures[0]))
    sheet = Image.new("RGB", (columns * width, math.ceil(places / columns) * height), "#30343a")
    for index, picture in enumerate(pictures):
        tile = Image.fromarray(picture).resize((width - 2, height - 2), Image.Resampling.BOX)
        sheet.paste(tile, (index % columns * width + 1, index // columns * height + 1))
    return np.asarray(sheet)
