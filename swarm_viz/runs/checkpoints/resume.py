"""Making a saved state fit to go on from: compare it with the planner, and replay its walkers."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from swarm_viz.runs.file_format import MAX_STEPS
from swarm_viz.runs.replays.replay import moves_of
from swarm_viz.runs.stored_scores import OtherTaskError
from swarm_viz.runs.tables import trajectory_table
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.stateful import Stateful, attribute_for
from swarm_viz.swarm.states import States, object_array, pop_field
from swarm_viz.swarm.tree import ROOT, Tree
from swarm_viz.tasks.objects.containers import members_of
from swarm_viz.tasks.simulators.base import Simulator
from swarm_viz.tasks.simulators.batches import play_move


class MisfitError(Exception):
    """A saved state is not of the form that this planner keeps."""


def check_layout(owner: Any, saved: Any, prefix: str = "") -> None:
    """Raise MisfitError unless `saved` has all that a newly begun `owner` keeps, in its form."""
    if not isinstance(saved, dict):
        raise MisfitError(f"its {prefix[:-1]} is of another kind")
    fresh = owner.get_state()
    for name, value in fresh.items():
        if name not in saved:
            raise MisfitError(f"it lacks {prefix}{name}")
        if isinstance(part := vars(owner).get(attribute_for(owner, name)), Stateful):
            check_layout(part, saved[name], f"{prefix}{name}.")
        elif not _fits(value, saved[name]):
            raise MisfitError(f"its {prefix}{name} is of another kind")
    for key in saved.keys() - fresh.keys():
        name = attribute_for(owner, key)
        # An attribute may first appear during a search, but none may replace set-up or a method.
        is_set_up = name in vars(owner) or callable(getattr(type(owner), name, None))
        if is_set_up or name in owner._not_saved or name.startswith("__"):
            raise MisfitError(f"it has {prefix}{name}, which this planner does not save")


def _fits(fresh: Any, saved: Any) -> bool:
    if fresh is None or saved is None:
        return True
    if isinstance(fresh, Population):
        return isinstance(saved, Population) and all(
            set(states) - {"states"} <= set(vars(saved)[name])
            for name, states in vars(fresh).items()
        )
    # A number may well grow into an array, as a running mean does.
    numbers = (int, float, complex, np.generic, np.ndarray)
    for kinds in (numbers, (list, tuple), (States,)):
        if isinstance(fresh, kinds):
            return isinstance(saved, kinds)
    return isinstance(saved, type(fresh))


def _walkers_by_search(
    value: Any, search: Mapping[str, Any], seen: set[int]
) -> Iterator[tuple[Mapping[str, Any], Population]]:
    """Yield each Population with the state of the planner that holds it; islands have their own."""
    if id(value) in seen or isinstance(value, int | float | str):
        return
    seen.add(id(value))
    if isinstance(value, Population):
        yield search, value
        return
    if isinstance(value, dict) and isinstance(value.get("search"), dict):
        search = value
    for item in members_of(value):
        yield from _walkers_by_search(item, search, seen)


def rebuild_states(simulator: Simulator, root: Any, state: Mapping[str, Any]) -> None:
    """Give every walker in `state` its simulator state, by playing the moves that led to it."""
    groups: dict[int, list[Population]] = defaultdict(list)
    planners = {}
    for planner, population in _walkers_by_search(state, state, set()):
        planners[id(planner)] = planner
        groups[id(planner)].append(population)
    for key, populations in groups.items():
        tree = Tree()
        tree.set_state(planners[key]["search"]["tree"])
        nodes = np.concatenate([population.walkers_states.nodes for population in populations])
        # A walker whose node was pruned is never moved again, so it needs no state.
        states = _replayed(simulator, root, tree, np.intersect1d(nodes, tree["id"]))
        for population in populations:
            own = object_array(map(states.get, population.walkers_states.nodes.tolist()))
            pop_field(population.env_states, "states")
            population.env_states.update(states=own)


def _replayed(simulator: Simulator, root: Any, tree: Tree, nodes: Any) -> dict[int, Any]:
    """Return the states at `nodes`. Each move is played once, from its parent's state."""
    wanted = set(tree.rows(nodes).tolist())
    rows = np.flatnonzero(tree.ancestry(nodes))[1:]
    parents = tree["parent"][rows].tolist()
    moves = trajectory_table({name: column[rows - 1] for name, column in tree.nodes().items()})
    if moves["dt"].to_numpy().sum(dtype=float) > 10 * MAX_STEPS:
        raise MisfitError("its walkers' lines are too long to replay")
    states = {ROOT: root}
    children = Counter(parents)
    outcomes = zip(moves["reward"], moves["frames"], strict=True)
    for row, parent, move, (points, frames) in zip(
        rows.tolist(), parents, moves_of(moves), outcomes, strict=True
    ):
        step = play_move(simulator, move._replace(state=states[parent]))
        same_points = np.isclose(step.info["points"], points, 1e-9, 1e-12, equal_nan=True)
        ends_early = (step.terminated or step.truncated) and children[row] > 0
        if not same_points or step.info["frames"] != frames or ends_early:
            raise OtherTaskError(f"its moves play out differently in this {simulator.name}")
        states[row] = step.state
        children[parent] -= 1
        if not children[parent] and parent not in wanted:
            del states[parent]
    return {int(tree["id"][row]): states[row] for row in wanted}
