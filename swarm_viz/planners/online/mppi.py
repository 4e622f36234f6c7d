"""MPPI: model predictive path integral control (Williams, Aldrich and Theodorou, 2017)."""

import numpy as np

from swarm_viz.planners.online.sampling import PlanSampler
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.stored import stored

NOISE = 0.5  # Its standard deviation, where 1 is half the width of the actions' box.
TEMPERATURE = 0.15  # As a share of the gap between the best return and the median one.


@stored("MPPI", constants=lambda: (NOISE, TEMPERATURE))
class MPPI(PlanSampler):
    """Adds noise to its plan many times, and averages the variants by how well they did.

    A variant with the return R has the weight `exp(R / temperature)`. The temperature follows the
    spread of the returns, so no constant depends on the task. It takes the options of
    `PlanSampler`.
    """

    def _improve(self, moves: int) -> Array:
        n = max(moves // self.horizon, 2)
        noise = NOISE * self.random_state.standard_normal((n, *self.plan.shape))
        noise[0] = 0  # The plan itself competes too.
        variants = (self.plan + noise).clip(-1, 1)

        returns = self._returns(variants)
        regrets = returns.max() - returns
        temperature = TEMPERATURE * (np.sort(regrets)[n // 2] or regrets.mean() or 1.0)
        weights = np.exp(-regrets / temperature)

        self.plan = np.einsum("n,nij->ij", weights / weights.sum(), variants)
        return np.asarray(self.plan)
