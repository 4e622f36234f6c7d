"""The default planner beside its peers, on other games, on islands and with larger budgets.

    python -m benchmarks.default_planner          # the tables of docs/atari-scores.md
    python -m benchmarks.default_planner islands  # search first; --help names the parts

A run of 300,000 frames takes about 40 s of one core. Runs that are saved are not repeated.
"""

import argparse
import time
from unittest.mock import patch

import numpy as np

import swarm_viz as sv
from benchmarks.atari_57 import PUBLISHED
from benchmarks.report import Figure, markdown, record, write_table
from benchmarks.scores import means, measure, stamp_of_scores
from swarm_viz.tasks import simulated

PEERS = {
    "wave": "Classic wave",
    "random_shooting": "Random shooting",
    "uct": "UCT",
    "rollout_iw": "Rollout IW (RAM)",
}
PEER_GAMES = [
    *("ms_pacman", "qbert", "seaquest", "breakout"),
    *("alien", "space_invaders", "asterix", "montezuma_revenge"),
]
# These two lists were fixed before any search of them.
OUTSIDE = ["air_raid", "carnival", "donkey_kong", "frogger", "king_kong", "pooyan"]
ISLAND_GAMES = ["asteroids", "battle_zone", "ms_pacman", "seaquest", "time_pilot", "zaxxon"]
RARE_REWARDS = ["montezuma_revenge", "venture", "pitfall", "private_eye"]
RIVALLED = [
    *("alien", "asterix", "gravitar", "hero"),
    *("kung_fu_master", "riverraid", "seaquest", "time_pilot"),
]
# By part: the searches, and their games.
PARTS = {
    "peers": (["default", *PEERS], PEER_GAMES),
    "outside": (["default"], OUTSIDE),
    "islands": (["default", "islands"], ISLAND_GAMES),
    "uncapped": (["default", "uncapped"], ISLAND_GAMES),
    "long": (["long_uncapped"], RARE_REWARDS),
    "rivals": (["long"], RIVALLED),
}


def lead(planner, other, games):
    """Return the geometric mean of the scores' ratios, over the games in which `other` scores."""
    below = means(other, games)
    ratios = means(planner, games)[below > 0] / below[below > 0]
    return float(np.exp(np.log(ratios).mean()))


def simulator_share(game):
    """Return the share of a search's time that goes into frames, snapshots and restores."""
    inside, play_moves = [], simulated.play_moves

    def timed(*arguments, **options):
        started = time.perf_counter()
        steps = play_moves(*arguments, **options)
        inside.append(time.perf_counter() - started)
        return steps

    with patch.object(simulated, "play_moves", timed):
        run = sv.plan(game, max_frames=30_000, seed=0, workers=1, progress=False)
    return sum(inside) / run.history["seconds"].iloc[-1]


def figures():
    for label, name in PEERS.items():
        yield Figure(f"Default / {name}", lead("default", label, PEER_GAMES), "x")
    islands = lead("islands", "default", ISLAND_GAMES)
    yield Figure("Four islands / one swarm, for the same time", islands, "x")
    yield Figure("No episode cap / a cap of 18,000", lead("uncapped", "default", ISLAND_GAMES), "x")
    for game, score in means("long_uncapped", RARE_REWARDS).items():
        yield Figure(f"{game} at 3 million frames", score)
    wins = (means("long", RIVALLED) > PUBLISHED["iw1_or_uct"][RIVALLED]).sum()
    yield Figure("Games of 8 above both IW(1) and UCT, at 3 million frames", wins)
    peak = means("long_uncapped", RARE_REWARDS, "peak_mb").max()
    yield Figure("Peak memory of those searches, with the benchmark around them", peak, "MB")
    share = 100 * np.median([simulator_share(game) for game in ("MsPacman", "Pong", "Seaquest")])
    yield Figure("Time in the simulator, median of three games", share, "%")


def write_scores(name, columns, games):
    found = [means(label, games) for label in columns]
    rows = [[game, *(column[game] for column in found)] for game in games]
    table = markdown(["Game", *columns.values()], rows)
    write_table("atari-scores.md", name, table, stamp_of_scores(list(columns), games))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=PARTS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[101])
    asked = parser.parse_args()
    if asked.part:
        measure(*PARTS[asked.part], asked.seeds)
    write_scores("peers", {"default": "Default", **PEERS}, PEER_GAMES)
    write_scores("outside", {"default": "Default"}, OUTSIDE)
    write_scores("islands", {"default": "One swarm", "islands": "Four islands"}, ISLAND_GAMES)
    write_scores("uncapped", {"default": "Cap of 18,000", "uncapped": "No cap"}, ISLAND_GAMES)
    longer = {"default": "300,000 frames, capped", "long_uncapped": "3 million frames, no cap"}
    write_scores("long", longer, RARE_REWARDS)
    write_scores("rivals", {"default": "300,000 frames", "long": "3 million frames"}, RIVALLED)
    searches = dict.fromkeys(label for labels, _ in PARTS.values() for label in labels)
    record("default_planner", list(figures()), stamp_of_scores(list(searches)))
