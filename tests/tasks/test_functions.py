import json
import os
import threading

import numpy as np
import pytest
import scipy.optimize

import swarm_viz as sv
from swarm_viz.tasks.registry import environment_from_spec

BOX = [(-2, 2), (-2, 2)]


def minimize(*args, **options):
    defaults = {"max_frames": 1500, "seed": 0, "workers": 1, "progress": False}
    return sv.minimize(*args, **defaults | options)


def bowl(x):
    return np.sum((x - 1) ** 2, axis=-1)


class Counted:
    """A function that keeps every point for which it gave a value."""

    def __init__(self, function=bowl):
        self.function, self.points = function, []

    def __call__(self, x):
        self.points.extend(np.atleast_2d(x).copy())
        return self.function(x)


def step(function, points, actions):
    n = len(points)
    return function.step(sv.StatesModel(n, actions=actions), sv.StatesEnv(n, states=points))


TRIANGLE = 2 ** (1 / 6) * np.array([0, 0, 0, 1, 0, 0, 0.5, 0.75**0.5, 0])


@pytest.mark.parametrize(
    ("cls", "size", "lowest", "elsewhere", "value"),
    [
        (sv.Sphere, 3, [0, 0, 0], [1, 2, 3], 14),
        (sv.Rastrigin, 2, [0, 0], [0.5, 1], 21.25),
        (sv.Rosenbrock, 3, [1, 1, 1], [1, 1, 2], 100),
        (sv.EggHolder, 2, [512, 404.231805], [0, -47], 0),
        (sv.StyblinskiTang, 2, [-2.903534] * 2, [1, 0], -5),
        (sv.LennardJones, 3, TRIANGLE, [0, 0, 0, 1, 0, 0, 1e6, 0, 0], 0),
    ],
)
def test_landscapes_have_their_known_values_also_shifted_and_rebuilt(
    cls, size, lowest, elsewhere, value
):
    plain = cls(size)
    assert plain.evaluate([lowest, elsewhere]) == pytest.approx([plain.minimum, value], abs=1e-8)
    shift = np.arange(len(lowest)) + 100.0
    rebuilt = environment_from_spec(json.loads(json.dumps(cls(size, shift=shift).spec())))
    assert rebuilt.evaluate([lowest + shift]) == pytest.approx([plain.minimum], abs=1e-8)
    assert rebuilt.bounds.contains(lowest + shift)
    assert rebuilt.reset(500).rewards.min() > plain.minimum


def test_a_points_value_does_not_depend_on_its_batch():
    for function in (sv.Rastrigin(20), sv.Rosenbrock(20), sv.LennardJones(200)):
        states = function.reset(12)
        alone = [function.evaluate([point])[0] for point in states.states]
        assert alone == states.rewards.tolist()


def test_rosenbrock_agrees_with_scipy():
    states = sv.Rosenbrock(5).reset(20)
    assert states.rewards == pytest.approx(scipy.optimize.rosen(states.states.T))


@pytest.mark.parametrize(
    "damage",
    [{"name": "os.system"}, {"dims": 10**9}, {"shift": "x"}, {"bounds": [[0, 1]]}, {"path": "a"}],
)
def test_a_damaged_spec_is_refused(damage):
    with pytest.raises((ValueError, TypeError), match=next(iter(damage))):
        environment_from_spec(sv.Sphere(2).spec() | damage)


def test_a_subclass_replays_as_itself():
    class Raised(sv.Sphere):
        formula = staticmethod(lambda x: bowl(x) + 7)

    assert minimize(Raised()).replay() == pytest.approx(7, abs=1e-3)


@pytest.mark.parametrize("polish", [False, True])
@pytest.mark.parametrize("budget", [1, 7, 51, 1234])
def test_frames_are_the_evaluations_and_the_budget_holds(polish, budget):
    counted = Counted()
    run = minimize(counted, BOX, max_frames=budget, polish=polish)
    assert run.frames == len(counted.points) == budget
    assert run.best_reward == bowl(np.array(counted.points)).min() == run.replay()


@pytest.mark.parametrize("budget", [2, 50, 300])
def test_the_trial_of_a_one_point_function_counts(budget):
    calls = []

    def one_point(x):
        calls.append(x)
        return float(np.sum(x**2))

    assert minimize(one_point, BOX, max_frames=budget).frames == len(calls) == budget


@pytest.mark.parametrize(("dims", "n_walkers"), [(2, 2), (2, 3), (3, 3), (3, 2), (2, 50)])
@pytest.mark.parametrize("function", [scipy.optimize.rosen, lambda x: x.T[0] + np.sum(x**2)])
def test_a_one_point_function_is_not_taken_for_a_batched_one(function, dims, n_walkers):
    run = minimize(function, [(-2, 2)] * dims, n_walkers=n_walkers, max_frames=60)
    for point, value in zip(run.trajectory.action, run.trajectory.score, strict=True):
        assert value == function(point)


def test_a_noisy_function_of_batches_is_still_given_batches():
    noise = np.random.default_rng(0).normal
    noisy = Counted(lambda x: x[:, 0] + noise(0, 0.01, len(x)))
    assert minimize(noisy, BOX, max_frames=500).best_reward < -1.9


def test_batched_and_one_point_functions_give_the_same_search():
    runs = [minimize(bowl, BOX, batched=batched, max_epochs=8) for batched in (True, False, None)]
    assert len({tuple(run.best_position) for run in runs}) == 1


def test_polish_reaches_the_bottom_of_a_valley():
    for model in (None, sv.DifferentialEvolution):
        rough, fine = (
            minimize(sv.Rosenbrock(4), max_frames=5000 if model else 600, model=model, polish=p)
            for p in (False, True)
        )
        assert fine.replay() < 1e-8 < rough.best_reward
    assert minimize(sv.Sphere(4), max_frames=None, max_epochs=2, polish=True).best_reward < 1e-12


def test_polish_maximises_and_stays_in_the_box():
    counted = Counted()
    run = minimize(counted, [(-2, 2), (3, 3), (0, 5)], polish=True, minimize=False)
    assert run.best_position.tolist() == [-2, 3, 5]
    assert sv.Bounds(low=[-2, 3, 0], high=[2, 3, 5]).contains(counted.points).all()


@pytest.mark.parametrize(
    "bounds",
    [
        [(1000, 1002), (5, 5)],
        np.array([[1000, 1002], [5, 5]]),
        scipy.optimize.Bounds([1000, 5], [1002, 5]),
        sv.Bounds(low=[1000, 5], high=[1002, 5], dtype=np.float32),
    ],
)
def test_a_box_away_from_the_origin_with_a_fixed_coordinate(bounds):
    run = minimize(lambda x: (x[:, 0] - 1001.5) ** 2 + x[:, 1], bounds)
    assert run.best_position == pytest.approx([1001.5, 5], abs=1e-2)
    assert run.replay() == run.best_reward


def test_a_box_that_is_one_point():
    assert minimize(bowl, [(3, 3)], max_frames=800, polish=True).best_reward == 4


def test_whole_numbers_and_matrices():
    box = sv.Bounds(low=0, high=9, shape=(2, 2), dtype=np.uint8)
    run = minimize(lambda x: np.abs(x - [[0.2, 9], [4.4, 7]]).sum(axis=(1, 2)), box)
    assert run.best_position.tolist() == [[0, 9], [4, 7]]


def test_an_objective_may_overwrite_its_input_and_reuse_its_output():
    answer = np.zeros(50)

    def careless(x):
        x -= 1
        answer[: len(x)] = np.sum(x**2, axis=1)
        return answer[: len(x)]

    run = minimize(careless, BOX)
    assert run.best_position.tolist() == minimize(bowl, BOX).best_position.tolist()
    assert run.replay() == run.best_reward


def test_the_objective_never_sees_a_point_outside_its_domain():
    counted = Counted()
    disc = sv.Function(counted, [(-1, 1)] * 2, domain_check=lambda x: np.hypot(*x.T) <= 1)
    wide = sv.NormalContinuous(scale=0.5)
    run = sv.Swarm(disc, wide, minimize=True, max_frames=3000, seed=0, workers=1).run()
    assert run.frames == len(counted.points) == 3000
    assert np.hypot(*np.array(counted.points).T).max() <= 1
    assert run.best_position == pytest.approx([0.707, 0.707], abs=0.1)
    assert run.history.alive.min() < 67
    assert run.history.invalid.sum() == 0


def test_a_step_out_of_the_box_kills_but_a_step_to_its_edge_does_not():
    points = np.array([[-0.7], [0.0], [0.0]])
    assert points[0, 0] + (0.3 - points[0, 0]) != 0.3
    edge = 0.1 + 0.2 - 2e-16
    moved = step(sv.Function(bowl, [(-1, edge)]), points, [[1.0], [0.31], [np.nan]])
    assert moved.oobs.tolist() == [False, True, True]
    assert moved.states[0, 0] == edge
    assert moved.frames.tolist() == [1, 0, 0]
    assert moved.invalid.tolist() == [False, False, True]


def test_steps_that_always_leave_the_box_end_the_search():
    away = sv.NormalContinuous(loc=100)
    run = sv.Swarm(sv.Sphere(), away, n_walkers=2, max_frames=100, seed=0).run()
    assert (run.stop_reason, run.frames) == ("all_dead", 2)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_values_that_are_not_finite_are_counted_and_never_best(bad):
    counted = Counted(lambda x: np.where(x[:, 0] > 0, bad, bowl(x)))
    run = minimize(counted, BOX, polish=True, batched=True)
    assert run.history.invalid.sum() == sum(point[0] > 0 for point in counted.points) > 0
    assert run.replay() == pytest.approx(1, abs=0.05)


def test_a_function_without_any_value():
    run = minimize(lambda x: np.full(len(x), np.nan), BOX, max_frames=1e6, n_walkers=500)
    assert (run.stop_reason, run.best_position) == ("all_dead", None)
    assert minimize(bowl, BOX, domain_check=lambda x: x[:, 0] > 9).stop_reason == "all_dead"


def test_a_settled_swarm_is_scattered_and_the_best_is_kept():
    run = minimize(lambda x: np.floor(10 * x[:, 0]), [(0, 1)], max_frames=5000)
    means = run.history.mean_reward
    assert ((means.shift() == 0) & (means > 3)).sum() >= 2
    assert run.history.best_reward.is_monotonic_decreasing


def test_start_points_are_evaluated_first():
    assert minimize(bowl, BOX, start=[1, 1], max_frames=1).best_reward == 0


@pytest.mark.parametrize("batched", [True, False])
def test_workers_evaluate_and_leave_the_result_alone(batched, tmp_path):
    def make():
        lock = threading.Lock()  # Cannot be pickled, so workers call `make` themselves.

        def noted(x):
            with lock:
                (tmp_path / str(os.getpid())).touch()
            return np.sum((x - 1) ** 2, axis=-1)

        return sv.Function(noted, [(-2, 2)] * 2, batched=batched)

    def picklable(x):
        (tmp_path / str(os.getpid())).touch()
        return np.sum((x - 1) ** 2, axis=-1)

    task = make if batched else sv.Function(picklable, BOX, batched=None)
    one, two = (
        sv.plan(task, workers=workers, max_frames=500, seed=1, polish=True, progress=False)
        for workers in (1, 2)
    )
    assert one.history.drop(columns="seconds").equals(two.history.drop(columns="seconds"))
    assert len(list(tmp_path.iterdir())) == 3


def test_plan_minimises_a_function_and_escapes_its_dips():
    run = sv.plan(sv.Rastrigin(4, shift=30), max_frames=3000, seed=0, progress=False)
    assert run.planner == "Minimizer"
    assert run.replay() < 1e-3


@pytest.mark.parametrize("options", [{"watch": True}, {"planner": "swarm"}, {"minimize": None}])
def test_minimize_minimises_whatever_runs_it(options):
    assert minimize(bowl, BOX, **options).replay() < 0.01


def test_an_error_in_the_objective_reaches_the_caller():
    def broken(x):
        return x[:, 0] + {}["missing"]

    with pytest.raises(KeyError, match="missing"):
        minimize(broken, BOX)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: minimize(bowl, [(0, 1), (3, 2)]), r"bounds\[1\] is \(3.0, 2.0\).*\(low, high\)"),
        (lambda: minimize(bowl, [(0, None)]), "two finite numbers"),
        (lambda: minimize(bowl, [(0, np.inf)]), "finite width"),
        (lambda: minimize(bowl), "pair per coordinate"),
        (lambda: minimize(3, BOX), "must be a function"),
        (lambda: minimize(sv.Sphere(), BOX), "is a Function already"),
        (lambda: minimize(bowl, BOX, polsh=True), "Did you mean 'polish'"),
        (lambda: minimize(bowl, BOX, start=[5, 0]), r"must lie in.*\[5.0, 0.0\]"),
        (lambda: minimize(lambda x: None, BOX), "must return real numbers, got None"),
        (lambda: minimize(lambda x: x, BOX), r"expected shape \(\), found \(2,\)"),
        (lambda: sv.Function(np.sum, BOX).reset(5), r"\(5,\), found \(\).*batched=False"),
        (lambda: sv.Minimizer("Pong"), "needs a Function"),
        (lambda: sv.plan(bowl), r"use sv.minimize\(f, bounds\)"),
        (lambda: sv.EggHolder(3), "at most 2"),
    ],
)
def test_bad_input_names_the_remedy(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_the_default_planner_minimises_in_any_spelling():
    run = sv.plan(sv.Sphere(), planner="Default", max_frames=60, workers=1, progress=False)
    assert run.planner == "Minimizer"
