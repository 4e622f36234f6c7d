"""A controller's search, which starts anew wherever the real env stands."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from swarm_viz.planners.online.hints import Plan
from swarm_viz.runs.searches.lines import TaskSearch
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.states import StatesEnv
from swarm_viz.swarm.tree import Tree


class RecedingSearch(TaskSearch):
    """Looks a fixed distance ahead, from one state after another.

    Attributes:
        sees_root: False if the first walkers' observation only stands in for theirs.
    """

    has_receding_horizon = True
    sees_root = True
    _root: StatesEnv | None = None

    def start_again(self, observation: Any, info: Mapping[str, Any], is_seen: bool) -> None:
        """Forget all lines, and begin with a new budget at the simulator's present state."""
        self._root = self.env._walker_here(observation, info)
        self.sees_root = is_seen
        newest = self.tree.newest
        self.tree = Tree()
        self.tree.skip_to(newest + 1)  # So that a walker of an earlier search is refused.
        self.frames = 0
        self.futile_moves = 0
        self._refused_moves = 0
        self._whole = None
        self.best = self._first_walkers(self._root.copy())

    def rest_of_best_line(self) -> Plan:
        """Return the best line without its first step, which the real env is about to play."""
        line = self.best_line()
        if "action" not in line:
            return []
        holds = line["dt"].copy()
        holds[:1] -= 1
        is_left = holds > 0
        return list(zip(line["action"][is_left], holds[is_left].tolist(), strict=True))

    def first_action(self) -> Any:
        """Return the first action of the best line."""
        line = self.best_line()
        if len(line["id"]) == 0:  # Every line was only imagined, and had luck of its own.
            tree = self.tree
            merits = self.sign * tree["score"][1:] + 1e-9 * tree["episode_frames"][1:]
            line = tree.path(int(tree["id"][1 + merits.argmax()]))
        return line["action"][0]

    def _find_origin(self) -> None:
        self.origin = self._given.origin(self._seed)  # Where the model stands now is no start.

    def _start(self, n: int) -> Population:
        if self._root is None:
            return self._first_walkers(self.states_at_origin(n))
        return self._first_walkers(self._root.take(np.zeros(n, int)))
