"""Whether the view grows dearer in a long search, in real JupyterLab and Chromium.

One search, of a simulator that costs almost nothing, is measured at 2,000 and at 100,000 epochs.
Each time it is slowed for 60 draws, since their cost comes in waves of about 25, as the film
skips ahead and new futures are traced. A draw's cost is the kernel's processor time for all that
the view does in it; the memory is the page's heap after a collection.
"""

import statistics
import tempfile

from benchmarks.report import Figure, record
from benchmarks.revisions import ROOT
from benchmarks.rules import stamp_now
from tests.support.browser import Lab, Notebook, chromium

SET_UP = f"""
import sys, time
sys.path.insert(0, {str(ROOT)!r})
import swarm_viz as sv
from benchmarks.worlds import Walk

board = sv.Dashboard(sv.Swarm(Walk(), n_walkers=3, seed=0, workers=1))
costs, goal, began = [], 2_000, 0.0

def pace(report):
    global began
    if report.epoch >= goal:
        time.sleep(0.02)
    began = time.thread_time()

def timed(is_waiting):
    draw(is_waiting)
    if board.planner.epoch >= goal and not is_waiting:
        costs.append(time.thread_time() - began)
        if len(costs) == 60:
            board.pause()

board.feed.listeners.append(pace)
board.start()
driver = board._session.driver
draw, driver.on_news = driver.on_news, timed
"""


def measure_at(notebook, epochs):
    """Return the median seconds of a draw, and the page's bytes, from this epoch on."""
    if epochs > 2_000:
        notebook.evaluate("0", f"goal = {epochs}; costs.clear(); board.resume()")
    while notebook.evaluate("len(costs)") < 60:
        notebook.page.wait_for_timeout(1_000)
    notebook.page.get_by_text("Paused after").wait_for()
    curve = [frames for s in notebook.plots()[-1]["sources"] for frames in s.get("frames", [])]
    assert max(filter(None, curve)) == notebook.evaluate("board.planner.frames")
    devtools = notebook.page.context.new_cdp_session(notebook.page)
    devtools.send("HeapProfiler.collectGarbage")
    heap = devtools.send("Runtime.getHeapUsage")
    memory = heap["usedSize"] + heap.get("backingStorageSize", 0)
    return statistics.median(notebook.evaluate("costs")), memory


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        Lab(folder) as lab,
        chromium() as browser,
        Notebook(lab, browser, [SET_UP]) as notebook,
    ):
        notebook.run_all(wait=True)
        early, late = measure_at(notebook, 2_000), measure_at(notebook, 100_000)
    after = "after 100,000 epochs, against 2,000"
    record(
        "dashboard_long_run",
        [
            Figure("A draw after 2,000 epochs", 1000 * early[0], "ms"),
            Figure(f"Cost of a draw {after}", late[0] / early[0], "x"),
            Figure(f"Browser's memory {after}", late[1] / early[1], "x"),
        ],
        stamp_now("Swarm"),
    )
