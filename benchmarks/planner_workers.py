"""How much faster the default planner is on two workers, start-up included. Run it alone."""

import time

import swarm_viz as sv
from benchmarks.report import Figure, record
from benchmarks.scores import PROTOCOL


def timed(workers):
    started = time.perf_counter()
    run = sv.plan("ms_pacman", seed=0, workers=workers, progress=False, **PROTOCOL)
    return time.perf_counter() - started, run


if __name__ == "__main__":
    (alone, one), (shared, two) = timed(1), timed(2)
    if one.frames != two.frames or list(one.ale_actions()) != list(two.ale_actions()):
        raise AssertionError("The number of workers changed the result.")
    what = "Default planner on Ms. Pac-Man, 300,000 frames"
    figures = [
        Figure(f"{what}: one worker", one.frames / alone, "frames/s"),
        Figure(f"{what}: speed-up on two, with the same line", alone / shared, "x", at_least=1.5),
    ]
    record("planner_workers", figures)
