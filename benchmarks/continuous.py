"""Continuous control: the default planner beside MPPI and CEM, replayed on plain Gymnasium.

Each result is kept in `results/continuous.csv`. `--planners default` measures one planner again.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor, as_completed

import gymnasium
import numpy as np
import pandas as pd

import swarm_viz as sv
from benchmarks.report import RESULTS, Figure, markdown, record, write_table
from benchmarks.rules import stamp_of_rows, todays_rules

PLANNERS = {"default": "Default", "mppi": "MPPI", "cem": "CEM"}
# The steps of a search.
TASKS = {
    "Pendulum-v1": 20_000,
    "Reacher-v5": 20_000,
    "HalfCheetah-v5": 300_000,
    "Hopper-v5": 300_000,
    "Swimmer-v5": 300_000,
    "InvertedDoublePendulum-v5": 300_000,
}
# No setting was chosen on these. They have one seed.
OTHERS = {"Pusher-v5": 30_000, "Walker2d-v5": 150_000, "Ant-v5": 100_000}
LEVEL = 0.02  # A mean within this share of another is level with it.
CSV = RESULTS / "continuous.csv"


def plain_replay(run):
    """Return the score and the steps of a run's actions in Gymnasium, and whether they fall."""
    env = gymnasium.make(run.name)
    env.reset(seed=run.episode_seed)
    moves = run.trajectory
    steps = [env.step(a) for a, dt in zip(moves.action, moves.dt, strict=True) for _ in range(dt)]
    score = sum(float(step[1]) for step in steps)
    if not np.isclose(score, run.best_reward):
        raise AssertionError(f"Plain Gymnasium gives {score}, not {run.best_reward}.")
    return {"score": score, "steps": len(steps), "whole": bool(steps[-1][3])}


def measure(task, budget, planner, seed):
    run = sv.plan(task, planner=planner, max_frames=budget, seed=seed, workers=1, progress=False)
    row = {"task": task, "planner": planner, "seed": seed, **plain_replay(run)}
    row["rules"] = todays_rules(run.planner)
    print(row, flush=True)
    return row


def keep(row):
    """Put a result in the file at once, so that an interrupted benchmark loses little."""
    keys = ["task", "planner", "seed"]
    results = pd.concat([pd.read_csv(CSV), pd.DataFrame([row])]).drop_duplicates(keys, keep="last")
    results.sort_values(keys).to_csv(CSV, index=False, float_format="%.6g")


def cell(rows):
    cut = rows.steps[~rows.whole]
    mean = rows.score.mean()
    ends = f" ({', '.join(map(str, cut))})" if len(cut) else ""
    return (f"{mean:,.0f}" if abs(mean) >= 100 else f"{mean:.3g}") + ends


def publish(results):
    groups = results.groupby(["task", "planner"])
    stamp = stamp_of_rows(results)
    rows = [
        [task, steps, *(cell(groups.get_group((task, planner))) for planner in PLANNERS)]
        for task, steps in (TASKS | OTHERS).items()
    ]
    head = ["Task", "Steps", *PLANNERS.values()]
    write_table("control.md", "continuous", markdown(head, rows), stamp)

    means = groups.score.mean().unstack().loc[list(TASKS)]
    rivals = means[["mppi", "cem"]].max(axis=1)
    upright = groups.get_group(("Hopper-v5", "default")).whole.sum()
    leads = (means.default >= rivals - LEVEL * rivals.abs()).sum()
    figures = [
        Figure("Hopper-v5: seeds of 3 that last the whole episode", upright),
        Figure("Tasks of 6 within 2% of MPPI and CEM, or ahead", leads),
    ]
    record("continuous", figures, stamp)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--planners", nargs="*", default=list(PLANNERS), choices=PLANNERS)
    parser.add_argument("--tasks", nargs="+", default=[*TASKS, *OTHERS])
    parser.add_argument("--processes", type=int, default=2)
    wanted = parser.parse_args()
    searches = [(task, steps, seed) for task, steps in TASKS.items() for seed in range(3)]
    searches += [(task, steps, 0) for task, steps in OTHERS.items()]
    with ProcessPoolExecutor(wanted.processes) as pool:
        jobs = [
            pool.submit(measure, task, steps, planner, seed)
            for task, steps, seed in searches
            for planner in wanted.planners
            if task in wanted.tasks
        ]
        for job in as_completed(jobs):
            keep(job.result())
    if len(results := pd.read_csv(CSV)) == len(searches) * len(PLANNERS):
        publish(results)
