"""Planning on a batched NumPy CartPole, beside the same planner on Gymnasium's."""

import statistics
import time
import timeit

import gymnasium
import numpy as np

import swarm_viz as sv
from benchmarks.report import Figure, record
from benchmarks.rules import stamp_now
from benchmarks.worlds import BatchedCartPole

# A wave plays the whole episode.
SEARCHES = {
    "`Swarm`, 1,000 walkers": {"planner": "swarm", "n_walkers": 1000},
    "`Swarm`, 256 walkers": {"planner": "swarm", "n_walkers": 256},
    "`Swarm`, 67 walkers": {"planner": "swarm"},
    "Default planner, 50,000 steps": {"max_frames": 50_000},
}


def assert_same_physics(run):
    """Each step of a planned line must be the one that Gymnasium makes from the same state."""
    cart = gymnasium.make("CartPole-v1").unwrapped
    for step in run.transitions().itertuples():
        cart.reset()
        cart.state = step.observation
        after, _, terminated, _, _ = cart.step(step.action)
        assert np.allclose(after, step.next_observation, atol=1e-6)
        assert terminated == step.terminated


def steps_per_second(task, seed, options):
    started = time.perf_counter()
    run = sv.plan(task, seed=seed, workers=1, progress=False, **{"max_frames": 10**6} | options)
    return run.frames / (time.perf_counter() - started)


def bare_steps_per_second(n_walkers):
    """The world's own `step` with no planner at all, which no search can beat."""
    world, moves = BatchedCartPole(), sv.StatesModel(n_walkers, actions=1)
    walkers = world.reset(n_walkers)
    return n_walkers * 2000 / timeit.timeit(lambda: world.step(moves, walkers), number=2000)


def main():
    assert_same_physics(sv.plan(BatchedCartPole(), max_frames=20_000, seed=0, progress=False))
    figures = []
    for label, options in SEARCHES.items():
        rates = [
            [steps_per_second(task, seed, options) for task in (BatchedCartPole(), "CartPole-v1")]
            for seed in range(3)
        ]
        print(label, np.median(rates, axis=0).round())
        ratio = statistics.median(batched / single for batched, single in rates)
        figures.append(Figure(f"{label}: steps a second over Gymnasium's", ratio, "x"))
    single = steps_per_second("CartPole-v1", 0, {"max_frames": 50_000})
    ceiling = bare_steps_per_second(16) / single
    figures.append(
        Figure("The world alone, 16 walkers, over that planner on Gymnasium", ceiling, "x")
    )
    record("batched", figures, stamp_now("FrugalSwarm", "Swarm"))


if __name__ == "__main__":
    main()
