"""Gymnasium tasks with the default planner and nothing but a budget. Every score is replayed."""

import swarm_viz as sv
from benchmarks.report import Figure, markdown, record, write_table
from benchmarks.rules import stamp_now

SEEDS = range(3)


# The budget, what counts as solved, and its test.
TASKS = {
    "CartPole-v1": (100_000, "scores 500", lambda run: run.best_reward == 500),
    "MiniGrid-DoorKey-5x5-v0": (15_000, "reaches the goal", lambda run: run.best_reward > 0),
    "MountainCar-v0": (20_000, "reaches the flag", lambda run: run.terminated),
    "Acrobot-v1": (30_000, "scores -100 or more", lambda run: run.best_reward >= -100),
    "MountainCarContinuous-v0": (20_000, "reaches the flag", lambda run: run.terminated),
}
# Only these stop early, at the first solution; that cannot change whether one is found.
ENOUGH = {"CartPole-v1": 500, "MiniGrid-DoorKey-5x5-v0": 0.01}

if __name__ == "__main__":
    all_solved, rows = 0, []
    for task, (budget, meaning, is_solved) in TASKS.items():
        limits = {"max_frames": budget, "reward_limit": ENOUGH.get(task)}
        runs = [sv.plan(task, seed=seed, progress=False, **limits) for seed in SEEDS]
        for run in runs:
            run.replay()
        solved = sum(map(is_solved, runs))
        all_solved += solved == len(SEEDS)
        scores = ", ".join(f"{run.best_reward:.4g}" for run in runs)
        steps = max(run.frames for run in runs)
        rows.append([task, meaning, budget, f"{solved} of {len(SEEDS)}", scores, steps])
    head = ["Task", "Solved means", "Budget", "Solved", "Scores", "Most steps used"]
    stamp = stamp_now("FrugalSwarm")
    write_table("default-planner.md", "control", markdown(head, rows), stamp)
    what = f"Tasks of {len(TASKS)} solved with every seed"
    record("control", [Figure(what, all_solved)], stamp)
