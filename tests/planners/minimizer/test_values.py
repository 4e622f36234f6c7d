"""A reported value is the objective's own."""

import warnings

import gymnasium
import numpy as np
import pytest
import scipy.optimize

import swarm_viz as sv
from tests.support.corridor import Corridor
from tests.support.saved_runs import plan

BOX = [(-5, 5)] * 3


def minimize(function, bounds=BOX, **options):
    return sv.minimize(
        function, bounds, **{"max_frames": 2000, "seed": 0, "workers": 1} | options, progress=False
    )


@pytest.mark.parametrize("seed", range(5))
def test_a_penalty_on_a_sum_is_not_taken_over_a_batch(seed):
    def objective(x):
        return -(x @ [1.0, 2, 3]) + 1000 * max(0, np.sum(x) - 12)

    run = minimize(objective, seed=seed)
    assert run.best_reward == objective(run.best_position) == pytest.approx(-27, abs=0.5)


def test_a_function_of_batches_alone_gets_batches_and_every_call_counts():
    sizes = []

    def objective(x):
        sizes.append(len(np.atleast_2d(x)))
        return (x**2).sum(axis=1)

    assert minimize(objective).frames == sum(sizes) == 2000
    assert sum(size for size in sizes if size > 1) > 1700  # Only line searches go point by point.


@pytest.mark.parametrize("dims", [3, 49, 50, 51])
def test_the_size_of_the_swarm_hides_no_wrong_axis(dims):
    with pytest.raises(ValueError, match=r"one value for each of the points.*batched=False"):
        plan(sv.Function(scipy.optimize.rosen, [(-2, 2)] * dims))


def test_nor_that_of_a_domain_check():
    function = sv.Function(lambda x: x[:, 0], [(-2, 2)] * 50, domain_check=lambda x: x[0] > -3)
    with pytest.raises(ValueError, match="domain_check must give one value"):
        plan(function, max_frames=500)


def test_values_that_depend_on_the_batch_are_refused():
    with pytest.raises(ValueError, match=r"in a batch, but .* for that point alone"):
        minimize(lambda x: x[:, 0] + np.sum(x**2))


def test_a_dependence_that_shows_late_is_told_and_the_value_is_the_points_own():
    def objective(x):
        return -x[:, 0] - max(0, np.sum(x[:, 0]) - 100)

    run = minimize(objective, n_walkers=50)
    assert run.replay() == run.fun == objective(run.x[None])[0]
    assert not run.success
    with pytest.raises(ValueError, match="search was misled"):  # There is budget to find out why.
        minimize(objective, n_walkers=50, max_frames=None, max_epochs=60)


def test_the_rounding_of_a_batch_is_not_reported():
    weights = np.random.default_rng(0).normal(size=(40, 300)).astype(np.float32)

    def objective(x):
        return np.abs(x.astype(np.float32) @ weights).sum(axis=1) * (1 + 1e-7 * (len(x) > 1))

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        run = minimize(objective, [(-1, 1)] * 40)
    assert run.replay() == objective(run.best_position[None])[0]


@pytest.mark.parametrize(
    "objective",
    [
        lambda x: np.ma.sqrt(x[0]) + 1 + x[1] ** 2,
        lambda x: np.ma.sqrt(x[:, 0]) + 1 + x[:, 1] ** 2,
        lambda x: [np.ma.sqrt(a) + 1 + b**2 for a, b, _ in x],
    ],
)
@pytest.mark.filterwarnings("ignore:.*converting a masked element")
def test_masked_values_are_invalid(objective):
    run = minimize(objective)
    assert 1 <= run.best_reward < 1.2
    assert run.history["invalid"].sum() > 0


@pytest.mark.parametrize(
    ("objective", "shown"),
    [
        (lambda x: (float(x @ x), 2 * x), "array"),
        (lambda x: (1.5, 2.5), r"\(1.5, 2.5\)"),
        (lambda x: {"loss": 1.5}, "'loss': 1.5"),
        (lambda x: "1.5", "'1.5'"),
    ],
)
def test_a_result_that_is_no_number_is_named_with_the_remedy(objective, shown):
    with pytest.raises((TypeError, ValueError), match=f"{shown}.*Return only the number"):
        minimize(objective)


def test_a_saved_run_replays_on_a_one_point_function(tmp_path):
    def objective(x):
        return x[0] ** 2 + x[2]

    run = minimize(objective)
    loaded = sv.load(run.save(tmp_path / "run"), env=sv.Function(objective, BOX))
    assert loaded.replay() == run.best_reward


def test_a_comparison_on_a_function_has_one_direction():
    planners = {"a": "default", "b": "swarm", "c": lambda env, **options: sv.Swarm(env, **options)}
    table = sv.compare(planners, sv.Sphere(2), 1, max_frames=1500, workers=1, progress=False)
    assert (table["best_reward"] < 1).all()
    planners["c"] = lambda env, **options: sv.Swarm(env, minimize=False, **options)
    with pytest.raises(ValueError, match="c would maximise Sphere"):
        sv.compare(planners, sv.Sphere(2), 1, max_frames=100, workers=1, progress=False)


class Odd(gymnasium.Env):
    action_space = gymnasium.spaces.Discrete(2)
    observation_space = gymnasium.spaces.Box(0, 9, (1,))

    def __init__(self, grows=False, reward=0.0):
        self.grows, self.reward = grows, reward

    def reset(self, seed=None, options=None):
        self.steps = 0
        return np.zeros(1), {}

    def step(self, action):
        self.steps += 1
        return np.zeros(1 + self.grows * (self.steps > 2)), self.reward, False, False, {}


def test_a_vector_reward_is_named_with_the_remedy():
    with pytest.raises(TypeError, match=r"reward of Odd.*\[1., 2.\].*TransformReward") as error:
        plan(Odd(reward=np.array([1.0, 2.0])))
    assert "advance" not in str(error.value)
    assert plan(Odd(reward=np.ones(1)), max_frames=30).best_reward > 0


def test_an_observation_that_changes_shape_is_named():
    class Growing(Corridor):
        def advance(self, action):
            return np.zeros(1 + (self.position > 3)), *super().advance(1)[1:]

    for task in (Odd(grows=True), Growing()):
        with pytest.raises(ValueError, match=r"\(1,\).*\(2,\)|\(2,\).*\(1,\)"):
            plan(task, max_frames=500)


@pytest.mark.parametrize("cost", [-1, 0.5, np.nan, "2"])
def test_a_cost_that_would_break_the_budget_is_refused(cost):
    class Costly(Corridor):
        def advance(self, action):
            return *super().advance(action)[:4], {"frames": cost}

    with pytest.raises((TypeError, ValueError), match=rf"info\['frames'\].*Costly.*{cost}"):
        plan(Costly(), max_frames=100)


def test_a_function_of_batches_may_squeeze_its_values():
    assert minimize(lambda x: (x**2).sum(axis=1).squeeze(), batched=True).replay() < 0.1


@pytest.mark.parametrize("batched", [True, False])
def test_a_function_that_fails_now_and_then_keeps_its_result(batched):
    dice = np.random.default_rng(0)

    def flaky(x):
        return np.where(dice.random(x.shape[:-1]) < 0.3, 1000, (x**2).sum(axis=-1))

    runs = [minimize(flaky, batched=batched, max_frames=60, seed=seed) for seed in range(40)]
    successes = [run.fun for run in runs if run.success]
    assert len(successes) > 25
    assert max(successes) < 1000
