"""The contract that every planner keeps."""

import numpy as np
import pandas as pd
import pytest

import swarm_viz as sv
from swarm_viz.planners.choose import planner_class
from tests.support.atari import plain_ale_score
from tests.support.corridor import Corridor

NAMES = ["default", "swarm", "step", "step_to_best", "random_shooting", "uct", "rollout_iw"]
NAMES += ["mppi", "cem"]


@pytest.fixture(params=NAMES)
def make(request):
    return planner_class(request.param)


def assert_same(one, other):
    pd.testing.assert_frame_equal(one.trajectory, other.trajectory)
    pd.testing.assert_frame_equal(*(run.history.drop(columns="seconds") for run in (one, other)))


def test_every_step_is_counted_and_the_budget_holds(make):
    corridor = Corridor()
    planner = make(corridor, max_frames=1e3, seed=np.int64(0))
    counts = [(report.frames, corridor.steps_played) for report in planner]
    run = planner.result()
    assert len({played - frames for frames, played in counts}) == 1
    assert (run.frames, run.stop_reason) == (1000, "max_frames")
    assert run.replay() == run.best_reward == run.trajectory.reward.sum() > 0
    assert run.history.best_reward.is_monotonic_increasing


def test_a_seed_fixes_the_result_and_global_randomness_is_untouched(make):
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    planner = make(Corridor(), max_frames=1500)
    first = planner.run()
    assert_same(first, planner.configure(seed=first.seed).run())
    assert (np.random.get_state()[1] == before).all()  # noqa: NPY002


def test_workers_do_not_change_a_sticky_game_and_it_replays_on_plain_ale(make):
    one, two = (make("Qbert-ram-v0", max_frames=3000, seed=1, workers=n).run() for n in (1, 2))
    assert_same(one, two)
    assert 3000 <= one.frames < 3030
    assert plain_ale_score("qbert", one.ale_actions()) == one.best_reward


def test_the_episode_cap_holds_on_the_emulator(make):
    run = make("Pong", max_frames=4000, max_episode_frames=20, seed=0, workers=1).run()
    assert len(run.ale_actions()) <= 20
    assert (run.episode_ended, run.truncated, run.terminated) == (True, True, False)


def test_a_move_that_ends_the_game_counts(make):
    run = make(Corridor(length=3), max_frames=3000, seed=0).run()
    assert (run.replay(), run.terminated) == (3, True)


@pytest.mark.parametrize("cost", [0, -1])
def test_without_gains_the_line_plays_on(make, cost):
    run = make(Corridor(pay=cost, wait=cost), max_frames=3000, seed=0).run()
    assert len(run.trajectory) >= 5
    assert run.replay() == cost * run.trajectory.frames.sum()


def test_minimize_seeks_low_scores(make):
    run = make(Corridor(pay=-1, wait=1), minimize=True, max_frames=5000, reward_limit=-3, seed=0)
    assert run.run().replay() <= -3
    assert run.stop_reason == "reward_limit"


def test_a_limit_that_is_met_at_the_start_stops_at_once(make):
    run = make(Corridor(), reward_limit=-100).run()
    assert (run.stop_reason, run.frames, len(run.history)) == ("reward_limit", 0, 0)
    assert run.replay() == 0


def test_epochs_and_seconds_are_limits_too(make):
    assert make(Corridor(), max_epochs=3).run().history.epoch.tolist() == [1, 2, 3]
    assert make(Corridor(), max_seconds=0.05).run().stop_reason == "max_seconds"


def test_nan_rewards_kill_and_are_counted(make):
    run = make(Corridor(wait=np.nan), max_frames=1000, seed=0).run()
    assert run.history.invalid.sum() > 0
    assert run.replay() == run.best_reward > 0


def test_chance_that_cannot_be_foreseen_still_replays(make):
    game = sv.AtariEnvironment("Freeway-ram-v0", clone_seeds=False)
    run = make(game, max_frames=3000, seed=0, workers=1).run()
    assert run.ale_actions() == run.ale_actions()
    assert len(run.ale_actions()) == 2 + run.trajectory.frames.sum()


def test_functions_can_be_searched(make):
    bowl = sv.Function(lambda x: ((x - 11) ** 2).sum(axis=1), sv.Bounds(12, 10, shape=2))
    run = make(bowl, minimize=True, max_frames=2000, seed=0).run()
    assert run.replay() == run.best_reward < 0.1
    assert run.frames == 2000


def test_an_unknown_keyword_gets_a_suggestion(make):
    with pytest.raises(TypeError, match="Did you mean 'max_frames'"):
        make(Corridor(), max_frame=10)
