"""Only a confirmed score leaves a search, and neither an error nor an output loses its work."""

import itertools
import json

import numpy as np
import pytest

import swarm_viz as sv
from swarm_viz.cli.app import main
from swarm_viz.tasks.atari.game import AtariEnvironment
from tests.support.corridor import Corridor
from tests.support.saved_runs import names_in, plan


class Forgetful(Corridor):
    """It pays a growing bonus late in an episode, and leaves that out of its state."""

    def restart(self, seed):
        self.bonus = 0
        return super().restart(seed)

    def advance(self, action):
        observation, reward, *rest = super().advance(action)
        self.bonus += self.position > 70
        return observation, reward + self.bonus, *rest


def test_a_line_that_does_not_replay_is_an_error_with_the_replayed_score(tmp_path):
    planner = sv.Swarm(Forgetful(), n_walkers=6, max_epochs=150, seed=0, checkpoint=tmp_path / "c")
    with pytest.raises(sv.ReplayError, match="leaves something out") as caught:
        planner.configure(workers=1).run()
    run = caught.value.run
    assert run.replay() == run.trajectory["reward"].sum() < run.history["best_reward"].max()
    assert planner.result().best_reward == planner.best_reward == run.best_reward
    assert sv.load(tmp_path / "c", env=Forgetful).replay() == run.best_reward


def test_a_search_that_is_left_early_is_confirmed_too():
    reports = iter(sv.Swarm(Forgetful(), n_walkers=6, seed=0, workers=1))
    for _ in range(150):
        next(reports)
    with pytest.raises(sv.ReplayError):
        reports.close()


def test_an_atari_score_is_confirmed(monkeypatch):
    step = AtariEnvironment.step

    def generous(game, *arguments, **options):
        """Only a search takes steps with snapshots."""
        taken = step(game, *arguments, **options)
        return taken._replace(info=taken.info | {"points": taken.info["points"] + 1})

    monkeypatch.setattr(AtariEnvironment, "step", generous)
    with pytest.raises(sv.ReplayError, match="does not replay") as caught:
        plan("Breakout", max_frames=1500)
    monkeypatch.undo()
    assert caught.value.run.replay() == caught.value.run.best_reward


def test_a_run_taken_during_a_search_says_that_it_is_not_confirmed(tmp_path):
    planner, early = sv.Swarm("FrozenLake-v1", max_epochs=3, seed=0, workers=1), []
    last = planner.run(on_report=lambda report: early.append(planner.result()))
    saved = sv.load(early[0].save(tmp_path / "early"))
    assert (saved.confirmed, saved.foresaw_luck, last.confirmed) == (False, True, True)
    assert "not confirmed" in repr(saved)


class Breaking(Corridor):
    def advance(self, action):
        if self.position == 90:
            raise ZeroDivisionError("the solver diverged")
        return super().advance(action)


@pytest.mark.parametrize("planner", ["default", "swarm", "uct"])
@pytest.mark.parametrize("search", [sv.plan, sv.watch])
def test_a_simulators_exception_carries_the_best_so_far(search, planner):
    with pytest.raises(ZeroDivisionError) as caught:
        search(Breaking(), planner=planner, max_frames=10**5, seed=0, workers=1, progress=False)
    run = caught.value.run
    assert run.confirmed and run.replay() > 50
    assert run.stop_reason == "interrupted"
    assert sum(repr(run) in note for note in caught.value.__notes__) == 1


def test_an_exception_in_a_worker_carries_it_too():
    with pytest.raises(ZeroDivisionError) as caught:
        plan(Breaking(), planner="swarm", n_walkers=8, max_frames=10**5, workers=2)
    assert caught.value.run.replay() > 50


def test_an_objectives_exception_carries_the_best_point():
    calls, values = itertools.count(1), []

    def fragile(x):
        if next(calls) == 300:
            raise RuntimeError("the solver diverged")
        values.append(np.sum(np.abs(x) ** 0.5))
        return values[-1]

    with pytest.raises(RuntimeError, match="diverged") as caught:
        sv.minimize(fragile, [(-5, 5)] * 3, max_frames=1000, seed=0, workers=1, progress=False)
    run = caught.value.run
    assert run.fun == np.sum(np.abs(run.x) ** 0.5) <= min(values[:200])
    assert not run.success


def test_a_noisy_value_is_averaged_before_a_callbacks_exception_carries_it():
    noise = np.random.default_rng(0).normal

    def fail(intermediate_result):
        assert intermediate_result.nfev < 1000

    with pytest.raises(AssertionError) as caught:
        sv.minimize(lambda x: x @ x + noise(), [(-5, 5)] * 2, callback=fail, seed=0, progress=False)
    run = caught.value.run
    assert abs(run.fun - run.x @ run.x) < 4 * run.standard_error < 1


def test_a_callbacks_exception_carries_it_and_an_early_one_has_none():
    def fail(report):
        assert report.epoch < 5

    planner = sv.Swarm(Corridor(), max_epochs=9, seed=0, workers=1)
    with pytest.raises(AssertionError) as caught:
        planner.run(on_report=fail)
    assert len(caught.value.run.history) == 5
    with pytest.raises(ZeroDivisionError) as caught:
        sv.minimize(lambda x: 1 / 0, [(0, 1)], progress=False)
    assert caught.value.run is None


def test_no_output_replaces_a_checkpoint_and_no_export_a_run(tmp_path):
    path = tmp_path / "c.swarm"
    run = plan("CartPole-v1", max_frames=300, checkpoint=path)
    saved = run.save(tmp_path / "run.swarm")
    before = path.read_bytes(), saved.read_bytes()
    assert run.save(path) == path
    with pytest.raises(FileExistsError, match="a search's checkpoint"):
        plan("CartPole-v1", max_frames=200).save(path)
    for write, target in itertools.product((run.to_gif, run.to_html), (path, saved)):
        with pytest.raises(FileExistsError, match="Choose another path"):
            write(target)
    assert (path.read_bytes(), saved.read_bytes()) == before
    assert plan("CartPole-v1", max_frames=400, checkpoint=path).frames == 400


@pytest.mark.parametrize(
    "line",
    [
        "run Acrobot-v1 --save c.swarm",
        "run CartPole-v1 --start run.swarm --save ./run.swarm",
        "run CartPole-v1 --start state.npy --html state.npy",
        "compare CartPole-v1 --csv run.swarm",
        "export c.swarm --gif run.swarm",
    ],
)
def test_the_command_refuses_an_output_that_would_lose_work(line, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    plan("CartPole-v1", max_frames=200, checkpoint="c.swarm").save("run.swarm")
    np.save("state.npy", np.zeros(4))
    before = [(tmp_path / name).read_bytes() for name in names_in()]
    assert main(line.split()) == 1
    assert "another path" in capsys.readouterr().err
    assert [(tmp_path / name).read_bytes() for name in names_in()] == before


@pytest.mark.parametrize(("task", "is_lucky"), [("FrozenLake-v1", True), ("CartPole-v1", False)])
def test_the_mark_of_luck_is_in_the_commands_json(task, is_lucky, tmp_path, capsys):
    file = str(tmp_path / "run.swarm")
    for line in (["run", task, "--frames", "600", "--seed", "0", "--save", file], ["replay", file]):
        assert main([*line, "--json"]) == 0
        assert json.loads(capsys.readouterr().out)["foresaw_luck"] is is_lucky
