"""How much faster the default planner is on two workers, start-up included. Run it alone."""

import itertools
import time

import swarm_viz as sv
from benchmarks.report import Figure, record
from benchmarks.rules import stamp_now
from benchmarks.scores import PROTOCOL

EPOCHS_A_TURN = 100


def seconds_in_turns(planners):
    """Time searches that take turns, so that a busy machine slows them alike."""
    searches, seconds = [iter(planner) for planner in planners], [0.0] * len(planners)
    while not all(planner.stop_reason for planner in planners):
        for index, search in enumerate(searches):
            started = time.perf_counter()
            for _ in itertools.islice(search, EPOCHS_A_TURN):
                pass
            seconds[index] += time.perf_counter() - started
    return seconds


if __name__ == "__main__":
    planners = [sv.FrugalSwarm("ms_pacman", seed=0, workers=n, **PROTOCOL) for n in (1, 2)]
    alone, shared = seconds_in_turns(planners)
    one, two = (planner.result() for planner in planners)
    if one.frames != two.frames or not one.trajectory.equals(two.trajectory):
        raise AssertionError("The number of workers changed the result.")
    what = "Default planner on Ms. Pac-Man, 300,000 frames"
    figures = [
        Figure(f"{what}: one worker", one.frames / alone, "frames/s"),
        Figure(f"{what}: speed-up on two, with the same line", alone / shared, "x"),
    ]
    record("planner_workers", figures, stamp_now("FrugalSwarm"))
