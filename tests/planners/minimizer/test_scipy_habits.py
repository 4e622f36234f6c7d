"""`minimize` reads its input as SciPy's users mean it, or refuses it."""

import numpy as np
import pytest
from scipy.optimize import differential_evolution

import swarm_viz as sv

BOX = [(-5, 5)] * 2

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def minimize(function, bounds=BOX, **options):
    usual = {"max_frames": 200, "seed": 0, "workers": 1, "progress": False}
    return sv.minimize(function, bounds, **usual | options)


def bowl(x):
    return np.sum((x - 1) ** 2, axis=-1)


@pytest.mark.parametrize("bounds", [np.zeros(2), np.array([-1.2, 1]), [0, 1], (0, 1), np.ones(3)])
def test_what_may_be_a_first_guess_is_no_box(bounds):
    for call in (sv.Function, minimize, lambda _, bounds: sv.AskTell(bounds)):
        with pytest.raises(TypeError, match=r"like \[\(-5, 5\)\].*first guess"):
            call(bowl, bounds)


@pytest.mark.parametrize(
    "bounds",
    [
        ([-5, -5], [5, 5]),
        [(-5, -5), (5, 5)],
        np.array([[-5, -5], [5, 5]]),
        ([-5, 0], [5, 10]),
        ((0, 0), (1, 5)),
        [[0, 0], [1, 5]],
        [np.array([0, 1]), np.array([2, 3])],
    ],
)
def test_what_may_be_lows_and_highs_is_refused(bounds):
    with pytest.raises(ValueError, match=r"all lows and all highs.*Bounds\(low="):
        minimize(bowl, bounds)


@pytest.mark.parametrize(
    "bounds",
    [
        [(0, 1)],
        [(0, 1), (2, 3)],
        ((0, 1), (2, 3)),
        [[0, 1], [2, 3]],
        np.array([[0, 1], [2, 3]]),
        ([-5, 5], [-5, 5]),
        ([0, 1], [1, 2]),
        [(0, 0), (1, 5)],
        [(2, 2), (1, 1)],
    ],
)
def test_plain_pairs_are_pairs(bounds):
    box = sv.Function(bowl, bounds).bounds
    assert np.column_stack([box.low, box.high]).tolist() == np.array(bounds).tolist()


def test_a_file_keeps_a_box_with_a_fixed_coordinate(tmp_path):
    run = minimize(sv.Sphere(2, bounds=[(0, 0), (1, 5)]), None)
    assert sv.load(run.save(tmp_path / "run")).replay() == run.fun == 1


def rastrigin(x):
    return np.sum(10 + (x - 1) ** 2 - 10 * np.cos(2 * np.pi * (x - 1)), axis=-1)


@pytest.mark.parametrize("offset", [0, 3])
def test_tol_stops_at_the_same_point_in_any_units(offset):
    def search(unit):
        options = {"tol": 1e-8, "max_frames": 20_000, "batched": True}
        return minimize(lambda x: unit * (offset + rastrigin(x)), [(-5, 5)] * 3, **options)

    plain = search(1)
    assert plain.success
    assert plain.x == pytest.approx(1, abs=1e-4)
    for unit in (2.0**-40, 2.0**40):  # Powers of two change no digit.
        run = search(unit)
        assert (run.nfev, run.fun / unit, run.success) == (plain.nfev, plain.fun, True)


@pytest.mark.parametrize("planner", ["minimizer", "swarm", "cem"])
@pytest.mark.parametrize("ready", [False, True])
def test_every_first_guess_is_tried(planner, ready):
    guesses = np.random.default_rng(0).uniform(-5, 5, (80, 2))

    def needle(x):
        return -1.0 if np.array_equal(x, guesses[-1]) else bowl(x)

    options = {"x0": guesses, "planner": planner}
    if planner != "cem":
        options["n_walkers"] = 8
    if ready:
        run = minimize(sv.Function(needle, BOX, batched=False), None, **options)
    else:
        run = minimize(needle, **options)
    assert (run.fun, run.nfev) == (-1, 200)
    assert planner == "cem" or set(run.history["n_walkers"]) == {8}


def test_more_guesses_than_the_budget_are_refused_before_any_call():
    with pytest.raises(ValueError, match=r"20 first guesses.*at least 23"):
        minimize(pytest.fail, x0=np.zeros((20, 2)), max_frames=10)


@pytest.mark.parametrize(
    "callback",
    [
        lambda xk, conv: 1,
        lambda xk, val: isinstance(val, float),
        lambda xk, val=None: val is not None,
        lambda *given: len(given) == 2,
        lambda xk, convergence: "enough",
        lambda intermediate_result: len(intermediate_result.population_energies),
    ],
)
def test_a_callback_stops_the_search_as_it_stops_differential_evolution(callback):
    assert differential_evolution(bowl, BOX, callback=callback, polish=False, rng=0).nit == 1
    assert len(minimize(bowl, callback=callback).history) == 1


def test_a_callback_keeps_its_own_defaults():
    seen = []
    run = minimize(bowl, callback=lambda xk, log=seen: log.append(xk))
    assert len(seen) == len(run.history) > 1


@pytest.mark.parametrize(
    ("function", "args", "least"),
    [
        (lambda x, a, b=0: bowl(x - a) + b, [1, 2], 2),
        (lambda x, a, b: bowl(x - a) + b, np.array([1, 2]), 2),
        (lambda x, *more: bowl(x) + sum(more), [1, 2], 3),
        (lambda x, b=4: bowl(x) + b, None, 4),
        (lambda x, b=4: bowl(x) + b, [], 4),
        # These fit only as one argument.
        (lambda x, b: bowl(x) + b, 5, 5),
        (lambda x, b: bowl(x) + sum(b), [1, 2], 3),
        (lambda x, b: bowl(x) + b.sum(), np.array([1, 2]), 3),
        (lambda x, b: bowl(x) + b["least"], {"least": 6}, 6),
    ],
)
def test_args_are_unpacked(function, args, least):
    assert minimize(function, args=args).fun == pytest.approx(least)


def test_an_array_of_args_that_fits_both_ways_is_refused():
    with pytest.raises(TypeError, match=r"args=\(array,\) or args=tuple\(array\)"):
        minimize(lambda x, a, b=0: 0, args=np.array([1, 2]))


def test_walkers_that_say_their_direction_are_taken():
    walkers = sv.Walkers(8, minimize=True)
    options = {"planner": "swarm", "max_frames": 400, "seed": 0, "progress": False}
    assert sv.minimize(lambda x: x[0] ** 2, [(-1, 1)], walkers=walkers, **options).fun < 0.01
