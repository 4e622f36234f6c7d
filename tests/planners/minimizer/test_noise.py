"""The result on a noisy function is a mean of fresh values, and never its luckiest."""

import numpy as np
import pytest

import swarm_viz as sv

BOX = [(-5, 5)] * 2

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


class Noisy:
    """A bowl with normal noise, which takes a point or a batch and notes every evaluation."""

    def __init__(self, sigma=1.0, seed=0):
        self.sigma = sigma
        self.dice = np.random.default_rng(seed)
        self.points = []
        self.values = []

    def __call__(self, x):
        values = np.sum(x**2, axis=-1) + self.dice.normal(0, self.sigma, x.shape[:-1])
        self.points += list(np.atleast_2d(x).copy())
        self.values += list(np.atleast_1d(values))
        return values

    def last_values_at(self, point):
        others = np.flatnonzero((np.array(self.points) != point).any(axis=1))
        return np.array(self.values[others[-1] + 1 :])


def minimize(function, **options):
    usual = {"max_frames": 1000, "seed": 0, "workers": 1, "progress": False}
    return sv.minimize(function, BOX, **usual | options)


def assert_is_a_mean(run, most_error):
    assert 0 < run.standard_error < most_error
    assert abs(run.fun - run.x @ run.x) < 4 * run.standard_error


@pytest.mark.parametrize("batched", [True, False])
@pytest.mark.parametrize("sigma", [1, 1e-7])
@pytest.mark.parametrize("planner", [None, "swarm", "cem"])
def test_fun_is_a_mean_of_fresh_values_within_the_budget(batched, sigma, planner):
    noisy = Noisy(sigma)
    run = minimize(noisy, batched=batched, planner=planner)
    assert run.success
    assert run.nfev == len(noisy.values) == 1000
    assert_is_a_mean(run, 0.2 * sigma)
    fresh = noisy.last_values_at(run.x)
    assert len(fresh) > 30
    assert run.fun == pytest.approx(fresh.mean(), abs=0.2 * sigma)
    assert (np.diff(run.trajectory["score"]) < 0).all()


@pytest.mark.parametrize("batched", [True, False])
@pytest.mark.parametrize("budget", [1, 2, 3, 5, 10, 17, 30, 60])
def test_a_small_budget_holds_too(batched, budget):
    for seed in range(5):
        noisy = Noisy(seed=seed)
        run = minimize(noisy, batched=batched, max_frames=budget, seed=seed)
        assert run.nfev == len(noisy.values) <= budget
        if budget > 1:
            assert run.standard_error > 0
            assert run.success == np.isfinite(run.standard_error)


@pytest.mark.parametrize("batched", [True, False])
def test_a_count_that_repeats_by_chance_is_still_averaged(batched):
    for seed in range(12):
        draw = np.random.default_rng(seed).poisson
        run = minimize(lambda x, f=draw: f(1 + (x**2).sum(-1)), batched=batched, seed=seed)
        assert 0 < run.standard_error < 0.5
        assert abs(run.fun - 1 - run.x @ run.x) < 4 * run.standard_error


def test_noise_in_whole_numbers_cannot_break_the_budget():
    dice = np.random.default_rng(0)
    for seed in range(30):
        sizes = []

        def counts(x, sizes=sizes):
            sizes.append(len(x))
            return dice.integers(2, size=len(x))

        run = minimize(counts, batched=True, n_walkers=20, max_frames=30 + seed, seed=seed)
        assert run.nfev == sum(sizes) <= 30 + seed


def test_noise_that_a_whole_batch_shares_is_averaged_too():
    dice = np.random.default_rng(0)
    assert_is_a_mean(minimize(lambda x: (x**2).sum(axis=1) + dice.normal()), 0.2)


def test_a_limit_that_only_luck_reaches_neither_ends_the_search_nor_is_a_success():
    run = minimize(Noisy(), reward_limit=-1)
    assert (run.stop_reason, run.success, run.nfev) == ("max_frames", False, 1000)
    assert_is_a_mean(run, 0.2)
    run = minimize(Noisy(), reward_limit=1.5)
    assert (run.stop_reason, run.success) == ("reward_limit", True)
    assert run.x @ run.x < 1.5


def test_a_tol_below_the_noise_is_no_success():
    run = minimize(Noisy(), tol=1e-6, max_frames=50_000)
    assert (run.stop_reason, run.success) == ("converged", False)
    assert_is_a_mean(run, 0.2)
    noisy = Noisy(1e-6)
    assert minimize(lambda x: 1 + noisy(x), tol=1e-3, max_frames=50_000).success


def test_the_highest_value_is_a_mean_too_and_so_is_that_of_islands():
    noisy = Noisy()
    run = minimize(lambda x: -noisy(x), minimize=False)
    assert abs(run.fun + run.x @ run.x) < 4 * run.standard_error < 0.8
    function = sv.Function(Noisy(), BOX)
    islands = sv.DistributedSwarm(
        lambda: sv.Minimizer(function), max_frames=2000, seed=0, workers=1
    )
    assert_is_a_mean(islands.run(), 0.2)


def test_a_noisy_run_replays_is_saved_and_goes_on(tmp_path):
    run = minimize(Noisy())
    loaded = sv.load(run.save(tmp_path / "run"))
    assert (loaded.standard_error, loaded.success) == (run.standard_error, True)
    assert "noisy" in repr(loaded)
    assert run.replay() == pytest.approx(run.x @ run.x, abs=0.8)
    other = Noisy()
    with pytest.raises(sv.ReplayError, match="more than its noise explains"):
        loaded.replay(sv.Function(lambda x: other(x) + 3, BOX))
    assert_is_a_mean(minimize(Noisy(seed=1), start=loaded), 0.2)


def test_a_checkpoint_holds_the_mean_and_goes_on(tmp_path):
    dice = np.random.default_rng(0)

    def noisy(x):
        return x @ x + dice.normal()

    path = tmp_path / "search"
    run = minimize(noisy, checkpoint=path)
    assert sv.load(path).fun == run.fun
    for budget in (1000, 2000):
        run = minimize(noisy, checkpoint=path, max_frames=budget)
        assert run.nfev == budget
        assert_is_a_mean(run, 0.2)


@pytest.mark.parametrize("batched", [True, False])
@pytest.mark.parametrize("options", [{}, {"tol": 1e-6}, {"reward_limit": 1e-3}, {"max_epochs": 3}])
def test_a_steady_function_pays_for_one_repeat_at_most(batched, options):
    steady = Noisy(sigma=0)
    run = minimize(steady, batched=batched, max_frames=3000, **options)
    assert (run.fun, run.standard_error) == (np.sum(run.x**2), 0)
    assert run.nfev == len(steady.values) == run.history["frames"].iloc[-1]


@pytest.mark.parametrize("call", [20, 150, 999])
def test_an_error_of_the_function_carries_the_best_so_far(call):
    noisy = Noisy()

    def fragile(x):
        if len(noisy.values) == call:
            raise OSError("the instrument is gone")
        return noisy(x)

    with pytest.raises(OSError, match="instrument") as caught:
        minimize(fragile)
    run = caught.value.run
    assert run.fun in noisy.values
    assert not run.success
