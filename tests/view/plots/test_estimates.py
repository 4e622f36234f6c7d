from itertools import combinations

import holoviews as hv
import numpy as np
import pandas as pd
import pytest
from bokeh.models import AllLabels

import swarm_viz as sv
from swarm_viz.view.display.sketch import is_ours
from tests.experiments.stats.test_estimates import A, B, table_of, through_csv
from tests.experiments.test_compare import compare
from tests.support.corridor import Corridor

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

stats, plots = sv.stats, sv.plots
LONG = [f"swarm, model=DiscreteUniform(critic=ConstantDt(dt={n})), cost=$_$" for n in range(12)]


def on_paper(plot):
    figure = hv.render(plot, backend="matplotlib")
    figure.draw_without_rendering()
    return figure


def overlap(artists):
    return any(a.get_tightbbox().overlaps(b.get_tightbbox()) for a, b in combinations(artists, 2))


def test_intervals_show_each_estimate_beside_its_label():
    result = stats.iqm(table_of(a=A, b=B))
    plot = plots.intervals(through_csv(result))
    bars, dots = plot
    assert dots["iqm"].tolist() == [3.5, 0.5] and bars["high"].tolist() == result["high"].tolist()
    axes = on_paper(plot).axes[0]
    labels = {tick.get_position()[1]: tick.get_text() for tick in axes.get_yticklabels()}
    assert [labels[row] for row in dots["row"]] == ["a", "b"]
    assert axes.get_xlabel() == "interquartile mean of the normalized score"
    assert isinstance(hv.render(plot, backend="bokeh").yaxis[0].major_label_policy, AllLabels)
    assert is_ours(plot)


def test_a_pair_is_drawn_once_and_a_common_rival_is_named_on_the_axis():
    pairs = stats.probability_of_improvement(table_of(a=A, b=B, c=B))
    assert list(plots.intervals(pairs))[-1]["name"].tolist() == ["a over b", "a over c", "b over c"]
    axes = on_paper(plots.intervals(pairs[pairs["against"] == "a"])).axes[0]
    assert axes.get_xlabel() == "probability of improvement over a"


def test_a_profile_is_a_staircase():
    _, line = plots.profiles(stats.performance_profile(table_of(b=B), thresholds=[-1, 0, 1]))
    assert line.array().tolist() == [[-1, 1], [0, 1], [0, 0.5], [1, 0.5], [1, 0]]


def test_estimates_without_an_interval_are_drawn():
    table = table_of(a={"Pong": [1]}, b={"Pong": [2]})
    means, steps = stats.iqm(table), stats.performance_profile(table)
    low, high = on_paper(plots.intervals(means)).axes[0].get_xlim()
    assert low < 1 < 2 < high
    assert len(on_paper(plots.profiles(steps)).axes[0].lines) == 2


def test_many_long_labels_stay_apart_on_paper(tmp_path):
    table = table_of(**dict.fromkeys(LONG, A))
    rows, steps = (
        plots.intervals(stats.iqm(table)),
        plots.profiles(stats.performance_profile(table)),
    )
    labels = on_paper(rows).axes[0].get_yticklabels()
    assert len(labels) == 12 and not overlap(labels)
    axes = on_paper(steps).axes[0]
    assert len(axes.get_legend().get_texts()) == 12
    assert axes.get_legend().get_window_extent().x0 > axes.get_window_extent().x1
    for plot, name, start in [(rows, "a.pdf", b"%PDF"), (steps, "b.svg", b"<?xml")]:
        hv.save(plot, tmp_path / name, backend="matplotlib")
        assert (tmp_path / name).read_bytes().startswith(start)


def test_a_comparison_has_a_line_per_setting_and_one_legend_on_paper():
    games = dict.fromkeys("abc", Corridor)
    grid = {"n_walkers": [4, 8], "reward_scale": [1, 2]}
    table = compare(["swarm", "uct"], games, grid=grid, max_frames=100)
    layout = plots.comparison(table)
    lines = list(next(iter(layout)))[5:]
    assert [line.label for line in lines[-2:]] == ["swarm, n_walkers=8, reward_scale=2", "uct"]
    assert lines[0]["score"][-1] == table["best_reward"][:2].mean()
    panels = on_paper(layout).axes
    assert sum(axes.get_legend() is not None for axes in panels) == 1 and not overlap(panels)


def test_a_comparison_splits_by_the_runs_settings_and_not_by_added_figures():
    table = pd.concat([compare(games=Corridor, n_walkers=n, max_frames=100) for n in (4, 8)])
    plot = plots.comparison(table.assign(odd=table["seed"] % 2, half=np.float32(0.5)))
    assert [line.label for line in list(plot)[2:]] == ["swarm, n_walkers=4", "swarm, n_walkers=8"]


def test_other_tables_are_refused():
    result = stats.iqm(table_of(a=A))
    with pytest.raises(ValueError, match="performance_profile"):
        plots.profiles(result)
    with pytest.raises(ValueError, match=r"stats\.iqm"):
        plots.intervals(table_of(a=A))
    with pytest.raises(ValueError, match="'a' twice"):
        plots.intervals(pd.concat([result, result]))
