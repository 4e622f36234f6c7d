"""How much of its world a search has seen."""

from typing import Any

import holoviews as hv
import numpy as np

from swarm_viz.planners.base import runner_of
from swarm_viz.runs.recording import Table, spread
from swarm_viz.runs.run import Run
from swarm_viz.view.display.sketch import Sketch
from swarm_viz.view.display.style import GREEN
from swarm_viz.view.plots.sources import Plot, checked, of_scenes, recording_in, scoring_of
from swarm_viz.view.streams.feed import Feed
from swarm_viz.view.streams.rows import MAX_POINTS


def coverage(source: Feed | Run, *, title: str = "Coverage") -> Plot:
    """Draw how many places the search had found, against the frames that it had spent.

    A place is a value of one coordinate of the observation, such as a byte of RAM; with just two
    coordinates, it is their pair. A level stretch is a search that finds nothing new.
    """
    axis = hv.Dimension("frames", label=scoring_of(checked(source)).budget_label)

    def drawn(places: Table, spent: int) -> list[Any]:
        times, counts = np.unique(np.append(places["frames"], spent), return_counts=True)
        counts[-1] -= 1
        rows = spread(len(times), MAX_POINTS // 2)
        # The count stays level until the next place is found.
        steps = np.repeat(times[rows], 2), np.append(0, np.repeat(counts.cumsum()[rows], 2)[:-1])
        return [hv.Curve(steps, [axis], [("places", "places found")])]

    def layers(scene: object) -> list[Any]:
        if isinstance(source, Run):
            return drawn(recording_in(source).places, source.frames)
        if scene is None:
            return drawn({"frames": np.zeros(0, int)}, 0)
        return drawn(runner_of(source.planner).recorder.coverage.found(), source.planner.frames)

    style = {"color": GREEN, "line_width": 2.5, "tools": ["hover"]}
    sketch = Sketch(layers, [style], {"title": title}, cursor=("frames",))
    return sketch(None) if isinstance(source, Run) else of_scenes(source, sketch)
