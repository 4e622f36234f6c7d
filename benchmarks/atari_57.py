"""The default planner on the 57 standard Atari games: the table and chart of docs/atari-scores.md.

    python -m benchmarks.atari_57          # from the saved scores
    python -m benchmarks.atari_57 --play   # search first: 45 to 90 minutes of one core

The page credits the published figures in `data/atari_57.csv`.
"""

import argparse
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure as Canvas
from scipy.stats import trim_mean

from benchmarks.report import DOCS, Figure, markdown, record, write_table
from benchmarks.scores import means, measure, stamp_of_scores
from swarm_viz.experiments.stats.atari_scores import RANDOM_AND_HUMAN

PUBLISHED = pd.read_csv(Path(__file__).parent / "data" / "atari_57.csv", index_col="game")
PUBLISHED = PUBLISHED.join(pd.DataFrame(RANDOM_AND_HUMAN, index=["random", "human"]).T)
PUBLISHED["iw1_or_uct"] = PUBLISHED[["iw1", "uct"]].max(axis=1)
GAMES = list(PUBLISHED.index)
COLUMNS = {
    "random": "Random",
    "human": "Human",
    "rollout_iw": "Rollout IW",
    "iw1": "IW(1)",
    "uct": "UCT",
    "fmc": "FMC",
}


def normalised(scores):
    """Return scores on the scale from 0 for random play to 1 for a human's."""
    return (scores - PUBLISHED["random"]) / (PUBLISHED["human"] - PUBLISHED["random"])


def figures(ours):
    """Return the headline measures of one score per game."""
    relative = normalised(ours)
    unfinished = means("default", GAMES, "idle_frames") > 0
    return [
        Figure("Interquartile mean of human-normalised scores", trim_mean(relative, 0.25)),
        Figure("Games of 57 above the human score", (ours > PUBLISHED["human"]).sum()),
        Figure("Games of 56 above Rollout IW", (ours > PUBLISHED["rollout_iw"]).sum()),
        Figure("Games of 50 above both IW(1) and UCT", (ours > PUBLISHED["iw1_or_uct"]).sum()),
        Figure("Games of 57 not below random play", (ours >= PUBLISHED["random"]).sum()),
        Figure("Episodes that the search left unfinished", unfinished.sum()),
    ]


def table(ours):
    lengths, relative = means("default", GAMES, "episode_frames"), normalised(ours)
    rows = [
        [game, ours[game], f"{relative[game]:.2f}", lengths[game], *PUBLISHED.loc[game, [*COLUMNS]]]
        for game in GAMES
    ]
    return markdown(["Game", "Score", "Normalised", "Episode's frames", *COLUMNS.values()], rows)


def draw_chart(ours):
    order = normalised(ours).sort_values().index
    canvas = Canvas(figsize=(8, 11), layout="constrained")
    axes = canvas.subplots()
    axes.barh(order, normalised(ours)[order], color="#9ecae1", label="Default planner")
    for column, label, marker, colour in [
        ("rollout_iw", "Rollout IW", "x", "#d95f02"),
        ("iw1_or_uct", "The better of IW(1) and UCT", ".", "#7570b3"),
    ]:
        axes.plot(normalised(PUBLISHED[column])[order], order, marker, color=colour, label=label)
    axes.axvline(1, color="grey", linewidth=1)
    axes.set_xscale("symlog", linthresh=1)
    axes.set_xticks(ticks := [0, 1, 3, 10, 30, 100, 300], map(str, ticks))
    axes.set_xlabel("Human-normalised score (0 is random play, 1 a human; logarithmic above 1)")
    axes.set(xlim=(-0.2, 400), ylim=(-1, len(order)))
    axes.tick_params(axis="y", labelsize=8)
    axes.legend(loc="lower right")
    canvas.savefig(DOCS / "images" / "atari_57.png", dpi=90)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--play", action="store_true", help="run the searches that have no file")
    parser.add_argument("--seeds", nargs="+", type=int, default=[101])
    asked = parser.parse_args()
    if asked.play:
        measure(["default"], GAMES, asked.seeds)
    scores = means("default", GAMES)
    stamp = stamp_of_scores(["default"], GAMES)
    write_table("atari-scores.md", "atari_57", table(scores), stamp)
    draw_chart(scores)
    record("atari_57", figures(scores), stamp)
