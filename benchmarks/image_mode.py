"""What `mode="image"` costs and how often it paints, in real JupyterLab."""

from benchmarks.dashboard import ONE_WORKER, cost_of_watching, medians, per_second, warm_notebook
from benchmarks.report import Figure, record
from benchmarks.rules import stamp_now

COUNT_PICTURES = """() => {
  window.paints = {curve: []};
  let last;
  new MutationObserver(() => {
    const source = document.querySelector("img[alt=Plots]")?.src;
    if (source && source !== last) paints.curve.push(performance.now());
    last = source ?? last;
  }).observe(document.body, {childList: true, subtree: true});
}"""


def measure(notebook):
    cost = cost_of_watching(notebook, ONE_WORKER, ", mode='image'")
    return cost, per_second(notebook.page.evaluate("paints.curve"))


if __name__ == "__main__":
    with warm_notebook() as opened:
        opened.page.evaluate(COUNT_PICTURES)
        cost, pictures = medians(lambda: measure(opened))
    figures = [
        Figure("Share of the search's rate that images cost", cost, "%"),
        Figure("New pictures of the curve", pictures, "a second"),
    ]
    record("image_mode", figures, stamp_now("FrugalSwarm"))
