"""Random shooting: the simplest model-predictive control."""

import numpy as np

from swarm_viz.planners.online.baseline import DISCOUNT, OnlinePlanner
from swarm_viz.planners.warm_start import Plan, is_allowed
from swarm_viz.swarm.states import StatesModel
from swarm_viz.swarm.stored import stored


@stored("RandomShooting", constants=lambda: (RandomShooting._default_horizon,))
class RandomShooting(OnlinePlanner):
    """Tries independent random plans of `horizon` moves, and plays the first half of the best.

    It is a swarm without cloning. It takes the options of `OnlinePlanner`.
    """

    @property
    def _moves_per_decision(self) -> int:
        return max(self.horizon // 2, 1)

    def _decide(self, ratio: float, hint: Plan = ()) -> list[StatesModel]:
        played = self._moves_per_decision
        n = max(round(ratio * played / self.horizon), 2)
        walkers, lanes = self._root.repeat(0, n), np.arange(n)
        returns, losses = np.zeros(n), np.zeros(n)
        plans = []
        for depth in range(self.horizon):
            moves = self._propose(walkers)
            if depth < len(hint) and is_allowed(self.search, walkers, hint[depth][0]):
                moves.actions[0], moves.dt[0] = hint[depth]
            plans.append((lanes, moves))
            moved = self.population = self.search.move(walkers, moves)
            gains, lost = self._gains(walkers, moved)
            returns[lanes] += DISCOUNT**depth * gains
            losses[lanes] += DISCOUNT**depth * lost
            living = np.flatnonzero(moved.alive)
            if len(living) == 0 or not self.search.frames_left:
                break
            walkers, lanes = moved.take(living), lanes[living]
        best = np.lexsort((self.random_state.random(n), returns, -losses))[-1]
        return [
            moves.take(np.flatnonzero(lanes == best))
            for lanes, moves in plans[:played]
            if best in lanes
        ]
