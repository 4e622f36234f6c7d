"""MPPI: model predictive path integral control (Williams, Aldrich and Theodorou, 2017)."""

from dataclasses import dataclass

import numpy as np

from swarm_viz.planners.online.sampling import PlanSampler, SamplerTuning
from swarm_viz.swarm.decisions import Decision
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.stored import stored


@dataclass(frozen=True)
class MPPITuning(SamplerTuning):
    """MPPI's numbers. `temperature` is a share of the gap from the median return to the best."""

    temperature: float = 0.15


@stored("MPPI", tuning=MPPITuning)
class MPPI(PlanSampler):
    """Adds noise to its plan many times, and averages the variants by how well they did.

    After Williams, Aldrich and Theodorou (2017). The noise is white, and its standard deviation is
    a quarter of the width of the actions' box. A variant with the return R has the weight
    `exp(R / temperature)`. The temperature is 0.15 of the gap between the best return and the
    median, so no constant depends on the task. It plays the new plan's first move, and keeps the
    rest for the next decision. For `Discrete` actions a plan holds a preference for each action,
    and the highest is played.

    Args:
        env: An environment, a simulator or a name, or a function that makes one.
        horizon: How many moves a plan has; 12 by default.
        hold: For how many steps each is held. By default 2 for continuous actions, 15 frames in
            Atari games, and otherwise 1.
        search_ratio: The moves simulated for each move played, as for `RandomShooting`.
        minimize: Seek low scores. By default the task says.
        **options: The seed, limits and workers: see `PlannerOptions`.
    """

    tuning: MPPITuning = MPPITuning()
    _played = Decision("played", "it begins the mean of the plans, weighted by their returns")

    def _improve(self, moves: int) -> Array:
        n = max(moves // self.horizon, 2)
        noise = self.tuning.noise * self.random_state.standard_normal((n, *self.plan.shape))
        noise[0] = 0  # The plan itself competes too.
        variants = (self.plan + noise).clip(-1, 1)

        returns = self._returns(variants)
        regrets = returns.max() - returns
        temperature = self.tuning.temperature * (np.sort(regrets)[n // 2] or regrets.mean() or 1.0)
        weights = np.exp(-regrets / temperature)

        self.plan = np.einsum("n,nij->ij", weights / weights.sum(), variants)
        return np.asarray(self.plan)
