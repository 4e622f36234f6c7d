"""Takes ten Gymnasium envs from PyPI through a search, a plain replay, a file and a GIF.

    python -m scripts.third_party           # All ten; it rewrites the table in the manual.
    python -m scripts.third_party --quick   # The quick ones, which must agree with that table.

The packages go into an environment of their own, as some bring a rival build of pygame or OpenCV.
"""

import argparse
import importlib
import os
import re
import subprocess
import sys
import tempfile
import warnings
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "third-party.md"
SEED = 7


class Case(NamedTuple):
    package: str
    module: str
    env_id: str
    budget: int
    is_quick: bool = False


CASES = [
    Case("highway-env", "highway_env", "highway-fast-v0", 60, True),
    Case("gymnasium-robotics", "gymnasium_robotics", "PointMaze_UMaze-v3", 6000, True),
    Case("MinAtar", "minatar.gym", "MinAtar/Breakout-v1", 1000, True),
    Case("flappy-bird-gymnasium", "flappy_bird_gymnasium", "FlappyBird-v0", 600, True),
    Case("mo-gymnasium", "mo_gymnasium", "deep-sea-treasure-v0", 300, True),
    Case("tetris-gymnasium", "tetris_gymnasium.envs", "tetris_gymnasium/Tetris", 600),
    Case("shimmy[dm-control]", "shimmy", "dm_control/cartpole-swingup-v0", 200),
    Case("gym-pusht", "gym_pusht", "gym_pusht/PushT-v0", 3000),
    Case("gym-anytrading", "gym_anytrading", "stocks-v0", 300),
    Case("popgym", "popgym", "popgym-MineSweeperEasy-v0", 300),
]


def plain_env(case, **options):
    import gymnasium

    if case.package == "mo-gymnasium":  # Its reward is a vector.
        env = gymnasium.make(case.env_id, disable_env_checker=True, **options)
        return gymnasium.wrappers.TransformReward(env, sum)
    return gymnasium.make(case.env_id, **options)


def plain_score(case, run):
    env = plain_env(case)
    env.reset(seed=SEED)
    moves = zip(run.trajectory["action"], run.trajectory["dt"], strict=True)
    return sum(float(env.step(action)[1]) for action, dt in moves for _ in range(dt))


def plain_picture_fault(case):
    """Say why the env cannot draw even without swarm_viz; None if it can."""
    if "rgb_array" not in plain_env(case).metadata.get("render_modes", ()):
        return "it has no `rgb_array` mode"
    try:
        env = plain_env(case, render_mode="rgb_array")
        env.reset(seed=SEED)
        env.render()
    except Exception as error:
        return f"its own `render` raises {type(error).__name__}"
    return None


def gif_outcome(case, run, path):
    import numpy as np
    from PIL import Image, ImageSequence

    if fault := plain_picture_fault(case):
        return f"no: {fault}"
    with Image.open(run.to_gif(path, progress=False)) as gif:
        frames = [np.array(frame.convert("RGB")) for frame in ImageSequence.Iterator(gif)]
    return "moves" if any((frame != frames[0]).any() for frame in frames) else "STILL"


def row_of(case, folder):
    import numpy as np

    import swarm_viz as sv

    module = importlib.import_module(case.module)
    if case.package == "MinAtar":
        module.register_envs()

    def plan(task, workers):
        return sv.plan(task, seed=SEED, max_frames=case.budget, workers=workers, progress=False)

    def verdict(score):
        return "same" if np.isclose(score, run.best_reward, rtol=1e-9) else f"DIFFERS: {score}"

    simulator = sv.GymEnvironment(plain_env(case))
    run = plan(simulator, workers=1)
    loaded = sv.load(run.save(folder / "run.swarm"), env=plain_env(case))
    cells = [
        f"{case.package} {version(case.package.partition('[')[0])}",
        f"`{case.env_id}`",
        f"{case.budget:,}",
        f"{run.best_reward:.4g}",
        simulator.snapshots,
        verdict(plain_score(case, run)),
        verdict(plan(lambda: plain_env(case), workers=2).best_reward),
        verdict(loaded.replay()),
        gif_outcome(case, loaded, folder / f"{case.module}.gif"),
    ]
    return f"| {' | '.join(cells)} |"


def rows_in_own_environment(cases, folder):
    python = str(folder / "venv" / "bin" / "python")
    uv = [sys.executable, "-m", "uv"]
    subprocess.run([*uv, "venv", "-q", "--python", sys.executable, folder / "venv"], check=True)
    packages = [case.package for case in cases]
    subprocess.run([*uv, "pip", "install", "-q", "--python", python, ROOT, *packages], check=True)
    for case in cases:
        # dm_control chooses its OpenGL when it is imported.
        done = subprocess.run(
            [python, __file__, "--one", case.env_id, "--folder", folder],
            env=os.environ | {"MUJOCO_GL": "egl"},
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        )
        print(row := done.stdout.splitlines()[-1], flush=True)
        yield row


def outcomes(row):
    """The cells that do not depend on a package's version or on the processor."""
    cells = row.split(" | ")
    return cells[1], *cells[4:]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--one", metavar="ID", help="Try one env that is installed here.")
    parser.add_argument("--folder", type=Path, help="Keep the files here.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.folder or Path(scratch)
        if arguments.one:
            warnings.filterwarnings("ignore", module="gymnasium")
            print(row_of(next(case for case in CASES if case.env_id == arguments.one), folder))
            return
        cases = [case for case in CASES if case.is_quick or not arguments.quick]
        rows = list(rows_in_own_environment(cases, folder))
    page = PAGE.read_text()
    table = re.search(r"(?<=--- \|\n)(\|.*\n)*", page)
    if not arguments.quick:
        PAGE.write_text(page[: table.start()] + "\n".join(rows) + "\n" + page[table.end() :])
    elif changed := set(map(outcomes, rows)) - set(map(outcomes, table[0].splitlines())):
        sys.exit(f"These outcomes differ from those in {PAGE.name}: {changed}")


if __name__ == "__main__":
    main()
