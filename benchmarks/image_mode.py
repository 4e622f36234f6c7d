"""What `mode="image"` costs and how often it paints, beside release 1, in real JupyterLab."""

from benchmarks.dashboard import (
    ONE_WORKER,
    beside_release_1,
    both_versions,
    cost_of_watching,
    per_second,
    take_turns,
)
from benchmarks.report import record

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
    with both_versions() as notebooks:
        for notebook in notebooks:
            notebook.page.evaluate(COUNT_PICTURES)
        cost, pictures = zip(*take_turns(notebooks, measure), strict=True)
    figures = beside_release_1("Share of the search's rate that images cost", cost, "%")
    record(
        "image_mode", figures + beside_release_1("New pictures of the curve", pictures, "a second")
    )
