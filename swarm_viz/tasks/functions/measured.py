"""A function whose values come from outside the process, as those of `AskTell` do."""

import numpy as np

from swarm_viz.swarm.states import Array, StatesEnv
from swarm_viz.tasks.functions.function import Function


class Measured(Function):
    """A function that is asked for no point only to check how it treats a batch."""

    exact = True
    _is_settled = False
    _inherited: StatesEnv | None = None
    _spent = 0

    @property
    def may_be_noisy(self) -> bool:
        return not self._is_settled

    def inherit(self, points: Array, values: Array, spent: int, is_settled: bool) -> None:
        """Let the next search begin at the best of earlier points, without asking for them again.

        Args:
            points: The `(n, dims)` points that were evaluated.
            values: Their `(n,)` values.
            spent: The evaluations that count as spent.
            is_settled: Whether the best value needs no more check for noise.
        """
        is_dead = ~(np.isfinite(values) & self.allows(points))  # A descent probes infeasible ones.
        order = np.lexsort((values if self.minimize else -values, is_dead))
        states = StatesEnv(len(points), states=points, observs=points, rewards=values, oobs=is_dead)
        self._inherited = states.take(order)
        self._spent = spent
        self._is_settled = is_settled

    def reset(self, batch_size: int = 1) -> StatesEnv:
        if self._inherited is None:
            return super().reset(batch_size)
        states = self._inherited.take(np.arange(batch_size) % self._inherited.n)
        self._inherited = None
        frames = np.zeros(batch_size, np.int64)
        frames[0] = self._spent
        return states.update(frames=frames, invalid=np.zeros(batch_size, bool))
