"""What the plain screen and the curve cost, and how smoothly they paint, in JupyterLab.

`plan` and `watch` take turns on one seed. A search's rate is its frames over the seconds of its
history. Paints are counted at the canvases, at most one per screen refresh.
"""

import tempfile
from contextlib import contextmanager

import numpy as np

from benchmarks.report import Figure, record
from benchmarks.revisions import ROOT
from benchmarks.rules import stamp_now
from tests.support.browser import Lab, Notebook, chromium

SEARCH = '"MsPacman", max_frames=30_000, seed=0'
ONE_WORKER = '"MsPacman", max_frames=20_000, seed=0, workers=1'
PLAIN = 'plots=["screen", "curve"]'
ROUNDS = 5

SET_UP = f"""
import sys
sys.path.insert(0, {str(ROOT)!r})
import swarm_viz as sv
assert sv.__file__.startswith(sys.path[0])
run = sv.watch("MsPacman", max_frames=500)
"""
COUNT_PAINTS = """() => {
  const paints = window.paints = {game: [], curve: []};
  const count = (owner, method, kind, counts) => {
    const original = owner[method];
    owner[method] = function (...args) {
      const now = performance.now(), times = paints[kind];
      if (counts(this) && !(now - times.at(-1) < 1000 / 60)) times.push(now);
      return original.apply(this, args);
    };
  };
  count(CanvasRenderingContext2D.prototype, "putImageData", "game", (c) => c.canvas.isConnected);
  let last;
  const bokeh = Object.values(window.swarmVizBokeh ?? {})[0] ?? Bokeh;
  count(bokeh.require("models/plots/plot_canvas").PlotView.prototype, "_actual_paint", "curve",
    (view) => last != (last = view.model.renderers[0].data_source.data));
}"""
# Clicks Pause, and times how long the kernel's answer takes to show.
TIME_PAUSE = """(button) => new Promise((done) => {
  const started = performance.now();
  const heading = document.querySelector(".sv-heading");
  button.click();
  const timer = setInterval(() => {
    if (!heading.textContent.includes("Paused")) return;
    clearInterval(timer);
    done((performance.now() - started) / 1000);
  }, 5);
})"""


def search(notebook, verb, arguments):
    """Run a search as a cell. Return its rate, and its history without the times."""
    notebook.fill(f"run = sv.{verb}({arguments})")
    notebook.run_all(wait=True)
    rate = notebook.evaluate("run.frames / run.history.seconds.iloc[-1]")
    return rate, notebook.evaluate("run.history.drop(columns='seconds').values.tolist()")


def per_second(times):
    return 1000 * (len(times) - 1) / (times[-1] - times[0])


def pause_seconds(notebook):
    notebook.fill(f'board = sv.Dashboard("MsPacman", {PLAIN}, max_frames=10**6, seed=0).start()')
    notebook.run_all(wait=True)
    page, waits = notebook.page, []
    for _ in range(8):
        button = page.get_by_role("button", name="Pause", exact=True)
        button.wait_for()
        page.wait_for_timeout(2_000)
        waits.append(button.evaluate(TIME_PAUSE))
        page.get_by_role("button", name="Resume", exact=True).click()
    notebook.evaluate("board.stop()")
    return max(waits)


@contextmanager
def warm_notebook():
    """Yield a notebook in JupyterLab that has shown one search already."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Lab(folder) as lab,
        chromium() as browser,
        Notebook(lab, browser) as notebook,
    ):
        notebook.fill(SET_UP)
        notebook.run_all(wait=True)
        notebook.until(notebook.plots)
        yield notebook


def medians(measure, rounds=ROUNDS):
    """Return the median of each figure that `measure` gives, over several rounds."""
    figures = np.array([measure() for _ in range(rounds)])
    print(figures.round(2).T)
    return np.median(figures, axis=0).tolist()


def cost_of_watching(notebook, arguments, options=f", {PLAIN}"):
    """Return the share of the search's rate that the view costs, in percent."""
    notebook.page.wait_for_timeout(1_500)  # The last view may still be settling.
    plain_rate, plain_history = search(notebook, "plan", arguments)
    notebook.page.evaluate("Object.values(paints).forEach((times) => (times.length = 0))")
    rate, history = search(notebook, "watch", arguments + options)
    assert history == plain_history, "Watching changed the result."
    return 100 * (1 - rate / plain_rate)


def on_all_cores(notebook):
    cost, paints = cost_of_watching(notebook, SEARCH), notebook.page.evaluate("paints")
    # The curve's last paint is that of the final view.
    return cost, per_second(paints["game"]), per_second(paints["curve"][:-1])


def main(notebook):
    notebook.page.evaluate(COUNT_PAINTS)
    cost, game, curve = medians(lambda: on_all_cores(notebook))
    cost_on_one = medians(lambda: cost_of_watching(notebook, ONE_WORKER))
    what = "Share of the search's rate that the screen and the curve cost"
    return [
        Figure(f"{what}, on all cores", cost, "%"),
        Figure("That share with one worker, which leaves the browser a core", cost_on_one, "%"),
        Figure("Paints of the game", game, "a second"),
        Figure("Paints of the curve", curve, "a second"),
        Figure("Longest wait for Pause to act and show", pause_seconds(notebook), "s"),
    ]


if __name__ == "__main__":
    with warm_notebook() as opened:
        record("dashboard", main(opened), stamp_now("FrugalSwarm"))
