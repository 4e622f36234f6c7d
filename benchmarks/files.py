"""The cost of checkpoints, the size of a file, and the memory of exports."""

import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import swarm_viz as sv
from benchmarks.report import Figure, record
from benchmarks.rules import stamp_now
from swarm_viz.runs.checkpoints.store import Checkpoint

FRAMES = 300_000
EXPORTS = {"GIF": "to_gif", "MP4": "to_mp4", "HTML": "to_html", "Parquet": "to_parquet"}
# A fresh process for each export, which reports its own peak and that of ffmpeg. Its ru_maxrss
# would begin at this process's size, so Linux's VmHWM is read instead.
EXPORT = """
import re, resource, sys, swarm_viz as sv
run, method = sv.load(sys.argv[1]), sys.argv[2]
getattr(run, method)(sys.argv[3], progress=False, **{"speed": 1} if "parquet" not in method else {})
own = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
print(own + (resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss if "mp4" in method else 0))
"""


def search_with_checkpoint(path):
    """Return a run, and the time in checkpoint code as a share of the rest of the same search.

    Two separate searches would differ by more than that share through noise alone.
    """
    spent = []

    def timed(method):
        def call(self):
            started = time.perf_counter()
            method(self)
            spent.append(time.perf_counter() - started)

        return call

    originals = {name: getattr(Checkpoint, name) for name in ("_save_if_due", "close")}
    for name, method in originals.items():
        setattr(Checkpoint, name, timed(method))
    started = time.perf_counter()
    run = sv.plan("MsPacman", max_frames=FRAMES, seed=0, checkpoint=path, progress=False)
    seconds = time.perf_counter() - started
    for name, method in originals.items():
        setattr(Checkpoint, name, method)
    return run, sum(spent) / (seconds - sum(spent))


def first_frames(run, frames):
    moves = run.trajectory[run.trajectory["frames"].cumsum() <= frames]
    return replace(run, trajectory=moves, best_reward=float(moves["score"].iloc[-1]))


def peak_memory(run, method, folder):
    command = [sys.executable, "-c", EXPORT, run.save(folder / "part"), method, folder / "export"]
    return int(subprocess.run(command, check=True, capture_output=True).stdout)


def main(folder):
    kept = folder / "checkpoint"
    run, share = search_with_checkpoint(kept)
    started = time.perf_counter()
    again = sv.plan("MsPacman", max_frames=FRAMES, seed=0, checkpoint=kept, progress=False)
    resume = (time.perf_counter() - started) / run.history["seconds"].iloc[-1]
    assert again.trajectory.equals(run.trajectory)
    size = run.save(folder / "run").stat().st_size
    figures = [
        Figure("Cost of checkpoints, Ms. Pac-Man, 300,000 frames", 100 * share, "%"),
        Figure("Time to resume it, as a share of the search", 100 * resume, "%"),
        Figure("Its file", size / 1000, "kB"),
        Figure("Its checkpoint", kept.stat().st_size / 1000, "kB"),
    ]
    length = min(int(run.trajectory["frames"].sum()), 6000)
    for name, method in EXPORTS.items():
        short, long = (
            peak_memory(first_frames(run, frames), method, folder)
            for frames in (length / 10, length)
        )
        what = f"Peak memory of the {name} export, {length:,} frames against a tenth"
        figures.append(Figure(what, long / short, "x"))
    record("files", figures, stamp_now("FrugalSwarm"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
