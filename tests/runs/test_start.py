"""Starting at the end of a run's line, or at a state."""

import numpy as np
import pytest

import swarm_viz as sv
from swarm_viz.tasks.simulator_registry import as_simulator
from tests.planners.test_planners import NAMES
from tests.support.atari import plain_ale_score
from tests.support.corridor import Corridor
from tests.support.own_parts import Keeper, Slope
from tests.support.saved_runs import FIXTURE, assert_same_run, plan

PLANNERS = [*NAMES, Keeper]


def begins_with(run, earlier):
    return run.trajectory.iloc[: len(earlier.trajectory)].equals(earlier.trajectory)


@pytest.fixture(scope="module")
def qbert():
    return plan("Qbert", max_frames=3000)


@pytest.mark.parametrize("planner", PLANNERS)
def test_every_planner_goes_on_from_a_run(planner):
    first = plan(Corridor(), max_frames=300)
    run = plan(Corridor(), planner=planner, start=first, seed=5, max_frames=900)
    assert begins_with(run, first)
    assert run.replay() == run.best_reward > first.best_reward
    assert run.frames == 900


@pytest.mark.parametrize("planner", PLANNERS)
def test_every_planner_starts_at_a_state(planner):
    run = plan(Corridor(length=50), planner=planner, start=47, max_frames=900)
    assert run.replay() == run.best_reward == 3


@pytest.mark.parametrize("form", [sv.load, str, lambda path: path])
def test_going_on_from_a_file_gives_one_line_on_plain_ale(qbert, form, tmp_path):
    qbert.save(tmp_path / "first.swarm")
    run = plan("Qbert", start=form(tmp_path / "first.swarm"), max_frames=4000)
    assert begins_with(run, qbert)
    assert plain_ale_score("qbert", run.ale_actions()) == run.best_reward > qbert.best_reward


@pytest.mark.parametrize("task", ["MsPacman-ram-v0", "Pendulum-v1", Slope()])
def test_another_seed_keeps_the_episode_of_the_run(task, tmp_path):
    first = plan(task, planner="swarm", n_walkers=8, max_epochs=10)
    run = plan(task, planner="swarm", n_walkers=8, start=first, seed=9, max_epochs=30)
    assert begins_with(run, first)
    run.save(tmp_path / "run.swarm")
    loaded = sv.load(tmp_path / "run.swarm", env=task)
    assert (loaded.seed, loaded.episode_seed) == (9, 0)
    assert loaded.replay() == pytest.approx(run.best_reward)


def test_a_run_of_release_1_is_gone_on_from():
    first = sv.load(FIXTURE.with_name("atari.swarm"))
    run = plan("Qbert", start=first, max_frames=4000)
    assert begins_with(run, first)
    assert run.replay() == run.best_reward > first.best_reward


def test_watching_and_workers_change_nothing(qbert):
    options = {"start": qbert, "seed": 1, "max_frames": 2000, "progress": False}
    assert_same_run(sv.watch("Qbert", workers=2, **options), plan("Qbert", **options))


def test_islands_go_on_from_a_run(qbert):
    islands = sv.DistributedSwarm(lambda: sv.FrugalSwarm("Qbert"), 2, start=qbert, max_frames=6000)
    run = islands.configure(seed=3).run()
    assert begins_with(run, qbert)
    assert plain_ale_score("qbert", run.ale_actions()) == run.best_reward > qbert.best_reward


@pytest.mark.parametrize("kind", ["run", "state"])
def test_a_checkpoint_resumes_exactly_and_only_for_its_own_start(kind, tmp_path):
    start = plan(Corridor(), max_frames=200) if kind == "run" else 7
    options = {"planner": "swarm", "start": start}
    plan(Corridor(), max_epochs=4, checkpoint=tmp_path / "search.swarm", **options)
    resumed = plan(Corridor(), max_epochs=9, checkpoint=tmp_path / "search.swarm", **options)
    assert_same_run(resumed, plan(Corridor(), max_epochs=9, **options))
    with pytest.raises(sv.RunFileError, match="start is"):
        plan(Corridor(), planner="swarm", start=8, checkpoint=tmp_path / "search.swarm")


def test_a_run_that_is_over_stays_the_result_until_it_is_beaten():
    first = plan(Corridor(length=20), max_frames=2000)
    with pytest.warns(UserWarning, match="episode is over"):
        run = plan(Corridor(length=20), start=first, max_frames=50)
    assert run.replay() == run.best_reward == 20


def stepped(name, steps, action):
    simulator = as_simulator(name)
    simulator.reset(seed=4)
    for _ in range(steps):
        simulator.step(action)
    return simulator.get_state()


@pytest.mark.filterwarnings("ignore:start is a run whose episode is over")
@pytest.mark.parametrize(("name", "action"), [("Qbert", 3), ("MountainCar-v0", 0), ("Taxi", 0)])
def test_a_run_from_a_state_is_saved_with_it(name, action, tmp_path):
    run = plan(name, start=stepped(name, 30, action), max_frames=1500)
    run.save(tmp_path / "run.swarm")
    assert sv.load(tmp_path / "run.swarm").replay() == run.best_reward
    later = plan(name, start=tmp_path / "run.swarm", max_frames=10)
    assert later.replay() == later.best_reward
    assert later.trajectory.iloc[:5].equals(run.trajectory.iloc[:5])


def test_a_batched_world_starts_at_a_row_of_its_states():
    run = plan(Slope(), start=[5.0, 0.5, 58], max_frames=300)
    assert run.replay() == run.best_reward == pytest.approx(0.55 + 0.595)
    assert run.transitions()["observation"][0].tolist() == [5.0, 0.5, 58]


def test_a_line_from_a_state_gives_no_actions_for_a_reset():
    run = plan("Qbert", start=stepped("Qbert", 30, 3), max_frames=500)
    with pytest.raises(ValueError, match="state"):
        run.ale_actions()


@pytest.mark.parametrize(
    ("task", "other", "names"),
    [
        ("Pong", "Qbert", "(?i)qbert.*pong|pong.*qbert"),
        ("CartPole-v1", "MountainCar-v0", "MountainCar-v0.*CartPole-v1|CartPole-v1.*MountainCar"),
        ("CartPole-v1", "Qbert", "CartPole-v1"),
        ("Qbert", "CartPole-v1", "Qbert"),
    ],
)
def test_a_state_of_another_task_is_refused_by_name(task, other, names):
    with pytest.raises((ValueError, TypeError), match=names):
        plan(task, start=stepped(other, 2, 0), max_frames=100)


def test_a_run_of_another_task_is_refused_by_name(qbert):
    with pytest.raises(ValueError, match="run of Qbert, but this search is on Pong"):
        plan("Pong", start=qbert, max_frames=100)
    with pytest.raises(ValueError, match="play out differently in this Corridor"):
        plan(Corridor(pay=2.0), start=plan(Corridor(), max_frames=100), max_frames=100)
    with pytest.raises(ValueError, match="max_episode_frames is 10"):
        plan("Qbert", start=qbert, max_episode_frames=10)


def bowl(x):
    return ((x - 1) ** 2).sum(axis=-1)


@pytest.mark.parametrize("task", [(bowl, [(-5, 5)] * 4), (sv.Sphere(4),)])
def test_minimize_goes_on_from_a_run_or_a_point(task):
    options = {"seed": 0, "progress": False}
    first = sv.minimize(*task, max_frames=20, **options)
    run = sv.minimize(*task, start=first, max_frames=200, **options)
    assert run.history["best_reward"].iloc[0] <= first.best_reward
    assert run.best_reward < first.best_reward
    at_point = sv.minimize(*task, start=first.best_position, max_frames=5, **options)
    assert at_point.best_reward <= first.best_reward


def test_going_on_with_the_same_seed_tries_new_points():
    tried, run = [], None

    def noted(points):
        tried.extend(map(tuple, points))
        return bowl(points)

    for _ in range(3):
        options = {"max_epochs": 1, "polish": False, "seed": 0, "workers": 1, "progress": False}
        run = sv.minimize(noted, [(-5, 5)] * 9, batched=True, start=run, **options)
    assert len(set(tried)) > 0.9 * len(tried)


def test_a_run_of_another_function_is_refused():
    first = sv.minimize(lambda x: bowl(x), [(-5, 5)] * 2, max_frames=200, progress=False)
    with pytest.raises(ValueError, match="is another function"):
        sv.minimize(lambda x: np.abs(x).sum(), [(-5, 5)] * 2, start=first, progress=False)


class Place:
    def __init__(self, position):
        self.position = position


class Boxed(Corridor):
    def get_state(self):
        return Place(self.position)

    def set_state(self, state):
        self.position = state.position


def test_a_pickled_state_is_opened_only_with_trust(tmp_path):
    path = plan(Boxed(length=50), start=Place(47), max_frames=300).save(tmp_path / "run.swarm")
    with pytest.raises(sv.RunFileError, match="trust=True"):
        sv.load(path, env=Boxed(length=50)).replay()
    assert sv.load(path, env=Boxed(length=50), trust=True).replay() == 3
