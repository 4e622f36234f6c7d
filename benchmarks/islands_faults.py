"""Ten workers killed at random moments of one run, on Dask and in the local pool."""

import multiprocessing
import random
import threading
import time
import warnings

import swarm_viz as sv
from benchmarks.report import Figure, record
from benchmarks.rules import stamp_now
from tests.support.cluster import local_client

KILLS = 10


def islands(**options):
    def swarm():
        return sv.Swarm("Boxing-ram-v0", n_walkers=8)

    return sv.DistributedSwarm(swarm, 2, seed=0, exchange_epochs=3, **options)


def under_fire(**options):
    """Search until ten of this process's own workers have been killed, and one exchange more."""
    swarm, dice, killed = islands(**options), random.Random(0), []
    progress = threading.Event()

    def kill():
        while len(killed) < KILLS and swarm.stop_reason is None:
            progress.clear()
            if progress.wait(1):
                time.sleep(dice.uniform(0, 0.5))
                victim = dice.choice(multiprocessing.active_children())
                victim.kill()
                killed.append(victim.pid)
                time.sleep(0.1)

    def on_report(_):
        progress.set()
        if not killer.is_alive():
            swarm.stop()

    killer = threading.Thread(target=kill, daemon=True)
    killer.start()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", sv.WorkerWarning)
        return swarm.run(on_report=on_report), len(set(killed))


def figures_for(where, **options):
    run, kills = under_fire(**options)
    calm = islands(workers=1, max_epochs=len(run.history)).run()
    histories = [r.history.drop(columns="seconds") for r in (run, calm)]
    is_same = run.trajectory.equals(calm.trajectory) and histories[0].equals(histories[1])
    run.replay()
    return [
        Figure(f"Workers killed in one run, {where}", kills),
        Figure("Its trajectory and history equal the undisturbed run's (1: yes)", is_same),
    ]


if __name__ == "__main__":
    with local_client(2) as client:
        figures = figures_for("on Dask", client=client)
    record(
        "islands_faults",
        figures + figures_for("in the local pool", workers=2),
        stamp_now("DistributedSwarm", "Swarm"),
    )
