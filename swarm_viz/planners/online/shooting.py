"""Random shooting: the simplest model-predictive control."""

import numpy as np

from swarm_viz.planners.online.baseline import OnlinePlanner, OnlineTuning
from swarm_viz.planners.online.hints import Plan, is_allowed
from swarm_viz.swarm.decisions import Decision
from swarm_viz.swarm.states import StatesModel
from swarm_viz.swarm.stored import stored

CHOSEN = Decision("chosen", "no plan lost less, or lost as little and had a higher return")
DROPPED = Decision("dropped", "another plan did at least as well")


@stored("RandomShooting", tuning=OnlineTuning)
class RandomShooting(OnlinePlanner):
    """Tries independent random plans of `horizon` moves, and plays the first half of the best.

    It is a swarm without cloning. The best plan is the one that loses the fewest lives, and then
    the one with the highest return, discounted by 0.99 a move.

    Args:
        env: An environment, a simulator or a name, or a function that makes one.
        model: Proposes the moves. By default actions are uniform, held for 15 Atari frames.
        search_ratio: The moves simulated for each move played. By default 50, or more if the
            budget would otherwise outlast `max_episode_frames`, or the task's own limit.
        horizon: How many moves a rollout plays; 10 by default.
        minimize: Seek low scores. By default the task says.
        **options: The seed, limits and workers: see `PlannerOptions`.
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
