"""This version beside release 1: the same results, the speed, and how much code an epoch runs.

Each version searches in a process of its own. They take turns on one core, an epoch at a time,
so that a busy machine slows both alike.
"""

import json
import statistics
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks.report import Figure, record

ROOT, RELEASE_1, SEEDS = Path(__file__).parent.parent, "1b18bc9", range(9)
SEARCH = "design_swarm(reward_limit=None, max_frames=60_000, **options)"
SET_UP = """
import itertools, json, os, sys, time
import swarm_viz as sv
from tests.support.atari import design_swarm
from tests.support.seeded import outcome
assert sv.__file__.startswith(os.getcwd())
options = dict(seed={seed}, workers=1)
planner = {search}
reports = iter(planner)
"""
TAKE_TURNS = """
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
seconds, is_running = 0.0, True
while is_running and sys.stdin.readline():
    started = time.perf_counter()
    is_running = next(reports, None) is not None
    seconds += time.perf_counter() - started
    print(json.dumps(None if is_running else [seconds, outcome(planner.result())]), flush=True)
"""
COUNT_CODE = """
list(itertools.islice(reports, 20))
called = set()
sys.setprofile(lambda frame, event, _: event == "call" and called.add(frame.f_code))
next(reports)
sys.setprofile(None)
own = [c for c in called if c.co_filename.startswith(sv.__path__[0]) and c.co_name[0] != "<"]
print(json.dumps([len(own), len({code.co_filename for code in own})]))
"""


def command(search, seed, script):
    return [sys.executable, "-c", SET_UP.format(search=search, seed=seed) + script]


def check_out_release(folder):
    """Put release 1's package into `folder`, with today's helpers beside it."""
    package = subprocess.check_output(["git", "archive", RELEASE_1, "swarm_viz"], cwd=ROOT)
    subprocess.run(["tar", "x"], input=package, cwd=folder, check=True)
    (folder / "tests").symlink_to(ROOT / "tests")


def race(folders, search, seed):
    """Return each version's seconds and outcome."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with ExitStack() as stack:
        racers = [
            stack.enter_context(subprocess.Popen(command(search, seed, TAKE_TURNS), cwd=f, **pipes))
            for f in folders
        ]
        results = dict.fromkeys(racers)
        while running := [racer for racer in racers if results[racer] is None]:
            for racer in running:
                racer.stdin.write("\n")
                results[racer] = json.loads(racer.stdout.readline())
        return list(results.values())


def size_of(folder, version):
    counted = subprocess.check_output(command(SEARCH, 0, COUNT_CODE), cwd=folder)
    functions, files = json.loads(counted)
    lines = sum(len(f.read_text("utf-8").splitlines()) for f in folder.glob("swarm_viz/**/*.py"))
    return [
        Figure(f"Functions that an epoch of that swarm runs, {version}", functions),
        Figure(f"Files that they are in, {version}", files),
        Figure(f"Lines of the package, {version}", lines),
    ]


def main():
    with tempfile.TemporaryDirectory() as name:
        check_out_release(old := Path(name))
        races = [race([old, ROOT], SEARCH, seed) for seed in SEEDS]
        speeds = [then[0] / now[0] for then, now in races]
        same = sum(then[1] == now[1] for then, now in races)
        print([round(speed, 3) for speed in speeds])
        figures = [
            Figure("67-walker swarm: speed over release 1's", statistics.median(speeds), "x", 1),
            Figure("67-walker swarm: seeds with the same result", same, at_least=len(SEEDS)),
        ]
        figures += size_of(old, "release 1") + size_of(ROOT, "now")
    record("release_1", figures)


if __name__ == "__main__":
    main()
