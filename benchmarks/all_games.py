"""Every game: 20,000 frames of planning with one and two workers, replayed on plain ale-py.

Outcomes are kept in `results/all_games.csv` as they come, so a stopped benchmark goes on where it
was; those under earlier rules are measured again. The games run in another process, so that a crash
of the emulator is an outcome like any other. It takes about 15 minutes of CPU.
"""

import csv
import subprocess
import sys

import pandas as pd

import swarm_viz as sv
from benchmarks.report import RESULTS, Figure, record
from benchmarks.rules import current_rows, stamp_of_rows, todays_rules
from tests.support.atari import plain_ale_score

FRAMES = 20_000
# Few walkers and long holds, so that the budget reaches past the games' title screens.
WALKERS, MIN_DT, MAX_DT = 8, 5, 25
OUTCOMES = RESULTS / "all_games.csv"
COLUMNS = ["game", "score", "plain_ale_score", "episode_frames", "workers_agree", "error"]


def try_game(game):
    simulator = sv.AtariEnvironment(game)
    one, two = (
        sv.Swarm(
            simulator,
            sv.DiscreteUniform(critic=sv.UniformDt(MIN_DT, MAX_DT)),
            n_walkers=WALKERS,
            max_frames=FRAMES,
            seed=0,
            workers=workers,
        ).run()
        for workers in (1, 2)
    )
    if "interrupted" in (one.stop_reason, two.stop_reason):
        raise KeyboardInterrupt
    histories = [run.history.drop(columns="seconds") for run in (one, two)]
    actions = one.ale_actions()
    return {
        "score": one.best_reward,
        "plain_ale_score": plain_ale_score(game, actions),
        "episode_frames": len(actions),
        "workers_agree": one.trajectory.equals(two.trajectory)
        and histories[0].equals(histories[1]),
    }


def keep(game, outcome):
    print(game, outcome, flush=True)
    with OUTCOMES.open("a", newline="") as file:
        row = {"game": game, **outcome, "rules": todays_rules("Swarm")}
        csv.DictWriter(file, [*COLUMNS, "rules"], lineterminator="\n").writerow(row)


def games_left():
    return sorted(set(sv.list_games()) - set(pd.read_csv(OUTCOMES)["game"]))


def main():
    current_rows(OUTCOMES, COLUMNS).to_csv(OUTCOMES, index=False)
    while left := games_left():
        command = [sys.executable, "-m", "benchmarks.all_games", *left]
        child = subprocess.run(command, stderr=subprocess.PIPE, text=True)
        if child.returncode:  # It fell over the first game that has no outcome.
            last_words = (child.stderr.strip().splitlines() or [""])[-1]
            keep(games_left()[0], {"error": f"exit status {child.returncode}: {last_words}"})
    table = pd.read_csv(OUTCOMES)
    counts = {
        f"Games of {len(table)} that plan 20,000 frames without a crash": table["error"].isna(),
        "Games whose score replays on plain ale-py": table["score"] == table["plain_ale_score"],
        "Games in which one and two workers agree": table["workers_agree"].eq(True),
        "Games in which that score is not zero": table["score"].abs() > 0,
    }
    figures = [Figure(what, holds.sum()) for what, holds in counts.items()]
    record("all_games", figures, stamp_of_rows(table))


if __name__ == "__main__":
    if len(sys.argv) > 1:
        for name in sys.argv[1:]:
            keep(name, try_game(name))
    else:
        main()
