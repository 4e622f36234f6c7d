"""What it costs to confirm the score of an Atari search."""

import time
from unittest.mock import patch

import numpy as np

import swarm_viz as sv
from benchmarks.report import Figure, record
from benchmarks.rules import stamp_now
from swarm_viz.runs.observers.final_check import FinalCheck

GAMES = ("MsPacman", "Pong", "Breakout", "Seaquest", "MontezumaRevenge", "Enduro")
FRAMES = 100_000


def percent_for(game):
    confirm = FinalCheck._look
    spent = []

    def timed(*arguments, **options):
        started = time.process_time()
        confirm(*arguments, **options)
        spent.append(time.process_time() - started)

    planner = sv.FrugalSwarm(game, max_frames=FRAMES, seed=0, workers=1)
    started = time.process_time()
    with patch.object(FinalCheck, "_look", timed):
        planner.run()
    return 100 * spent[0] / (time.process_time() - started - spent[0])


if __name__ == "__main__":
    costs = {game: percent_for(game) for game in GAMES}
    print(costs)
    figures = [
        Figure("Confirming an Atari score, median of six games", np.median([*costs.values()]), "%"),
        Figure("The dearest of them", max(costs.values()), "%"),
    ]
    record("confirming", figures, stamp_now("FrugalSwarm"))
