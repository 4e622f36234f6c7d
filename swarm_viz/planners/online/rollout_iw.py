"""Rollout IW(1) (Bandres, Bonet and Geffner, AAAI 2018), on RAM instead of pixel features."""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from swarm_viz.planners.online.hints import Plan
from swarm_viz.planners.online.lookahead import PENDING, UNTRIED, TreeSearch, TreeTuning
from swarm_viz.swarm.states import Array, StatesModel
from swarm_viz.swarm.stored import stored


@dataclass(frozen=True)
class WidthTuning(TreeTuning):
    """The numbers of Rollout IW.

    Attributes:
        max_coordinates: How many of an observation's coordinates count, evenly spaced.
        bins_per_unit: How finely real values are told apart.
    """

    horizon: int = 100
    max_coordinates: int = 1024
    bins_per_unit: int = 10


def features_of(observation: Array, tuning: WidthTuning) -> Array:
    """Return the index of each (position, value) pair, with 256 values for each position."""
    values = observation.ravel()[:: math.ceil(observation.size / tuning.max_coordinates)]
    if values.dtype.kind == "f":
        values = np.nan_to_num(np.floor(values * tuning.bins_per_unit) % 256)
    return np.asarray(np.arange(len(values)) * 256 + values.astype(np.int64) % 256)


def score_level(gain: float) -> int:
    """The paper's `logscore`: novelty is judged apart for each order of magnitude of the gain."""
    if gain <= 0:
        return 0
    return math.floor(math.log2(gain)) + (gain >= 1)


@stored("RolloutIW", tuning=WidthTuning)
class RolloutIW(TreeSearch):
    """Rolls out at random, but only through states that reach some RAM value sooner than any other.

    After Bandres, Bonet and Geffner (2018), in the risk-averse variant with subscoring: a rollout
    goes on only while some byte takes a value at a smaller depth than ever before, at that level
    of the score. It grows its tree and plays as `UCT` does.

    It takes the options of `RandomShooting`; `horizon` only caps a rollout, at 100 moves.
    """

    tuning: WidthTuning = WidthTuning()
    _not_saved = TreeSearch._not_saved | {"_depths", "_solved", "_first_new"}

    def _decide(self, ratio: float, hint: Plan = ()) -> list[StatesModel]:
        # The least depth at which each feature has been seen, for each score level.
        self._depths: dict[int, Array] = defaultdict(
            lambda: np.full(self.tuning.max_coordinates * 256, self.tuning.max_depth + 1, np.uint8)
        )
        self._solved: set[int] = set()
        self._first_new = self._tree.nodes.n  # Nodes kept from earlier searches are not pruned.
        return super()._decide(ratio, hint)

    def _select(self, node: int = 0) -> int | None:
        if node in self._solved or not self._is_open(node):
            return None
        if node >= self._first_new:
            depths, features = self._novelty_table(node)
            if not (depths[features] == self._tree["depth"][node]).any():
                self._solved.add(node)  # Others have since reached all its features sooner.
                return None
        children = self._tree["children"][node]
        for child in self.random_state.permutation(children).tolist():
            if child == UNTRIED:
                return node
            if child != PENDING and (found := self._select(child)) is not None:
                return found
        if self._solved.issuperset(children.tolist()):
            self._solved.add(node)
        return None

    def _goes_on(self, node: int, length: int) -> bool:
        depths, features = self._novelty_table(node)
        depth = int(self._tree["depth"][node])
        if not self._is_open(node) or not (depths[features] > depth).any():
            self._solved.add(node)
            return False
        depths[features] = np.minimum(depths[features], depth)
        return length < self.horizon

    def _novelty_table(self, node: int) -> tuple[Array, Array]:
        rewards = self._tree["cum_rewards"]
        gain = self.search.sign * float(rewards[node] - rewards[0])
        level = score_level(gain) if math.isfinite(gain) else 0
        return self._depths[level], features_of(
            self._tree.nodes.env_states.observs[node], self.tuning
        )
