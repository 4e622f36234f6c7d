"""Islands against one swarm at equal frames. Every score is replayed.

Scores are kept in `results/islands_scores.csv` as they come, so a stopped benchmark goes on where
it was; those under earlier rules are measured again. The whole takes about four minutes.
"""

import pandas as pd

import swarm_viz as sv
from benchmarks.report import RESULTS, markdown, write_table
from benchmarks.rules import current_rows, stamp_of_rows, todays_rules

SCORES = RESULTS / "islands_scores.csv"
COLUMNS = ["family", "task", "layout", "seed", "score", "frames"]
GAMES = ["boxing", "seaquest"]
ATARI = {"max_frames": 30_000, "max_episode_frames": 1_800}
FUNCTIONS = [sv.Rastrigin(10), sv.Rosenbrock(10), sv.EggHolder()]


def layout(planner, n_swarms, n_migrants=3, **own):
    def make(env, **options):
        if n_swarms == 1:
            return planner(env, **own, **options)
        return sv.DistributedSwarm(
            lambda: planner(env, **own), n_swarms, n_migrants=n_migrants, **options
        )

    return make


def divided(planner, n_walkers):
    return {
        "one swarm": layout(planner, 1, n_walkers=n_walkers),
        "4 islands, a quarter each": layout(planner, 4, n_walkers=n_walkers // 4),
        "4 islands, full size": layout(planner, 4, n_walkers=n_walkers),
    }


# Family: its layouts, tasks, number of seeds and limits.
FAMILIES = {
    "Minimizer": (divided(sv.Minimizer, 100), FUNCTIONS, 5, {"max_frames": 50_000}),
    "Swarm": (divided(sv.Swarm, 32), GAMES, 3, ATARI),
}


def saved():
    return pd.read_csv(SCORES)


def measure(family):
    layouts, tasks, n_seeds, limits = FAMILIES[family]

    def keep(row):
        values = [family, row["game"], row["planner"], row["seed"], row["run"].replay()]
        rules = todays_rules("DistributedSwarm", family)
        new = pd.DataFrame([[*values, row["frames"], rules]])
        new.to_csv(SCORES, mode="a", header=False, index=False)

    for task in tasks:
        for label, planner in layouts.items():
            table, name = saved(), getattr(task, "name", task)
            known = table[
                (table[["family", "task", "layout"]] == [family, name, label]).all(axis=1)
            ]
            if seeds := sorted(set(range(n_seeds)) - set(known["seed"])):
                sv.compare({label: planner}, task, seeds, workers=1, on_result=keep, **limits)


def spread(scores):
    return f"{scores.mean():,.4g} ({scores.min():,.4g} to {scores.max():,.4g})"


def table_of_means(scores):
    means = scores.groupby(["family", "task", "layout"])["score"].mean().round(1)
    rows = []
    for family, (layouts, *_) in FAMILIES.items():
        for task in scores.loc[scores["family"] == family, "task"].unique():
            cells = [f"{means[family, task, layout]:g}" for layout in layouts]
            rows.append([f"`{family}` on {task}", *cells])
    head = ["Search", "One swarm", "4 islands, a quarter of the walkers each", "4 of full size"]
    return markdown(head, rows)


if __name__ == "__main__":
    current_rows(SCORES, COLUMNS).to_csv(SCORES, index=False)
    for name in FAMILIES:
        measure(name)
    scores = saved()
    print(scores.groupby(["family", "task", "layout"], sort=False)["score"].agg(spread).to_string())
    write_table("parallel.md", "islands_scores", table_of_means(scores), stamp_of_rows(scores))
