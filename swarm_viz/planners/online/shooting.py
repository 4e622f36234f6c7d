"""Random shooting: the simplest model-predictive control."""

import numpy as np

from swarm_viz.planners.online.baseline import OnlinePlanner
from swarm_viz.planners.online.hints import Plan, is_allowed
from swarm_viz.swarm.decisions import Decision
from swarm_viz.swarm.states import StatesModel
from swarm_viz.swarm.stored import stored

CHOSEN = Decision("chosen", "no plan lost less, or lost as little and had a higher return")
DROPPED = Decision("dropped", "another plan did at least as well")


@stored("RandomShooting")
class RandomShooting(OnlinePlanner):
    """Tries independent random plans of `horizon` moves, and plays the first half of the best.

    It is a swarm without cloning. It takes the options of `OnlinePlanner`.
    """

    _played = Decision("played", "it is a part of the plan that was chosen")

    @property
    def _moves_per_decision(self) -> int:
        return max(self.horizon // 2, 1)

    def _decide(self, ratio: float, hint: Plan = ()) -> list[StatesModel]:
        played = self._moves_per_decision
        n = max(round(ratio * played / self.horizon), 2)
        walkers = self._root.repeat(0, n)
        lanes = np.arange(n)  # Which plan each living walker follows.
        returns = np.zeros(n)
        losses = np.zeros(n)
        plans = []
        for depth in range(self.horizon):
            moves = self._propose(walkers)
            if depth < len(hint) and is_allowed(self.search, walkers, hint[depth][0]):
                moves.actions[0], moves.dt[0] = hint[depth]
            plans.append((lanes, moves))
            moved = self.population = self.search.move(walkers, moves)
            gains, lost = self._gains(walkers, moved)
            returns[lanes] += self.tuning.discount**depth * gains
            losses[lanes] += self.tuning.discount**depth * lost
            living = np.flatnonzero(moved.alive)
            if len(living) == 0 or not self.search.frames_left:
                break
            walkers = moved.take(living)
            lanes = lanes[living]
        best = np.lexsort((self.random_state.random(n), returns, -losses))[-1]
        self.search.explain(moved, {CHOSEN: plans[-1][0] == best, DROPPED: True})
        return [
            moves.take(np.flatnonzero(lanes == best))
            for lanes, moves in plans[:played]
            if best in lanes
        ]
