"""Saving and loading: round trips, the fixed format, bad files and bad paths."""

import errno
import io
import json
import os
import pickle
import subprocess
import sys
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import swarm_viz as sv
from swarm_viz.runs import archive, file_format
from tests.support.corridor import Corridor
from tests.support.saved_runs import (
    CHECKPOINT_FIXTURE,
    FIXTURE,
    assert_same_run,
    forge,
    members_in,
    names_in,
    plan,
    repack,
)

SCORE = 230

fuzz = settings(
    max_examples=120,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


@pytest.fixture(scope="module")
def saved():
    return sv.load(FIXTURE)


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("task", "options"),
    [
        (lambda: sv.AtariEnvironment("Boxing-ram-v0", clone_seeds=False), {"planner": "swarm"}),
        ("CartPole-v1", {}),
        ("Pendulum-v1", {}),
        ("FrozenLake-v1", {"planner": "uct"}),
        (lambda: sv.Rastrigin(3), {}),
        ("CartPole-v1", {"reward_limit": -1}),
        ("Pendulum-v1", {"max_seconds": 0}),
    ],
    ids=["unforeseen", "discrete", "continuous", "toy", "function", "empty", "empty continuous"],
)
def test_a_loaded_run_equals_the_saved_one_and_replays(task, options, tmp_path):
    run = plan(task, max_frames=1500, **options)
    path = run.save(tmp_path / "no suffix")
    loaded = sv.load(path)
    assert names_in(tmp_path) == ["no suffix"]
    assert_same_run(loaded, run, timed=True)
    assert (loaded.settings, loaded.versions) == (run.settings, run.versions)
    assert loaded.replay() == run.best_reward
    assert loaded.save(tmp_path / "again").read_bytes() == path.read_bytes()


def test_steering_and_a_missing_value_survive(tmp_path):
    swarm = sv.Swarm(Corridor(), n_walkers=4, max_epochs=3, seed=0)
    run = swarm.run(on_report=lambda _: swarm.steer(reward_scale=2.5))
    assert sv.load(run.save(tmp_path / "a")).changes.to_numpy().tolist() == [
        [1, "reward_scale", 2.5]
    ]
    nowhere = plan(sv.Function(lambda x: x[:, 0] * np.nan, [(0, 1)]), max_frames=100)
    assert_same_run(sv.load(nowhere.save(tmp_path / "b")), nowhere)
    json.loads(members_in(tmp_path / "b")["run.json"], parse_constant=pytest.fail)


def test_a_run_on_a_users_simulator_takes_it_as_an_argument(tmp_path):
    path = plan(Corridor(20, pay=2), max_frames=2000).save(tmp_path / "run")
    with pytest.raises(ValueError, match=r"load\(path, env="):
        sv.load(path).replay()
    assert sv.load(path, env=Corridor(20, pay=2)).replay() == 40
    assert sv.load(path, env=lambda: Corridor(20, pay=2)).replay() == 40
    with pytest.raises(sv.ReplayError, match="scored 60"):
        sv.load(path, env=Corridor(20, pay=3)).replay()


def test_a_run_on_a_users_function_takes_it_as_an_argument(tmp_path):
    def bowl(x):
        return (x**2).sum(axis=1)

    run = plan(sv.Function(bowl, [(1, 2)] * 2), max_frames=300)
    path = run.save(tmp_path / "run")
    assert sv.load(path, env=sv.Function(bowl, [(1, 2)] * 2)).replay() == run.best_reward
    with pytest.raises(TypeError, match=r"Function\(bowl, bounds\)"):
        sv.load(path, env=bowl)


def test_files_of_version_1_load_and_replay(saved):
    assert (saved.name, saved.seed, saved.frames) == ("MsPacman", 0, 6000)
    assert saved.replay() == saved.best_reward == SCORE
    so_far = sv.load(CHECKPOINT_FIXTURE)
    assert (so_far.name, so_far.stop_reason, len(so_far.history)) == (
        "Pendulum-v1",
        "max_epochs",
        8,
    )
    assert so_far.replay() < 0


def test_the_format_is_as_documented(saved, tmp_path):
    path = saved.save(tmp_path / "run")
    assert members_in(path).keys() == members_in(FIXTURE).keys()
    recorded = FIXTURE.parents[1] / "format_4" / "breakout.swarm"
    assert members_in(sv.load(recorded).save(tmp_path / "again")) == members_in(recorded)
    with np.load(path, allow_pickle=False) as plain:
        header = json.loads(plain["run.json"])
        assert plain["trajectory/reward"].sum() == header["best_reward"] == SCORE
    assert (header["format"], header["version"]) == ("swarm_viz run", 4)
    assert header["environment"]["rom_md5"] == sv.AtariEnvironment("MsPacman").rom_md5
    assert {"swarm_viz", "ale-py", "numpy"} <= header["versions"].keys()


def other_zip():
    buffer = io.BytesIO()
    np.savez(buffer, x=[1])
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"epoch,score\n1,2\n", "not a swarm_viz run"),
        (pickle.dumps({"a": 1}), "not a swarm_viz run"),
        (other_zip(), "not a swarm_viz run"),
        (other_zip()[:-30], "not a swarm_viz run"),
        *((FIXTURE.read_bytes()[:n], "cut short") for n in (3, 20, 500, -1)),
        (FIXTURE.read_bytes() + b"\n", "tampered with: something was added"),
    ],
    ids=lambda value: str(len(value)),
)
def test_a_bad_file_is_named_for_what_it_is(content, message, tmp_path):
    (tmp_path / "bad").write_bytes(content)
    with pytest.raises(sv.RunFileError, match=message):
        sv.load(tmp_path / "bad")


def test_newer_and_tampered_files_are_told_apart(tmp_path):
    with pytest.raises(sv.RunFileError, match="newer format version 5"):
        sv.load(forge(tmp_path / "a", sign=False, version=5))
    with pytest.raises(sv.RunFileError, match=r"tampered with: run\.json"):
        sv.load(forge(tmp_path / "a", sign=False, best_reward=999_990))
    with pytest.raises(sv.ReplayError, match="not 999990"):
        sv.load(forge(tmp_path / "a", best_reward=999_990)).replay()


def test_what_is_not_a_file_is_refused_without_reading_it(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, error in [("no", FileNotFoundError), (".", IsADirectoryError), ("pipe", ValueError)]:
        with pytest.raises(error):
            sv.load(tmp_path / name)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_a_file_runs_no_code(saved, tmp_path, monkeypatch):
    trap = npy(np.array([Trap(str(tmp_path / "sprung"))]))
    with pytest.raises(sv.RunFileError, match="plain numbers"):
        sv.load(repack(tmp_path / "a", members_in(FIXTURE) | {"trajectory/action.npy": trap}))

    (tmp_path / "planted.py").write_text(f"import os; os.mkdir({str(tmp_path / 'sprung')!r})")
    monkeypatch.syspath_prepend(tmp_path)
    gym = plan("CartPole-v1", max_frames=20).task.spec
    for spec in [
        gym | {"id": "planted:CartPole-v1"},
        gym | {"env_options": {"entry_point": "planted:Env"}},
        sv.Sphere(2).spec() | {"name": "planted.Sphere"},
        {"kind": "planted"},
    ]:
        with pytest.raises(ValueError, match="planted"):
            sv.load(forge(tmp_path / "a", environment=spec)).replay()
    assert not (tmp_path / "sprung").exists()


def test_a_file_reads_no_other_path_and_wants_its_own_rom(saved, tmp_path):
    from ale_py import roms

    spec = saved.task.spec
    by_path = spec | {"options": spec["options"] | {"name": str(roms.get_rom_path("ms_pacman"))}}
    with pytest.raises(ValueError, match="names the file"):
        sv.load(forge(tmp_path / "a", environment=by_path)).replay()
    with pytest.raises(ValueError, match="ROM"):
        sv.load(forge(tmp_path / "a", environment=spec | {"rom_md5": "0" * 32})).replay()


LOAD_UNDER_A_CAP = """
import resource, sys, psutil
from swarm_viz import load, RunFileError
cap = psutil.Process().memory_info().vms + 64 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for path in sys.argv[1:]:
    try:
        load(path)
    except RunFileError as error:
        print(error)
"""


def test_files_past_the_limits_are_refused_under_a_memory_cap(tmp_path):
    members, column = members_in(FIXTURE), "trajectory/dt.npy"
    tables = json.loads(members["run.json"])["tables"]
    rows = tables["trajectory"]["rows"]

    def claiming(size, name, data):
        path = repack(tmp_path / f"claims {size}", members | {name: data})
        content = bytearray(path.read_bytes())
        at = content.rindex(name.encode()) - 46 + 24  # The size in the ZIP index.
        content[at : at + 4] = size.to_bytes(4, "little")
        path.write_bytes(content)
        return path

    huge = io.BytesIO()
    shape = {"descr": "<i8", "fortran_order": False, "shape": (10**10,)}
    np.lib.format.write_array_header_1_0(huge, shape)
    long = tables | {"trajectory": tables["trajectory"] | {"rows": file_format.MAX_MOVES + 1}}
    cases = {
        claiming(archive.MAX_RUN_BYTES + 1, column, b"x"): "too large to load: the run unpacks",
        claiming(100, column, bytes(100 * 2**20)): "damaged",
        repack(tmp_path / "a", members | {column: huge.getvalue()}): "shape",
        repack(tmp_path / "b", members | {column: npy(np.full(rows, 2**62))}): "steps, and the",
        repack(tmp_path / "c", members | {"run.json": b"[" * 10**6}): "nested",
        forge(tmp_path / "d", settings=json.loads('{"a":' * 70 + "1" + "}" * 70)): "nested",
        forge(tmp_path / "e", tables=long): "moves, and the limit",
        repack(tmp_path / "f", members | {str(i): b"" for i in range(2000)}): "more parts",
    }
    command = [sys.executable, "-c", LOAD_UNDER_A_CAP, *map(str, cases)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    for line, expected in zip(lines, cases.values(), strict=True):
        assert expected in line


def test_a_run_that_could_not_be_loaded_is_not_saved(saved, tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "MAX_RUN_BYTES", 100)
    with pytest.raises(sv.RunFileError, match="too large"):
        saved.save(tmp_path / "run")
    assert names_in(tmp_path) == []


@fuzz
@given(st.lists(st.tuples(st.floats(0, 1), st.integers(0, 4), st.binary(max_size=4)), max_size=3))
def test_changed_bytes_are_refused_or_change_nothing(saved, tmp_path, edits):
    content = bytearray(FIXTURE.read_bytes())
    for place, length, new in edits:
        start = int(place * len(content))
        content[start : start + length] = new
    (tmp_path / "fuzzed").write_bytes(content)
    try:
        loaded = sv.load(tmp_path / "fuzzed")
    except sv.RunFileError:
        assert content != FIXTURE.read_bytes()
    else:
        assert file_format.members_of(loaded) == file_format.members_of(saved)


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=5,
)


@fuzz
@given(st.sampled_from(sorted(json.loads(members_in(FIXTURE)["run.json"]))), json_values)
def test_a_forged_header_is_refused_or_gives_a_usable_run(tmp_path, field, value):
    try:
        run = sv.load(forge(tmp_path / "forged", **{field: value}))
    except sv.RunFileError:
        return
    assert repr(run).startswith("Run(")
    assert_same_run(sv.load(run.save(tmp_path / "again")), run)


@pytest.mark.parametrize("name", ["a b.swarm", "café ü 群", "x" * 250, "~draft.swarm", "-"])
def test_odd_names_work(saved, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved.save(name)
    assert names_in() == [name]
    assert sv.load(name).frames == saved.frames


def test_home_links_and_modes_are_respected(saved, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    real = saved.save("~/real")
    real.chmod(0o600)
    (tmp_path / "link").symlink_to(real)
    replace(saved, name="other").save("~/link")
    assert sv.load("~/real").name == "other"
    assert (tmp_path / "link").is_symlink()
    assert real.stat().st_mode & 0o777 == 0o600


def test_bad_paths_are_named(saved, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path, error, message in [
        (tmp_path / "no" / "run", FileNotFoundError, "there is no folder"),
        (tmp_path, IsADirectoryError, "names a folder"),
        (f"{tmp_path}/new/", IsADirectoryError, "names a folder"),
        (tmp_path / "pipe", OSError, "not a regular file"),
        ("", ValueError, "must name a file"),
        (3, TypeError, "got 3"),
    ]:
        with pytest.raises(error, match=message):
            saved.save(path)
    assert names_in(tmp_path) == ["pipe"]


@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_earlier_file_whole(saved, fault, tmp_path, monkeypatch):
    path = saved.save(tmp_path / "run")
    before, write = path.read_bytes(), zipfile.ZipFile.writestr

    def fail_halfway(self, entry, *arguments):
        if entry.filename.startswith("trajectory"):
            raise fault
        write(self, entry, *arguments)

    monkeypatch.setattr(zipfile.ZipFile, "writestr", fail_halfway)
    with pytest.raises(type(fault)):
        replace(saved, name="other").save(path)
    assert path.read_bytes() == before
    assert names_in(tmp_path) == ["run"]
