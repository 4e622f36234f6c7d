"""Two islands on two Dask workers against one island in this process, on Ms. Pac-Man."""

import time
from contextlib import contextmanager

from distributed import Client, LocalCluster

import swarm_viz as sv
from benchmarks.report import Figure, record
from benchmarks.scores import classic_wave
from swarm_viz.parallel.distributed_swarm import EXCHANGE_FRAMES

EXCHANGES = 5


@contextmanager
def two_workers():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            worker_dashboard_address=None,
            silence_logs=100,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def islands(n_swarms, planner=classic_wave, **options):
    return sv.DistributedSwarm(lambda: planner("MsPacman"), n_swarms, seed=0, **options)


def frames_and_seconds(swarm):
    """Time the exchanges after the first, in which workers import and load the game."""
    marks = [(report.frames, time.perf_counter()) for report in swarm]
    return marks[-1][0] - marks[0][0], marks[-1][1] - marks[0][1]


def speed_up(planner, client, rounds):
    options = {"exchange_frames": EXCHANGE_FRAMES, "max_epochs": EXCHANGES}
    sides = islands(1, planner, workers=1, **options), islands(2, planner, client=client, **options)
    turns = [[frames_and_seconds(side) for side in sides] for _ in range(rounds)]
    one, two = (
        sum(frames for frames, _ in side) / sum(seconds for _, seconds in side)
        for side in zip(*turns, strict=True)
    )
    return two / one


if __name__ == "__main__":
    with two_workers() as client:
        wave, default = speed_up(classic_wave, client, 2), speed_up(sv.FrugalSwarm, client, 2)
    what = "Frame rate of two islands on two Dask workers over one in process"
    figures = [
        Figure(f"{what}, 67-walker wave", wave, "x", at_least=1.7),
        Figure(f"{what}, default planner", default, "x", at_least=1.7),
    ]
    record("islands", figures)
