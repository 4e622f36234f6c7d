"""Seeded searches whose results are pinned, so that a change to any planner's rules shows."""

import hashlib
from pathlib import Path

import numpy as np

import swarm_viz as sv

FIXTURES = Path(__file__).parent.parent / "fixtures"


def _plan(task, planner=None, **fixed):
    return lambda **options: sv.plan(task(), planner=planner, progress=False, **fixed | options)


def _islands(task, planner=sv.Swarm, n_swarms=2, max_frames=800, **own):
    def run(**options):
        options = {"max_frames": max_frames} | options
        return sv.DistributedSwarm(lambda: planner(task(), **own), n_swarms, **options).run()

    return run


def _deepmind():
    return sv.wrap_deepmind(sv.make_atari("BreakoutNoFrameskip-v4"))


def _unforeseen():
    return sv.AtariEnvironment("Qbert-ram-v0", clone_seeds=False)


def _continued(**options):
    """Its start is release 2's run of 2,000 frames with seed 1, which new rules may not give."""
    first = sv.load(FIXTURES / "release_2" / "atari_continued.start.swarm")
    return sv.plan("Qbert", start=first, progress=False, **options)


def _bits():
    box = sv.Bounds(high=1, low=0, shape=12, dtype=int)
    return sv.Function(lambda x: x @ np.arange(-5, 7), box)


# The calls that wrote the files in fixtures/release_1.
SAVED = {
    "atari": _plan(lambda: "Qbert", max_frames=4000),
    "atari_sticky_wave": _plan(lambda: "MsPacman-ram-v0", "swarm", n_walkers=8, max_frames=6000),
    "atari_deepmind": _plan(_deepmind, max_frames=3000),
    "cartpole_uct": _plan(lambda: "CartPole-v1", "uct", max_frames=1500),
    "minigrid_step": _plan(
        lambda: "MiniGrid-Empty-5x5-v0", "step_to_best", n_walkers=8, max_frames=600
    ),
    "hopper": _plan(lambda: "Hopper-v5", max_frames=800),
    "rastrigin": _plan(lambda: sv.Rastrigin(3), max_frames=1500),
    "islands": _islands(lambda: "CartPole-v1", n_walkers=8),
}
# And those in fixtures/release_2.
SAVED_BY_RELEASE_2 = {
    "atari": _plan(lambda: "Seaquest"),
    "atari_sticky_wave": SAVED["atari_sticky_wave"],
    "atari_tracked": _plan(lambda: "Breakout", track=["lives"]),
    "atari_continued": _continued,
    "cartpole_uct": SAVED["cartpole_uct"],
    "minigrid": _plan(lambda: "MiniGrid-DoorKey-5x5-v0"),
    "lunar_lander": _plan(lambda: "LunarLander-v3"),
    "hopper": SAVED["hopper"],
    "pendulum_mppi": _plan(lambda: "Pendulum-v1", "mppi"),
    "rosenbrock": _plan(lambda: sv.Rosenbrock(4)),
    "islands": SAVED["islands"],
}
OTHERS = {
    "default_lives": _plan(lambda: "Breakout", max_frames=12_000, max_episode_frames=900),
    "default_plain_env": _plan(lambda: sv.DiscreteEnv("Qbert"), max_frames=1500),
    "frugal_hopper": _plan(lambda: "Hopper-v5", sv.FrugalSwarm, max_frames=800),
    "mppi": _plan(lambda: "Pendulum-v1", "mppi", max_frames=2000),
    "cem": _plan(lambda: "Pendulum-v1", "cem", max_frames=2000),
    "default_masks": _plan(lambda: "Taxi", max_frames=3000),
    "default_costs": _plan(lambda: "MountainCar-v0", max_frames=6000),
    "default_on_function": _plan(
        lambda: sv.Sphere(2), sv.FrugalSwarm, minimize=False, max_frames=900
    ),
    "wave_on_function": _plan(lambda: sv.Sphere(3), "swarm", minimize=True, max_frames=2000),
    "wave_visits": _plan(
        lambda: "Acrobot-v1", "swarm", n_walkers=9, critic=sv.VisitCountCritic(), max_frames=1500
    ),
    "step_unforeseen": _plan(_unforeseen, "step", n_walkers=6, step_epochs=3, max_frames=3000),
    "step_on_function": _plan(
        lambda: sv.Sphere(2), "step", minimize=False, n_walkers=9, max_frames=900
    ),
    "shooting": _plan(lambda: "CartPole-v1", "random_shooting", max_frames=3000),
    "rollout_iw": _plan(lambda: "Asterix", "rollout_iw", max_frames=5000),
    "uct_on_function": _plan(lambda: sv.Sphere(2), "uct", minimize=False, max_frames=400),
    "bits": _plan(_bits, model=sv.BinarySwap, max_frames=400),
    "default_islands": _islands(lambda: "Qbert", sv.FrugalSwarm, 3, max_frames=6000),
    "function_islands": _islands(lambda: sv.Rastrigin(3), sv.Minimizer, max_frames=3000),
}


def outcome(run):
    """What identifies a result, without the last digits, which can differ between processors."""
    actions = np.array(run.trajectory["action"].tolist(), float).round(3) + 0.0
    moves = actions.tobytes() + run.trajectory["dt"].to_numpy(float).tobytes()
    return {
        "best_reward": float(f"{run.best_reward:.6g}"),
        "frames": run.frames,
        "epochs": len(run.history),
        "cloned": int(run.history["cloned"].sum()),
        "stop_reason": run.stop_reason.value,
        "moves": hashlib.sha256(moves).hexdigest()[:16],
    }
