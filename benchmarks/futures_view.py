"""What the default view costs, in real JupyterLab and Chromium, beside `plan` on the same seed."""

import tempfile

import numpy as np

from benchmarks.dashboard import COUNT_PAINTS, SET_UP, cost_of_watching, per_second
from benchmarks.release_1 import ROOT
from benchmarks.report import Figure, record
from tests.support.browser import Lab, Notebook, chromium

ROUNDS = 7
SEARCH = '"MsPacman", max_frames=60_000, seed=0, workers=1'
SHORT = '"MsPacman", max_frames=1_000, seed=0, workers=1'


def seconds_of(notebook, verb):
    """Return how long the cell of a very short search takes in the kernel."""
    notebook.page.wait_for_timeout(1_500)
    cell = f"began = time.perf_counter()\nrun = sv.{verb}({SHORT})"
    notebook.fill(f"import time\n{cell}\ntook = time.perf_counter() - began")
    notebook.run_all(wait=True)
    return notebook.evaluate("took")


def one_round(notebook):
    cost = cost_of_watching(notebook, SEARCH, options="")
    pictures = per_second(notebook.page.evaluate("paints.game"))
    return cost, pictures, seconds_of(notebook, "watch") - seconds_of(notebook, "plan")


def main(notebook):
    notebook.fill(SET_UP.format(paths=[str(ROOT.resolve())]))
    notebook.run_all(wait=True)
    notebook.until(notebook.plots)
    notebook.page.evaluate(COUNT_PAINTS)
    rounds = np.array([one_round(notebook) for _ in range(ROUNDS)])
    print(rounds.round(2).T)
    cost, pictures, opening = np.median(rounds, axis=0).tolist()
    return [
        Figure("Share of the search's rate that it costs, with one worker", cost, "%", at_most=15),
        Figure("Paints of the game with its futures", pictures, "a second", at_least=15),
        Figure("Time to open and close it", opening, "s", at_most=1),
    ]


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        Lab(folder) as lab,
        chromium() as browser,
        Notebook(lab, browser) as opened,
    ):
        record("futures_view", main(opened))
