"""The searches that `benchmarks.against` times, each of about half a second.

They use only the public API, so that any commit can run them. As a program, this reads a search's
name from each line of its input, and answers with a line of JSON.
"""

import gc
import hashlib
import itertools
import json
import sys
import time
import traceback
from contextlib import redirect_stdout
from pathlib import Path

import swarm_viz as sv
from benchmarks.worlds import BatchedCartPole, Walk
from tests.support.seeded import outcome

SIZE = "size"
OPTIONS = {"seed": 0, "workers": 1}


def plan(task, planner, frames, **options):
    def search():
        return sv.plan(
            task, planner=planner, max_frames=frames, progress=False, **OPTIONS, **options
        )

    return search


def minimize():
    return sv.minimize(sv.Rastrigin(10), max_frames=30_000, progress=False, **OPTIONS)


def controller():
    return sv.Controller("Pendulum-v1", frames_per_action=300, max_epochs=60, **OPTIONS).run()


def islands():
    def island():
        return sv.Swarm("Acrobot-v1", n_walkers=16)

    return sv.DistributedSwarm(island, 3, exchange_epochs=10, max_frames=8_000, **OPTIONS).run()


SEARCHES = {
    # A step costs almost nothing here, so nearly all the time is the package's own.
    "wave, cheap simulator": plan(Walk, "swarm", 12_000, n_walkers=8),
    "default, cheap simulator": plan(Walk, "default", 12_000),
    "wave, Atari": plan("MsPacman", "swarm", 6_000, n_walkers=16),
    "default, Atari": plan("Qbert", "default", 6_000),
    "rollout_iw, Atari": plan("Asterix", "rollout_iw", 4_000),
    "default, MountainCar": plan("MountainCar-v0", "default", 12_000),
    "default, MiniGrid": plan("MiniGrid-DoorKey-8x8-v0", "default", 1_500),
    "control, MuJoCo": plan("Hopper-v5", "control", 2_500),
    "step, CartPole": plan("CartPole-v1", "step", 12_000, n_walkers=16),
    "step_to_best, Acrobot": plan("Acrobot-v1", "step_to_best", 6_000, n_walkers=16),
    "uct, CartPole": plan("CartPole-v1", "uct", 1_500),
    "random_shooting, CartPole": plan("CartPole-v1", "random_shooting", 10_000),
    "mppi, Pendulum": plan("Pendulum-v1", "mppi", 12_000),
    "cem, Pendulum": plan("Pendulum-v1", "cem", 12_000),
    "wave, batched world": plan(BatchedCartPole, "swarm", 500_000, n_walkers=1_000),
    "wave, function": plan(sv.Rastrigin(10), "swarm", 300_000, n_walkers=500),
    "minimize": minimize,
    "Controller": controller,
    "islands": islands,
}


def timed(search):
    gc.collect()
    started = time.process_time()
    run = search()
    seconds = time.process_time() - started
    # On one processor, even the last digits must agree.
    scores = run.history["best_reward"].to_numpy(float)
    exact = {"scores": hashlib.sha256(scores.tobytes()).hexdigest()[:16]}
    return {"seconds": seconds, "result": outcome(run) | exact}


def size():
    """Count the package's lines, and the code that one epoch of the wave runs in an Atari game."""
    package = Path(sv.__file__).parent
    reports = iter(sv.Swarm("MsPacman", reward_scale=2, **OPTIONS))
    for _ in itertools.islice(reports, 20):
        pass
    called = set()
    sys.setprofile(lambda frame, event, _: event == "call" and called.add(frame.f_code))
    next(reports)
    sys.setprofile(None)
    reports.close()
    ours = [code for code in called if package in Path(code.co_filename).parents]
    named = [code for code in ours if not code.co_name.startswith("<")]
    lines = sum(len(file.read_text("utf-8").splitlines()) for file in package.rglob("*.py"))
    return {
        "Functions that an epoch of the wave runs": len(named),
        "Files that they are in": len({code.co_filename for code in named}),
        "Lines of the package": lines,
    }


def answer(name):
    if name == SIZE:
        return size()
    try:
        return timed(SEARCHES[name])
    except Exception as error:  # The other searches still tell something.
        return {"error": f"in {Path.cwd()}, {traceback.format_exception_only(error)[0].strip()}"}


if __name__ == "__main__":
    if Path(sv.__file__).resolve().parent.parent != Path.cwd().resolve():
        sys.exit(f"This should run the package in {Path.cwd()}, but imported {sv.__file__}.")
    for line in sys.stdin:
        with redirect_stdout(sys.stderr):  # Some libraries greet their users.
            reply = answer(line.strip())
        print(json.dumps(reply), flush=True)
