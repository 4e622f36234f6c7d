"""The default planner."""

from swarm_viz.planners.swarm import Swarm


class FrugalSwarm(Swarm):
    """A small wave, which plays further than a large one on the same frames."""

    _default_walkers = 16
