"""What a controller passes to a planner: a line to try first, and a quick way to play plans."""

from collections.abc import Callable, Sequence
from typing import Any

from swarm_viz.swarm.population import Population
from swarm_viz.swarm.search import Search
from swarm_viz.swarm.states import Array

Plan = Sequence[tuple[Any, int]]  # Actions, each with the steps for which it is held.
# Plays `(n, moves, ...)` actions from one walker, each for so many steps. It returns what each
# plan gains, and whether it is lost.
Imagine = Callable[[Population, Array, int], tuple[Array, Array]]


def is_allowed(search: Search, walkers: Population, action: Any) -> bool:
    """Whether the first walker may play an action."""
    states = walkers.env_states
    first_action = getattr(search.env.action_space, "start", 0)
    return "action_masks" not in states or bool(states.action_masks[0, action - first_action])
