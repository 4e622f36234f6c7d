"""Whether the view grows dearer in a long search, in real JupyterLab and Chromium.

One search, of a simulator that costs almost nothing, is measured at 2,000 and at 100,000 epochs.
Each time it is slowed for 60 draws, since their cost comes in waves of about 25, as the film
skips ahead and new futures are traced. A draw's cost is the kernel's processor time for all that
the view does in it; the memory is the page's heap after a collection.
"""

import statistics
import tempfile

from benchmarks.report import Figure, record
from tests.support.browser import Lab, Notebook, chromium

SET_UP = """
import time
import numpy as np
import swarm_viz as sv
from gymnasium import spaces

class Walk(sv.Simulator):
    action_space = spaces.Discrete(2)

    def restart(self, seed):
        self.place = 0
        return np.zeros(1)

    def advance(self, action):
        self.place += 2 * action - 1
        return np.array([float(self.place)]), 2.0 * action - 1, False, False, {}

    def get_state(self):
        return self.place

    def set_state(self, state):
        self.place = state

    def render(self):
        picture = np.zeros((210, 160, 3), np.uint8)
        picture[100:110, self.place % 150 :][:, :10] = 255
        return picture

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
            Figure(f"Cost of a draw {after}", late[0] / early[0], "x", at_most=1.5),
            Figure(f"Browser's memory {after}", late[1] / early[1], "x", at_most=1.5),
        ],
    )
