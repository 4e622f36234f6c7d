"""Simulators that hurt the worker that they run in, and ways to check what is left."""

import os
import signal
import sys
import time
from pathlib import Path

import cloudpickle
import pandas as pd
import psutil

import swarm_viz as sv
from tests.support import corridor


class Hazard(corridor.Corridor):
    """A corridor in which a worker meets `fate` on reaching `at`.

    With a `ticket` (a path), that happens once in all processes; without one, every time.
    """

    exact = True  # Or the check of a new simulator would meet the fate.

    def __init__(self, fate, at=20, ticket=None):
        super().__init__()
        self.fate, self.at, self.ticket, self.home = fate, at, ticket, os.getpid()

    def advance(self, action):
        if self.position >= self.at and os.getpid() != self.home and self._is_due():
            if self.fate == "crash":
                os._exit(3)
            elif self.fate == "sleep":
                time.sleep(600)
            elif self.fate == "raise":
                raise ZeroDivisionError("the simulator's own fault")
            else:
                os.kill(os.getpid(), getattr(signal, self.fate))
        return super().advance(action)

    def _is_due(self):
        try:
            return self.ticket is None or Path(self.ticket).touch(exist_ok=False) is None
        except FileExistsError:
            return False


class Slow(corridor.Corridor):
    """A corridor whose steps take time, and leave a mark in the file `log` if there is one."""

    exact = True  # Or the check of a new simulator would leave marks too.
    has_chance = False  # So would trying the best line under other luck.

    def __init__(self, seconds, log=None):
        super().__init__()
        self.seconds, self.log = seconds, log

    def advance(self, action):
        time.sleep(self.seconds)
        if self.log is not None:
            with Path(self.log).open("a") as file:
                file.write(".")
        return super().advance(action)


# Dask workers do not have this folder on their path.
cloudpickle.register_pickle_by_value(corridor)
cloudpickle.register_pickle_by_value(sys.modules[__name__])


def islands(simulator, n_swarms=2, **options):
    options = {"seed": 0, "max_frames": 2_000, "exchange_epochs": 10} | options
    return sv.DistributedSwarm(lambda: sv.Swarm(simulator, n_walkers=6), n_swarms, **options)


def assert_same_run(run, expected):
    assert (run.best_reward, run.frames) == (expected.best_reward, expected.frames)
    assert run.stop_reason == expected.stop_reason
    pd.testing.assert_frame_equal(run.trajectory, expected.trajectory)
    pd.testing.assert_frame_equal(*(r.history.drop(columns="seconds") for r in (run, expected)))


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "It did not happen in time."
        time.sleep(0.05)


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
