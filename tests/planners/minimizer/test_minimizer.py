"""The default search of a function: its strength, its turns, and SciPy's habits."""

import gc
import math
import pickle
import threading

import numpy as np
import pytest
import scipy.sparse
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint, rosen

import swarm_viz as sv
from tests.support.saved_runs import assert_same_run

BOX = [(-2, 2)] * 2
CIRCLE = {"type": "eq", "fun": lambda x, radius: x @ x - radius**2, "args": (1,)}

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


def minimize(*args, **options):
    defaults = {"max_frames": 300, "seed": 0, "workers": 1, "progress": False}
    return sv.minimize(*args, **defaults | options)


def bowl(x):
    return np.sum((x - 1) ** 2, axis=-1)


def test_a_smooth_function_needs_few_evaluations_in_any_units():
    for size, width in [(1, 1), (1e-20, 1e6), (1e200, 1e-6)]:
        box = [(-2 * width, 2 * width), (-2, 2)]
        run = minimize(lambda x, a, w: a * rosen([x[0] / w, x[1]]), box, args=(size, width))
        assert run.x == pytest.approx([width, 1], rel=1e-6)


def test_coordinate_search_crosses_ripples_and_cma_follows_a_slanted_ridge():
    assert minimize(sv.Rastrigin(6, shift=1.3), max_frames=5000, reward_limit=1e-6).fun <= 1e-6
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0]
    ridge = sv.Function(lambda x: np.abs((x - 1) @ turn) @ [1, 30, 900], [(-5, 5)] * 3)
    assert minimize(ridge, max_frames=5000, reward_limit=1e-4).fun <= 1e-4


def test_swarms_grow_unless_they_are_sized_or_steered():
    sizes = minimize(bowl, BOX, max_frames=3000).history.n_walkers
    assert sizes.max() > 2 * sizes.iloc[0]
    assert set(minimize(bowl, BOX, n_walkers=7).history.n_walkers) == {7}
    planner = sv.Minimizer(sv.Sphere(), max_frames=400, seed=0, workers=1)
    run = planner.run(on_report=lambda report: planner.steer(n_walkers=9))
    assert set(run.history.n_walkers[1:]) == {9}


def test_a_constrained_search_keeps_a_planners_promises():
    mixed = {"integrality": [False, False, True], "constraints": CIRCLE | {"args": 1.5}}
    sv.check_planner("minimizer", sv.Function(bowl, [(-2, 2)] * 3, **mixed), max_frames=150)


def test_it_resumes_from_any_epoch_and_with_more_budget(tmp_path):
    def planner(**options):
        usual = {"seed": 1, "workers": 1, "max_frames": 1500}
        return sv.Minimizer(sv.Rastrigin(2, shift=0.3), **usual | options)

    whole, path = planner().run(), tmp_path / "search"
    planner(checkpoint=path, max_frames=25).run()
    for epoch in range(3, len(whole.history), 7):
        part = planner(checkpoint=path)
        part.run(on_report=lambda report, p=part, e=epoch: report.epoch >= e and p.stop())
    assert_same_run(planner(checkpoint=path).run(), whole)


def test_a_descent_begins_at_x0_even_if_a_random_point_is_better():
    def needle(x):
        return min(bowl(x), 1e4 * np.sum((x + 1.5) ** 2) - 5)

    assert minimize(needle, BOX, x0=[-1.47, -1.5], max_frames=60).fun == pytest.approx(-5)


def test_tol_stops_the_search_and_success_survives_a_file(tmp_path):
    loose, tight = (minimize(rosen, BOX, tol=tol, max_frames=9000) for tol in (1e-2, 1e-12))
    assert (tight.stop_reason, tight.success) == ("converged", True)
    assert loose.nfev < tight.nfev < 3000 and tight.fun == rosen(tight.x) < 1e-12
    cut = minimize(rosen, BOX, tol=1e-12, max_frames=50)
    assert not cut.success and minimize(rosen, BOX, max_frames=50).success
    for run in (tight, cut):
        loaded = sv.load(run.save(tmp_path / "run"))
        assert (loaded.fun, loaded.nfev, loaded.success) == (run.fun, run.nfev, run.success)
        assert loaded.x.tolist() == run.x.tolist()


def test_islands_converge_too():
    options = {"max_frames": 9000, "seed": 0, "workers": 1}
    run = sv.DistributedSwarm(lambda: sv.Minimizer(sv.Sphere(), tol=1e-3), 2, **options).run()
    assert (run.stop_reason, run.success) == ("converged", True)


def test_callbacks_in_each_of_scipys_forms():
    seen = []

    def modern(intermediate_result):
        seen.append((intermediate_result.x, intermediate_result.fun))
        if intermediate_result.nit == 3:
            raise StopIteration

    forms = [
        modern,
        lambda xk: seen.append((xk, bowl(xk))) or len(seen) == 3,
        lambda xk, convergence=0: seen.append((xk, bowl(xk) + convergence)) or len(seen) == 3,
        lambda xk, state: seen.append((xk, state.fun)) or len(seen) == 3,
        lambda x, f, context: seen.append((x, f)) or len(seen) == 3,
    ]
    for callback in forms:
        seen.clear()
        run = minimize(bowl, BOX, callback=callback)
        assert (len(run.history), run.stop_reason, run.success) == (3, "interrupted", False)
        assert [bowl(x) for x, _ in seen] == [f for _, f in seen] == list(run.history.best_reward)


@pytest.mark.parametrize(
    ("constraints", "best"),
    [
        (CIRCLE, [0.5**0.5] * 2),
        (NonlinearConstraint(lambda x: x @ x, 4, np.inf), [2**0.5] * 2),
        (LinearConstraint(scipy.sparse.csr_array([[1, 2]]), -np.inf, 0.5), [0.5, 0]),
        ([LinearConstraint([1, 1], 0, 0), {"type": "ineq", "fun": lambda x: x[0] - 1}], [1, -1]),
        (LinearConstraint([[1, 1], [2, 2]], [1, 2], [1, 2]), [0.5, 0.5]),
        (Bounds([-1, -1], [0.5, 3]), [0.5, 1]),
    ],
)
def test_every_best_point_is_feasible_and_the_last_is_optimal(constraints, best):
    function = sv.Function(bowl, BOX, constraints=constraints)
    run = minimize(function, x0=[0.1, 0.3], max_frames=150)
    assert run.success and run.x == pytest.approx(best, abs=1e-5)
    assert function.allows(np.stack(run.trajectory.action)).all()
    assert run.fun == bowl(run.x)


def test_with_keep_feasible_not_even_a_descent_breaks_a_constraint():
    def root(x):
        return math.sqrt(1 - x[0] - x[1]) + bowl(x)

    below = NonlinearConstraint(lambda x: 1 - x[0] - x[1], 0, np.inf, keep_feasible=True)
    assert minimize(root, BOX, constraints=below).fun == pytest.approx(0.5, abs=0.05)


def test_feasibility_is_judged_in_the_constraints_own_units():
    run = minimize(bowl, BOX, constraints={"type": "eq", "fun": lambda x: 1e-15 * (x[0] + 1)})
    assert run.x == pytest.approx([-1, 1], abs=1e-6)


def test_without_a_feasible_point_there_is_no_success():
    run = minimize(bowl, BOX, constraints=[CIRCLE, LinearConstraint([1, 0], 1.5, 2)], x0=[1, 0])
    assert (run.success, run.x, run.nfev) == (False, None, 0)


def test_whole_coordinates_are_whole_for_the_function_and_its_constraints():
    seen = []

    def noted(x):
        seen.append(x[:3].copy())
        return x[:3].sum()

    options = {"integrality": [1, 1, 1, 0], "constraints": NonlinearConstraint(noted, 7, 7)}
    run = minimize(
        lambda x: 0 * noted(x) + np.sum((x - [0.4, 2, 4.9, 0.25]) ** 2),
        [(-0.5, 5.5)] * 4,
        x0=[5.5, 0, 0, 0],
        max_frames=400,
        **options,
    )
    assert run.x == pytest.approx([0, 2, 5, 0.25], abs=1e-6)
    assert set(np.ravel(seen)) == set(range(6))


def test_a_checkpoint_of_other_args_or_constraints_is_refused(tmp_path):
    def search(**options):
        usual = {"args": 1.0, "checkpoint": tmp_path / "search", "max_frames": 40}
        return minimize(lambda x, a: a * bowl(x), BOX, **usual | options)

    search(constraints=CIRCLE)
    for options in [
        {"args": 2.0, "constraints": CIRCLE},
        {},
        {"constraints": CIRCLE | {"args": 2}},
    ]:
        with pytest.raises(sv.RunFileError, match="other work"):
            search(**options)
    search(checkpoint=tmp_path / "reals")
    with pytest.raises(sv.RunFileError, match="other work"):
        search(checkpoint=tmp_path / "reals", integrality=True)
    free = minimize(bowl, BOX, max_frames=40)
    run = minimize(bowl, BOX, start=free, constraints=CIRCLE, max_frames=40)
    assert run.x @ run.x == pytest.approx(1) and run.fun == bowl(run.x) > free.fun


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"x0": [0, 0], "start": [0, 0]}, "only one of them"),
        ({"maxiter": 5}, "use max_epochs"),
        ({"tol": -1}, "tol must be at least 0"),
        ({"callback": lambda: None}, r"must take \(intermediate_result\)"),
        ({"integrality": [1, 0, 1]}, r"shape \(2,\); got \[1, 0, 1\]"),
        ({"constraints": bowl}, "goes in domain_check"),
        ({"constraints": {"type": "le", "fun": bowl}}, "one of eq, ineq"),
        ({"constraints": {"type": "ineq", "fun": lambda x: x[0] < 1}}, "as `1 - x"),
        ({"constraints": LinearConstraint([1, 2, 3], 0, 1)}, "each of the 2 coordinates"),
        ({"constraints": NonlinearConstraint(bowl, 1, 0)}, "with lb <= ub"),
    ],
)
def test_bad_input_names_the_remedy(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        minimize(bowl, BOX, **options)


def test_ask_and_tell_is_the_search_of_minimize_also_through_a_pickle():
    options = {"x0": [0, 1], "constraints": LinearConstraint([1, 1], 1, 1), "max_frames": 200}
    search, told = sv.AskTell(BOX, seed=3, **options), 0
    while not search.done:
        points = search.ask()
        assert search.ask().tolist() == points.tolist()
        search.tell(list(bowl(points)))
        told += len(points)
        if told - len(points) < 50 <= told:
            assert search.result().fun == bowl(search.result().x)
            search = pickle.loads(pickle.dumps(search))
    function = sv.Function(bowl, BOX, constraints=options.pop("constraints"))
    function.exact = True
    run, direct = search.result(), minimize(function, seed=3, **options)
    # One evaluation repeats the best point, so the last epoch is shorter.
    assert run.history.mean_reward[:-1].tolist() == direct.history.mean_reward[:-1].tolist()
    assert (run.nfev, told, run.success) == (200, 200, True)
    assert run.replay(function) == pytest.approx(0.5)
    with pytest.raises(ValueError, match="env="):
        run.replay()
    with pytest.raises(RuntimeError, match="is over"):
        search.ask()


def test_a_wrong_tell_changes_nothing_and_a_dropped_search_leaves_no_thread():
    before = set(threading.enumerate())
    search = sv.AskTell(BOX, domain_check=lambda x: x[0] > 0)
    (thread,) = set(threading.enumerate()) - before
    points = search.ask()
    with pytest.raises(ValueError, match=f"each of the {len(points)} points"):
        search.tell([1.0])
    search.tell([np.nan, *bowl(points[1:])])
    assert search.result().fun == bowl(points[1:]).min() and (points[:, 0] > 0).all()
    del search
    gc.collect()
    thread.join(30)
    assert not thread.is_alive()


def test_a_pickle_of_ask_and_tell_outlives_changes_to_the_callers_arrays():
    bounds, x0 = np.array([[-5.0, 5.0]] * 3), np.array([2.0, 2.0, 2.0])
    search = sv.AskTell(bounds, x0=x0, seed=0)
    search.tell((search.ask() ** 2).sum(axis=1))
    x0 += 1
    bounds *= 2
    assert np.array_equal(pickle.loads(pickle.dumps(search)).ask(), search.ask())


def test_a_constraint_takes_an_array_of_args():
    above = {"type": "ineq", "fun": lambda x, a, c: a * x[0] - c, "args": np.array([1, 2])}
    run = sv.minimize(lambda x: x @ x, [(-5, 5)] * 2, constraints=above, max_frames=300, seed=0)
    assert run.fun == pytest.approx(4, abs=1e-3)
