"""What an epoch of a very large swarm costs, beside the objective that it evaluates."""

import os
import time

import numpy as np

import swarm_viz as sv
from benchmarks.report import Figure, record
from benchmarks.rules import stamp_now

DIMS = 10
WARM_UP = 3


def seconds(work):
    """Return the CPU seconds of `work`: in all, and without the kernel's."""
    before = time.process_time(), os.times().user
    work()
    return np.subtract((time.process_time(), os.times().user), before)


def measure(n_walkers, epochs):
    """Return the CPU seconds of an epoch, of its own code, and of the objective on its points."""
    function = sv.Rastrigin(DIMS)
    swarm = sv.Swarm(
        function, sv.NormalContinuous, n_walkers=n_walkers, minimize=True, seed=0, workers=1
    )
    reports, rows = iter(swarm), []
    for _ in range(WARM_UP + epochs):
        epoch, own = seconds(lambda: next(reports))
        points = np.array(swarm.population.env_states.states)
        rows.append((epoch, own, seconds(lambda points=points: function.formula(points))[0]))
    reports.close()
    epoch, own, objective = np.transpose(rows[WARM_UP:])
    return np.median(epoch), own.mean(), np.median(objective)  # User time comes in coarse ticks.


def main():
    epoch, own, objective = measure(100_000, epochs=40)
    large_epoch, large_own, large_objective = measure(1_000_000, epochs=10)
    growth = "Cost per walker, 1,000,000 / 100,000 (linear is 1)"
    figures = [
        Figure("Epoch / objective, 100,000 walkers", epoch / objective, "x"),
        Figure("Epoch / objective, 1,000,000 walkers", large_epoch / large_objective, "x"),
        Figure("Epoch, 100,000 walkers", 1000 * epoch, "ms"),
        Figure("Epoch, 1,000,000 walkers", 1000 * large_epoch, "ms"),
        Figure(growth, large_epoch / epoch / 10, "x"),
        # Arrays this large come fresh from the kernel each time, and it has to map and clear them.
        Figure("The same, without time in the kernel", large_own / own / 10, "x"),
    ]
    record("function_epoch", figures, stamp_now("Swarm"))


if __name__ == "__main__":
    main()
