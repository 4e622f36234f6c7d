from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import swarm_viz as sv
from tests.experiments.test_compare import GAMES, compare
from tests.support.corridor import Corridor

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

RELEASE_1 = Path(__file__).parent.parent / "fixtures" / "release_1"


def plan(game="CartPole-v1", seed=0, **options):
    options = {"planner": "swarm", "max_frames": 100, "progress": False} | options
    return sv.plan(game, seed=seed, **options)


def settings_of(table):
    return list(table)[1 : list(table).index("game")]


def test_a_folder_comes_back_as_compare_gave_it(tmp_path):
    models = {"plain": None, "held": sv.DiscreteUniform(critic=sv.ConstantDt(3))}
    grid = {"n_walkers": [None, 67, 4], "model": models}  # The first two give the same run.
    planners = {"z/wave": "swarm", "tree": "uct"}
    table = compare(planners, GAMES, [7, 3], grid=grid, max_frames=100, folder=tmp_path)
    loaded = sv.load_comparison(tmp_path)
    pd.testing.assert_frame_equal(loaded.drop(columns="run"), table.drop(columns="run"))


def test_a_folder_with_two_budgets_gets_a_column(tmp_path):
    for frames in (100, 200):
        compare(games="CartPole-v1", max_frames=frames, folder=tmp_path)
    table = sv.load_comparison(str(tmp_path))
    assert settings_of(table) == ["max_frames"]
    assert table["max_frames"].tolist() == table["frames"].tolist() == [100, 100, 200, 200]


def test_one_label_for_two_values_gets_a_column_of_the_values(tmp_path):
    for n in (4, 8):
        compare(games="CartPole-v1", seeds=[n], grid={"n_walkers": {"few": n}}, folder=tmp_path)
    assert sv.load_comparison(tmp_path)["n_walkers_value"].tolist() == [4, 8]


def test_plain_runs_are_named_by_what_differs(tmp_path):
    first = plan(n_walkers=4)
    held = plan(n_walkers=8, model=sv.DiscreteUniform(critic=sv.ConstantDt(3)))
    table = sv.load_comparison([held, first.save(tmp_path / "a"), first, plan(planner="uct")])
    assert table["planner"].tolist() == ["Swarm", "Swarm", "UCT"]
    assert settings_of(table) == ["model", "n_walkers"]
    assert set(table["n_walkers"]) == {4, 8, pd.NA}
    assert "DiscreteUniform(critic=ConstantDt(dt=3))" in set(table["model"])


def test_the_statistics_find_the_settings_that_loading_does():
    held = sv.DiscreteUniform(critic=sv.ConstantDt(3))
    steered = sv.Swarm("CartPole-v1", max_frames=100, seed=2)
    steered.run(on_report=lambda report: steered.steer(reward_scale=2))
    runs = [plan(), plan(seed=1, model=held), steered.result()]
    loaded = sv.load_comparison(runs)
    assert {"model", "steering"} <= set(settings_of(loaded))
    bare = loaded.drop(columns=settings_of(loaded))
    pd.testing.assert_frame_equal(sv.stats.iqm(bare), sv.stats.iqm(loaded))


def test_defaults_that_follow_the_game_get_no_column():
    table = sv.load_comparison([plan(), plan("boxing"), plan("Boxing", 1)])
    assert settings_of(table) == []
    assert table["game"].value_counts().tolist() == [2, 1]


def test_tasks_of_one_name_get_their_own_labels(tmp_path):
    runs = [plan(sv.AtariEnvironment("Boxing", frameskip=skip), skip) for skip in (1, 2)]
    games = sv.load_comparison(runs)["game"].tolist()
    assert games == ["Boxing (frameskip=1)", "Boxing (frameskip=2)"]
    own = [plan(Corridor(pay=pay), seed) for seed, pay in enumerate([1, 1, 2])]
    games = sv.load_comparison(own)["game"].tolist()
    assert games == ["Corridor (task 1)", "Corridor (task 1)", "Corridor (task 2)"]
    files = [run.save(tmp_path / str(run.seed)) for run in own]
    assert sv.load_comparison(files)["game"].tolist() == games


def test_different_functions_of_one_name_are_never_one_task(tmp_path):
    def shifted(by):
        return sv.Function(lambda x: (x**2).sum(axis=1) + by, [(-5, 5)] * 2, minimize=True)

    runs = [plan(shifted(by), seed) for seed, by in enumerate([0, 0, 100])]
    table = sv.load_comparison([run.save(tmp_path / str(run.seed)) for run in runs])
    assert table["game"].value_counts().tolist() == [2, 1]
    with pytest.raises(ValueError, match="different tasks"):
        sv.stats.iqm(table.assign(game="f"))


def test_a_world_is_not_taken_for_a_function_nor_one_direction_for_the_other():
    runs = [plan(Corridor()), plan(sv.Function(lambda x: x.sum(axis=1), [(0, 1)]))]
    runs += [plan(sv.Sphere(2), minimize=way) for way in (False, True)]
    games = ["<lambda>", "Corridor", "Sphere (minimize=False)", "Sphere (minimize=True)"]
    assert sv.load_comparison(runs)["game"].tolist() == games


def test_older_runs_on_a_users_task_are_one_task_only_if_that_is_shown(tmp_path):
    runs = [replace(plan(Corridor(), seed), fingerprint=None) for seed in range(2)]
    files = [run.save(tmp_path / str(run.seed)) for run in runs]
    assert sv.load_comparison([*files, files[0]])["game"].value_counts().tolist() == [1, 1]
    told = [sv.load(file, env=Corridor) for file in files]
    assert sv.load_comparison(told)["game"].tolist() == ["Corridor"] * 2


def test_two_functions_of_one_name_in_a_planner_are_kept_apart():
    def shaped(sign, seeds):
        return compare(games=GAMES, seeds=seeds, shaping=lambda w: sign * w.observs[:, 0])

    table = pd.concat([shaped(1, [0, 1]), shaped(-1, [2, 3])])
    groups = ["swarm, planner_code=1", "swarm, planner_code=2"]
    assert sv.stats.probability_of_improvement(table)["group"].tolist() == groups
    loaded = sv.load_comparison(table["run"])
    assert loaded["planner_code"].tolist() == [1, 1, 1, 1, 2, 2, 2, 2]
    assert loaded["game"].nunique() == 2


def test_files_of_the_first_release_load_and_a_copy_counts_once():
    files = [file for file in RELEASE_1.glob("*.swarm") if "checkpoint" not in file.name]
    table = sv.load_comparison([*files, files[0]])
    assert sorted(table["best_reward"]) == sorted(sv.load(file).best_reward for file in files)


def test_a_damaged_file_is_named_and_left_out(tmp_path):
    compare(folder=tmp_path)
    (tmp_path / "cut.swarm").write_bytes(min(tmp_path.iterdir()).read_bytes()[:200])
    with pytest.warns(UserWarning, match="cut.swarm is left out"):
        assert len(sv.load_comparison(tmp_path)) == 4


def test_a_suffix_in_capitals_is_read(tmp_path):
    for seed, name in enumerate(["a.swarm", "B.SWARM", "c.Swarm", "d.txt"]):
        plan(seed=seed).save(tmp_path / name)
    assert sv.load_comparison(tmp_path)["seed"].tolist() == [0, 1, 2]


def test_bad_sources(tmp_path):
    with pytest.raises(ValueError, match="no run to load"):
        sv.load_comparison(tmp_path)
    with pytest.raises(FileNotFoundError, match="missing"):
        sv.load_comparison(tmp_path / "missing")
    with pytest.raises(TypeError, match="table\\['run'\\]"):
        sv.load_comparison(pd.DataFrame())
