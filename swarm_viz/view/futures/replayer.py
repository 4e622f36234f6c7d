"""Going to any node of a search's tree, by playing its moves again."""

from collections import OrderedDict
from typing import Any

import numpy as np

from swarm_viz.runs.origin import Origin
from swarm_viz.runs.replays.replay import ReplayError, same_score
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.tree import ROOT, Tree
from swarm_viz.tasks.simulators.base import Simulator
from swarm_viz.tasks.simulators.batches import Move, detached
from swarm_viz.tasks.simulators.pictures import to_rgb
from swarm_viz.tasks.simulators.playing import play_line

MAX_STATES = 256
_MAX_MILESTONES = 64


def move_at(columns: Tree | dict[str, Array], row: int) -> Move:
    """Return one of a tree's moves, without a state."""
    action = columns["action"][row]
    noise = int(columns["noise"][row]) if "noise" in columns else 0
    return Move(
        None, action.copy() if action.ndim else action.item(), int(columns["dt"][row]), noise
    )


class Replayer:
    """Keeps the states of the latest nodes that it was at, and of a few older ones.

    Attributes:
        simulator: The one that it plays in.
    """

    def __init__(self, simulator: Simulator, origin: Origin) -> None:
        self.simulator = simulator
        origin.enter(simulator)
        self._first_picture = simulator.render()
        self._first_picture = None if self._first_picture is None else to_rgb(self._first_picture)
        self._states: OrderedDict[int, Any] = OrderedDict()
        self._milestones = {ROOT: self._snapshot()}
        self._gap, self._evicted = 32, 0

    def learn_states(self, walkers: Population) -> None:
        """Take over the states of some walkers, so that their lines need no replay."""
        if "states" in walkers.env_states:
            for row, node in enumerate(walkers.walkers_states.nodes[:32].tolist()):
                self.keep(node, self.simulator.state_of(walkers.env_states, row))

    def go_to(self, tree: Tree, node: int) -> None:
        """Put the simulator at a node. Its screen may be stale until the next step."""
        ids, parents, rows = tree["id"], tree["parent"], []
        row = int(tree.rows(np.array([node]))[0])
        while (known := int(ids[row])) not in self._states and known not in self._milestones:
            rows.append(row)
            row = int(parents[row])
        if known in self._states:
            self._states.move_to_end(known)
        state = self._states[known] if known in self._states else self._milestones[known]
        self.simulator.set_state(state if self.simulator.exact else detached(state))
        for row in reversed(rows):
            self._play(tree, row)
            self.remember(int(ids[row]))

    def remember(self, node: int) -> None:
        """Note that the simulator now stands at a node."""
        self.keep(node, self._snapshot())

    def picture(self, tree: Tree, node: int) -> Array:
        """Return the screen at a node. Its move is played, as a restored screen can be wrong."""
        if node == ROOT:
            self.go_to(tree, ROOT)
            self.simulator.render()  # A camera may have to come back.
            return to_rgb(self._first_picture)
        row = int(tree.rows(np.array([node]))[0])
        self.go_to(tree, int(tree["id"][tree["parent"][row]]))
        self._play(tree, row)
        return to_rgb(self.simulator.render())

    def check(self, points: float, expected: float) -> None:
        """Raise a ReplayError unless a move has gained what it did in the search."""
        if np.isfinite(expected) and not same_score(points, expected):
            raise ReplayError(
                f"A move of {self.simulator.name} gained {points!r}, and {expected!r} in the "
                "search. Either the simulator differs from the search's, or its state leaves "
                "something out."
            )

    def _play(self, tree: Tree, row: int) -> None:
        (played,) = play_line(self.simulator, [move_at(tree, row)])
        self.check(played.points, tree["reward"][row])

    def _snapshot(self) -> Any:
        state = self.simulator.get_state()
        return state if self.simulator.exact else detached(state)

    def keep(self, node: int, state: Any) -> None:
        """Take a node's state."""
        self._states[node] = state
        if len(self._states) <= MAX_STATES:
            return
        oldest, self._evicted = self._states.popitem(last=False), self._evicted + 1
        if self._evicted % self._gap == 0:
            self._milestones.update([oldest])
        if len(self._milestones) > _MAX_MILESTONES:
            self._milestones, self._gap = dict(list(self._milestones.items())[::2]), 2 * self._gap
