import itertools
from functools import partial

import numpy as np
import pandas as pd
import pytest

import swarm_viz as sv
from tests.experiments.test_compare import compare, new_runs, scores
from tests.support.corridor import Corridor
from tests.support.mishaps import assert_same_run

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

GRID = {"n_walkers": np.array([4, 8]), "reward_scale": (0.5, 2)}


def sweep(grid, planners="swarm", games=Corridor, seeds=1, **options):
    return compare(planners, games, seeds, grid=grid, **options)


def test_each_combination_is_a_run_of_plan_with_its_values_in_columns():
    rows = []
    table = sweep(GRID, seeds=2, on_result=rows.append)
    assert list(table)[:5] == ["planner", "n_walkers", "reward_scale", "game", "seed"]
    assert (table["n_walkers"].dtype, table["reward_scale"].dtype) == (np.int64, np.float64)
    labels = table[["planner", "n_walkers", "reward_scale", "seed"]].to_numpy().tolist()
    assert labels == list(map(list, itertools.product(["swarm"], [4, 8], [0.5, 2], [0, 1])))
    assert [row["n_walkers"] for row in rows] == [4, 4, 8, 8] * 2  # Seed by seed.
    options = {"n_walkers": 8, "reward_scale": 2, "max_frames": 600, "progress": False}
    assert_same_run(table["run"][7], sv.plan(Corridor(), planner="swarm", seed=1, **options))
    pd.testing.assert_frame_equal(scores(sweep(GRID, seeds=2, workers=2)), scores(table))


@pytest.mark.parametrize("grid", [None, {}])
def test_an_empty_grid_changes_nothing(grid):
    pd.testing.assert_frame_equal(scores(sweep(grid)), scores(compare("swarm", Corridor, 1)))


def test_a_budget_can_be_swept():
    grid = {"max_frames": range(100, 300, 100), "n_walkers": 3}
    table = sv.compare("swarm", Corridor, 1, grid=grid, workers=1, progress=False)
    assert table["frames"].tolist() == table["max_frames"].tolist() == [100, 200]


def test_objects_get_labels_and_are_not_changed_by_their_runs():
    def models():
        return [sv.DiscreteUniform(), sv.DiscreteUniform(critic=sv.ConstantDt(3))]

    table = sweep({"model": models()}, seeds=2)
    assert table["model"][[0, 2]].tolist() == [
        "DiscreteUniform()",
        "DiscreteUniform(critic=ConstantDt(dt=3))",
    ]
    alone = compare("swarm", Corridor, [1], model=models()[1])
    assert_same_run(table["run"][3], alone["run"][0])
    named = sweep({"model": dict(zip([1, 3], models(), strict=True))}, seeds=2)
    assert named["model"].tolist() == [1, 1, 3, 3]
    assert named["best_reward"].equals(table["best_reward"])


def test_a_planner_runs_once_for_an_option_that_it_lacks():
    def own(env, seed, workers, max_frames):
        return sv.UCT(env, seed=seed, workers=workers, max_frames=max_frames)

    table = sweep({"n_walkers": [4, 8], "horizon": [2]}, ["swarm", "uct", own])
    assert table["planner"].tolist() == ["swarm", "swarm", "uct", "own"]
    assert table["n_walkers"].tolist() == [4, 8, pd.NA, pd.NA]
    assert table["horizon"].tolist() == [pd.NA, pd.NA, 2, pd.NA]
    assert table["run"][2].settings["horizon"] == 2


def test_all_settings_minimise_a_function_if_one_planner_does():
    table = sweep({"n_walkers": [8, 9]}, ["swarm", "default"], sv.Sphere(2), max_frames=50)
    assert [run.settings["minimize"] for run in table["run"]] == [True] * 4


class Gridded(sv.Swarm):
    def __init__(self, env, grid=5, **options):
        super().__init__(env, **options)
        self.grid = grid


def test_a_planners_own_option_called_grid_is_set_by_partial():
    table = sweep({"n_walkers": [4, 8]}, partial(Gridded, grid=7))
    assert [(r.settings["grid"], r.settings["n_walkers"]) for r in table["run"]] == [(7, 4), (7, 8)]


def test_a_grown_grid_costs_only_its_new_runs(tmp_path, monkeypatch):
    compare("swarm", Corridor, 1, n_walkers=4, folder=tmp_path)
    kept = new_runs(monkeypatch)
    sweep({"n_walkers": [4, 8]}, folder=tmp_path)
    assert [entry.setting for entry in kept] == [(("n_walkers", 8),)]
    grid = {"n_walkers": [4, 6, 8], "reward_scale": [1, 2]}
    grown = sweep(grid, folder=tmp_path)
    assert len(kept) == 1 + 4
    pd.testing.assert_frame_equal(scores(grown), scores(sweep(grid)))
    pd.testing.assert_frame_equal(scores(sv.load_comparison(tmp_path)), scores(grown))


def test_a_folder_tells_apart_values_that_leave_no_trace_in_the_settings(tmp_path):
    def planner(env, hold, **options):
        made = sv.Swarm(env, **options)
        made.hidden = hold
        return made

    for hold in (1, 2, 2):
        sweep({"hold": {"same label": hold}}, planner, folder=tmp_path)
    assert len(list(tmp_path.iterdir())) == 2


def test_an_interrupt_keeps_the_columns_and_their_dtypes():
    def interrupt(_row):
        raise KeyboardInterrupt

    with pytest.warns(UserWarning, match="1 of 3"):
        table = sweep({"n_walkers": [4, 8]}, ["swarm", "uct"], on_result=interrupt)
    assert (table["n_walkers"].tolist(), table["n_walkers"].dtype) == ([4], "Int64")


@pytest.mark.parametrize(
    ("grid", "planners", "error", "message"),
    [
        ({"n_walker": [4]}, ["swarm", "uct"], TypeError, "No planner.*Did you mean 'n_walkers'"),
        ({"n_walkers": [4, 0]}, "swarm", ValueError, "n_walkers must be at least"),
        ({"n_walkers": []}, "swarm", ValueError, "must hold 1 to"),
        ({"n_walkers": itertools.count(1)}, "swarm", ValueError, "must hold 1 to"),
        ({"n_walkers": [4, 4.0]}, "swarm", ValueError, "twice"),
        ({"reward_scale": [np.nan]}, "swarm", ValueError, "NaN"),
        ({"model": [lambda env: 0, lambda env: 1]}, "swarm", ValueError, "pass a dict"),
        ({"max_frames": [10]}, "swarm", TypeError, "both in grid and an option"),
        ({"n_walkers": [4]}, partial(sv.Swarm, n_walkers=2), TypeError, "both in grid and set"),
        ({"seed": [1]}, "swarm", ValueError, "seeds="),
        ({"frames": [1]}, "swarm", ValueError, "max_frames"),
        ({"minimize": [True, False]}, "swarm", ValueError, "one direction"),
        ({"Best reward": [1]}, "swarm", ValueError, "a column of that name"),
        ({"run": [1]}, "swarm", ValueError, "a column of that name"),
        ({1: [1]}, "swarm", TypeError, "names of options"),
        ([{"n_walkers": 4}], sv.Swarm, TypeError, "must be a dict"),
        (dict.fromkeys("abc", range(101)), "swarm", ValueError, "1,030,301 combinations"),
    ],
)
def test_a_bad_grid_is_refused_before_any_frame(grid, planners, error, message):
    game = Corridor()
    with pytest.raises(error, match=message):
        sweep(grid, planners, game)
    assert game.steps_played == 0
