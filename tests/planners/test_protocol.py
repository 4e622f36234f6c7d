"""Users' own planners: what they get for free, and the checks that they can run."""

import itertools

import numpy as np
import pytest

import swarm_viz as sv
from swarm_viz.swarm.tree import Tree
from tests.planners.test_planners import NAMES
from tests.support.atari import plain_ale_score
from tests.support.corridor import Corridor
from tests.support.own_parts import Keeper, Slope
from tests.support.saved_runs import assert_same_run, plan


@pytest.mark.parametrize("planner", [*NAMES, Keeper])
def test_the_contract_is_kept(planner):
    assert sv.check_planner(planner, max_frames=600) is None


@pytest.mark.parametrize("task", ["Qbert", "Pendulum-v1", Slope(), sv.Sphere(2)])
def test_a_users_planner_keeps_the_contract_on_every_kind_of_task(task):
    assert sv.check_planner(Keeper, task, max_frames=800) is None


def test_kept_walkers_outlive_pruning_and_the_rest_is_dropped(monkeypatch):
    # The walkers of other tests would keep the nodes that have their ids.
    monkeypatch.setattr("swarm_viz.swarm.states._EXISTING", set())
    monkeypatch.setattr(Tree, "is_overgrown", True)
    # The recording keeps dead branches too, and has its own tests.
    monkeypatch.setattr("swarm_viz.runs.observers.recorder.Recorder.nodes_to_keep", lambda *_: [])
    planner = Keeper(Corridor(), max_frames=8000, seed=0)
    run = planner.run()
    assert run.replay() == run.best_reward > 0
    assert len(planner.search.tree) < 4000
    for walkers in planner.kept[1:]:
        line = planner.search.tree.path(int(walkers.walkers_states.nodes[0]))
        assert line["reward"].sum() == walkers.walkers_states.scores[0]


def test_it_goes_on_from_kept_walkers_when_the_present_ones_are_dead():
    run = plan(Corridor(length=2), planner=Keeper, max_frames=500)
    assert (run.stop_reason, run.best_reward) == ("max_frames", 2)


def test_its_run_is_saved_with_its_options_and_replays_on_plain_ale(tmp_path):
    run = plan("Centipede", planner=Keeper, width=3, max_frames=6000)
    run.save(tmp_path / "run.swarm")
    loaded = sv.load(tmp_path / "run.swarm")
    assert (loaded.planner, loaded.settings["width"]) == ("Keeper", 3)
    assert plain_ale_score("centipede", loaded.ale_actions()) == run.best_reward > 0


def test_watching_it_changes_nothing():
    watched = sv.watch("CartPole-v1", planner=Keeper, max_frames=600, seed=0, progress=False)
    assert_same_run(watched, plan("CartPole-v1", planner=Keeper, max_frames=600))


def test_it_is_compared_with_the_built_in_planners():
    results = sv.compare([Keeper, "uct"], ["CartPole-v1"], seeds=1, max_frames=400, progress=False)
    alone = plan("CartPole-v1", planner=Keeper, max_frames=400)
    assert results.set_index("planner").loc["Keeper", "best_reward"] == alone.best_reward


def test_it_runs_on_islands():
    run = sv.DistributedSwarm(lambda: Keeper("CartPole-v1"), 2, max_frames=900, seed=0).run()
    assert run.replay() == run.best_reward > 10


def test_a_subclass_and_a_mixin_may_extend_the_wave():
    calls = []

    class Counting:
        def play_epoch(self):
            calls.append("epoch")
            yield from super().play_epoch()

    class Counted(Counting, sv.Swarm):
        def begin(self):
            calls.append("begin")
            return super().begin()

    run = plan(Corridor(), planner=Counted, max_epochs=3)
    assert calls == ["begin", "epoch", "epoch", "epoch"]
    assert run.trajectory.equals(plan(Corridor(), planner="swarm", max_epochs=3).trajectory)


@pytest.mark.parametrize("answer", [None, [], 3, "move", np.zeros(2)])
def test_an_epoch_that_returns_no_walkers_is_refused(answer):
    class Forgetful(sv.Planner):
        def play_epoch(self):
            self.search.move(self.population)
            return answer

    with pytest.raises(TypeError, match=r"Forgetful\.play_epoch must return a Population"):
        Forgetful(Corridor(), max_frames=50).run()


def test_an_epoch_that_yields_its_walkers_is_refused():
    class Yielding(sv.Planner):
        def play_epoch(self):
            yield self.search.move(self.population)

    with pytest.raises(TypeError, match="must return walkers, not yield"):
        Yielding(Corridor(), max_frames=50).run()


def test_a_planner_that_never_moves_ends():
    class Idle(sv.Planner):
        def play_epoch(self):
            return self.population

    assert Idle(Corridor(), max_frames=50).run().frames == 0


class Rollouts(sv.Planner):
    def play_epoch(self):
        walkers = self.search.start(3)
        while walkers.alive.any():
            walkers = self.search.move(walkers)
        return walkers


def test_plain_rollouts_spend_the_whole_budget_and_then_end():
    run = plan(Corridor(length=9), planner=Rollouts, max_frames=1000)
    assert (run.frames, run.stop_reason, run.replay()) == (1000, "max_frames", 9)
    sv.check_planner(Rollouts, max_frames=600)


def test_an_attribute_of_the_base_class_is_not_lost_in_silence():
    class Diarist(Keeper):
        def begin(self):
            self.history = []
            return super().begin()

    with pytest.raises(TypeError, match=r"sets self\.history"):
        Diarist(Corridor(), max_frames=50).run()


class Gambler(Keeper):
    def play_epoch(self):
        return self.search.move(self.population, np.random.randint(3, size=8))  # noqa: NPY002


class Unseeded(Keeper):
    def play_epoch(self):
        return self.search.move(self.population, np.random.default_rng().integers(3, size=8))


class Peeker(Keeper):
    def play_epoch(self):
        self.env.simulator.advance(0)
        return super().play_epoch()


class Boaster(Keeper):
    def play_epoch(self):
        self.population.walkers_states.scores[:] += 1
        return super().play_epoch()


class Untidy(Keeper):
    epochs_ever = 0

    def play_epoch(self):
        self.epochs_ever += 1
        self.random_state.random(self.epochs_ever)
        return super().play_epoch()


class Shelf:
    def __init__(self, walkers):
        self.walkers = walkers


class Hoarder(Keeper):
    def begin(self):
        self.shelf = Shelf(super().begin())
        return self.shelf.walkers

    def play_epoch(self):
        self.shelf.walkers = self.search.move(self.shelf.walkers)
        return self.shelf.walkers


class Counter(Keeper):
    def begin(self):
        self.ties = itertools.count()
        return super().begin()

    def play_epoch(self):
        next(self.ties)
        return super().play_epoch()


@pytest.mark.parametrize(
    ("planner", "complaint"),
    [
        (Gambler, "draws from global randomness"),
        (Unseeded, "another result with the same seed"),
        (Peeker, "steps that are not counted"),
        (Boaster, "reports a false score"),
        (Untidy, "another result in its second run"),
        (Hoarder, "cannot be resumed"),
        (Counter, "could not hold planner.ties"),
    ],
)
def test_the_checks_name_the_broken_promise(planner, complaint):
    with pytest.raises(AssertionError, match=f"{planner.__name__} .*{complaint}"):
        sv.check_planner(planner, max_frames=600)
