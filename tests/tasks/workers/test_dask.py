"""Islands and comparisons on a real scheduler with worker processes."""

import _thread
import json
import os
import threading
import warnings

import pandas as pd
import pytest

import swarm_viz as sv
from swarm_viz import compat
from swarm_viz.cli.app import main
from tests.support.corridor import Corridor
from tests.support.mishaps import Hazard, Slow, assert_same_run, islands, wait_until

distributed = pytest.importorskip("distributed")
pytestmark = [
    pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals"),
    pytest.mark.filterwarnings("ignore:Port 8787 is already in use"),
]


def local_client(n_workers):
    from tests.support import cluster  # It needs Dask, which may be missing.

    # Fewer deaths make a shorter test.
    return cluster.local_client(n_workers, scheduler_kwargs={"allowed_failures": 1})


@pytest.fixture(scope="module")
def shared():
    with local_client(2) as client:
        yield client


@pytest.fixture
def client(shared):
    shared.wait_for_workers(2, timeout=120)
    return shared


@pytest.fixture(scope="module")
def expected():
    return islands(Corridor(), workers=1).run()


def tasks_of(client):
    return client.cluster.scheduler.tasks


def test_a_call_that_the_scheduler_does_not_know_is_a_loud_error(client):
    assert len(compat.ask_scheduler(client, "identity", n_workers=-1).result(60)["workers"]) == 2
    with pytest.raises(RuntimeError, match=r"no handler renamed .* earlier Dask"):
        compat.ask_scheduler(client, "renamed").result(60)


def test_a_cluster_gives_the_result_of_one_process(client):
    game = sv.AtariEnvironment("Boxing-ram-v0")
    with warnings.catch_warnings():
        warnings.simplefilter("error", sv.WorkerWarning)
        run = islands(game, 3, client=client, max_frames=3_000, exchange_epochs=3).run()
    assert_same_run(run, islands(game, 3, workers=1, max_frames=3_000, exchange_epochs=3).run())
    assert run.replay() == run.best_reward
    wait_until(lambda: not tasks_of(client))


def test_compare_takes_an_address_and_skips_saved_runs(client, tmp_path):
    def compare(seeds, **options):
        game = Slow(0, tmp_path / "steps")
        table = sv.compare(["swarm", "uct"], game, seeds, max_frames=300, progress=False, **options)
        return table.drop(columns=["seconds", "run"])

    streamed = []
    options = {"client": client.scheduler.address, "folder": tmp_path / "runs"}
    compare(1, **options)
    table = compare(2, on_result=streamed.append, **options)
    assert len((tmp_path / "steps").read_text()) // 300 == 4  # Telling the task takes a few more.
    assert [row["seed"] for row in streamed] == [0, 0, 1, 1]
    pd.testing.assert_frame_equal(table, compare(2, workers=1))


@pytest.mark.parametrize("command", ["run --seed 0 --islands 2", "compare --seeds 1"])
def test_the_command_line_takes_an_address(client, command, capsys):
    def result(*where):
        assert main([*command.split(), "CartPole-v1", "--frames", "200", "--json", *where]) == 0
        return pd.json_normalize(json.loads(capsys.readouterr().out)).drop(columns="seconds")

    assert result("--scheduler", client.scheduler.address).equals(result("--workers", "1"))


def test_a_simulator_s_exception_arrives(client):
    with pytest.raises(ZeroDivisionError, match="own fault"):
        islands(Hazard("raise"), client=client).run()


def test_an_interrupt_cancels_running_tasks(client, tmp_path):
    steps = tmp_path / "steps"

    def interrupt():
        wait_until(steps.exists)
        _thread.interrupt_main()

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.warns(UserWarning, match="Interrupted after 0 of 5"):
        sv.compare("swarm", Slow(0.001, steps), 5, client=client, max_frames=10**7, progress=False)
    wait_until(lambda: not tasks_of(client))
    executing = lambda dask_worker: dask_worker.state.executing_count  # noqa: E731
    wait_until(lambda: not any(client.run(executing).values()))


@pytest.mark.parametrize("part", ["ale-py 0.1", "the boxing ROM"])
def test_a_worker_with_other_software_is_refused_by_name(client, part, tmp_path):
    def tamper(undo):
        import ale_py

        vars(ale_py).setdefault("real_version", ale_py.__version__)
        ale_py.__version__ = "0.1" if "ale-py" in part and not undo else ale_py.real_version
        os.environ["ALE_ROMS_DIR"] = str(tmp_path) if "ROM" in part and not undo else ""

    (tmp_path / "boxing.bin").write_bytes(b"another cartridge")
    address, worker = next(iter(client.scheduler_info()["workers"].items()))
    client.run(tamper, False, workers=[address])
    try:
        with pytest.raises(
            sv.WorkerError, match=f"{worker['name']} at {address} is refused.*{part}"
        ):
            islands("Boxing", 4, client=client).run()
    finally:
        client.run(tamper, True, workers=[address])


def test_workers_may_leave_and_join(client, expected):
    def rescale(report):
        if report.epoch in (2, 6):
            size = 1 if report.epoch == 2 else 2
            client.cluster.scale(size)
            wait_until(lambda: len(client.nthreads()) == size)

    assert_same_run(islands(Corridor(), client=client).run(on_report=rescale), expected)


@pytest.mark.parametrize(
    ("fate", "told"), [("SIGKILL", "died"), ("sleep", "no answer"), ("SIGSTOP", "no answer")]
)
def test_a_lost_worker_changes_nothing_but_warns(client, expected, fate, told, tmp_path):
    swarm = islands(Hazard(fate, ticket=tmp_path / "once"), client=client, worker_timeout=2)
    with pytest.warns(sv.WorkerWarning, match=told):
        assert_same_run(swarm.run(), expected)
    client.wait_for_workers(2, timeout=120)


def test_a_crash_every_time_is_a_clear_error_and_keeps_the_best(client):
    swarm = islands(Hazard("crash"), 1, client=client)
    with pytest.warns(sv.WorkerWarning), pytest.raises(sv.WorkerError, match="4 workers died"):
        swarm.run()
    assert 0 < swarm.result().replay() <= 20


def test_a_lost_scheduler_leaves_a_checkpoint_that_resumes(expected, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with local_client(1) as client:

        def end_scheduler(report):
            if report.epoch == 5:
                client.cluster.sync(client.cluster.scheduler.close)
                client.cluster.shutdown_scheduler = False  # Or closing calls it for 30 seconds.

        with pytest.raises(sv.WorkerError, match="scheduler") as caught:
            islands(Corridor(), client=client).run(on_report=end_scheduler)
    (checkpoint,) = tmp_path.glob("*.swarm")
    assert str(checkpoint) in str(caught.value)
    assert len(sv.load(checkpoint).history) == 5
    assert_same_run(islands(Corridor(), workers=1, checkpoint=checkpoint).run(), expected)
