"""What the default view costs and how smoothly it paints, in real JupyterLab and Chromium.

`plan` and `watch` take turns on the same seed in one kernel. A search's rate is its frames over
the seconds of its history. Paints are counted at the canvases, at most one per screen refresh.
"""

import statistics
import tempfile

from benchmarks.report import Figure, record
from tests.support.browser import Lab, Notebook, chromium

SEARCH = '"MsPacman", max_frames=100_000, seed=0'
ONE_WORKER = '"MsPacman", max_frames=50_000, seed=0, workers=1'
ROUNDS = 3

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
  count(Bokeh.require("models/plots/plot_canvas").PlotView.prototype, "_actual_paint", "curve",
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
    notebook.fill('board = sv.Dashboard("MsPacman", max_frames=10**6, seed=0).start()')
    notebook.run_all(wait=True)
    waits = []
    for _ in range(4):
        button = notebook.page.get_by_role("button", name="Pause", exact=True)
        button.wait_for()
        notebook.page.wait_for_timeout(2_000)
        waits.append(button.evaluate(TIME_PAUSE))
        notebook.page.get_by_role("button", name="Resume", exact=True).click()
    return max(waits)


def take_turns(notebook, arguments):
    """Return the medians of the view's cost in percent, and of the game's and curve's paints."""
    costs, games, curves = [], [], []
    for _ in range(ROUNDS):
        notebook.page.wait_for_timeout(1_500)  # The last view may still be settling.
        plain_rate, plain_history = search(notebook, "plan", arguments)
        notebook.page.evaluate("paints.game.length = paints.curve.length = 0")
        rate, history = search(notebook, "watch", arguments)
        assert history == plain_history, "Watching changed the result."
        paints = notebook.page.evaluate("paints")
        costs.append(100 * (1 - rate / plain_rate))
        games.append(per_second(paints["game"]))
        curves.append(per_second(paints["curve"][:-1]))  # The last is that of the final view.
    print("Costs in percent:", [round(cost, 1) for cost in costs])
    return map(statistics.median, (costs, games, curves))


def measure(notebook):
    notebook.fill('import swarm_viz as sv\nrun = sv.watch("MsPacman", max_frames=500)')
    notebook.run_all(wait=True)
    notebook.until(notebook.plots)
    notebook.page.evaluate(COUNT_PAINTS)
    cost, game, curve = take_turns(notebook, SEARCH)
    cost_on_one, _, _ = take_turns(notebook, ONE_WORKER)
    what = "Share of the search's rate that the default view costs"
    return [
        Figure(f"{what}, on all cores", cost, "%", at_most=15),
        Figure("The same with one worker, which leaves the browser a core", cost_on_one, "%"),
        Figure("Paints of the game", game, "a second", at_least=15),
        Figure("Paints of the curve", curve, "a second", at_least=2),
        Figure("Longest wait for Pause to act and show", pause_seconds(notebook), "s", at_most=0.5),
    ]


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        Lab(folder) as lab,
        chromium() as browser,
        Notebook(lab, browser) as notebook,
    ):
        record("dashboard", measure(notebook))
