import itertools
from functools import partial

import ale_py
import gymnasium
import holoviews as hv
import numpy as np
import pandas as pd
import pytest

import swarm_viz as sv
from swarm_viz.experiments import folder
from tests.support.corridor import Corridor
from tests.support.mishaps import Hazard, assert_same_run

GAMES = {"cheap": Corridor(), "rich": lambda: Corridor(pay=10)}


def compare(planners="swarm", games=GAMES, seeds=2, **options):
    options = {"max_frames": 600, "workers": 1, "progress": False} | options
    return sv.compare(planners, games, seeds, **options)


def scores(table):
    return table.drop(columns=["seconds", "run"])


@pytest.fixture(scope="module")
def table():
    return compare(["swarm", sv.UCT], seeds=[7, np.int64(3)])


def test_a_tidy_row_for_each_planner_game_and_seed(table):
    assert type(table) is pd.DataFrame
    labels = list(table[["planner", "game", "seed"]].itertuples(index=False, name=None))
    assert labels == list(itertools.product(["swarm", "UCT"], GAMES, [7, 3]))
    assert set(table["frames"]) == {600}
    assert [run.replay() for run in table["run"]] == table["best_reward"].tolist()


def test_each_run_is_that_of_plan(table):
    alone = sv.plan(Corridor(pay=10), planner="uct", seed=3, max_frames=600, progress=False)
    assert_same_run(table["run"].iloc[-1], alone)


def test_workers_do_not_change_the_table(table):
    spread = compare(["swarm", sv.UCT], seeds=[7, 3], workers=2)
    pd.testing.assert_frame_equal(scores(spread), scores(table))
    assert spread["run"][2].replay() == spread["best_reward"][2]


def test_atari_runs_replay_and_the_bar_counts_them(capsys):
    table = compare(partial(sv.Swarm, n_walkers=2), "boxing", 1, progress=True)
    assert table.loc[0, ["planner", "game"]].tolist() == ["Swarm(n_walkers=2)", "boxing"]
    assert table["run"][0].replay() == table["best_reward"][0]
    assert "1/1" in capsys.readouterr().err


def new_runs(monkeypatch):
    """Return a list that gets the entry of each run that a folder had to wait for."""
    kept, keep = [], folder.Folder.keep
    monkeypatch.setattr(folder.Folder, "keep", lambda *a: (kept.append(a[1]), keep(*a)))
    return kept


def test_saved_runs_are_skipped_unless_their_settings_differ_or_they_are_damaged(
    tmp_path, monkeypatch
):
    kept = new_runs(monkeypatch)

    def runs_for(**options):
        kept.clear()
        table = compare(games={"a/b": Corridor()}, folder=tmp_path / "new" / "runs", **options)
        return len(kept), table

    first, again = runs_for(), runs_for()
    assert (first[0], again[0], runs_for(seeds=3)[0]) == (2, 0, 1)
    pd.testing.assert_frame_equal(scores(again[1]), scores(first[1]))
    assert again[1]["run"][0].replay() == again[1]["best_reward"][0]
    min((tmp_path / "new" / "runs").iterdir()).write_bytes(b"junk")
    with pytest.warns(UserWarning, match="run again"):
        assert runs_for()[0] == 1
    assert runs_for()[0] == 0
    assert runs_for(max_frames=100)[0] == 2
    assert runs_for(n_walkers=5)[0] == 2


def own_function(n):
    return sv.Function(lambda x: x.sum(axis=1), sv.Bounds(n + 1, n, shape=(2,)), minimize=False)


def own_time_limit(n):
    return gymnasium.make("CartPole-v1", max_episode_steps=n)


def own_wrapper(n):
    return gymnasium.wrappers.ClipReward(gymnasium.make("CartPole-v1"), 0, 1 / n)


@pytest.mark.parametrize("make", [own_function, own_time_limit, own_wrapper])
def test_a_saved_run_does_not_stand_in_for_another_task_of_the_same_name(make, tmp_path):
    same = make(3)
    first, again, other = (
        compare(games=game, seeds=1, max_frames=300, folder=tmp_path)
        for game in (same, same, make(5))
    )
    assert first["best_reward"][0] == again["best_reward"][0] != other["best_reward"][0]
    assert len(list(tmp_path.iterdir())) == 2


def test_nor_for_an_own_rom_with_another_frame_skip(tmp_path):
    rom = tmp_path / "pong.bin"
    rom.write_bytes(ale_py.roms.get_rom_path("pong").read_bytes())
    for skip in (1, 2):
        game = sv.AtariEnvironment(rom, frameskip=skip)
        compare(games=game, seeds=1, max_frames=50, folder=tmp_path)
    assert len(list(tmp_path.glob("*.swarm"))) == 2


def test_an_interrupt_returns_the_runs_that_ended():
    def interrupt(row):
        if row["game"] == "rich":
            raise KeyboardInterrupt

    with pytest.warns(UserWarning, match="2 of 4"):
        assert compare(on_result=interrupt)["seed"].tolist() == [0, 0]


def test_an_error_keeps_the_runs_that_ended():
    broken = Hazard("raise", at=1)
    broken.home = None
    with pytest.raises(ZeroDivisionError) as caught:
        compare(games={"sound": Corridor(), "broken": broken})
    assert caught.value.results["game"].tolist() == ["sound"]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"planners": ["swarm", "utc"]}, ValueError, "Did you mean 'uct'"),
        ({"planners": []}, ValueError, "planners is empty"),
        ({"planners": ["swarm", "swarm"]}, ValueError, "twice"),
        ({"planners": sv.Swarm(Corridor())}, TypeError, "lambda"),
        ({"planners": lambda env, **options: None}, TypeError, "not a planner"),
        ({"planners": ["swarm", "uct"], "n_walkers": 3}, TypeError, "n_walkers"),
        ({"seeds": 0}, ValueError, "seeds"),
        ({"seeds": [0, -1]}, ValueError, "-1"),
        ({"seeds": itertools.count()}, ValueError, "1,000,000"),
        ({"seed": 1}, TypeError, "seeds="),
        ({"planner": "uct"}, TypeError, "planners="),
        ({"folder": __file__}, NotADirectoryError, "is a file"),
    ],
)
def test_bad_arguments_are_refused_before_any_frame(arguments, error, message):
    game = Corridor()
    with pytest.raises(error, match=message):
        compare(games=game, **arguments)
    assert game.steps_played == 0


def test_the_plot_has_a_mean_and_a_band_for_each_planner_and_game(table):
    layout = sv.plots.comparison(table)
    hv.render(layout, backend="bokeh")
    for panel, (_, rows) in zip(layout, table.groupby("game", sort=False), strict=True):
        bands, lines = list(panel)[:2], list(panel)[2:]
        assert [line.label for line in lines] == ["swarm", "UCT"]
        for band, line in zip(bands, lines, strict=True):
            own = rows[rows["planner"] == line.label]
            assert (band["worst"][-1], band["best"][-1]) == tuple(
                own["best_reward"].agg(["min", "max"])
            )
            for frames, mean in line.array()[::20]:
                known = [r.history.query(f"frames <= {frames}")["best_reward"] for r in own["run"]]
                assert mean == np.mean([scores.iloc[-1] for scores in known])


def test_the_plot_takes_any_rows_and_refuses_other_tables(table):
    assert len(sv.plots.comparison(table.iloc[[5]])) == 2
    assert len(sv.plots.comparison(compare(reward_limit=-1))) == 2  # Runs without an epoch.
    with pytest.raises(TypeError, match="'run'"):
        sv.plots.comparison(scores(table))
    with pytest.raises(TypeError, match="folder="):
        sv.plots.comparison(table.astype(str))
    with pytest.raises(ValueError, match="no rows"):
        sv.plots.comparison(table.iloc[:0])
