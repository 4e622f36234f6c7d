"""Inside the minimizer: its descents' solver, its tuning, and the reasons that it gives."""

import pickle
import threading
from collections import Counter
from dataclasses import replace

import cloudpickle
import numpy as np
import pytest
from scipy.optimize import rosen, rosen_der

import swarm_viz as sv
from swarm_viz.planners.minimizer import decisions
from swarm_viz.planners.minimizer.solver import Solver
from swarm_viz.planners.minimizer.tuning import Tuning
from tests.support.saved_runs import assert_same_run

BOX = [(-2, 2)] * 4

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


def minimizer(function=None, **options):
    usual = {"max_frames": 300, "seed": 0, "workers": 1}
    return sv.Minimizer(function or sv.Rosenbrock(4), **usual | options)


def mailboxes():
    return {thread for thread in threading.enumerate() if thread.name == "mailbox"}


def answer(solver):
    kind, point = solver.ask()
    solver.tell(rosen(2 * point) if kind == "cost" else 2 * rosen_der(2 * point))


def test_a_solver_is_asked_and_told_to_the_bottom():
    solver = Solver(np.zeros(3), 0.1, None, Tuning())
    while (request := solver.ask()) is not None:
        assert solver.ask() is request
        last = request.point.copy()
        answer(solver)
    assert last == pytest.approx([0.5] * 3, abs=1e-5)


@pytest.mark.parametrize("dims", [3, 120])
@pytest.mark.parametrize("answers", range(8))
def test_a_closed_solver_leaves_no_thread(dims, answers):
    before = mailboxes()
    solver = Solver(np.zeros(dims), 0.1, None, Tuning())
    for _ in range(answers):
        answer(solver)
    assert solver.ask() is not None
    assert len(mailboxes() - before) == 1
    solver.close()
    assert mailboxes() <= before


def test_the_users_code_runs_in_the_callers_thread_and_no_other_is_left():
    before = mailboxes()
    callers = set()

    def noted(x):
        callers.add(threading.current_thread())
        return 9 - x @ x

    def valley(x):
        return 0 * noted(x) + rosen(x)

    constraints = {"type": "ineq", "fun": noted}
    planner = minimizer(sv.Function(valley, BOX, batched=False, constraints=constraints))
    planner.run(on_report=lambda report: report.epoch == 3 and planner.stop())
    assert not planner.portfolio.strategy.descent.is_over
    assert callers == {threading.current_thread()}
    assert mailboxes() <= before


@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt])
def test_a_constraint_that_raises_in_a_descent_ends_the_search_and_its_thread(error):
    before = mailboxes()

    def fragile(x):
        if planner and planner.epoch == 2:
            raise error
        return 9 - x @ x

    planner = None
    constraints = {"type": "ineq", "fun": fragile}
    planner = minimizer(sv.Function(rosen, BOX, batched=False, constraints=constraints))
    if error is KeyboardInterrupt:
        run = planner.run()
    else:
        with pytest.raises(error) as caught:
            planner.run()
        run = caught.value.run
    assert len(run.history) == 2
    assert mailboxes() <= before


def test_a_strategy_can_be_pickled_in_the_middle_of_a_descent():
    planner = minimizer()
    copies = []

    def copy_it(report):
        copies.append(pickle.loads(cloudpickle.dumps(planner.portfolio.strategy)))

    assert_same_run(planner.run(on_report=copy_it), minimizer().run())
    assert not copies[2].descent.is_over


def test_a_changed_tuning_changes_the_search_and_its_rules():
    planner = minimizer()
    planner.tuning = replace(Tuning(), max_descent_dims=0)
    ablated = planner.run()
    assert ablated.history.best_reward.tolist() != minimizer().run().history.best_reward.tolist()
    assert "descended" not in set(ablated.moves.decision)
    assert ablated.fingerprint.stated != minimizer().run().fingerprint.stated


def test_each_decision_is_true_of_its_walker():
    planner = minimizer(sv.Rastrigin(2, shift=0.3), max_frames=6007, clone_rate=0.1)
    seen = Counter()
    last = None
    best = np.inf
    for report in planner:
        states = report.population.walkers_states
        for row, decision in enumerate(report.decisions):
            seen[decision] += 1
            value = states.scores[row]
            assert (decision.what == "cloned") == (states.sources[row] != row)
            assert (decision == decisions.REPLACED) != report.population.alive[row]
            if decision in (decisions.IMPROVED, decisions.MISSED):
                assert (value < best) == (decision == decisions.IMPROVED)
            if last is None or planner.portfolio.strategy is not last[0]:
                continue
            if decision in (decisions.MOVED_BACK, decisions.WAITED):
                assert value == last[1][row]
            if decision in (decisions.KEPT, decisions.DESCENDED):
                assert value <= last[1][row]
        last = planner.portfolio.strategy, states.scores[states.sources]
        best = report.best_reward
    assert set(seen) >= {
        *(decisions.CLONED, decisions.SCATTERED, decisions.DESCENDED, decisions.WAITED),
        *(decisions.IMPROVED, decisions.MISSED, decisions.SAMPLED),
        *(decisions.KEPT, decisions.MOVED_BACK),
    }
    assert set(planner.result().moves.decision.dropna()) <= {each.what for each in seen}


def test_walkers_beyond_the_budget_wait():
    *_, report = minimizer(model=sv.CMAES, n_walkers=10, max_frames=24, clone_rate=0)
    assert report.decisions[4:] == [decisions.UNPAID] * 6
    assert decisions.UNPAID not in report.decisions[:4]


def test_walkers_without_a_value_clone_if_they_can():
    def half(x):
        return np.where(x[:, 0] > 0, np.nan, x[:, 1])

    options = {"model": sv.NormalContinuous(scale=1e-6), "n_walkers": 10, "max_epochs": 1}
    (report,) = minimizer(sv.Function(half, BOX), **options)
    is_replaced = [decision == decisions.REPLACED for decision in report.decisions]
    assert any(is_replaced) and is_replaced == list(~report.population.alive)
    (report,) = minimizer(sv.Function(lambda x: x[:, 0] * np.nan, BOX), **options)
    assert report.decisions == [decisions.STRANDED] * 10


def test_walkers_that_choose_in_their_own_way_get_no_reason():
    class Loyal(sv.Walkers):
        def choose(self, population, random_state):
            return np.arange(population.n)

    (report,) = minimizer(walkers=Loyal, max_epochs=1)
    assert set(report.decisions) == {None}
