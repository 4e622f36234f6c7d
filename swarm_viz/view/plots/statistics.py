"""The walkers in numbers."""

from dataclasses import dataclass
from typing import Any

import holoviews as hv
import numpy as np

from swarm_viz.runs.run import Run
from swarm_viz.view.display.sketch import Sketch
from swarm_viz.view.display.style import BLUE, GREEN, ORANGE, dress
from swarm_viz.view.plots.quantities import quantity_of
from swarm_viz.view.plots.sources import Plot, ScrubbedRun, checked, of_scenes
from swarm_viz.view.streams.feed import Feed
from swarm_viz.view.streams.scene import Scene

_COLORS = {"reward": BLUE, "distance": ORANGE, "virtual reward": GREEN}
_BINS = 20
_ROWS = {
    "epoch": "Epoch",
    "frames": "Frames spent",
    "seconds": "Seconds",
    "best_reward": "Best score",
    "mean_reward": "Mean score",
    "episode_frames": "Frames of the best line",
    "n_walkers": "Walkers",
    "alive": "Alive",
    "cloned": "Cloned",
}


def histogram(source: Feed | Run, quantity: str = "reward", *, title: str | None = None) -> Plot:
    """Draw how a quantity varies among the walkers.

    Args:
        source: A Feed or a Run.
        quantity: "reward", "distance", "virtual_reward", "score" or "episode_frames"; one of the
            planner's own, such as the default's "novelty" and "danger"; or a tracked one.
        title: The title.
    """
    shown = quantity_of(source, quantity)
    name, values_of = shown.words, shown.of

    def layers(scene: Scene | None) -> list[Any]:
        values = np.zeros(0) if scene is None else values_of(scene.population)
        values = values[np.isfinite(values)]
        low, high = (values.min(), values.max()) if len(values) else (0.0, 0.0)
        margin = 0 if high - low > 1e-9 * abs(high) else max(0.5, 1e-6 * abs(high))
        counts, edges = np.histogram(values, _BINS, (low - margin, high + margin))
        return [hv.Histogram((edges, counts), kdims=name, vdims="walkers")]

    color = _COLORS.get(name, BLUE)
    style = {"color": color, "line_color": color, "fill_alpha": 0.6}
    frame = {"title": name.capitalize() if title is None else title, "height": 240}
    return of_scenes(source, Sketch(layers, [style], frame))


@dataclass(frozen=True, eq=False)
class TableSketch(Sketch):
    """A sketch of one table, which has none of a figure's options."""

    def __call__(self, data: Any) -> Any:
        return self._styled(0, self.layers(data)[0], self.frame)

    def _finish(self, plot: Any, _element: Any) -> None:
        plot.handles["table"].update(index_position=None, sortable=False, selectable=False)
        dress(plot.handles["table"])


def summary(source: Feed | Run) -> Plot:
    """Show the latest epoch's figures as a table."""

    def table(row: Any) -> list[Any]:
        values = ["" if row is None else f"{round(row[key], 3):,.10g}" for key in _ROWS]
        return [hv.Table({"Figure": list(_ROWS.values()), "Value": values}, "Figure", "Value")]

    frame = {"height": 265, "width": 340}
    found = checked(source)
    if isinstance(found, Run) and not isinstance(found, ScrubbedRun):
        return TableSketch(table, [{}], frame)(
            found.history.iloc[-1] if len(found.history) else None
        )

    def layers(scene: Scene | None) -> list[Any]:
        return table(scene.report.row() if scene and scene.report else None)

    return of_scenes(found, TableSketch(layers, [{}], frame))
