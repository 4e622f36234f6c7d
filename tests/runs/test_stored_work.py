"""Stored work is used again only for the same problem, and finished work is never lost."""

import errno
import subprocess
import sys
import warnings
from dataclasses import dataclass

import gymnasium
import numpy as np
import pytest

import swarm_viz as sv
from swarm_viz.cli.app import main
from swarm_viz.runs import archive
from swarm_viz.runs.checkpoints import reopen
from swarm_viz.swarm.search import Search
from tests.support.corridor import Corridor
from tests.support.saved_runs import plan

BOX = [(-5, 5)] * 3
NOISE = np.random.default_rng(0).normal


def squares(x):
    return (x**2).sum(axis=-1)


def function(objective=squares, **options):
    return sv.Function(objective, BOX, name="f", **options)


def noisy(centre):
    return function(lambda x: squares(x - centre) + NOISE(size=len(x)))


def pendulum(gravity):
    env = gymnasium.make("Pendulum-v1")
    env.unwrapped.g = gravity
    return env


def lent_pendulum(gravity):
    simulator = sv.GymEnvironment("Pendulum-v1")
    simulator.env.unwrapped.g = gravity
    return simulator


PAIRS = {
    "domain": (function, lambda: function(domain_check=lambda x: x[..., 0] > 1)),
    "small hole": (function, lambda: function(domain_check=lambda x: squares(x) > 0.5)),
    "lifted domain": (lambda: function(domain_check=lambda x: x[..., 0] > 1), function),
    "start": (function, lambda: function(start=[1, 1, 1])),
    "offset": (
        lambda: function(lambda x: 1e9 + squares(x - 3)),
        lambda: function(lambda x: 1e9 + squares(x + 3)),
    ),
    "far side": (function, lambda: function(lambda x: np.minimum(squares(x), 12))),
    "noisy": (lambda: noisy(3), lambda: noisy(-3)),
    "noisy, nearly the same": (lambda: noisy(3), lambda: noisy(3.01)),
    "gravity": (lambda: pendulum(10.0), lambda: pendulum(2.0)),
    "gravity of a named env": (lambda: lent_pendulum(10.0), lambda: lent_pendulum(2.0)),
    "pay": (Corridor, lambda: Corridor(pay=2)),
    "late end": (Corridor, lambda: Corridor(length=20)),
}
each_pair = pytest.mark.parametrize("pair", PAIRS)


def compare(task, folder, planner="default", **options):
    options = {"max_frames": 800, "workers": 1, "progress": False} | options
    return sv.compare({"p": planner}, {"t": task}, 1, folder=folder, **options)["run"][0]


@each_pair
def test_a_checkpoint_goes_on_for_its_own_task_only(pair, tmp_path):
    first, other = PAIRS[pair]
    path = tmp_path / "search"
    plan(first(), max_frames=800, checkpoint=path)
    before = path.read_bytes()
    with pytest.raises(sv.RunFileError, match="is of other work"):
        plan(other(), max_frames=1000, checkpoint=path)
    assert path.read_bytes() == before
    assert plan(first(), max_frames=1000, checkpoint=path).frames == 1000


@each_pair
def test_a_folder_keeps_the_runs_of_both_tasks_apart(pair, tmp_path):
    first, other = PAIRS[pair]
    runs = [compare(make(), tmp_path) for make in (first, other, first, other)]
    seconds = [run.history["seconds"].iloc[-1] for run in runs]
    assert seconds[:2] == seconds[2:]
    assert len(set(seconds)) == len(list(tmp_path.iterdir())) == 2


def test_a_new_name_or_comment_makes_no_other_task(tmp_path):
    def renamed(x):
        """It has words, too."""
        return (x**2).sum(axis=-1)

    plan(sv.Function(squares, BOX), max_frames=300, checkpoint=tmp_path / "a")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert plan(sv.Function(renamed, BOX), max_frames=400, checkpoint=tmp_path / "a")


def test_an_edit_that_no_stored_point_meets_is_noticed(tmp_path):
    edited = function(lambda x: squares(x) - 99 * (squares(x - 4) < 1e-3))
    plan(function(), max_frames=300, checkpoint=tmp_path / "a")
    with pytest.raises(sv.RunFileError, match="the function has changed"):
        plan(edited, max_frames=400, checkpoint=tmp_path / "a")
    for task in (function(), edited):
        compare(task, tmp_path / "runs")
    assert len(list((tmp_path / "runs").iterdir())) == 2


def test_a_folder_tells_an_edited_shaping(tmp_path):
    for sign in (1, -1, 1):
        compare(Corridor(), tmp_path, shaping=lambda walkers, k=sign: k * walkers.observs[:, 0])
    assert len(list(tmp_path.iterdir())) == 2


@dataclass
class Well:
    depth: float
    calls: int = 0

    def __call__(self, x):
        self.calls += 1
        return squares(x) - self.depth * (squares(x - 4) < 1e-3)


def configured(depth):
    config = {"depth": depth, "calls": 0}

    def objective(x):
        config["calls"] += 1
        return squares(x) - config["depth"] * (squares(x - 4) < 1e-3)

    return function(objective)


def mountain_car(goal):
    env = gymnasium.make("MountainCar-v0")
    env.unwrapped.goal_position = 1 + goal
    return env


@pytest.mark.parametrize(
    "make", [lambda k: function(Well(k)), configured, mountain_car, lambda k: Corridor(900 + k)]
)
def test_a_parameter_that_no_trial_meets_is_noticed_and_a_counter_is_not(make, tmp_path):
    first = make(0)
    for task in (first, first, make(9), make(0)):
        compare(task, tmp_path / "runs", max_frames=200)
    assert len(list((tmp_path / "runs").iterdir())) == 2
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for budget in (200, 300):
            plan(first, max_frames=budget, checkpoint=tmp_path / "a")
    with pytest.raises(sv.RunFileError, match=r"(depth|goal_position|length) has changed"):
        plan(make(9), max_frames=400, checkpoint=tmp_path / "a")


@pytest.mark.parametrize("failure", [np.nan, 1000])
def test_a_function_that_fails_now_and_then_resumes(failure, tmp_path):
    dice = np.random.default_rng(0)
    flaky = function(lambda x: np.where(dice.random(len(x)) < 0.3, failure, squares(x)))
    for seed in range(8):
        for budget in (200, 300):
            run = plan(flaky, max_frames=budget, seed=seed, checkpoint=tmp_path / str(seed))
        assert run.frames == 300


OWNER = """
import sys, time, swarm_viz as sv
for _ in sv.Swarm("CartPole-v1", max_frames=9000, seed=0, workers=1, checkpoint=sys.argv[1]):
    print(flush=True)
    time.sleep(200)
"""


def test_a_second_process_is_refused_and_a_killed_owner_leaves_no_lock(tmp_path):
    path = tmp_path / "search"
    with subprocess.Popen([sys.executable, "-c", OWNER, path], stdout=subprocess.PIPE) as owner:
        try:
            owner.stdout.readline()
            (tmp_path / "link").symlink_to(path)
            for name in (path, tmp_path / "link"):
                with pytest.raises(sv.RunFileError, match="in use by another search"):
                    plan("CartPole-v1", planner="swarm", max_frames=300, checkpoint=name)
        finally:
            owner.kill()
    assert plan("CartPole-v1", planner="swarm", max_frames=300, checkpoint=path).frames == 300
    assert sorted(file.name for file in tmp_path.iterdir()) == ["link", "search"]


def interrupt(*_, **__):
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("option", "place"),
    [
        ("--checkpoint", (reopen, "rebuild_states")),
        ("--checkpoint", (Search, "start")),
        ("--start", (Search, "_play")),
    ],
)
def test_an_interrupt_while_resuming_gives_the_run_so_far(option, place, tmp_path, monkeypatch):
    before = plan("CartPole-v1", max_frames=500, checkpoint=tmp_path / "c")
    monkeypatch.setattr(*place, interrupt)
    line = ["run", "CartPole-v1", "--frames", "900", option, str(tmp_path / "c")]
    assert main([*line, "--save", str(tmp_path / "s")]) == 130
    assert sv.load(tmp_path / "s").replay() == before.best_reward > 0


@pytest.fixture
def full_disk(tmp_path, monkeypatch):
    """A folder in which writing a run fails. The temporary folder is elsewhere."""
    full, replacing = tmp_path / "full", archive.replacing
    full.mkdir()

    def refusing(path):
        if path.parent == full:
            raise OSError(errno.ENOSPC, "No space left on device")
        return replacing(path)

    monkeypatch.setattr(archive, "replacing", refusing)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    return full


def test_a_full_disk_loses_no_run_of_the_command(full_disk, capsys):
    assert main(["run", "CartPole-v1", "--frames", "300", "--save", str(full_disk / "s")]) == 1
    out, err = capsys.readouterr()
    (rescued,) = full_disk.parent.glob("*.swarm")
    assert f"score {sv.load(rescued).replay():g}" in out
    assert "No space left" in err
    assert str(rescued) in err


def test_a_full_disk_loses_no_run_of_a_comparison(full_disk):
    with pytest.warns(UserWarning, match="not in the folder.*No space left"):
        assert compare(Corridor(), full_disk).replay() > 0
