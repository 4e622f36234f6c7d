"""Helpers for the tests of files, checkpoints and exports."""

import hashlib
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

import swarm_viz as sv
from tests.support.corridor import Corridor

FIXTURES = Path(__file__).parents[1] / "fixtures"
FIXTURE = FIXTURES / "release_1" / "ms_pacman.swarm"
CHECKPOINT_FIXTURE = FIXTURE.with_name("pendulum.checkpoint.swarm")


class Lit(Corridor):
    """A corridor whose picture is a white dot at the walker's position."""

    def render(self):
        picture = np.full((5, 31, 3), 40, np.uint8)
        picture[2, self.position % 31] = 255
        return picture


def plan(task, **options):
    return sv.plan(task, **{"seed": 0, "workers": 1, "progress": False} | options)


def assert_same_run(a, b, timed=False):
    for name in ("name", "planner", "seed", "frames", "stop_reason", "terminated", "truncated"):
        assert getattr(a, name) == getattr(b, name), name
    np.testing.assert_array_equal(a.best_reward, b.best_reward)
    np.testing.assert_array_equal(a.best_position, b.best_position)
    ignored = [] if timed else ["seconds"]
    for x, y in [
        (a.history.drop(columns=ignored), b.history.drop(columns=ignored)),
        (a.trajectory, b.trajectory),
        (a.changes, b.changes),
    ]:
        pd.testing.assert_frame_equal(x, y, check_exact=True)


def names_in(folder="."):
    return sorted(file.name for file in Path(folder).iterdir())


def members_in(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def repack(path, members, sign=True):
    """Write members as a run's file. With `sign`, as a forger would: with fresh checksums."""
    if sign:
        members = {name: data for name, data in members.items() if name != "SHA256SUMS"}
        sums = [f"{hashlib.sha256(data).hexdigest()}  {name}\n" for name, data in members.items()]
        members["SHA256SUMS"] = "".join(sums).encode()
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return path


def forge(path, source=FIXTURE, sign=True, **fields):
    """Write a copy of a run's file with other values in its header."""
    members = members_in(source)
    header = json.loads(members["run.json"]) | fields
    return repack(path, members | {"run.json": json.dumps(header).encode()}, sign)
