"""The controller: a model that is wrong, the cost of an action, and play under unforeseen luck."""

import time

import gymnasium
import numpy as np

import swarm_viz as sv
from benchmarks.report import Figure, markdown, record, write_table
from benchmarks.rules import stamp_now

PENDULUM_SEEDS = range(5)


def swing_up(seed):
    """Return whether a heavy pendulum ends upright, and each `act`'s time over its steps' time."""
    env, plain = gymnasium.make("Pendulum-v1"), gymnasium.make("Pendulum-v1")
    env.unwrapped.m *= 1.2
    env.reset(seed=seed)
    controller = sv.Controller("Pendulum-v1", frames_per_action=300, seed=seed)
    heights, acting, stepping = [], [], []
    for _ in range(200):
        plain.reset(seed=seed)
        started = time.perf_counter()
        action = controller.act(env)
        acted = time.perf_counter()
        for _ in range(controller.planner.frames):
            plain.step(action)
        stepping.append(time.perf_counter() - acted)
        acting.append(acted - started)
        heights.append(env.step(action)[0][0])
    return min(heights[-50:]) > np.cos(0.3), sum(acting) / sum(stepping)


def sticky_game():
    return sv.AtariEnvironment(
        "MsPacman", frameskip=4, repeat_action_probability=0.25, max_episode_frames=1_500
    )


# How to make the task; the frames of a plan and of an action; the closed loop's episodes.
LUCKY = {
    "FrozenLake-v1, slippery": (lambda: sv.GymEnvironment("FrozenLake-v1"), 20_000, 300, 100),
    "Ms. Pac-Man, sticky, 1,500 frames": (sticky_game, 100_000, 800, 3),
}


def three_figures(make, plan_frames, frames_per_action, episodes):
    quiet = {"workers": 1, "progress": False}
    plans = [sv.plan(make, max_frames=plan_frames, seed=seed, **quiet) for seed in range(3)]
    if not all(run.foresaw_luck for run in plans):
        raise AssertionError("A run does not say that its luck was foreseen.")
    open_loop = [run.evaluate(range(100, 130)).score for run in plans]
    controller = sv.Controller(make, frames_per_action=frames_per_action, workers=1)
    closed = [controller.configure(seed=100 + episode).run() for episode in range(episodes)]
    scores = [run.replay() for run in plans], np.ravel(open_loop), [run.replay() for run in closed]
    return [mean_and_error(each) for each in scores]


def mean_and_error(scores):
    error = float(f"{np.std(scores, ddof=1) / np.sqrt(len(scores)):.2g}")
    return f"{np.mean(scores):,.4g} ± {error:,g}"


if __name__ == "__main__":
    upright, ratios = zip(*map(swing_up, PENDULUM_SEEDS), strict=True)
    seeds = len(PENDULUM_SEEDS)
    figures = [
        Figure(f"Seeds of {seeds} that hold a 20% heavier pendulum up", sum(upright)),
        Figure("Time of `act` / that of its steps in plain Gymnasium", np.mean(ratios), "x"),
    ]
    record("closed_loop", figures, stamp_now("Controller"))
    rows = [[name, *three_figures(*setup)] for name, setup in LUCKY.items()]
    head = ["Task", "Foreseen", "Open loop", "Closed loop"]
    write_table(
        "closed-loop.md", "luck", markdown(head, rows), stamp_now("Controller", "FrugalSwarm")
    )
