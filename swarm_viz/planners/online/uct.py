"""UCT: Monte Carlo tree search with upper confidence bounds (Kocsis and Szepesvári, 2006)."""

from dataclasses import dataclass

import numpy as np

from swarm_viz.planners.online.lookahead import UNTRIED, TreeSearch, TreeTuning
from swarm_viz.swarm.stored import stored


@dataclass(frozen=True)
class UCTTuning(TreeTuning):
    """The numbers of UCT. `exploration` weighs the confidence bound against the mean return."""

    horizon: int = 6
    exploration: float = 0.5


@stored("UCT", tuning=UCTTuning)
class UCT(TreeSearch):
    """Descends by UCB1 to an untried action, and values it by a random rollout of `horizon` moves.

    After Kocsis and Szepesvári (2006). Returns are discounted by 0.99 a move, and rescaled among
    siblings, so no constant depends on the game's scores. It plays the first move towards the best
    return, and keeps the subtree below that, so it simulates nothing twice. Four rollouts of 6
    moves run side by side, so that workers can share them. With continuous actions, action masks
    or your own `model`, each node has four branches drawn from the model.

    It takes the options of `RandomShooting`.
    """

    tuning: UCTTuning = UCTTuning()

    def _select(self, node: int = 0) -> int | None:
        tree = self._tree
        children = tree["children"][node]
        if (children == UNTRIED).any():
            return node
        children = np.array([c for c in children if c >= 0 and self._is_open(c)], dtype=int)
        if len(children) == 0:
            return None
        visits = np.maximum(tree["visits"][children], 1)
        means = tree["returns"][children] / visits
        values = (means - means.min()) / (np.ptp(means) or 1.0)
        bounds = values + self.tuning.exploration * np.sqrt(np.log(visits.sum()) / visits)
        for child in children[np.argsort(-bounds, kind="stable")]:
            if (found := self._select(int(child))) is not None:
                return found
        return None

    def _goes_on(self, node: int, length: int) -> bool:
        if length < self.horizon and self._is_open(node):
            return True
        tree = self._tree
        value = -np.abs(tree["gain"]).max(initial=1.0) if tree["lost"][node] else 0.0
        while node:
            value = tree["gain"][node] + self.tuning.discount * value
            tree["visits"][node] += 1
            tree["returns"][node] += value
            node = tree["parent"][node]
        return False
