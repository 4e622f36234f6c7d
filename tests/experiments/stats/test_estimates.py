import io

import numpy as np
import pandas as pd
import pytest
from scipy.stats import mannwhitneyu, trim_mean

import swarm_viz as sv
from tests.experiments.stats.coverage import coverage
from tests.experiments.test_compare import compare
from tests.support.corridor import Corridor

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")

iqm, chances = sv.stats.iqm, sv.stats.probability_of_improvement
profile = sv.stats.performance_profile


def table_of(column="normalized", **planners):
    """Each planner is a dict from games to their scores."""
    rows = [
        (planner, game, seed, score)
        for planner, games in planners.items()
        for game, scores in games.items()
        for seed, score in enumerate(scores)
    ]
    return pd.DataFrame(rows, columns=["planner", "game", "seed", column])


def through_csv(table):
    return pd.read_csv(io.StringIO(table.to_csv()))


A = {"Pong": [0, 1, 2, 3], "Qbert": [4, 5, 6, 100]}
B = {"Pong": [1, 1, 1, 1], "Qbert": [0, 0, 0, 0]}


@pytest.fixture(scope="module")
def swept():
    grid = {"n_walkers": [4, 8], "reward_scale": [1]}
    table = compare(["swarm", "uct"], seeds=3, grid=grid, max_frames=200)
    return sv.stats.normalize(table, {"cheap": (0, 100), "rich": (0, 1000)})


def test_figures_that_can_be_worked_out_by_hand():
    table = table_of(a=A, b=B)
    result = iqm(table)
    assert list(result) == ["planner", "group", "iqm", "low", "high", "score"]
    assert result["iqm"].tolist() == [(2 + 3 + 4 + 5) / 4, 0.5]
    # Each game keeps its share of the runs, so b's resamples are all alike.
    assert result.loc[1, ["low", "high"]].tolist() == [0.5, 0.5]
    pairs = chances(table)
    assert pairs[["group", "against"]].to_numpy().tolist() == [["a", "b"], ["b", "a"]]
    assert pairs["probability"].tolist() == [(2.5 / 4 + 1) / 2, (1.5 / 4) / 2]
    assert pairs["low"][0] == 1 - pairs["high"][1] < pairs["probability"][0] < pairs["high"][0]
    steps = profile(table, thresholds=[5, 0, 1])
    assert steps["fraction"].tolist() == [7 / 8, 6 / 8, 2 / 8, 0.5, 0, 0]
    assert (
        profile(table).groupby("group")["fraction"].agg(["first", "last"]).eq([1, 0]).all(axis=None)
    )


@pytest.mark.parametrize("seeds", [2, 3, 5, 7])
def test_they_agree_with_scipy(seeds):
    a, b = np.random.default_rng(seeds).integers(0, 9, (2, 3, seeds))
    table = table_of(a=dict(enumerate(a)), b=dict(enumerate(b)))
    assert iqm(table)["iqm"][0] == pytest.approx(trim_mean(a, 0.25, axis=None))
    wins = mannwhitneyu(a, b, axis=1).statistic.mean() / seeds**2
    assert chances(table)["probability"][0] == pytest.approx(wins)


def test_a_game_with_more_seeds_weighs_no_more():
    table = table_of(a={"Pong": [0, 0], "Qbert": [1] * 10})
    assert iqm(table)["iqm"][0] == pytest.approx(0.5)
    assert profile(table, thresholds=0.5)["fraction"][0] == 0.5


def test_intervals_cover_the_truth_about_as_often_as_they_say():
    assert 0.7 < coverage(15, 200, confidence=0.8, resamples=300) < 0.87


def test_only_the_seed_changes_an_interval():
    scores = np.random.default_rng(0).random((2, 2, 6))
    table = table_of(a=dict(enumerate(scores[0])), b=dict(enumerate(scores[1])))
    for summary in (iqm, chances):
        turned = summary(table[::-1])[::-1].reset_index(drop=True)
        pd.testing.assert_frame_equal(turned, summary(table))
    assert not iqm(table, seed=1).equals(iqm(table))


def test_a_single_seed_has_no_interval():
    table = table_of(a=A, b={"Pong": [1], "Qbert": [0, 0]})
    for summary, gaps in [(iqm, {"b"}), (profile, {"b"}), (chances, {"a", "b"})]:
        result = summary(table)
        assert set(result["group"][result["low"].isna()]) == gaps


def test_groups_follow_the_grid_through_csv_filters_and_new_columns(swept):
    result = iqm(swept)
    labels = ["swarm, n_walkers=4, reward_scale=1", "swarm, n_walkers=8, reward_scale=1", "uct"]
    assert result["group"].tolist() == labels
    assert result["n_walkers"].tolist() == [4, 8, pd.NA]
    added = swept.assign(speed=swept["frames"] / swept["seconds"]).reset_index()
    moved = pd.concat([swept.query("planner == 'uct'").dropna(axis=1), swept[:12]])
    for table in (through_csv(swept), added, through_csv(added), moved, through_csv(moved)):
        again = iqm(table).set_index("planner").sort_values("group")
        assert again["iqm"].tolist() == pytest.approx(result["iqm"].tolist())
    assert iqm(swept[:12])["group"].tolist() == ["swarm, n_walkers=4", "swarm, n_walkers=8"]
    with pytest.raises(ValueError, match="They differ in n_walkers"):
        iqm(swept, by="planner")


def test_settings_without_a_column_are_not_pooled():
    parts = [compare(games=Corridor, seeds=[n, n + 1], max_frames=n) for n in (100, 200)]
    assert iqm(pd.concat(parts))["max_frames"].tolist() == [100, 200]
    tagged = pd.concat([part.assign(size=n) for n, part in enumerate(parts)]).drop(columns="run")
    with pytest.raises(ValueError, match="different values of 'size' would be pooled"):
        iqm(tagged)
    with pytest.raises(ValueError, match=r"smaller budget than the 200 .*\(seeds 100, 101\)"):
        iqm(tagged.drop(columns="size"))
    assert len(iqm(tagged.assign(max_frames=tagged["frames"]))) == 2


def test_raw_scores_are_pooled_only_within_a_game():
    table = table_of("best_reward", a=A, b=B)
    for summary in (iqm, profile):
        with pytest.raises(ValueError, match="normalize"):
            summary(table)
    assert iqm(table, ["planner", "game"])["iqm"].tolist() == [1.5, 5.5, 1, 0]
    assert chances(table)["probability"][0] == 0.8125
    assert chances(table, ["planner", "game"])["probability"].tolist() == [0.625, 1, 0.375, 0]


def test_the_lower_value_of_a_minimised_function_wins():
    table = compare(["default", "swarm"], sv.Sphere(3), max_frames=400)
    assert table["best_reward"][:2].max() < table["best_reward"][2:].min()
    plain = through_csv(table)
    scaled = through_csv(sv.stats.normalize(table, {"Sphere": (10, 0)}))
    older = plain.drop(columns=["minimize", "foresaw_luck", "points_lost"])
    for told in (table, plain, older.assign(minimize=True), scaled):
        assert chances(told)["probability"].tolist() == [1, 0]
    for game in ("Sphere", "mine", "loss-v2"):
        with pytest.raises(ValueError, match=f"whether {game} was minimised.*minimize=True"):
            chances(older.assign(game=game))
    with pytest.raises(ValueError, match="normalize"):
        profile(table)
    with pytest.raises(ValueError, match="others maximise"):
        iqm(table.assign(minimize=False))


def test_two_tasks_under_one_label_are_refused():
    table = compare(games={"a": sv.Sphere(2), "b": sv.Sphere(3)}, max_frames=70, minimize=True)
    with pytest.raises(ValueError, match="different tasks"):
        iqm(table.assign(game="same", seed=range(4)))


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (table_of(a=A, b={"Pong": [1, 2]}), {}, "b has no run on Qbert"),
        (table_of(a={"Pong": [1, np.nan]}), {}, "nan on Pong"),
        (table_of(a={"Pong": [1, np.inf]}), {}, "inf on Pong"),
        (through_csv(pd.concat([table_of(a=A)] * 2, ignore_index=True)), {}, "duplicate rows"),
        (table_of(a=A)[:0], {}, "no rows"),
        (table_of("score", a=A), {}, "no column 'best_reward'"),
        (table_of(a=A), {"by": "planer"}, "Did you mean 'planner'"),
        (table_of(a=A).assign(low=1), {"by": "low"}, "rename"),
        (table_of(a=A), {"confidence": 95}, "like 0.95"),
    ],
)
def test_what_would_give_a_wrong_figure_is_refused(table, options, message):
    with pytest.raises(ValueError, match=message):
        iqm(table, **options)


def test_one_group_has_nothing_to_improve_on():
    with pytest.raises(ValueError, match="no other group"):
        chances(table_of(a=A))


def test_planners_with_unequal_budgets_say_so_in_their_labels():
    poor = compare("swarm", Corridor, 2, max_frames=100)
    rich = compare("uct", Corridor, 2, max_frames=200)
    labels = chances(pd.concat([poor, rich]))["group"].tolist()
    assert labels == ["swarm, max_frames=100", "uct, max_frames=200"]
