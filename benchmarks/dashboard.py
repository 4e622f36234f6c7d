"""What the plain screen and the curve cost, and how smoothly they paint, in JupyterLab.

This version and release 1 take turns, and in each `plan` and `watch` do, on one seed. A search's
rate is its frames over the seconds of its history. Paints are counted at the canvases, at most one
per screen refresh.
"""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from benchmarks.release_1 import ROOT, check_out_release
from benchmarks.report import Figure, record
from tests.support.browser import Lab, Notebook, chromium

SEARCH = '"MsPacman", max_frames=30_000, seed=0'
ONE_WORKER = '"MsPacman", max_frames=20_000, seed=0, workers=1'
PLAIN = 'plots=["screen", "curve"]'
ROUNDS = 5

SET_UP = """
import sys
sys.path[:0] = {paths!r}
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
  const heading = document.querySelector(".sv-heading") ?? [...Bokeh.index.all_views()].find(
    (view) => view.el?.isConnected && view.shadow_el?.querySelector(".note")).shadow_el;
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
def both_versions():
    """Yield a notebook of release 1 and one of this version, in one JupyterLab."""
    with tempfile.TemporaryDirectory() as temporary:
        release = Path(temporary).resolve()
        check_out_release(release)
        extras = release / "extras"  # Release 1's view needs this widget and its extension.
        install = ["install", "--quiet", "--no-deps", f"--target={extras}", "jupyter_bokeh"]
        subprocess.run([sys.executable, "-m", "pip", *install], check=True)
        os.environ["JUPYTER_PATH"] = str(extras / "share/jupyter")
        (release / "lab").mkdir()
        with (
            Lab(release / "lab") as lab,
            chromium() as browser,
            Notebook(lab, browser) as old,
            Notebook(lab, browser) as new,
        ):
            for notebook, paths in ((old, [release, extras]), (new, [ROOT.resolve()])):
                notebook.fill(SET_UP.format(paths=list(map(str, paths))))
                notebook.run_all(wait=True)
                notebook.until(notebook.plots)
            yield old, new


def take_turns(notebooks, measure):
    """Return for each notebook the medians of what `measure` gives."""
    rounds = [[measure(notebook) for notebook in notebooks] for _ in range(ROUNDS)]
    print([[[round(value, 2) for value in turn] for turn in turns] for turns in rounds])
    return np.median(rounds, axis=0).tolist()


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


def beside_release_1(what, values, unit, **target):
    old, new = values
    return [Figure(what, new, unit, **target), Figure("The same in release 1", old, unit)]


def main(notebooks):
    for notebook in notebooks:
        notebook.page.evaluate(COUNT_PAINTS)
    cost, game, curve = zip(*take_turns(notebooks, on_all_cores), strict=True)
    (on_one,) = zip(
        *take_turns(notebooks, lambda n: [cost_of_watching(n, ONE_WORKER)]), strict=True
    )
    pause = [pause_seconds(notebook) for notebook in notebooks]
    what = "Share of the search's rate that the screen and the curve cost"
    return [
        *beside_release_1(f"{what}, on all cores", cost, "%", at_most=15),
        *beside_release_1(
            "That share with one worker, which leaves the browser a core", on_one, "%"
        ),
        *beside_release_1("Paints of the game", game, "a second", at_least=15),
        *beside_release_1("Paints of the curve", curve, "a second", at_least=2),
        *beside_release_1("Longest wait for Pause to act and show", pause, "s", at_most=0.5),
    ]


if __name__ == "__main__":
    with both_versions() as notebooks:
        record("dashboard", main(notebooks))
