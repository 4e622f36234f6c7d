"""One small function per plot, each giving a HoloViews object, live or still."""

from swarm_viz.plots.comparison import comparison
from swarm_viz.plots.curves import curve, islands, shares
from swarm_viz.plots.family import tree
from swarm_viz.plots.maps import density, landscape, projection, value_map, visits, walkers
from swarm_viz.plots.screens import ghosts, mosaic, screen
from swarm_viz.plots.statistics import histogram, summary

__all__ = [
    "comparison",
    "curve",
    "density",
    "ghosts",
    "histogram",
    "islands",
    "landscape",
    "mosaic",
    "projection",
    "screen",
    "shares",
    "summary",
    "tree",
    "value_map",
    "visits",
    "walkers",
]
