"""What each part of the default planner is worth: the last table of docs/atari-scores.md.

python -m benchmarks.ablations                  # from the saved scores
python -m benchmarks.ablations --seeds 102 103  # search first: an hour of one core a seed
"""

import argparse

import pandas as pd

from benchmarks.report import markdown, write_table
from benchmarks.scores import SCORES, measure, stamp_of_scores

# By ablation: games of the kind that the part is there for.
RARE = ["hero", "montezuma_revenge", "private_eye", "venture"]
ABLATION_GAMES = {
    "without_novelty": RARE,
    "without_contexts": RARE,
    "without_danger": ["berzerk", "frostbite", "riverraid", "seaquest"],
    "without_habits": ["assault", "centipede", "chopper_command", "jamesbond"],
    "without_rewinds_for_penalties": ["double_dunk", "fishing_derby", "pong", "tennis"],
}


def row(label, scores):
    without, games = scores[label], ABLATION_GAMES[label]
    whole = scores["whole"][without.index]
    # A share of the pair's size is defined even where one of the two scores nothing, or less.
    gaps = 2 * (without - whole) / (without.abs() + whole.abs()).replace(0, 1)
    return [
        label.removeprefix("without_").replace("_", " "),
        ", ".join(games),
        f"{gaps.mean():+.0%} ± {gaps.sem():.0%}",
        f"{(gaps < 0).sum()} / {(gaps == 0).sum()} / {(gaps > 0).sum()}",
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=[])
    seeds = parser.parse_args().seeds
    measure(["whole"], sorted(set().union(*ABLATION_GAMES.values())), seeds)
    for label, games in ABLATION_GAMES.items():
        measure([label], games, seeds)
    scores = pd.read_csv(SCORES).set_index(["planner", "game", "seed"])["score"]
    head = ["Without", "Games", "Mean change", "Runs worse / same / better"]
    rows = [row(label, scores) for label in ABLATION_GAMES]
    stamp = stamp_of_scores(["whole", *ABLATION_GAMES])
    write_table("atari-scores.md", "ablations", markdown(head, rows), stamp)
