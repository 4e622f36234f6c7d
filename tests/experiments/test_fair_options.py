"""Every planner runs with the options, and in the direction, that the table lists."""

from functools import partial

import numpy as np
import pytest

import swarm_viz as sv
from tests.experiments.test_compare import compare
from tests.support.corridor import Corridor

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def overriding(**own):
    return lambda env, **options: sv.Swarm(env, **options | own)


def dropping(name):
    return lambda env, **options: sv.Swarm(env, **{k: v for k, v in options.items() if k != name})


class OwnSeed(sv.Swarm):
    def __init__(self, env, **options):
        super().__init__(env, **options | {"seed": 1})


def bowl(**options):
    return sv.Function(lambda x: (x**2).sum(axis=1), [(-5, 5)] * 2, **options)


HELD = sv.DiscreteUniform(critic=sv.ConstantDt(3))


@pytest.mark.parametrize(
    ("planner", "options", "message"),
    [
        (dropping("seed"), {}, "given seed=0, but would run with None"),
        (overriding(seed=0), {}, "given seed=1, but would run with 0"),
        (OwnSeed, {}, "given seed=0"),
        (dropping("max_frames"), {}, "given max_frames=600"),
        (dropping("max_frames"), {"max_frames": None}, "given max_frames=300000"),
        (overriding(max_frames=601), {}, "would run with 601"),
        (dropping("max_seconds"), {"max_seconds": 5}, "max_seconds=5"),
        (dropping("max_episode_frames"), {"max_episode_frames": 5}, "max_episode_frames=5"),
        (dropping("start"), {"start": 4}, "given start="),
        (dropping("shaping"), {"shaping": lambda walkers: 0}, "given shaping="),
        (overriding(n_walkers=3), {"n_walkers": 4}, "n_walkers=4, but would run with 3"),
        (dropping("n_walkers"), {"grid": {"n_walkers": [67, 8]}}, "n_walkers=8, but"),
        (dropping("model"), {"grid": {"model": [None, HELD]}}, "given model="),
        (partial(sv.Swarm, max_frames=50), {}, "sets max_frames, but compare would replace"),
        (partial(sv.Swarm, seed=0), {}, "sets seed"),
        (partial(sv.Swarm, n_walkers=3), {"n_walkers": 4}, "sets n_walkers"),
        (partial(sv.Swarm, max_episode_frames=5), {}, "different episodes"),
        (overriding(start=4), {}, "different episodes"),
        (partial(sv.Swarm, minimize=True), {}, "mine would minimise Corridor"),
    ],
)
def test_a_planner_that_would_not_run_as_listed_is_refused_at_once(planner, options, message):
    game = Corridor()
    with pytest.raises(ValueError, match=message):
        compare({"plain": "swarm", "mine": planner}, game, **options)
    assert game.steps_played == 0


@pytest.mark.parametrize(
    "options",
    [
        {"max_frames": 1e2, "max_epochs": np.inf, "n_walkers": np.int64(4)},
        {"model": sv.DiscreteUniform, "start": 4, "track": {"far": lambda observs: observs[:, 0]}},
        {"grid": {"model": [None, HELD], "max_episode_frames": [3, 4]}},
    ],
)
def test_a_function_that_passes_its_options_on_gives_the_same_runs(options):
    table = compare({"plain": "swarm", "mine": overriding()}, Corridor, 1, **options)
    plain, mine = (rows["best_reward"].tolist() for _, rows in table.groupby("planner"))
    assert plain == mine


def test_a_function_may_keep_back_an_option_that_its_planner_lacks():
    def tree(env, n_walkers, **options):
        return sv.UCT(env, **options)

    assert compare(["swarm", tree], Corridor, 1, n_walkers=4)["frames"].tolist() == [600, 600]


@pytest.mark.parametrize(
    ("planners", "task", "options", "is_minimised"),
    [
        (["swarm", overriding()], sv.Rastrigin(2), {}, True),
        (["swarm", "default"], sv.Sphere(2), {"minimize": False}, False),
        (["swarm", "default"], bowl(), {}, True),
        (["swarm", "default"], bowl(minimize=False), {}, False),
        (["swarm", partial(sv.Swarm, minimize=False)], bowl(), {}, False),
    ],
)
def test_a_function_has_one_direction(planners, task, options, is_minimised):
    table = compare(planners, task, 1, **options)
    assert table["minimize"].tolist() == [is_minimised] * 2
    assert (table["best_reward"] < 5).tolist() == [is_minimised] * 2


@pytest.mark.parametrize(
    ("planners", "task", "message"),
    [
        ("swarm", bowl(), "Nothing says whether"),
        (["swarm", overriding(minimize=False)], sv.Sphere(2), "would maximise Sphere"),
        (["default", partial(sv.Swarm, minimize=False)], bowl(), "would maximise"),
    ],
)
def test_no_direction_or_two_are_refused(planners, task, message):
    with pytest.raises(ValueError, match=message):
        compare(planners, task)
