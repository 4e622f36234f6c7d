"""The planner for objective functions."""

# A pickled `AskTell` of release 2 looks for the class here.
from swarm_viz.planners.minimizer.planner import Minimizer as Minimizer
