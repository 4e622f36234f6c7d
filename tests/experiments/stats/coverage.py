"""How often the interval of the interquartile mean holds the truth. Run it for the figures."""

import numpy as np
import pandas as pd

import swarm_viz as sv


def coverage(seeds, comparisons=1_000, **options):
    """Five games have normal scores around -1 to 1, so the true figure is 0."""
    labels = [range(comparisons), np.linspace(-1, 1, 5), range(seeds)]
    table = pd.MultiIndex.from_product(labels, names=["planner", "game", "seed"]).to_frame(False)
    table["normalized"] = np.random.default_rng(0).normal(table["game"])
    result = sv.stats.iqm(table, **options)
    return ((result["low"] < 0) & (result["high"] > 0)).mean()


if __name__ == "__main__":
    for seeds in (2, 3, 5, 10, 20):
        print(f"{seeds} seeds: {coverage(seeds):.0%}")
