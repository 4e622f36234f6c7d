"""Runs that had less time, more knowledge or a shorter way are not ranked with others."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import swarm_viz as sv
from swarm_viz.swarm.reports import StopReason
from tests.experiments.stats.test_estimates import chances, iqm, profile, table_of, through_csv
from tests.experiments.test_compare import compare
from tests.support.corridor import Corridor

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


def two_planners(game="Boxing", **columns):
    table = table_of("best_reward", low={game: [0, 1, 2]}, high={game: [10, 11, 12]})
    return table.assign(**columns)


def lines_of(plot):
    return {line.label: line for line in plot if line.label}


class Loan(Corridor):
    """Each of the first ten steps pays 2, and each of the last ten costs 1."""

    def advance(self, action):
        observation, *_ = super().advance(1)
        return observation, 2.0 if self.position <= 10 else -1.0, self.position == 20, False, {}


@pytest.fixture(scope="module")
def pendulum():
    return compare(["default", "swarm"], "Pendulum-v1", max_frames=2000)


def test_a_cut_episode_is_not_ranked_against_a_whole_one_where_steps_cost(pendulum):
    assert pendulum["episode_ended"].tolist() == [True, True, False, False]
    scaled = sv.stats.normalize(pendulum, {"Pendulum-v1": (-1200, 0)})
    older = through_csv(pendulum).drop(columns=["minimize", "foresaw_luck", "points_lost"])
    only_runs = pendulum[["planner", "game", "run"]]
    for table in (pendulum, through_csv(scaled), older, only_runs):
        for summary in (iqm, chances, profile):
            with pytest.raises(ValueError, match=r"them: swarm on Pendulum-v1.*max_episode_frames"):
                summary(table)


def test_the_remedy_works():
    table = compare(["default", "swarm"], "Pendulum-v1", max_frames=600, max_episode_frames=8)
    assert chances(table)["probability"].sum() == 1


def test_where_steps_cost_the_plot_compares_lines_at_the_same_frame_of_play(pendulum):
    lines = lines_of(sv.plots.comparison(pendulum))
    for label, rows in pendulum.groupby("planner"):
        frames, score = lines[label].array()[-1]
        assert (frames, score) == (rows["episode_frames"].min(), rows["best_reward"].mean())
        assert lines[label].kdims == ["frames played"]


@pytest.mark.parametrize(
    ("world", "options"),
    [(Loan, {}), (lambda: Corridor(20, pay=1, wait=1), {"minimize": True})],
)
def test_nor_where_the_score_is_positive(world, options):
    table = compare("swarm", world, grid={"n_walkers": [10, 60]}, **options)
    assert table["episode_frames"].tolist()[2:] == [10, 10]
    with pytest.raises(ValueError, match="flatters them"):
        chances(through_csv(table))


def test_a_lower_cap_cuts_an_episode_too():
    table = compare("swarm", Corridor(pay=-1, wait=-1), grid={"max_episode_frames": [2, 5]})
    assert table["episode_ended"].all()
    with pytest.raises(ValueError, match="flatters them"):
        chances(table)


@pytest.mark.parametrize(
    ("scores", "lengths", "ended", "is_fair"),
    [
        ([50, 20], [30, 200], [False, True], True),
        ([10, 20], [30, 200], [False, True], True),
        ([-1, 20], [30, 200], [False, False], True),
        ([9, -1], [30, 200], [False, False], True),
        ([-5, -9], [30, 30], [False, False], True),
        ([-5, -9], [30, 200], [True, True], True),
        ([-5, -9], [30, 200], [False, False], False),
        ([0, -21], [30, 200], [False, False], False),
        ([3, -21], [30, 200], [False, True], False),
        ([-900, -200], [150, 200], [False, True], False),
    ],
)
def test_an_unfinished_score_counts_unless_it_may_flatter(scores, lengths, ended, is_fair):
    table = table_of("best_reward", a={"Pong": scores[:1]}, b={"Pong": scores[1:]})
    table = table.assign(episode_frames=lengths, episode_ended=ended)
    if is_fair:
        assert iqm(table)["iqm"].tolist() == scores
    else:
        with pytest.raises(ValueError, match=r"flatters them: a on Pong \(seed 0\)"):
            iqm(table)


def test_a_function_has_no_unfinished_episodes():
    hills = sv.Function(lambda x: -1 - (x**2).sum(axis=1), [(-5, 5)] * 2, minimize=False)
    table = compare(["default", "swarm"], hills, max_frames=400)
    assert chances(through_csv(table))["probability"].tolist() == [1, 0]


def test_an_interrupted_run_is_refused_and_drawn_apart():
    runs = list(compare("swarm", "CartPole-v1", 3)["run"])
    runs[2] = replace(runs[2], stop_reason=StopReason.INTERRUPTED)
    table = sv.load_comparison(runs)
    for each in (table, through_csv(table)):
        with pytest.raises(ValueError, match=r"interrupted.*Swarm on CartPole-v1 \(seed 2\)"):
            iqm(each)
    assert len(iqm(table[table.stop_reason != "interrupted"])) == 1
    assert list(lines_of(sv.plots.comparison(table))) == ["Swarm", "Swarm, interrupted"]


def test_foreseen_luck_is_marked_and_ranked_only_with_its_like():
    table = compare("default", "FrozenLake-v1")
    assert through_csv(table)["foresaw_luck"].tolist() == [True, True]
    assert sv.plots.comparison(table).opts.get().kwargs["title"].endswith("with foreseen luck")
    one = table.assign(foresaw_luck=[True, False])
    assert list(lines_of(sv.plots.comparison(one))) == ["default, foresaw luck", "default"]
    result = iqm(table)
    assert result["foresaw_luck"].tolist() == [True]
    assert "foreseen luck" in sv.plots.intervals(result).opts.get().kwargs["xlabel"]
    mixed = two_planners(foresaw_luck=[False] * 3 + [True] * 3)
    with pytest.raises(ValueError, match=r"luck: high on Boxing.*did not: low on Boxing"):
        chances(mixed)
    assert "foresaw_luck" not in iqm(two_planners(foresaw_luck=False))


@pytest.mark.parametrize("name", ["minimize", "Minimize", " MINIMIZE ", "minimise"])
@pytest.mark.parametrize(("yes", "no"), [(True, False), ("TRUE", " false"), ("Yes", "n"), (1.0, 0)])
def test_the_direction_is_read_in_any_spelling(name, yes, no):
    assert chances(two_planners("f-v1", **{name: yes}))["probability"].tolist() == [1, 0]
    assert chances(two_planners("f-v1", **{name: no}))["probability"].tolist() == [0, 1]


def test_so_are_the_other_columns_and_empty_rows_are_none():
    table = two_planners(stop_reason="max_frames").rename(columns=lambda name: f"{name.title()} ")
    table = table.reindex([0, 1, 2, 9, 3, 4, 5])
    assert iqm(table, by="Planner")["iqm"].tolist() == [1, 11]
    scaled = sv.stats.normalize(table, {"Boxing": (0, 10)})
    assert iqm(scaled)["iqm"].tolist() == pytest.approx([0.1, 1.1])
    with pytest.raises(ValueError, match="interrupted"):
        iqm(table.replace("max_frames", " Interrupted"))


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"minimize": "perhaps"}, "True or False, got 'perhaps'"),
        ({"minimize": False, "Minimize": True}, "they disagree"),
        ({"lr": [1, 1, 2, 1, 2, 3]}, "values of 'lr' would be pooled"),
        ({"planner": None}, "no planner"),
        ({"best_reward": "1,5"}, "decimal commas"),
    ],
)
def test_what_cannot_be_read_for_sure_is_refused(columns, message):
    with pytest.raises(ValueError, match=message):
        chances(two_planners(**columns))


def test_a_file_that_was_read_with_the_wrong_separator_is_told():
    with pytest.raises(ValueError, match="sep=';'"):
        iqm(pd.read_csv(io.StringIO(two_planners().to_csv(sep=";"))))


def test_a_stale_normalized_column_is_refused():
    table = sv.stats.normalize(two_planners())
    doubled = table.assign(best_reward=2 * table["best_reward"])
    with pytest.raises(ValueError, match="has changed since it was normalised"):
        iqm(through_csv(doubled))
    assert iqm(sv.stats.normalize(doubled))["iqm"][1] == pytest.approx((22 - 0.1) / 12)
    own = table.drop(columns="normalized_from").assign(best_reward=[99, 99, 99, 10, 11, 12])
    with pytest.raises(ValueError, match="ranks the runs otherwise"):
        iqm(own)
    clipped = table.assign(normalized=table["normalized"].clip(upper=0.5))
    assert iqm(clipped)["iqm"][1] == 0.5


def test_the_probability_of_improvement_takes_more_seeds_than_their_pairs_could_be_held():
    scores = np.arange(20_000)
    planners = {"a": scores + 0.5, "b": scores}
    parts = [pd.DataFrame({"planner": name, "best_reward": own}) for name, own in planners.items()]
    result = chances(pd.concat(parts).assign(game="Pong"), resamples=100)
    assert result["probability"][0] == pytest.approx(0.500025, abs=1e-9)


def test_a_short_line_that_has_paid_less_of_a_grant_is_not_ranked_first():
    table = pd.DataFrame(
        {
            "planner": ["short", "long"],
            "game": "grant",
            "seed": 0,
            "best_reward": [984.0, 654.0],
            "points_lost": [16.0, 346.0],
            "episode_frames": [16, 250],
            "episode_ended": False,
            "minimize": False,
        }
    )
    with pytest.raises(ValueError, match="flatters them: short"):
        sv.stats.probability_of_improvement(table)
