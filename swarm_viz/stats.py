"""Figures for a paper from the table of `compare`, after Agarwal et al., 2021 (arXiv 2108.13264).

A group is a planner with one combination of settings. Every group needs the same games, and each
game weighs the same, however many seeds it has. Intervals come from a percentile bootstrap that
draws each game's runs apart, so they tell what other seeds might give, and not other games.
"""

from swarm_viz.experiments.stats.estimates import (
    iqm,
    performance_profile,
    probability_of_improvement,
)
from swarm_viz.experiments.stats.normalizing import normalize

__all__ = ["iqm", "normalize", "performance_profile", "probability_of_improvement"]
