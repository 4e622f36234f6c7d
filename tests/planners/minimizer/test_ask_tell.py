"""`AskTell` matches values to their points, and never loses what it was told."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import LinearConstraint

import swarm_viz as sv
from tests.support.saved_runs import FIXTURES

BOX = [(-5, 5)] * 2
FIXTURE = FIXTURES / "ask_tell.pickle"


def bowl(x):
    return np.sum((x - 1) ** 2, axis=-1)


def told(batches, function=bowl, **options):
    search = sv.AskTell(BOX, **{"max_frames": 200, "seed": 0} | options)
    return go_on(search, batches, function)


def go_on(search, batches=1000, function=bowl):
    for _ in range(batches):
        if not search.done:
            search.tell(function(search.ask()))
    return search


def elsewhere(search, keeps_state=True):
    """Load a pickle where the search asks for other points, as another seed makes it do."""
    load, (bounds, options, batches, state) = pickle.loads(pickle.dumps(search.__reduce__()))
    options["seed"] += 1
    return load(bounds, options, batches, state if keeps_state else None)


@pytest.mark.parametrize(
    "shuffle",
    [
        lambda values: values.sort_values(),
        lambda values: values.sort_values().to_frame(),
        lambda values: values.sort_values().to_dict(),
        lambda values: values.sort_values().astype("Float64"),
        lambda values: values.set_axis(values.index + 100).sort_values(),
        lambda values: values.set_axis(values.index * 2),
    ],
)
def test_values_are_matched_by_their_index(shuffle):
    search = told(0)
    values = bowl(search.ask())
    search.tell(shuffle(pd.Series(values)))
    assert search.values.tolist() == values.tolist()
    assert search.result().fun == bowl(search.result().x)


@pytest.mark.parametrize("label", [str, lambda row: 0, lambda row: -2 * row])
def test_an_index_that_does_not_number_the_points_is_refused(label):
    search = told(0)
    with pytest.raises(ValueError, match="does not number the rows"):
        search.tell(pd.Series(bowl(search.ask())).rename(label))
    assert len(search.values) == 0


def test_noisy_values_end_in_a_mean_and_in_batches_of_the_usual_size():
    dice = np.random.default_rng(0)
    sizes = []

    def noisy(points):
        sizes.append(len(points))
        return bowl(points) + dice.normal(size=len(points))

    search = told(1000, noisy, max_frames=600, n_walkers=8, polish=False)
    run = search.result()
    assert (run.nfev, sum(sizes), max(sizes), run.success) == (600, 600, 8, True)
    assert abs(run.fun - bowl(run.x)) < 4 * run.standard_error < 1
    again = elsewhere(search)
    assert again.done
    for name in ("fun", "nfev", "standard_error", "success", "stop_reason"):
        assert getattr(again.result(), name) == getattr(run, name)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"minimize": False},
        {"constraints": LinearConstraint([1, 1], ub=1), "x0": [0, 0]},
        {"integrality": True},
        {"planner": "swarm", "n_walkers": 10},
    ],
)
def test_elsewhere_it_holds_its_values_and_goes_on_from_them(options):
    search = told(4, **options)
    before = search.result()
    loaded = elsewhere(search)
    assert loaded.points.tolist() == search.points.tolist()
    assert loaded.values.tolist() == search.values.tolist()
    assert (loaded.result().fun, loaded.result().nfev) == (before.fun, before.nfev)
    loaded.tell(bowl(search.ask()))  # These were being evaluated meanwhile.
    assert loaded.values.tolist() == bowl(loaded.points).tolist()

    twin = pickle.loads(pickle.dumps(go_on(loaded, 2)))
    run = go_on(loaded).result()
    assert go_on(twin).points.tolist() == loaded.points.tolist()
    assert (run.nfev, len(loaded.values), run.success) == (200, 200, True)
    assert run.fun == bowl(run.x)
    assert run.fun >= before.fun if "minimize" in options else run.fun <= before.fun
    assert "constraints" not in options or run.x.sum() <= 1


def test_elsewhere_a_search_without_a_value_goes_on_and_a_converged_one_is_over():
    for batches in (0, 2):
        empty = told(batches, lambda points: np.full(len(points), np.nan))
        assert go_on(elsewhere(empty)).result().fun < 1e-6
    loaded = elsewhere(told(1000, tol=1e-3, max_frames=5000))
    assert (loaded.done, loaded.result().stop_reason) == (True, "converged")


def test_a_pickle_without_its_open_points_takes_no_values_for_them():
    search = told(4)
    loaded = elsewhere(search, keeps_state=False)
    with pytest.raises(RuntimeError, match=r"Call ask\(\)"):
        loaded.tell(bowl(search.ask()))
    assert go_on(loaded).result().nfev == 200


def test_a_stored_pickle_goes_on():
    search = pickle.loads(FIXTURE.read_bytes())
    assert search.result().fun == search.values.min() == bowl(search.points).min()
    assert go_on(search).result().nfev == 200


def test_an_error_carries_the_best_so_far_and_loses_no_value():
    search = told(2, callback=fail_in_the_third_epoch)
    with pytest.raises(ZeroDivisionError) as caught:
        go_on(search)
    run = caught.value.run
    assert (run.fun, run.success) == (search.values.min(), False)
    with pytest.raises(ValueError, match="env="):  # It does not wait for a value to be told.
        run.replay()
    assert pickle.loads(pickle.dumps(search)).result().fun == run.fun


def fail_in_the_third_epoch(intermediate_result):
    return 0 / (intermediate_result.nit - 3)


@pytest.mark.parametrize("model", [sv.CMAES, sv.DifferentialEvolution, sv.NormalContinuous])
def test_it_can_be_pickled_with_a_model_object(model):
    search = told(3, model=model(), n_walkers=8)
    twin = pickle.loads(pickle.dumps(search))
    assert go_on(twin).points.tolist() == go_on(search).points.tolist()
