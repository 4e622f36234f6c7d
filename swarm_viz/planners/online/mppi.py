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

    A variant with the return R has the weight `exp(R / temperature)`. The temperature follows the
    spread of the returns, so no constant depends on the task. It takes the options of
    `PlanSampler`.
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
