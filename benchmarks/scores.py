"""Atari searches for the manual's tables, each replayed on plain ale-py.

A search is saved in `runs/`, and its score in `results/scores.csv`, so a stopped benchmark goes on
where it was. Both carry the rules that made them.

    python -m benchmarks.scores wave uct --games qbert alien --seeds 0 1 2   # these searches
    python -m benchmarks.scores default islands                              # their stale ones
"""

import argparse
import math
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from typing import NamedTuple

import pandas as pd

import swarm_viz as sv
from benchmarks.report import RESULTS
from benchmarks.rules import Stamp, is_stale, stamp_of_rows, todays_rules
from tests.support.atari import plain_ale

PROTOCOL = {"max_frames": 300_000, "max_episode_frames": 18_000}
RUNS, SCORES = RESULTS.with_name("runs"), RESULTS / "scores.csv"
NOOP = 0


def classic_wave(game, **options):
    model = sv.DiscreteUniform(critic=sv.GaussianDt(min_dt=3, max_dt=100, loc_dt=5, scale_dt=2))
    return sv.Swarm(game, model, n_walkers=67, reward_scale=2, **options)


def four_islands(game, **options):
    return sv.DistributedSwarm(lambda: sv.FrugalSwarm(game), 4, **options)


def ablated(**changes):
    """Return a function that makes the default planner, with these changes to its tuning."""

    def make(game, **options):
        planner = sv.FrugalSwarm(game, **options)
        planner.tuning = replace(planner.tuning, **changes)
        return planner

    return make


# By label: the default planner with one part switched off.
ABLATIONS = {
    "without_novelty": ablated(novelty_power=0),
    "without_contexts": ablated(max_contexts=0),
    "without_danger": ablated(max_danger=math.inf),
    "without_habits": ablated(habit_weight=0),
    "without_rewinds_for_penalties": ablated(deepest_penalty_rewind=0),
}
# By label: the options of `sv.plan`.
SEARCHES = {
    **{name: PROTOCOL | {"planner": name} for name in ("random_shooting", "uct", "rollout_iw")},
    # "whole" is the default planner again, so that the ablations' seeds stay out of its tables.
    **dict.fromkeys(["default", "whole"], PROTOCOL),
    **{label: PROTOCOL | {"planner": planner} for label, planner in ABLATIONS.items()},
    "wave": PROTOCOL | {"planner": classic_wave},
    "islands": PROTOCOL | {"planner": four_islands, "max_frames": 1_200_000},
    "uncapped": PROTOCOL | {"max_episode_frames": None},
    "long": PROTOCOL | {"max_frames": 3_000_000},
    "long_uncapped": {"max_frames": 3_000_000, "max_episode_frames": None},
}
# By label: the planners that a search uses, if not just the default one.
PLANNERS = {
    "wave": ["Swarm"],
    "random_shooting": ["RandomShooting"],
    "uct": ["UCT"],
    "rollout_iw": ["RolloutIW"],
    "islands": ["DistributedSwarm", "FrugalSwarm"],
}


class Job(NamedTuple):
    planner: str
    game: str
    seed: int

    @property
    def rules(self):
        return todays_rules(*PLANNERS.get(self.planner, ["FrugalSwarm"]))

    @property
    def file(self):
        """Its name holds the rules, so that a run under earlier ones is not taken for it."""
        digests = [each.partition(":")[2] for each in self.rules.split()]
        return RUNS / f"{self.planner}-{self.game}-{self.seed}-{'-'.join(digests)}.swarm"


def search(job):
    """Save the job's run, with the peak memory of this process beside it, unless it is saved."""
    if job.file.exists():
        return
    RUNS.mkdir(exist_ok=True)
    options = SEARCHES[job.planner] | {"seed": job.seed, "workers": 1, "progress": False}
    run = sv.plan(job.game, **options)
    if run.stop_reason == "interrupted":
        raise KeyboardInterrupt
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    job.file.with_suffix(".mb").write_text(
        f"{peak / (1e6 if sys.platform == 'darwin' else 977):.0f}"
    )
    run.save(job.file)


def judge(job):
    """Return a saved run's row. The player idles to the end of an unfinished, capped episode."""
    run, ale = sv.load(job.file), plain_ale(job.game)
    actions = run.ale_actions()
    replayed = sum(map(ale.act, actions))
    if (replayed - run.best_reward) % 10_000:  # The cartridge's own counter may roll over.
        raise AssertionError(f"{job}: {run.best_reward} replayed as {replayed}")
    score, idle, cap = run.best_reward, 0, SEARCHES[job.planner]["max_episode_frames"] or 0
    while len(actions) + idle < cap and not ale.game_over():
        score, idle = score + ale.act(NOOP), idle + 1
    memory = job.file.with_suffix(".mb")
    return job._asdict() | {
        "score": score,
        "frames": run.frames,
        "episode_frames": len(actions) + idle,
        "idle_frames": idle,
        "peak_mb": int(memory.read_text()) if memory.exists() else None,
        "rules": job.rules,
    }


def search_and_judge(job):
    search(job)
    return judge(job)


def measure(planners, games, seeds):
    run_jobs([Job(planner, game, seed) for seed in seeds for planner in planners for game in games])


def stale_jobs(planners):
    rows = pd.read_csv(SCORES)
    stale = rows[rows["planner"].isin(planners) & is_stale(rows)]
    return [Job(*cells) for cells in stale[list(Job._fields)].to_numpy().tolist()]


def run_jobs(jobs):
    """Search on all cores, each job in a new process, and keep the scores as they come."""
    with ProcessPoolExecutor(mp_context=get_context("spawn"), max_tasks_per_child=1) as pool:
        for row in pool.map(search_and_judge, jobs):
            print(*row.values(), flush=True)
            rows = pd.DataFrame([*pd.read_csv(SCORES).to_dict("records"), row])
            rows = rows.drop_duplicates(list(Job._fields), keep="last")
            rows.sort_values(list(Job._fields)).to_csv(SCORES, index=False, float_format="%.10g")


def means(planner, games, column="score"):
    """Return the mean over the saved seeds, by game; NaN where there is none."""
    rows = pd.read_csv(SCORES).query("planner == @planner")
    return rows.groupby("game")[column].mean().reindex(games)


def stamp_of_scores(planners, games=None):
    """Return the stamp of a table that is made from the saved scores of these searches."""
    rows = pd.read_csv(SCORES)
    rows = rows[rows["planner"].isin(planners)]
    if games is not None:
        rows = rows[rows["game"].isin(games)]
    rules, publish = stamp_of_rows(rows)
    return Stamp(rules, f"python -m benchmarks.scores {' '.join(planners)} && {publish}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("planners", nargs="+", choices=SEARCHES)
    parser.add_argument("--games", nargs="+")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    asked = parser.parse_args()
    if asked.games:
        measure(asked.planners, asked.games, asked.seeds)
    else:
        run_jobs(stale_jobs(asked.planners))
