"""The classic wave on Ms. Pac-Man: its overhead, its gain from workers, memory and import time."""

import itertools
import statistics
import subprocess
import sys
import time
from functools import partial

import swarm_viz as sv
from benchmarks.report import Figure, record
from benchmarks.rules import stamp_now
from tests.support.atari import design_swarm, plain_ale_score

START_UP_EPOCHS = 8  # About 0.8 s; a worker starts in half of that.
PEAK_MEMORY = """
import resource
from tests.support.atari import design_swarm
run = design_swarm(max_frames={frames}, reward_limit=None, workers=1).run()
assert run.stop_reason == "max_frames"
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


def timed(work):
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def share_of_bare_rate(actions):
    """The swarm's rate over that of a plain `ale.act` loop on the same stretch of the game.

    They take turns, an epoch and as many bare frames, so that a busy machine slows both alike.
    """
    ale = sv.AtariEnvironment("MsPacman").ale
    start, line = ale.cloneState(), itertools.cycle(enumerate(actions))

    def play(frames):
        for index, action in itertools.islice(line, frames):
            if index == 0:
                ale.restoreState(start)
            ale.act(action)

    swarm, bare, played = design_swarm(workers=1), 0.0, 0
    started = time.perf_counter()
    for report in swarm:
        bare += timed(partial(play, report.frames - played))[0]
        played = report.frames
    return bare / (time.perf_counter() - started - bare)


def seconds_after_start_up(run):
    return run.history.seconds.iloc[-1] - run.history.seconds.iloc[START_UP_EPOCHS - 1]


def python(script):
    return subprocess.check_output([sys.executable, "-c", script], text=True)


def import_seconds(module):
    return statistics.median(timed(lambda: python(f"import {module}"))[0] for _ in range(5))


def main():
    speed_ups, later_speed_ups = [], []
    for _ in range(5):
        (one_seconds, one), (two_seconds, two) = (
            timed(design_swarm(workers=workers).run) for workers in (1, 2)
        )
        assert one.trajectory.equals(two.trajectory) and one.frames == two.frames
        speed_ups.append(one_seconds / two_seconds)
        later_speed_ups.append(seconds_after_start_up(one) / seconds_after_start_up(two))
    shares = [share_of_bare_rate(one.ale_actions()) for _ in range(3)]
    replayed = plain_ale_score("ms_pacman", one.ale_actions())
    assert replayed == one.best_reward
    short, long = (int(python(PEAK_MEMORY.format(frames=n))) for n in (15_000, 150_000))
    imports = import_seconds("swarm_viz") / import_seconds("pandas")
    figures = [
        Figure("Score, replayed on plain ale-py", replayed),
        Figure("Frames spent on it", one.frames),
        Figure("One worker's rate over a bare loop's", statistics.median(shares), "x"),
        Figure(
            "Two workers' speed over one's, start-up included",
            statistics.median(speed_ups),
            "x",
        ),
        Figure(f"The same after epoch {START_UP_EPOCHS}", statistics.median(later_speed_ups), "x"),
        Figure("Peak memory, 150,000 frames over 15,000", long / short, "x"),
        Figure("Import time over pandas'", imports, "x"),
    ]
    record("swarm", figures, stamp_now("Swarm"))


if __name__ == "__main__":
    main()
