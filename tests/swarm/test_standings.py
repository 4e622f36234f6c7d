"""Where points can be lost, the result is a whole episode or a line that plays on."""

import pytest

import swarm_viz as sv
from tests.planners.default.test_frugal import World

PLANNERS = ["default", "swarm", "step"]


def up_then_down(time, x, action):
    """Every line peaks at 10, and ends at -10."""
    return action, 1.0 if time < 10 else -1.0, time == 29


def slalom(time, x, action):
    """Each step costs 1, and arriving costs 20 more. A line can put off arriving."""
    arrives = x == 4 and action == 2
    return x + (action == 2), -21.0 if arrives else -1.0, arrives


def plan(rule, planner, **options):
    return sv.plan(World(rule), planner=planner, seed=0, workers=1, progress=False, **options)


@pytest.mark.parametrize("planner", PLANNERS)
def test_a_peak_is_not_the_result_of_a_whole_episode(planner):
    run = plan(up_then_down, planner, max_frames=100_000)
    assert run.terminated
    assert run.replay() == run.best_reward == -10


@pytest.mark.parametrize("planner", ["default", "swarm"])
def test_an_unfinished_result_is_where_the_search_stands(planner):
    run = plan(up_then_down, planner, max_epochs=14)
    assert run.replay() == run.best_reward == 20 - run.trajectory["frames"].sum() < 10


def test_a_peak_is_not_the_result_of_islands():
    swarm = sv.DistributedSwarm(
        lambda: sv.FrugalSwarm(World(up_then_down)), max_frames=3_000, seed=0, workers=1
    )
    assert swarm.run().best_reward == -10


def test_a_trough_is_not_the_result_of_a_search_for_low_scores():
    def down_then_up(*situation):
        x, reward, ended = up_then_down(*situation)
        return x, -reward, ended

    assert plan(down_then_up, "default", minimize=True, max_frames=2_000).best_reward == 10


@pytest.mark.parametrize("budget", [300, 500, 2_000])
def test_running_out_the_clock_does_not_displace_a_line_that_arrived(budget):
    run = plan(slalom, "default", max_frames=budget, max_episode_frames=60)
    assert run.terminated
    assert run.replay() == run.best_reward >= -35
