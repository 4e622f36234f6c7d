"""One small function per plot, each giving a HoloViews object, live or still."""

from swarm_viz.view.plots.comparison import comparison
from swarm_viz.view.plots.curves import curve, islands, shares
from swarm_viz.view.plots.estimates import intervals, profiles
from swarm_viz.view.plots.family import tree
from swarm_viz.view.plots.maps import density, landscape, projection, value_map, visits, walkers
from swarm_viz.view.plots.places import coverage
from swarm_viz.view.plots.screens import ghosts, mosaic, screen
from swarm_viz.view.plots.statistics import histogram, summary
from swarm_viz.view.plots.trails import futures

__all__ = [
    "comparison",
    "coverage",
    "curve",
    "density",
    "futures",
    "ghosts",
    "histogram",
    "intervals",
    "islands",
    "landscape",
    "mosaic",
    "profiles",
    "projection",
    "screen",
    "shares",
    "summary",
    "tree",
    "value_map",
    "visits",
    "walkers",
]
