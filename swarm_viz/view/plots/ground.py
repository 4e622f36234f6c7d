"""What lies under the walkers on a plane: a function's graph, or its contours."""

from typing import Any

import contourpy
import holoviews as hv
import numpy as np

from swarm_viz.view.display.style import INK
from swarm_viz.view.plots.space import Plane


def ground_of(plane: Plane) -> list[tuple[Any, dict[str, Any]]]:
    """Return its layers, each with its style."""
    if plane.ground is None or np.isnan(plane.ground[-1]).all():
        return []
    if plane.size == 1:
        return [(hv.Curve(plane.ground), {"color": INK, "line_width": 1.5})]
    xs, ys, values = plane.ground
    # Levels at quantiles show the valleys of steep functions too.
    levels = np.unique(np.nanquantile(values, np.linspace(0, 1, 9)[1:-1]))
    tracer = contourpy.contour_generator(xs, ys, values, line_type="ChunkCombinedNan")
    lines = [line for level in levels if (line := tracer.lines(level)[0][0]) is not None]
    gap = np.full((1, 2), np.nan)
    path = np.concatenate([gap, *(part for line in lines for part in (line, gap))])
    bands = np.where(np.isnan(values), np.nan, np.digitize(values, levels)).astype(np.float32)
    shades = [f"{INK}{opacity:02x}" for opacity in range(0, 144, 18)]
    look = {"cmap": shades, "clipping_colors": {"NaN": "transparent"}, "show_legend": False}
    return [
        (hv.Image((xs, ys, bands)), look),
        (hv.Curve(path.astype(np.float32)), {"color": INK, "line_width": 0.6, "alpha": 0.6}),
    ]
