"""One search is killed twenty times, and must end as if it never had been."""

import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import swarm_viz as sv
from benchmarks.report import Figure, record
from benchmarks.rules import stamp_now

KILLS = 20
SETTINGS = {"max_frames": 90_000, "seed": 0, "workers": 1, "progress": False}
# It saves almost all the time, so that many kills land in the middle of a save.
SEARCH = """
import json, sys, swarm_viz as sv
from swarm_viz.runs.checkpoints import store as checkpoint
checkpoint.MIN_SECONDS, checkpoint.SAVE_PAUSE = 0, 1
sv.plan("MsPacman", checkpoint=sys.argv[1], **json.loads(sys.argv[2]))
"""


def stamp(path):
    return path.stat().st_mtime_ns if path.exists() else None


def kill_once(path, delay):
    """Resume the search, and kill it `delay` seconds after its first save. Say if it was alive."""
    before = stamp(path)
    with subprocess.Popen([sys.executable, "-c", SEARCH, path, json.dumps(SETTINGS)]) as process:
        while process.poll() is None and stamp(path) == before:
            time.sleep(0.01)
        time.sleep(delay)
        process.kill()
    return process.returncode == -9


def main(folder):
    path, dice = folder / "checkpoint", random.Random(0)
    kills, torn, places = 0, 0, set()
    for _ in range(KILLS):
        kills += kill_once(path, dice.uniform(0, 0.5))
        torn += len(list(folder.iterdir())) > 1  # The draft of an unfinished save.
        places.add(sv.load(path).frames)
    resumed, whole = (
        sv.plan("MsPacman", checkpoint=path, **SETTINGS),
        sv.plan("MsPacman", **SETTINGS),
    )
    histories = [run.history.drop(columns="seconds") for run in (resumed, whole)]
    same = histories[0].equals(histories[1]) and resumed.trajectory.equals(whole.trajectory)
    resumed.replay()
    figures = [
        Figure("SIGKILLs at random moments of one search, each with a resume", kills),
        Figure("Different places that it resumed from", len(places)),
        Figure("Kills in the middle of a save", torn),
        Figure("Final results that differ from the unbroken run's", int(not same)),
    ]
    record("files_kills", figures, stamp_now("FrugalSwarm"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
