"""What an epoch of a very large swarm costs, beside the objective that it evaluates."""

import statistics
import time

import numpy as np

import swarm_viz as sv
from benchmarks.report import Figure, record

DIMS = 10
WARM_UP = 3


def seconds(work):
    started = time.process_time()
    work()
    return time.process_time() - started


def measure(n_walkers, epochs):
    """Return the median CPU seconds of an epoch, and of one call on the same walkers' points."""
    function = sv.Rastrigin(DIMS)
    swarm = sv.Swarm(
        function, sv.NormalContinuous, n_walkers=n_walkers, minimize=True, seed=0, workers=1
    )
    reports, pairs = iter(swarm), []
    for _ in range(WARM_UP + epochs):
        epoch = seconds(lambda: next(reports))
        points = np.array(swarm.population.env_states.states)
        pairs.append((epoch, seconds(lambda points=points: function.formula(points))))
    reports.close()
    return [statistics.median(column) for column in zip(*pairs[WARM_UP:], strict=True)]


def main():
    epoch, objective = measure(100_000, epochs=30)
    large_epoch, large_objective = measure(1_000_000, epochs=10)
    figures = [
        Figure("Epoch / objective, 100,000 walkers", epoch / objective, "x", at_most=4),
        Figure("Epoch / objective, 1,000,000 walkers", large_epoch / large_objective, "x"),
        Figure("Epoch, 100,000 walkers", 1000 * epoch, "ms"),
        Figure("Epoch, 1,000,000 walkers", 1000 * large_epoch, "ms"),
        Figure("Cost per walker, 1,000,000 / 100,000 (linear is 1)", large_epoch / epoch / 10, "x"),
    ]
    record("function_epoch", figures)


if __name__ == "__main__":
    main()
