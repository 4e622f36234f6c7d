"""A resumed search equals the unbroken one, and a checkpoint that does not fit is left alone."""

import errno
import json
import os
import signal
import subprocess
import sys
import time
from collections import Counter, defaultdict, deque
from contextlib import closing
from functools import partial
from itertools import islice

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import swarm_viz as sv
from swarm_viz.planners.choose import PLANNERS, as_planner
from swarm_viz.runs.checkpoints import lock
from swarm_viz.runs.checkpoints import store as checkpoint
from swarm_viz.tasks.objects.codec import Decoder, Encoder
from tests.support.corridor import Corridor
from tests.support.saved_runs import assert_same_run, members_in, names_in, plan, repack


@pytest.fixture
def path(tmp_path):
    return tmp_path / "search.swarm"


def stopped_after(planner, epochs):
    return planner.run(on_report=lambda report: report.epoch >= epochs and planner.stop())


def assert_resumes(make, path):
    """Stop the search from `make(**options)` twice, and compare it with an unbroken one."""
    whole = make().run()
    epochs = len(whole.history)
    assert epochs >= 3
    for stop in (epochs // 3, 2 * epochs // 3):
        part = stopped_after(make(checkpoint=path), stop)
        assert (part.stop_reason, len(part.history)) == ("interrupted", stop)
        assert_same_run(sv.load(path), part, timed=True)
    reports = []
    assert_same_run(make(checkpoint=path).run(on_report=reports.append), whole)
    assert reports[0].epoch == 2 * epochs // 3 + 1
    assert_same_run(sv.load(path), whole)
    assert_same_run(make(checkpoint=path).run(), whole)
    assert names_in(path.parent) == [path.name]


def maker(task, planner=None, **fixed):
    return lambda **more: as_planner(task, planner, **{"seed": 3, "workers": 1} | fixed | more)


@pytest.mark.parametrize("planner", PLANNERS)
def test_every_planner_resumes(planner, path):
    if planner == "minimizer":
        assert_resumes(maker(sv.Rastrigin(4), planner, max_frames=3000, polish=True), path)
    elif planner == "control":
        assert_resumes(maker("Pendulum-v1", planner, max_frames=1200), path)
    else:
        small = {"n_walkers": 8} if planner in ("swarm", "step", "step_to_best") else {}
        assert_resumes(maker(sv.ClassicControl(), planner, max_frames=1200, **small), path)


@pytest.mark.parametrize(
    ("task", "planner", "options"),
    [
        (lambda: sv.AtariEnvironment("Breakout"), None, {"max_frames": 2500}),
        (lambda: sv.AtariEnvironment("Qbert-ram-v0", clone_seeds=False), "swarm", {"n_walkers": 4}),
        (lambda: sv.ClassicControl("Pendulum-v1"), None, {}),
        (lambda: sv.Rastrigin(3), "swarm", {"minimize": True}),
        (Corridor, "swarm", {"n_walkers": 4, "max_frames": 2000}),
    ],
    ids=["atari", "unforeseen", "continuous", "function", "pruned"],
)
def test_every_kind_of_task_resumes(task, planner, options, path):
    assert_resumes(maker(task(), planner, **{"max_frames": 800} | options), path)


@pytest.mark.parametrize("task", [Corridor, lambda: sv.Sphere(2)], ids=["simulator", "function"])
def test_islands_resume(task, path):
    def islands(**options):
        island = maker(task(), n_walkers=6)
        return sv.DistributedSwarm(island, 2, max_frames=600, seed=1, workers=1, **options)

    assert_resumes(islands, path)


def test_a_drawn_seed_is_kept_and_workers_may_change(path):
    make = maker("CartPole-v1", "swarm", n_walkers=8, max_epochs=12)
    seed = stopped_after(make(seed=None, checkpoint=path), 5).seed
    resumed = make(seed=None, workers=2, checkpoint=path).run()
    assert_same_run(resumed, make(seed=seed).run())
    assert "checkpoint" not in resumed.settings


@pytest.mark.parametrize(
    ("budget", "sizes"), [("max_frames", (5, 501, 777, 1500)), ("max_epochs", (4, 9))]
)
def test_more_budget_gives_the_unbroken_larger_run(budget, sizes, path):
    model = sv.DiscreteUniform(critic=sv.UniformDt(min_dt=1, max_dt=9))
    make = maker(Corridor(), "swarm", n_walkers=7, model=model)
    for size in sizes:
        run = make(**{budget: size}, checkpoint=path).run()
        assert_same_run(run, make(**{budget: size}).run())
        assert sv.load(path).settings[budget] == size


def test_the_default_planner_goes_on_with_more_budget(path):
    first = plan(Corridor(), max_frames=1000, checkpoint=path)
    more = plan(Corridor(), max_frames=2000, checkpoint=path)
    assert more.frames == 2000
    assert more.replay() > first.best_reward
    assert more.history[: len(first.history) - 1].equals(first.history[:-1])


def test_time_is_carried_over(path):
    first = plan(Corridor(), max_seconds=0.05, checkpoint=path)
    assert_same_run(plan(Corridor(), max_seconds=0.05, checkpoint=path), first, timed=True)


def test_steering_is_carried_over(path):
    def steered(swarm, stop):
        def steer(report):
            swarm.steer(n_walkers=9, reward_scale=3) if report.epoch == 2 else None
            swarm.stop() if report.epoch == stop else None

        return swarm.run(on_report=steer)

    make = maker(Corridor(), "swarm", n_walkers=4, max_epochs=10)
    whole, swarm = steered(make(), None), make(checkpoint=path)
    steered(swarm, 4)
    stopped_after(swarm, 6)  # The same object, whose settings are now the steered ones.
    assert_same_run(make(checkpoint=path).run(), whole)


class Faulty(Corridor):
    fault = None

    def advance(self, action):
        if self.fault is not None and self.position >= 8 and action == 0:
            raise self.fault
        return super().advance(action)


@pytest.mark.parametrize("fault", [KeyboardInterrupt, sv.WorkerError])
def test_a_torn_epoch_is_never_saved(fault, path, monkeypatch):
    monkeypatch.setattr(checkpoint, "COPY_PAUSE", 0)
    simulator = Faulty()
    swarm = maker(simulator, "swarm", n_walkers=5, max_epochs=40)
    torn = swarm(checkpoint=path)
    with pytest.raises(fault):
        for _ in torn:
            simulator.fault = fault
    saved = sv.load(path)
    assert 0 < len(saved.history) == torn.epoch < 40
    assert saved.frames == 5 * torn.epoch
    simulator.fault = None
    assert_same_run(swarm(checkpoint=path).run(), swarm().run())


@pytest.mark.parametrize("events", [7, 10])
def test_an_abandoned_iteration_saves_whole_epochs(events, path):
    make = maker(Corridor(), "swarm", n_walkers=5, max_epochs=6)
    with closing(make(checkpoint=path).phases()) as phases:
        list(islice(phases, events))
    assert len(sv.load(path).history) == events // 5
    assert_same_run(make(checkpoint=path).run(), make().run())


SEARCH = """
import sys, time
from swarm_viz.runs.checkpoints import store as checkpoint
from swarm_viz.planners import choose
checkpoint.MIN_SECONDS, checkpoint.SAVE_PAUSE = 0, 2
search = choose.as_planner("CartPole-v1", max_frames=3000, seed=0, checkpoint=sys.argv[1])
# It crawls towards its end, so that even a late signal finds it searching.
search.configure(workers=1).run(on_report=lambda report: time.sleep(report.frames > 2000))
"""


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_process_resumes(blow, path):
    with subprocess.Popen([sys.executable, "-c", SEARCH, path]) as process:
        while process.poll() is None and not (path.exists() and sv.load(path).frames > 300):
            time.sleep(0.05)
        process.send_signal(blow)
    assert 300 < sv.load(path).frames < 3000
    resumed = plan("CartPole-v1", max_frames=3000, checkpoint=path)
    assert_same_run(resumed, plan("CartPole-v1", max_frames=3000))
    assert names_in(path.parent) == [path.name]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 4}, "seed is 0 there and 4 here"),
        ({"n_walkers": 6}, "n_walkers is 5 there and 6 here"),
        ({"max_episode_frames": 9}, "max_episode_frames is None there and 9 here"),
        ({"planner": "step"}, "planner is 'Swarm' there and 'StepSwarm' here"),
        ({"task": "CartPole-v1"}, "env.id is None there and 'CartPole-v1' here"),
        ({"max_frames": 50}, "has spent 100, and max_frames is 50"),
        ({"task": Corridor(pay=2)}, "env.pay has changed"),
    ],
)
def test_another_search_is_refused_with_the_difference(change, message, path):
    call = {"task": Corridor(), "planner": "swarm", "n_walkers": 5, "max_frames": 100}
    run = plan(**call, checkpoint=path)
    before = path.read_bytes()
    with pytest.raises(sv.RunFileError, match=message):
        plan(**call | change, checkpoint=path)
    assert path.read_bytes() == before
    assert_same_run(sv.load(path), run)


def test_another_function_of_the_same_name_is_refused(path):
    plan(sv.Function(lambda x: x[:, 0], [(1, 2)]), max_frames=100, checkpoint=path)
    with pytest.raises(sv.RunFileError, match="the function has changed"):
        plan(sv.Function(lambda x: -x[:, 0], [(1, 2)]), max_frames=200, checkpoint=path)
    with pytest.raises(sv.RunFileError, match="bounds"):
        plan(sv.Function(lambda x: x[:, 0], [(1, 3)]), max_frames=200, checkpoint=path)


def test_another_spelling_of_the_game_resumes(path):
    plan("ms_pacman", max_epochs=1, checkpoint=path)
    reports = []
    maker("Ms. Pac-Man", max_epochs=2)(seed=0, checkpoint=path).run(on_report=reports.append)
    assert [report.epoch for report in reports] == [2]


def test_other_files_are_never_overwritten(path):
    plain = plan(Corridor(), max_epochs=2).save(path).read_bytes()
    for content, message in [(plain, "no search"), (plain[:99], "cut"), (b"thesis", "not a swarm")]:
        path.write_bytes(content)
        with pytest.raises(sv.RunFileError, match=message):
            plan(Corridor(), max_epochs=2, checkpoint=path)
        assert path.read_bytes() == content


def test_a_bad_path_is_reported_before_the_search(tmp_path):
    swarm = sv.Swarm(Corridor(), max_epochs=2, checkpoint=tmp_path / "no" / "file")
    with pytest.raises(FileNotFoundError, match="no folder"):
        swarm.run()
    assert swarm.frames == 0
    with pytest.raises(TypeError, match="checkpoint must be a file's name"):
        sv.Swarm(Corridor(), checkpoint=True)


def test_a_full_disk_warns_and_the_search_goes_on(path, monkeypatch):
    plan(Corridor(), max_epochs=2, checkpoint=path)

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.warns(UserWarning, match="not up to date.*No space"):
        assert len(plan(Corridor(), max_epochs=5, checkpoint=path).history) == 5
    assert len(sv.load(path).history) == 2


class Learner(sv.Model):
    """A user's model, with progress in containers that also hold set-up."""

    def __init__(self):
        super().__init__()
        self.rules, self.seen = [np.sum, 0], Counter()

    def sample(self, env_states, batch_size, model_states, **kwargs):
        self.seen.update(env_states.observs[:, 0].tolist())
        self.rules[1] += self.rules[0](env_states.observs)
        self.chance = getattr(self, "chance", 0.9) * 0.97 + 0.001 * (self.rules[1] % len(self.seen))
        return sv.States(
            batch_size, actions=(self.random_state.random(batch_size) < self.chance) * 1
        )


def test_a_users_model_resumes(path):
    assert_resumes(lambda **o: sv.Swarm(Corridor(), Learner(), max_epochs=15, seed=0, **o), path)


def test_progress_that_cannot_be_saved_is_named_at_once(path):
    class Hoarder(Learner):
        def sample(self, **arguments):
            self.rules.append(object())
            return super().sample(**arguments)

    with pytest.raises(TypeError, match=r"cannot hold planner\.model\.rules"):
        sv.Swarm(Corridor(), Hoarder(), max_epochs=15, checkpoint=path).run()


def test_progress_that_cannot_be_saved_later_loses_no_result(path):
    class Hoarder(Learner):
        def sample(self, **arguments):
            self.rules += [object()] if len(self.seen) > 3 else []
            return super().sample(**arguments)

    def search():
        return sv.Swarm(Corridor(), Hoarder(), max_epochs=15, seed=0, checkpoint=path).run()

    with pytest.warns(UserWarning, match="not up to date"):
        run = search()
    assert_same_run(sv.load(path), run)
    with pytest.warns(UserWarning, match="not up to date"):
        assert_same_run(search(), run)


def test_the_codec_keeps_types_and_sharing():
    shared = np.arange(6, dtype=np.uint8).reshape(2, 3).T
    state = {
        (1, b"\xff"): [shared, shared, np.float32(1.5), np.zeros((0, 3)), np.array(["ab"])],
        2**100: (deque([1.0, None], 5), {frozenset("a")}, defaultdict(list, a=[float("inf")])),
        "walkers": sv.States(2, x=[1.5, 2], ragged=[[1], [2, 3]]),
    }
    encoder = Encoder(replays=False, setup=[])
    node, layouts = json.loads(json.dumps([encoder.encode(state), encoder.layout_table()]))
    back = Decoder(bytes(encoder.data), layouts, []).decode(node)
    assert repr(back) == repr(state)
    assert back[1, b"\xff"][0] is back[1, b"\xff"][1]
    assert back["walkers"].ragged.tolist() == [[1], [2, 3]]


def test_a_checkpoint_holds_no_simulator_state(path):
    class Secretive(Corridor):
        def get_state(self):
            return self.position, "top secret"

        def set_state(self, state):
            self.position = state[0]

    plan(Secretive(), max_epochs=5, checkpoint=path)
    assert not any(b"top secret" in data for data in members_in(path).values())


@settings(
    max_examples=40,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.data())
def test_a_forged_search_state_is_refused_or_taken_as_data(path, data):
    path.unlink(missing_ok=True)
    make = maker(Corridor(), "swarm", n_walkers=3, max_epochs=2, checkpoint=path)
    make().run()
    members = members_in(path)
    state = json.loads(members[checkpoint.STATE])
    node = state["planner"]
    while isinstance(node[index := data.draw(st.integers(0, len(node) - 1))], list) and node[index]:
        node = node[index]
    node[index] = data.draw(st.sampled_from([None, -1, 10**12, "run", "|O", ["os.system", "id"]]))
    before = repack(path, members | {checkpoint.STATE: json.dumps(state).encode()}).read_bytes()
    try:
        assert make().run().planner == "Swarm"
    except sv.RunFileError:
        assert path.read_bytes() == before


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.ENOSYS, 524])
def test_a_checkpoint_works_on_a_file_system_without_locks(code, path, monkeypatch):
    def refuse(*_):
        raise OSError(code, "No locks")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    monkeypatch.setattr(lock, "LEASE_SECONDS", 1.0)
    search = partial(sv.Swarm, Corridor(), n_walkers=4, seed=0, workers=1)
    first = iter(search(max_epochs=9, checkpoint=path))
    next(first)
    with pytest.raises(sv.RunFileError, match="in use by another search"):
        search(max_epochs=9, checkpoint=path).run()
    first.close()
    assert_same_run(search(max_epochs=9, checkpoint=path).run(), search(max_epochs=9).run())
    assert names_in(path.parent) == [path.name]
