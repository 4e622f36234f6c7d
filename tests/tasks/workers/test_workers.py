import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
import warnings

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import swarm_viz as sv
from swarm_viz.tasks.workers.heartbeat import heartbeat
from swarm_viz.tasks.workers.pool import Pool
from swarm_viz.tasks.workers.work_split import WorkSplit
from tests.support.corridor import Corridor
from tests.support.mishaps import Hazard, assert_same_run, is_gone, wait_until

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")


@pytest.fixture(scope="module")
def pool():
    offset = 100
    with Pool(lambda: offset, 2) as pool:
        yield pool


def pids(pool):
    return pool.map(lambda _: os.getpid(), [()] * len(pool))


def swarm(simulator, **options):
    return sv.Swarm(simulator, n_walkers=6, max_epochs=40, seed=0, **options)


def test_lambdas_work_and_results_keep_their_order(pool):
    tasks = [(0.2, 1), (0, 2), (0, 3)]
    assert pool.map(lambda offset, wait, x: time.sleep(wait) or offset + x, tasks) == [
        101,
        102,
        103,
    ]


def test_an_exception_arrives_with_its_traceback_and_the_pool_goes_on(pool):
    def divide_in_the_worker(_, x):
        return 1 / x

    with pytest.raises(ZeroDivisionError) as caught:
        pool.map(divide_in_the_worker, [(0,)])
    assert "divide_in_the_worker" in str(caught.value.__cause__)
    assert pool.map(divide_in_the_worker, [(2,), (4,)]) == [0.5, 0.25]


def test_workers_ignore_interrupts(pool):
    before = pids(pool)
    for pid in before:
        os.kill(pid, signal.SIGINT)
    time.sleep(0.2)
    assert pids(pool) == before


def test_an_abandoned_task_does_not_answer_the_next(pool):
    answers = pool.as_completed(lambda _, wait: time.sleep(wait) or "old", [(0,), (60,)])
    next(answers)
    answers.close()
    assert pool.map(lambda _: "new", [(), ()]) == ["new", "new"]


def test_repeated_kills_from_outside_are_not_taken_for_crashes(pool, tmp_path):
    def die_four_times(_):
        deaths = len(list(tmp_path.iterdir()))
        if deaths < 4:
            (tmp_path / str(deaths)).touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return deaths

    with pytest.warns(sv.WorkerWarning, match="exit code -9") as caught:
        assert pool.map(die_four_times, [()]) == [4]
    assert len(caught) == 4


def test_the_timeout_counts_silence_and_neither_start_up_nor_length():
    def long_but_alive(_):
        for _ in range(30):
            time.sleep(0.05)
            heartbeat()
        return "done"

    with warnings.catch_warnings(), Pool(lambda: time.sleep(1.2), 1, timeout=1) as pool:
        warnings.simplefilter("error")
        assert pool.map(long_but_alive, [()]) == ["done"]
    with pytest.raises(sv.WorkerError, match="closed"):
        pool.map(long_but_alive, [()])


@pytest.mark.parametrize(("fate", "told"), [("SIGKILL", "died"), ("SIGSTOP", "no answer")])
def test_a_lost_worker_changes_nothing_but_warns(fate, told, tmp_path):
    with pytest.warns(sv.WorkerWarning, match=told):
        run = swarm(Hazard(fate, ticket=tmp_path / "once"), workers=2, worker_timeout=1.5).run()
    assert_same_run(run, swarm(Corridor(), workers=1).run())


@pytest.mark.impatient
def test_a_game_goes_on_while_its_worker_starts_and_after_it_is_killed():
    def game(workers):
        return sv.Swarm("Boxing", n_walkers=8, max_epochs=12, seed=0, workers=workers)

    planner, before = game(2), set(multiprocessing.active_children())

    def meddle(report):
        if report.epoch == 2:
            wait_until(planner.env._workers.pool.has_started, 60)
        if report.epoch == 6:
            (worker,) = set(multiprocessing.active_children()) - before
            worker.kill()
            worker.join()

    with pytest.warns(sv.WorkerWarning, match="died"):
        run = planner.run(on_report=meddle)
    assert_same_run(run, game(1).run())


@given(st.lists(st.booleans(), max_size=12), st.integers(0, 8))
@settings(derandomize=True, deadline=None)
def test_a_worker_and_its_parent_take_each_item_once(is_parents_turn, n):
    split = WorkSplit()
    front, taken = split.from_front(n), []
    for is_parent in is_parents_turn:
        if split.left(n):
            taken.append(split.last(n) if is_parent else next(front))
    assert sorted([*taken, *front]) == list(range(n))


def test_a_crash_every_time_is_a_clear_error_and_keeps_the_best():
    before = set(multiprocessing.active_children())
    planner = swarm(Hazard("crash"), workers=2)
    with pytest.warns(sv.WorkerWarning), pytest.raises(sv.WorkerError, match=r"code 3.*workers=1"):
        planner.run()
    assert planner.result().replay() == planner.best_reward == 20
    assert set(multiprocessing.active_children()) == before


def test_an_env_that_cannot_be_pickled_is_refused_unless_a_function_makes_it():
    def locked():
        simulator = Corridor()
        simulator.lock = threading.Lock()
        return simulator

    with pytest.raises(TypeError, match="lambda"):
        swarm(locked(), workers=2).run()
    assert_same_run(swarm(locked, workers=2).run(), swarm(Corridor(), workers=1).run())


UNGUARDED = """
import os, time
from swarm_viz.tasks.workers.pool import Pool
print("the script ran", flush=True)
pool = Pool(lambda: None, 2)
print(*pool.map(lambda _: os.getpid(), [(), ()]), flush=True)
pool.map(lambda _: print("busy", flush=True) or BUSY, [()])
"""


@pytest.mark.parametrize(
    "busy",
    [
        "time.sleep(600)",
        pytest.param(
            "sum(range(10**15))",  # It never lets another thread run.
            marks=pytest.mark.skipif(sys.platform != "linux", reason="needs the kernel's help"),
        ),
    ],
)
def test_a_script_needs_no_main_guard_and_its_workers_die_with_it(busy, tmp_path):
    (tmp_path / "script.py").write_text(UNGUARDED.replace("BUSY", busy))
    with subprocess.Popen(
        [sys.executable, tmp_path / "script.py"], stdout=subprocess.PIPE, text=True
    ) as script:
        try:
            assert script.stdout.readline() == "the script ran\n"
            workers = [int(pid) for pid in script.stdout.readline().split()]
            assert script.stdout.readline() == "busy\n"
        finally:
            script.kill()
    assert len(set(workers)) == 2
    try:
        wait_until(lambda: all(map(is_gone, workers)), 20)
    finally:
        for pid in workers:
            if not is_gone(pid):
                os.kill(pid, signal.SIGKILL)


def test_workers_outlive_the_thread_that_started_them():
    made = []

    def start():
        made.append(Pool(lambda: None, 1))
        made.append(pids(made[0]))

    thread = threading.Thread(target=start)
    thread.start()
    thread.join()
    with made[0] as pool:
        time.sleep(0.2)
        assert pids(pool) == made[1]
