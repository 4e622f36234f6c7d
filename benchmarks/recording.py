"""What a run's recording costs in time, in memory and on disk, and how fast its page scrubs."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import swarm_viz as sv
from benchmarks.report import Figure, record
from benchmarks.rules import stamp_now
from swarm_viz.runs.observers.recorder import Recorder
from swarm_viz.runs.run_data import recording_of
from tests.support.browser import chromium, offline_page

FRAMES, SEEDS = 300_000, range(5)
TASKS = {"MsPacman": 30_000, "CartPole-v1": 30_000}
PEAK_MEMORY = """
import re, sys, swarm_viz as sv
run = sv.plan("MsPacman", max_frames=int(sys.argv[1]), seed=0, workers=1, progress=False)
run.save(sys.argv[2])
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
# From the slider's event until every panel has the moment, and the browser has painted once more.
TIME_SCRUB = """async (slider, at) => {
  const frame = () => new Promise(requestAnimationFrame), started = performance.now();
  slider.value = at;
  slider.dispatchEvent(new Event("input"));
  const views = [...Object.values(swarmVizBokeh)[0].index];
  do await frame();
  while (!document.querySelector(`[data-moment="${at}"]`));
  await Promise.all(views.map((view) => view.ready));
  await new Promise(setTimeout);
  return (performance.now() - started) / 1000;
}"""


class NoRecorder(Recorder):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.coverage.on_move = self.on_epoch = lambda *_: None

    def nodes_to_keep(self, tree):
        return []


def cost_of_recording(task, frames, seed):
    """Let a search that records and one that does not take turns, an epoch at a time."""
    pair = [sv.FrugalSwarm(task, max_frames=frames, seed=seed, workers=1) for _ in range(2)]
    searches, seconds = [iter(planner) for planner in pair], [0.0, 0.0]
    with mock.patch("swarm_viz.planners.runner.Recorder", NoRecorder):
        next(searches[0])
    is_running, order = next(searches[1]), [0, 1]
    while is_running:
        order.reverse()  # Whichever goes second finds warm caches.
        for turn in order:
            started = time.thread_time()
            if (is_running := next(searches[turn], None)) is None:
                assert (recording_of(pair[turn].result()) is None) == (turn == 0)
            seconds[turn] += time.thread_time() - started
    assert pair[0].best_reward == pair[1].best_reward
    return 100 * (seconds[1] / seconds[0] - 1)


def peak_memory(frames, path):
    return int(subprocess.check_output([sys.executable, "-c", PEAK_MEMORY, str(frames), path]))


def scrub_seconds(path):
    """Return how long each jump takes, to moments far apart that the page has not yet unpacked."""
    with chromium() as browser, offline_page(browser, reduced_motion="reduce") as page:
        page.goto(path.as_uri())
        page.wait_for_selector("[data-moment]")
        slider, waits = page.locator(".sv-search").get_by_label("Time"), []
        count = int(slider.get_attribute("max")) + 1
        for jump in range(1, 31):
            page.wait_for_timeout(500)
            waits.append(slider.evaluate(TIME_SCRUB, jump * 13 % count))
        return waits


def main(folder):
    figures = []
    for task, frames in TASKS.items():
        costs = [cost_of_recording(task, frames, seed) for seed in SEEDS]
        print(task, [round(cost, 1) for cost in costs])
        what = f"Time that recording adds, {task}"
        figures.append(Figure(what, statistics.median(costs), "%"))
    saved = folder / "run.swarm"
    short, long = peak_memory(FRAMES // 10, saved), peak_memory(FRAMES, saved)
    started = time.perf_counter()
    run = sv.load(saved)
    page = run.to_html(folder / "run.html", progress=False)
    writing = (time.perf_counter() - started) / run.history["seconds"].iloc[-1]
    waits = scrub_seconds(page)
    return [
        *figures,
        Figure("Peak memory, 300,000 frames over 30,000", long / short, "x"),
        Figure("The longer run's file", saved.stat().st_size / 1e6, "MB"),
        Figure("Its page", page.stat().st_size / 1e6, "MB"),
        Figure("Time to write the page, as a share of the search", 100 * writing, "%"),
        Figure("A scrub, median", statistics.median(waits), "s"),
        Figure("A scrub, longest of 30", max(waits), "s"),
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        record("recording", main(Path(scratch)), stamp_now("FrugalSwarm"))
