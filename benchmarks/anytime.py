"""What the default planner makes of further frames. Every score is replayed.

It takes about 25 minutes of one core.
"""

import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path

import pandas as pd
from scipy.stats import gmean

import swarm_viz as sv
from benchmarks.default_planner import ISLAND_GAMES
from benchmarks.report import Figure, markdown, record, write_table
from benchmarks.rules import stamp_now

CAP, FIRST, TOTAL = 2_000, 30_000, 120_000
SEEDS = (101, 102, 103)


def scores(game, seed):
    plan = partial(sv.plan, game, max_episode_frames=CAP, seed=seed, workers=1, progress=False)
    with tempfile.TemporaryDirectory() as folder:
        checkpoint = Path(folder) / "search.swarm"
        first = plan(max_frames=FIRST, checkpoint=checkpoint)
        resumed = plan(max_frames=TOTAL, checkpoint=checkpoint)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*branches off")
        started = plan(max_frames=TOTAL - FIRST, start=first)
    runs = {
        "First search": first,
        "Resumed": resumed,
        "From `start=`": started,
        "All at once": plan(max_frames=TOTAL),
    }
    return {name: run.replay() for name, run in runs.items()}


if __name__ == "__main__":
    games, seeds = zip(*product(ISLAND_GAMES, SEEDS), strict=True)
    with ProcessPoolExecutor() as pool:
        table = pd.DataFrame(pool.map(scores, games, seeds), index=games).groupby(level=0).mean()
    stamp = stamp_now("FrugalSwarm")
    write_table("atari-scores.md", "anytime", markdown(["Game", *table], table.itertuples()), stamp)
    first = table.pop("First search")
    gains = gmean(table.div(first, axis=0))
    names = [f"{name} / first search" for name in table]
    figures = [Figure(name, gain, "x") for name, gain in zip(names, gains, strict=True)]
    record("anytime", figures, stamp)
