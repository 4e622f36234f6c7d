"""Carrying any planner's best line over from one action of a controller to the next."""

from collections.abc import Sequence
from typing import Any

from swarm_viz.swarm.population import Population
from swarm_viz.swarm.search import Search

Plan = Sequence[tuple[Any, int]]  # Actions, each with the steps for which it is held.


def rest_of_last_line(search: Search) -> Plan:
    """Return the last best line without its first step."""
    line = search.last_line
    if "action" not in line:
        return []
    holds = line["dt"].copy()
    holds[:1] -= 1
    return list(zip(line["action"][holds > 0], holds[holds > 0].tolist(), strict=True))


def is_allowed(search: Search, walkers: Population, action: Any) -> bool:
    """Whether the first walker may play an action."""
    states, first = walkers.env_states, getattr(search.env.action_space, "start", 0)
    return "action_masks" not in states or bool(states.action_masks[0, action - first])


def play_rest_of_last_line(search: Search) -> None:
    """Play the last best line without its first step, and then one step at random."""
    walker = search.start(1)
    for action, dt in rest_of_last_line(search):
        if not is_allowed(search, walker, action):
            break
        walker = search.move(walker, [action], dt)
    search.move(walker, dt=1)


def first_action(search: Search) -> Any:
    """Return the first action of the best line."""
    tree = search.tree
    line = tree.path(int(search.best.walkers_states.nodes[0]))
    if len(line["id"]) == 0:  # Every line was only imagined, and had luck of its own.
        ahead = search.sign * tree["score"][1:] + 1e-9 * tree["episode_frames"][1:]
        line = tree.path(int(tree["id"][1 + ahead.argmax()]))
    return line["action"][0]
