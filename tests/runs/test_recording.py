"""A run keeps its search, at a stated size, and so does its file."""

import io

import holoviews as hv
import numpy as np
import pytest

import swarm_viz as sv
from swarm_viz.runs.recording import MAX_MOMENTS
from swarm_viz.runs.run_data import recording_of
from swarm_viz.view.plots.sources import scene_of
from tests.support.corridor import Corridor
from tests.support.saved_runs import Lit, members_in, plan, repack

OF_A_SEARCH = ["futures", "tree", "histogram", "walkers", "projection", "landscape", "density"]
OF_A_SEARCH += ["visits", "coverage", "curve", "shares", "summary"]


def numbers_of(plot):
    layers = plot.traverse(specs=hv.Element)
    return [layer.dimension_values(d) for layer in layers for d in layer.dimensions()]


@pytest.mark.parametrize(
    ("task", "more"), [("Breakout", ["ghosts", "mosaic", "screen"]), (sv.Sphere(2), [])]
)
def test_every_plot_of_a_loaded_run_is_that_of_the_run(task, more, tmp_path):
    run = plan(task, n_walkers=5, max_epochs=8)
    loaded = sv.load(run.save(tmp_path / "run"))
    for name in OF_A_SEARCH + more:
        own, read = (numbers_of(getattr(sv.plots, name)(source)) for source in (run, loaded))
        for a, b in zip(own, read, strict=True):
            if a.dtype.kind == "f":
                np.testing.assert_allclose(a, b, rtol=1e-5, err_msg=name)
            elif name not in ("ghosts", "mosaic"):  # A restored screen is a frame later.
                np.testing.assert_array_equal(a, b, err_msg=name)


def test_a_moment_has_the_figures_that_its_walkers_had(tmp_path):
    seen = {}
    swarm = sv.Swarm(
        Corridor(), n_walkers=8, max_epochs=300, seed=0, track={"twice": lambda o: 2 * o[:, 0]}
    )
    run = swarm.run(on_report=lambda r: seen.update({r.epoch: r.population.walkers_states}))
    recording = recording_of(sv.load(run.save(tmp_path / "run")))
    epochs = [moment.epoch for moment in recording.moments]
    assert MAX_MOMENTS / 2 <= len(epochs) <= MAX_MOMENTS
    assert epochs[-1] == 300 and np.diff([0, *epochs]).max() <= 4
    for epoch in epochs:
        for name in ("nodes", "scores", "sources", "companions", "virtual_rewards", "twice"):
            np.testing.assert_allclose(recording.walkers[epoch][name], seen[epoch][name], 1e-6)
    tree = recording.tree
    is_parent = np.isin(np.arange(len(tree)), tree["parent"])
    assert (~is_parent).sum() > 100  # The ends of dead branches.


def test_a_large_swarm_in_many_dimensions_makes_a_small_file(tmp_path):
    run = plan(sv.Rastrigin(60), n_walkers=300, max_epochs=150)
    assert run.save(tmp_path / "run").stat().st_size < 1_000_000
    assert len(recording_of(run).moments) > 3


def test_the_recording_does_not_depend_on_workers(tmp_path):
    one, two = (
        members_in(plan("Pong", n_walkers=4, max_epochs=6, workers=n).save(tmp_path / "run"))
        for n in (1, 2)
    )
    names = [name for name in one if name.startswith("recording/")]
    assert len(names) > 20 and all(one[name] == two[name] for name in names)


def test_coverage_counts_the_places_that_walkers_reached():
    feed, places = sv.Feed(sv.Swarm(Corridor(), n_walkers=8, max_epochs=40, seed=0)), set()
    feed.listeners.append(lambda r: places.update(r.population.env_states.observs.ravel().tolist()))
    live, run = sv.plots.coverage(feed), feed.run()
    curve = sv.plots.coverage(run)
    assert curve["frames"][-1] == run.frames and (np.diff(curve["places"]) >= 0).all()
    assert 10 < curve["places"][-1] <= len(places)
    np.testing.assert_array_equal(live[()]["places"], curve["places"])


def test_islands_are_recorded(tmp_path):
    islands = sv.DistributedSwarm(lambda: sv.Swarm(Lit(), n_walkers=5), 2, exchange_epochs=3)
    run = plan(islands, max_epochs=3)
    loaded = sv.load(run.save(tmp_path / "run"), Lit())
    assert len(sv.plots.islands(loaded).Curve.Island_1) == 3
    assert len(sv.plots.tree(loaded).Segments.Pruned) > 0


@pytest.mark.parametrize(
    ("member", "change"),
    [
        ("tree/parent_distance", lambda column: column * 0),
        ("tree/dt", lambda column: column.astype(np.int64) * 10**12),
        ("moments/epoch", lambda column: column + 50),
        ("walkers/scores", lambda column: column[1:]),
        ("walkers/node_step", lambda column: column.astype(float)),
    ],
)
def test_a_forged_recording_is_refused(member, change, tmp_path):
    path = plan(Corridor(), n_walkers=4, max_epochs=5).save(tmp_path / "run")
    members, name, forged = members_in(path), f"recording/{member}.npy", io.BytesIO()
    np.save(forged, change(np.load(io.BytesIO(members[name]))))
    repack(path, members | {name: forged.getvalue()})
    with pytest.raises(sv.RunFileError, match="record"):
        sv.load(path)


def test_a_thinned_swarm_has_walkers_of_every_island_and_true_sources(tmp_path):
    islands = sv.DistributedSwarm(lambda: sv.Swarm(Corridor(), n_walkers=70), 3, exchange_epochs=3)
    run = plan(islands, max_epochs=2)
    whole = scene_of(run).population.walkers_states
    kept = scene_of(sv.load(run.save(tmp_path / "run"))).population.walkers_states
    assert np.bincount(kept.island).tolist() == [43, 42, 43]
    copied = dict(zip(whole.nodes, whole.nodes[whole.sources], strict=True))
    rows = np.flatnonzero(kept.sources < 128)
    assert (kept.sources[rows] != rows).any() and len(rows) < 128
    assert [copied[node] for node in kept.nodes[rows]] == kept.nodes[kept.sources[rows]].tolist()


def test_a_functions_coverage_does_not_depend_on_where_its_box_lies():
    def places(low):
        bowl = sv.Function(lambda x: ((x - low) ** 2).sum(axis=1), [(low, low + 8)] * 2)
        return sv.plots.coverage(plan(bowl, max_epochs=10))["places"][-1]

    assert places(1000) == places(0) > 50


def test_a_loaded_function_of_one_point_has_its_contours(tmp_path):
    def bowl(x):
        return float((x**2).sum())

    box = [(-5, 5)] * 2
    path = sv.minimize(bowl, box, max_frames=300, seed=0, progress=False).save(tmp_path / "run")
    assert sv.plots.futures(sv.load(path, env=sv.Function(bowl, box))).traverse(specs=[hv.Image])


def test_arrows_among_level_walkers_stay_level():
    run = plan("Pong", planner="swarm", n_walkers=12, max_epochs=8)
    clones = sv.plots.walkers(run, dims=("distance", "score")).Segments.Clones
    assert len(clones) and {*clones["y"], *clones["y1"]} == {0}
