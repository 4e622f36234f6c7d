"""Limits mean what they do upstream, and summaries say how a search ended."""

import os
import signal

import numpy as np
import pytest

import swarm_viz as sv
from swarm_viz.cli.app import main
from swarm_viz.planners.choose import DEFAULT_FRAMES, as_planner
from swarm_viz.view.dashboard.replay_viewer import _heading
from tests.support.corridor import Corridor
from tests.support.saved_runs import plan


def test_no_budget_means_the_default_and_infinity_means_none():
    assert as_planner("CartPole-v1", max_frames=None).options.max_frames == DEFAULT_FRAMES
    assert as_planner("CartPole-v1", max_frames=np.inf).options.max_frames is None


@pytest.mark.parametrize("planner", ["random_shooting", "uct", "rollout_iw"])
def test_a_baseline_paces_itself_by_the_tasks_own_limit(planner):
    run = plan(
        sv.GymEnvironment("Pendulum-v1", max_episode_steps=10), planner=planner, max_frames=2500
    )
    assert run.frames > 1400  # Its usual pace would spend 500.


def test_summaries_say_that_an_episode_is_unfinished(capsys):
    run = plan("Pendulum-v1", max_frames=500)
    words = f"episode unfinished after {run.trajectory['frames'].sum()} frames"
    assert main(["run", "Pendulum-v1", "--frames", "500", "--seed", "0"]) == 0
    for summary in (repr(run), _heading(run)[0], capsys.readouterr().out):
        assert words in summary
    assert "unfinished" not in repr(plan("Pendulum-v1", max_frames=500, max_episode_frames=5))


def test_a_solved_task_has_finished_and_a_lost_one_has_not():
    assert (
        plan("Acrobot-v1", planner="swarm", n_walkers=30, max_frames=1e5).stop_reason == "finished"
    )
    assert plan("CartPole-v1", planner="swarm", n_walkers=1).stop_reason == "all_dead"


@pytest.mark.parametrize("search", [sv.plan, sv.watch])
def test_an_interrupt_before_the_search_begins_gives_a_run(search):
    def make():
        if not made:
            os.kill(os.getpid(), signal.SIGINT)
        made.append(True)
        return Corridor()

    made = []
    assert search(make, progress=False).stop_reason == "interrupted"
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
