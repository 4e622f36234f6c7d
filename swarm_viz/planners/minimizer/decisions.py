"""What the minimizer does with a walker in an epoch, and why."""

from swarm_viz.swarm.decisions import Decision
from swarm_viz.swarm.states import Array

# Each decision with the walkers that it is made for, as `Search.explain` takes them.
Decisions = dict[Decision, Array | bool]  # Strategies and the planner each add their own.

# Cloning.
CLONED = Decision("cloned", "a companion had a higher virtual reward, and clone_rate allowed it")
REPLACED = Decision("cloned", "it had no valid value")
STRANDED = Decision("stayed", "it had no valid value, and no walker was alive to copy")

# Any strategy.
SCATTERED = Decision("scattered", "its strategy began a new attempt at random points")
UNPAID = Decision("waited", "the budget was spent before its move")

# A descent.
DESCENDED = Decision("descended", "it led its swarm, and the descent stands at a better point")
WAITED = Decision("waited", "a descent moves only the leader, and only to a better point")

# Coordinate search.
IMPROVED = Decision("improved", "its step along the axes beat the best point, which it left")
MISSED = Decision("missed", "its step along the axes did not beat the best point, which it left")

# CMA-ES.
SAMPLED = Decision("sampled", "CMA-ES draws every point anew, from a normal that learns")

# Evolution, or a model.
KEPT = Decision("kept", "its move made it no worse")
MOVED_BACK = Decision("moved back", "its move made it worse, or gave no valid value")
