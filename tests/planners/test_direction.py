"""Every planner seeks what the task says, unless it is told otherwise."""

import pytest

import swarm_viz as sv
from swarm_viz.planners.choose import PLANNERS

QUICK = {"max_frames": 300, "seed": 0, "workers": 1, "progress": False}


def slope(**options):
    return sv.Function(lambda x: x[:, 0], [(-1, 1)], **options)


def is_minimised(run):
    assert (run.fun < 0) == run.settings["minimize"]
    return run.settings["minimize"]


@pytest.mark.parametrize(
    "planner", ["minimizer", "swarm", "step", "random_shooting", "mppi", "cem"]
)
@pytest.mark.parametrize("direction", [True, False])
def test_a_planner_follows_the_function_unless_it_is_told(planner, direction):
    task = slope(minimize=direction)
    assert is_minimised(sv.plan(task, planner=planner, **QUICK)) == direction
    told = sv.plan(task, planner=planner, minimize=not direction, **QUICK)
    assert is_minimised(told) != direction


@pytest.mark.parametrize("planner", sorted(PLANNERS.keys() - {"minimizer", "control"}))
def test_a_planner_follows_a_task_with_actions(planner):
    task = sv.DiscreteEnv(sv.GymEnvironment("CartPole-v1"))
    task.minimize = True
    assert sv.plan(task, planner=planner, **QUICK).settings["minimize"]


def test_a_test_function_is_minimised_by_the_wave_and_on_islands():
    assert sv.Swarm(sv.Rastrigin(2), max_frames=1000, seed=0).run().fun < 5
    assert sv.DistributedSwarm(lambda: sv.Swarm(sv.Rastrigin(2))).minimize


def test_a_function_that_says_nothing_is_minimised_by_the_minimizer_alone():
    assert is_minimised(sv.plan(slope(), **QUICK))
    assert not is_minimised(sv.plan(slope(), planner="swarm", **QUICK))
    assert is_minimised(sv.minimize(slope(), planner="swarm", **QUICK))


def test_the_users_walkers_follow_each_task_in_turn():
    walkers = sv.Walkers(10)
    for direction in (True, False):
        planner = sv.Swarm(slope(minimize=direction), walkers=walkers, max_epochs=30, seed=0)
        planner.run()
        assert (planner.population.env_states.states.mean() < 0) == direction
    assert walkers.minimize is None
