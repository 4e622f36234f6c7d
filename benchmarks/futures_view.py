"""What the default view costs, in real JupyterLab and Chromium, beside `plan` on the same seed."""

from benchmarks.dashboard import COUNT_PAINTS, cost_of_watching, medians, per_second, warm_notebook
from benchmarks.report import Figure, record
from benchmarks.rules import stamp_now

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
    notebook.page.evaluate(COUNT_PAINTS)
    cost, pictures, opening = medians(lambda: one_round(notebook), ROUNDS)
    return [
        Figure("Share of the search's rate that it costs, with one worker", cost, "%"),
        Figure("Paints of the game with its futures", pictures, "a second"),
        Figure("Time to open and close it", opening, "s"),
    ]


if __name__ == "__main__":
    with warm_notebook() as opened:
        record("futures_view", main(opened), stamp_now("FrugalSwarm"))
