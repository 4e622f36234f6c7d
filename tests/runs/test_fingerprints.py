"""A fingerprint notices every change to the work, and nothing else."""

import itertools
import logging
import sqlite3
import subprocess
import sys
import threading
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache, partial
from types import ModuleType, SimpleNamespace

import gymnasium
import matplotlib.path
import numpy as np
import pandas as pd
import pytest
import scipy.spatial
import scipy.stats
from scipy.optimize import LinearConstraint, NonlinearConstraint

import swarm_viz as sv
from swarm_viz.planners.choose import as_planner
from swarm_viz.runs.checkpoints import store
from swarm_viz.runs.identity import fingerprint_of
from swarm_viz.tasks.objects import reading
from tests.support.corridor import Corridor
from tests.support.saved_runs import names_in, plan

BOX = [(-5, 5)] * 2
Mode = Enum("Mode", "a b c")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "search.swarm"


def holding(value):
    """A function whose values do not show what it holds."""
    return sv.Function(lambda x: x[:, 0] + 0 * id(value), BOX)


@dataclass(slots=True)
class Slotted:
    value: object


def chain_of(length, last):
    for _ in range(length):
        last = Slotted(last)
    return last


def with_module(k):
    config = ModuleType("config")
    config.DEPTH = k
    return sv.Function(lambda x: x[:, 0] + 0 * config.DEPTH, BOX)


def with_global_defaults(k):
    return sv.Function(eval("lambda x: x[:, 0] + 0 * defaults", {"defaults": k}), BOX)


def with_settings(k):
    simulator = Corridor()
    simulator.settings = k
    return simulator


def with_class_constant(k):
    class Base:
        DEPTH = k

    class Shape(Base):
        def __call__(self, x):
            return x[:, 0]

    return sv.Function(Shape(), BOX)


def with_network(k):
    torch = pytest.importorskip("torch")
    network = torch.nn.Sequential(torch.nn.Linear(2, 2, bias=False), torch.nn.Tanh())
    torch.nn.init.constant_(network[0].weight, k)
    return holding(network)


def walker(k):
    pytest.importorskip("Box2D")
    env = gymnasium.make("BipedalWalker-v3")
    env.unwrapped.fd_edge.friction = k
    return env


def hopper(k):
    pytest.importorskip("mujoco")
    env = gymnasium.make("Hopper-v5")
    env.unwrapped.model.body_mass[1] = k
    return env


def door_key(k):
    pytest.importorskip("minigrid")
    return gymnasium.make("MiniGrid-DoorKey-5x5-v0", max_steps=100 + k)


def rewarded(k):
    return gymnasium.wrappers.TransformReward(gymnasium.make("Acrobot-v1"), lambda r: k * r)


TASKS = {
    "limit": lambda k: sv.Function(np.sum, BOX, constraints=LinearConstraint([1, 1], ub=k)),
    "constraint's code": lambda k: sv.Function(
        np.sum, BOX, constraints=NonlinearConstraint(lambda x: k * x[0], -9, 9)
    ),
    "integrality": lambda k: sv.Function(np.sum, BOX, integrality=[k == 1, False]),
    "args": lambda k: sv.Function(lambda x, k: x[:, 0], BOX, args=(k,)),
    "partial": lambda k: sv.Function(partial(np.linalg.norm, ord=k, axis=1), BOX),
    "keyword": lambda k: sv.Function([lambda x: f(x, a=1), lambda x: f(x, b=1)][k - 1], BOX),
    "nested": lambda k: holding(SimpleNamespace(a=[{"b": Slotted(({(1, 2): k},))}])),
    "deep": lambda k: holding(chain_of(3000, k)),
    "long list": lambda k: holding([*range(5000), k]),
    "wide dict": lambda k: holding({str(i): [i * k] for i in range(1000)}),
    "new key": lambda k: holding(dict.fromkeys("ab"[:k])),
    "set": lambda k: holding({Mode.c, Mode(k)}),
    "table": lambda k: holding(pd.DataFrame({"name": ["a", "b"], "cost": [1.5, k]})),
    "large array": lambda k: holding(np.append(np.zeros(10**5), k)),
    "cache": lambda k: holding(lru_cache(lambda x: k * x)),
    "generator": lambda k: holding(x * k for x in range(9)),
    "a global named like our own": with_global_defaults,
    "an attribute named like our own": with_settings,
    "region": lambda k: holding(matplotlib.path.Path([(0, 0), (k, 1), (1, 0)])),
    "records": lambda k: holding([{"at": (i, 1.5 * k), "name": "a"} for i in range(999)]),
    "distribution": lambda k: holding(scipy.stats.norm(k)),
    "tree": lambda k: holding(scipy.spatial.cKDTree(k * np.arange(99.0).reshape(-1, 3))),
    "module": with_module,
    "class constant": with_class_constant,
    "network": with_network,
    "Box2D": walker,
    "MuJoCo": hopper,
    "MiniGrid": door_key,
    "wrapper": rewarded,
}


def f(x, a=0, b=0):
    return x[:, 0] + a - b


def fingerprint(task, planner="swarm", **options):
    return fingerprint_of(as_planner(task, planner, **options))


@pytest.mark.parametrize("name", TASKS)
def test_a_change_to_a_task_is_noticed_and_a_new_copy_is_not(name):
    first, same, other = (fingerprint(TASKS[name](k)) for k in (1, 1, 2))
    assert first.differences(same) == {}
    assert first.differences(other)
    assert first.task == same.task != other.task
    assert (first.rules, first.settings) == (other.rules, other.settings)


ELSEWHERE = """
import sys, swarm_viz as sv
from tests.runs.test_fingerprints import TASKS, fingerprint
for name in sys.argv[1:]:
    print(fingerprint(TASKS[name](1)).task)
"""


def test_another_process_takes_the_same_fingerprints():
    names = [name for name in TASKS if name != "network"]  # PyTorch takes long to load.
    here = [fingerprint(TASKS[name](1)).task for name in names]
    there = subprocess.check_output([sys.executable, "-c", ELSEWHERE, *names], text=True)
    assert dict(zip(names, there.split()[-len(names) :], strict=True)) == dict(
        zip(names, here, strict=True)
    )


class Network:
    def __init__(self, weights):
        self.layers = [SimpleNamespace(weights=np.array(weights))]

    def __call__(self, observs):
        return observs @ self.layers[0].weights > 0


class Picky(sv.Walkers):
    def __init__(self, taste=None, **options):
        super().__init__(**options)
        self.taste = taste


PLANNERS = {
    "policy": lambda k: {"model": sv.PolicyModel(Network([0, 0, k, k]))},
    "shaping": lambda k: {"shaping": lambda walkers: k * walkers.observs[:, 0]},
    "tracked": lambda k: {"track": {"x": lambda observs: k * observs[:, 0]}},
    "distance": lambda k: {"distance_function": lambda a, b: k * abs(a - b).sum(axis=1)},
    "walkers": lambda k: {"walkers": Picky(SimpleNamespace(k=k), n_walkers=4)},
}


@pytest.mark.parametrize("name", PLANNERS)
def test_a_checkpoint_refuses_a_changed_part_of_the_planner(name, path):
    def search(k, epochs):
        options = PLANNERS[name](k) | {"max_epochs": epochs, "checkpoint": path}
        return plan("CartPole-v1", planner="swarm", **options)

    first = search(1, 2)
    with pytest.raises(sv.RunFileError, match="is of other work"):
        search(-1, 4)
    more = search(1, 4)
    assert len(more.history) == 4
    assert more.fingerprint.rules == first.fingerprint.rules


def test_other_work_is_refused_before_any_evaluation(path):
    calls = []

    def objective(x, k):
        calls.append(x)
        return k * x[0]

    sv.minimize(objective, BOX, args=(1,), max_frames=50, checkpoint=path, progress=False)
    calls.clear()
    with pytest.raises(sv.RunFileError, match="has changed"):
        sv.minimize(objective, BOX, args=(2,), max_frames=99, checkpoint=path, progress=False)
    assert calls == []


def test_a_file_that_a_task_names_is_part_of_it(path):
    data = path.with_name("data.csv")
    data.write_text("1")
    plan(holding(data), max_frames=50, checkpoint=path)
    data.write_text("2")
    with pytest.raises(sv.RunFileError, match=r"data\.csv\) has changed"):
        plan(holding(data), max_frames=99, checkpoint=path)


@pytest.mark.parametrize("form", ["joined", "listed", "opened"])
def test_other_ways_to_name_a_file_count_too(form, tmp_path):
    folder, file = str(tmp_path), tmp_path / "weights.npz"

    def task(k):
        np.savez(file, weights=k)
        if form == "joined":
            return holding(lambda: np.load(f"{folder}/" + "weights.npz"))
        return holding([*map(str, range(50)), str(file)] if form == "listed" else np.load(file))

    first = plan(task(1), max_frames=20).fingerprint
    assert first.differences(fingerprint(task(2), None, max_frames=20))


def test_a_mapped_array_is_known_by_its_file_and_a_part_of_it_by_its_numbers(tmp_path):
    np.save(tmp_path / "table.npy", np.arange(999))
    whole = np.load(tmp_path / "table.npy", mmap_mode="r")
    assert any("table.npy" in name for name in fingerprint(holding(whole)).names.values())
    assert fingerprint(holding(whole[:99])).differences(fingerprint(holding(whole[99:198])))


def test_a_constant_beside_an_objectives_scratch_is_noticed(path):
    def task(constant):
        values = np.array([constant, 0.0])

        def objective(x):
            values[1] = x[0]
            return x[0] + 0 * values[0]

        return sv.Function(objective, BOX, batched=False)

    for budget in (50, 60):
        plan(task(1), max_frames=budget, checkpoint=path)
    with pytest.raises(sv.RunFileError, match=r"values\.0 has changed"):
        plan(task(2), max_frames=99, checkpoint=path)


def test_a_log_that_is_written_late_does_not_stop_a_killed_searchs_resume(path, monkeypatch):
    monkeypatch.setattr(store, "MIN_SECONDS", 0)
    monkeypatch.setattr(store, "SAVE_PAUSE", 0)
    log, left = path.with_name("log.txt"), path.with_name("left by a kill")
    log.write_text("")
    for report in sv.Swarm(holding(log), max_epochs=3, seed=0, workers=1, checkpoint=path):
        log.write_text("An epoch\n" * report.epoch)
        left.write_bytes(path.read_bytes())
    assert len(plan(holding(log), planner="swarm", max_epochs=5, checkpoint=left).history) == 5


def test_a_folder_knows_the_planner_of_each_seed(tmp_path):
    signs = {0: 1, 1: 2}

    def make(env, **options):
        policy = Network([0, 0, signs[options["seed"]], signs[options["seed"]]])
        return sv.Swarm(env, sv.PolicyModel(policy), n_walkers=4, **options)

    def compare(**folder):
        options = {"max_frames": 400, "workers": 1, "progress": False}
        return sv.compare({"p": make}, "CartPole-v1", 2, **options, **folder)

    assert compare(folder=tmp_path).seconds.equals(compare(folder=tmp_path).seconds)
    assert sv.stats.iqm(sv.load_comparison(tmp_path)).group.tolist() == ["p"]
    signs[1] = -1
    table = compare(folder=tmp_path)
    assert table.best_reward.equals(compare().best_reward)
    assert sv.stats.iqm(table).group.tolist() == ["p"]


def test_a_workers_copy_of_a_notebooks_planner_is_the_same_planner(tmp_path):
    class Mine(sv.Planner):
        def play_epoch(self):
            return self.search.move(self.population)

    for workers in (2, 1):
        options = {"max_epochs": 3, "workers": workers, "progress": False}
        sv.compare(Mine, "CartPole-v1", 2, folder=tmp_path, **options)
    assert len(names_in(tmp_path)) == 2


def test_a_change_out_of_sight_shows_in_the_stored_score(path, monkeypatch):
    def objective(x):
        import os

        return x[:, 0] + float(os.environ["OFFSET"])

    monkeypatch.setenv("OFFSET", "1")
    plan(sv.Function(objective, BOX), max_frames=50, checkpoint=path)
    monkeypatch.setenv("OFFSET", "2")
    with pytest.raises(sv.RunFileError, match="now gives"):
        plan(sv.Function(objective, BOX), max_frames=99, checkpoint=path)


def test_what_cannot_be_read_is_never_taken_for_the_same(path, monkeypatch):
    database = sqlite3.connect(":memory:")
    first = plan(holding(database), max_frames=50, checkpoint=path)
    with pytest.raises(sv.RunFileError, match="value cannot be read"):
        plan(holding(database), max_frames=99, checkpoint=path)
    assert plan(holding(database), max_frames=99, start=path).best_reward <= first.best_reward
    database.close()
    monkeypatch.setattr(reading, "MAX_OBJECTS", 500)
    large = fingerprint(holding(chain_of(999, 0)))
    assert "cannot be read" in str(large.differences(large))


def test_locks_logs_and_caches_do_not_stop_a_resume(path):
    def make():
        mutex, log, seen, cache = threading.Lock(), logging.getLogger("mine"), [], {}
        diary = path.with_name("diary.txt")

        def objective(x):
            with mutex, diary.open("a") as file:
                log.debug("A call")
                file.write("A call\n")
                seen.append(x.copy())
                return cache.setdefault(x.tobytes(), x @ x)

        return sv.Function(objective, BOX, batched=False)

    first = make()
    for budget, task in ((60, first), (90, first), (120, make())):
        assert plan(task, max_frames=budget, checkpoint=path).frames == budget


class Tally:
    n = 0

    def __next__(self):
        self.n += 1
        return self.n


def counter():
    yield from itertools.count(1)


@pytest.mark.parametrize("make", [Tally, counter, lambda: iter(range(1, 99))])
@pytest.mark.parametrize("keep", [lambda tally: tally, lambda tally: [tally]])
def test_progress_that_no_state_holds_is_never_begun_anew(make, keep, path):
    class Mine(sv.Planner):
        def begin(self):
            self.tally = keep(make())
            return self.search.start()

        def play_epoch(self):
            tally = self.tally[0] if isinstance(self.tally, list) else self.tally
            return self.search.move(self.population, [int(next(tally) > 10)], 1)

    plan(Corridor(), planner=Mine, max_epochs=10, checkpoint=path)
    with pytest.raises(sv.RunFileError, match="could not hold"):
        plan(Corridor(), planner=Mine, max_epochs=20, checkpoint=path)
