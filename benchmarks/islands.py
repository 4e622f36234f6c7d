"""Two islands on two Dask workers against one island in this process, on Ms. Pac-Man."""

import time

import numpy as np

import swarm_viz as sv
from benchmarks.report import Figure, record
from benchmarks.rules import stamp_now
from benchmarks.scores import classic_wave
from swarm_viz.planners.islands.planner import EXCHANGE_FRAMES
from tests.support.cluster import local_client

EXCHANGES = 10


def islands(n_swarms, planner=classic_wave, **options):
    return sv.DistributedSwarm(lambda: planner("MsPacman"), n_swarms, seed=0, **options)


def speed_up(planner, client):
    """The two searches take turns, an exchange each, so that a busy machine slows them alike."""
    options = {"exchange_frames": EXCHANGE_FRAMES, "max_epochs": 1 + EXCHANGES}
    sides = islands(1, planner, workers=1, **options), islands(2, planner, client=client, **options)
    searches = [iter(side) for side in sides]
    first_frames = [next(search).frames for search in searches]  # Workers load the game here.
    seconds = np.zeros(2)
    for _ in range(EXCHANGES):
        for index, search in enumerate(searches):
            started = time.perf_counter()
            next(search)
            seconds[index] += time.perf_counter() - started
    for search in searches:
        search.close()
    one, two = np.subtract([side.frames for side in sides], first_frames) / seconds
    return two / one


if __name__ == "__main__":
    with local_client(2) as client:
        wave, default = speed_up(classic_wave, client), speed_up(sv.FrugalSwarm, client)
    what = "Frame rate of two islands on two Dask workers over one in process"
    figures = [
        Figure(f"{what}, 67-walker wave", wave, "x"),
        Figure(f"{what}, default planner", default, "x"),
    ]
    record("islands", figures, stamp_now("DistributedSwarm", "FrugalSwarm", "Swarm"))
