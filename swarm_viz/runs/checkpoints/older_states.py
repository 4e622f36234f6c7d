"""Bringing the saved state of an earlier release's planner into today's form."""

from typing import Any

from swarm_viz.swarm.states import StatesWalkers, pop_field
from swarm_viz.tasks.objects.containers import walkers_in


def migrate(state: dict[str, Any]) -> None:
    """Change a planner's state in place, and those of its islands. Today's stay as they are."""
    _migrate_planner(state, state["search"])
    for island in state.get("islands", ()) if "n_swarms" in state else ():
        if island["state"] is not None:
            _migrate_planner(island["state"], island["state"]["island_search"])
    for walkers in walkers_in(state):
        states = walkers.walkers_states
        if "outcomes" not in states:
            if "novelty" in states:  # The default planner kept a count that no rule read.
                pop_field(states, "frozen")
            unknown = StatesWalkers(states.n)
            states.update(outcomes=unknown.outcomes, decisions=unknown.decisions)


def _migrate_planner(planner: dict[str, Any], search: dict[str, Any]) -> None:
    planner.pop("_env_factory", None)
    planner.pop("_invalid_reported", None)
    if planner.pop("_starts_again", False):
        search["starts_again"] = True
    search.setdefault("legend", {})
