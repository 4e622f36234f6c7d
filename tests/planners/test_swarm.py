import dataclasses
import gc
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import swarm_viz as sv
from swarm_viz.planners.online.rollout_iw import score_level
from swarm_viz.planners.online.step import majority
from swarm_viz.runs.observers import interrupts
from tests.support.atari import design_swarm
from tests.support.corridor import Corridor


class Eventful(sv.DiscreteUniform):
    """Calls `event` on its fifth draw."""

    def __init__(self, event):
        super().__init__()
        self.event, self.draws = event, 0

    def sample(self, **kwargs):
        self.draws += 1
        if self.draws == 5:
            self.event()
        return super().sample(**kwargs)


def test_the_swarm_of_the_manual_scores_and_replays():
    run = design_swarm(reward_limit=50, workers=1).run()
    assert run.stop_reason == "reward_limit"
    assert run.replay() == run.best_reward >= 50


def test_the_best_walker_is_never_lost():
    history = sv.Swarm(Corridor(), n_walkers=5, reward_scale=0, max_epochs=200).run().history
    assert history.max_reward.is_monotonic_increasing


def test_selection_beats_drifting():
    assert sv.Swarm(Corridor(), max_epochs=100, seed=0).run().history.mean_reward.iloc[-1] > 65


def test_the_tree_stays_small(monkeypatch):
    monkeypatch.setattr("swarm_viz.runs.observers.recorder.MAX_MOMENTS", 4)
    gc.collect()  # Walkers that earlier tests left behind would keep nodes with the same ids.
    swarm = sv.Swarm(Corridor(), max_epochs=300, seed=0)
    swarm.run()
    assert len(swarm.search.tree) < 67 * 300 / 5


def test_dead_ends_have_their_reasons():
    assert sv.Swarm(Corridor(length=0)).run().stop_reason == "all_dead"
    assert sv.Swarm(Corridor(), max_episode_frames=4).run().stop_reason == "finished"


def test_a_models_own_fields_follow_their_walkers():
    class Counting(sv.Model):
        def sample(self, env_states, batch_size, model_states, **kwargs):
            actions = self.random_state.integers(2, size=batch_size)
            before = model_states.forwards if "forwards" in model_states else 0
            return sv.States(batch_size, actions=actions, forwards=before + actions)

    *_, last = sv.Swarm(Corridor(), Counting, max_epochs=20, seed=0)
    assert last.cloned > 0
    assert (last.population.model_states.forwards == last.population.env_states.states).all()


def test_a_failing_model_surfaces_and_the_best_stays():
    swarm = sv.Swarm(Corridor(), Eventful(lambda: 1 / 0), max_epochs=10, seed=0)
    with pytest.raises(ZeroDivisionError):
        swarm.run()
    assert swarm.result().replay() == swarm.best_reward == 4


def test_an_interrupt_finishes_the_epoch_and_returns_the_run():
    run = sv.Swarm(Corridor(), Eventful(lambda: signal.raise_signal(signal.SIGINT))).run()
    assert (run.stop_reason, len(run.history)) == ("interrupted", 5)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_an_interrupt_also_ends_a_stuck_epoch(monkeypatch):
    def stuck():
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(600)

    monkeypatch.setattr(interrupts, "PATIENCE_SECONDS", 0.05)
    run = sv.Swarm(Corridor(), Eventful(stuck), seed=0).run()
    assert (run.stop_reason, len(run.history), run.replay()) == ("interrupted", 4, 4)


def test_steering_acts_and_is_recorded():
    swarm = sv.Swarm(Corridor(), n_walkers=8, max_epochs=4, seed=0)
    run = swarm.run(on_report=lambda report: report.epoch == 2 and swarm.steer(n_walkers=20))
    assert run.history.n_walkers.tolist() == [8, 8, 20, 20]
    assert run.changes.to_numpy().tolist() == [[2, "n_walkers", 20]]
    assert run.settings["n_walkers"] == 8


def test_an_epoch_has_four_phases():
    *phases, report = sv.Swarm(Corridor(), max_epochs=1).phases()
    assert (phases, report.epoch) == (["move", "measure", "score", "clone"], 1)


def test_a_false_score_does_not_replay():
    run = sv.Swarm(Corridor(), max_epochs=3).run()
    with pytest.raises(sv.ReplayError, match="not 99"):
        dataclasses.replace(run, best_reward=99.0).replay()


def test_dt_critics_keep_to_their_range():
    def drawn(critic):
        critic.bind(None, np.random.default_rng(0))
        return set(critic.calculate(batch_size=500).critic_score.tolist())

    assert drawn(sv.ConstantDt(4)) == {4}
    assert drawn(sv.UniformDt(2, 4)) == {2, 3, 4}
    assert drawn(sv.GaussianDt(min_dt=3, max_dt=5, loc_dt=50, scale_dt=1)) == {5}


def test_the_majority_is_not_the_lowest_action():
    assert majority(np.array([0, 3, 3, 1]), np.array([9.0, 1, 2, 0])) == 2
    assert majority(np.array([0, 3]), np.array([1.0, 2])) == 1


@pytest.mark.parametrize("policy", ["majority", "Best"])
def test_a_step_swarm_moves_its_root_once_an_epoch(policy):
    swarm = sv.StepSwarm(Corridor(), step_epochs=3, root_policy=policy, max_epochs=20, seed=0)
    run = swarm.run()
    assert set(swarm.population.walkers_states.episode_frames) == {20}
    assert swarm.population.walkers_states.scores[0] >= 17
    assert run.frames == 20 * (3 * 67 + 1)


def test_step_to_best_gets_past_the_intro():
    options = {"n_walkers": 67, "max_epochs": 60, "step_epochs": 5, "reward_limit": 20}
    run = sv.StepToBest("MsPacman", step_after_improvement=True, seed=0, **options).run()
    assert run.replay() >= 20


def test_step_to_best_waits_for_an_improvement():
    def positions(waits):
        swarm = sv.StepToBest(Corridor(pay=0), step_after_improvement=waits, max_epochs=1, seed=0)
        swarm.run()
        return len(set(swarm.population.env_states.states))

    assert positions(waits=False) == 1 < positions(waits=True)


def test_score_levels_are_orders_of_magnitude():
    assert [score_level(gain) for gain in (-5, 0, 0.3, 1, 3, 4)] == [0, 0, -2, 1, 2, 3]


def test_plan_is_silent_when_asked_and_takes_a_planner(capsys):
    run = sv.plan(sv.Swarm(Corridor(), max_epochs=99), max_epochs=2, seed=3, progress=False)
    assert (len(run.history), run.seed, capsys.readouterr()) == (2, 3, ("", ""))
    sv.plan(Corridor(), planner="Step To Best", max_frames=100)
    assert "100/100" in capsys.readouterr().err


def test_planning_loads_no_plotting():
    script = "import sys, swarm_viz as sv; sv.plan; print({'holoviews', 'bokeh'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_every_public_name_loads():
    assert all(getattr(sv, name) is not None for name in sv.__all__)
