"""A search leaves the user's process as it was."""

import subprocess
import sys

SCRIPT = """
import multiprocessing, os, random, signal, sys, threading, warnings
import numpy as np
import swarm_viz as sv

def settings():
    return (
        multiprocessing.get_start_method(allow_none=True), multiprocessing.active_children(),
        [signal.getsignal(number) for number in signal.valid_signals()], dict(os.environ),
        random.getstate(), np.random.get_state()[1].tolist(), np.geterr(), list(warnings.filters),
        sys.modules["__main__"], [each for each in threading.enumerate() if not each.daemon],
    )

sv.plan, sv.GymEnvironment("CartPole-v1")  # Imports come first: libraries add warning filters.
for method in (None, "forkserver" if os.name == "posix" else "spawn"):
    if method:
        multiprocessing.set_start_method(method)
    before = settings()
    sv.plan("CartPole-v1", max_frames=200, seed=0, workers=2, progress=True)
    assert settings() == before
"""


def test_a_search_with_workers_and_a_bar_changes_no_setting():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
