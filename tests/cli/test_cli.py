"""The `swarm-viz` command."""

import json
import os
import signal
import subprocess
import sys
import termios
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer
from PIL import Image

import swarm_viz as sv
from swarm_viz.cli import lab, options
from swarm_viz.cli.app import main
from swarm_viz.planners.choose import PLANNERS
from tests.support.saved_runs import FIXTURE, assert_same_run, forge, names_in, plan


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def call(line, *more, status=0):
        code = main([*line.split(), *map(str, more)])
        out, err = capsys.readouterr()
        assert code == status, err
        return out if status in (0, 130) else err or out

    return call


def test_run_prints_the_replayed_score_and_writes_its_files(cli):
    line = "run cartpole-v1 --frames 3e2 --seed 4 --workers 1 --planner Step-To-Best --json"
    printed = json.loads(cli(f"{line} --gif a.gif --html a.html --save", "é a.swarm"))
    expected = plan("cartpole-v1", max_frames=300, seed=4, planner="step_to_best")
    assert printed["best_reward"] == printed["replayed_reward"] == expected.best_reward
    assert_same_run(sv.load("é a.swarm"), expected)
    assert Image.open("a.gif").size == (600, 400)
    assert 'class="clip"' in Path("a.html").read_text("utf-8")


def test_run_starts_at_a_run_or_a_state(cli):
    cli("run MountainCar-v0 --frames 300 --seed 0 --save first.swarm")
    cli("run MountainCar-v0 --frames 300 --start first.swarm --save later.swarm")
    assert_same_run(
        sv.load("later.swarm"), plan("MountainCar", start="first.swarm", max_frames=300)
    )
    np.save("state.npy", state := sv.AtariEnvironment("Pong").get_state())
    cli("run Pong --frames 300 --seed 0 --start state.npy --save pong.swarm")
    assert_same_run(sv.load("pong.swarm"), plan("Pong", start=state, max_frames=300))
    assert "pong" in cli("run Qbert --start state.npy", status=1).lower()
    assert "run of MountainCar-v0" in cli("run CartPole-v1 --start first.swarm", status=1)
    assert "missing.swarm" in cli("run CartPole-v1 --start missing.swarm", status=1)


def test_replay_fails_unless_the_score_holds(cli):
    assert "score 230, confirmed by replay" in cli("replay", FIXTURE)
    assert "scored 230.0, not 231.0" in cli("replay", forge("a", best_reward=231), status=1)
    assert "\x1b" not in cli("replay", forge("a", name="\x1b[2Jall fine"))


def test_export_writes_each_kind(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    run = plan("CartPole-v1", max_frames=60)
    run.save("run")
    out = cli(
        "export run --gif g --mp4 m --html h --pictures p --parquet q --minari d-v0 --scale 2"
    )
    assert out.count("Wrote") == 6
    assert Image.open("g").size == (1200, 800)
    assert len(pd.read_parquet("q")) == len(names_in("p")) - 1 == run.best_reward


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("run MsPacmen", 1, "Did you mean 'ms_pacman'"),
        ("run Pong --planner ucb", 1, "planner must be one of"),
        ("run Pong --seed -1", 1, "seed must be at least 0"),
        ("run Pong --frames lots", 2, "'lots' is not a count"),
        ("run Pong --frame 5", 2, "--frames"),
        ("run", 2, "swarm-viz run --help"),
        # With this budget, these would never return if they came after the search.
        ("run Pong --frames 1e12 --gif demo/run.gif", 1, "there is no folder"),
        ("run Pong --frames 1e12 --save .", 1, "names a folder"),
        ("run Pong --frames 1e12 --save a --checkpoint ./a", 1, "both name"),
        ("replay nothing", 1, "There is no file nothing"),
        (f"export {FIXTURE}", 2, "Add --gif"),
        ("compare Pong --seeds 0", 2, "a list like 7,8,9"),
        ("compare Pong --seeds 1,x", 2, "'--seeds'"),
        ("games zzzz", 1, "No game"),
    ],
)
def test_an_error_is_one_line(cli, line, status, message):
    error = cli(line, status=status)
    assert error.startswith("error: ") and error.count("\n") == 1
    assert message in error
    assert names_in() == []


def test_export_never_overwrites_its_run(cli):
    before = forge("run") and Path("run").read_bytes()
    assert "overwrite the input" in cli("export run --html ./run", status=1)
    assert Path("run").read_bytes() == before


def test_export_reads_a_name_that_begins_with_a_tilde(cli):
    plan("CartPole-v1", max_frames=20).save("~draft.swarm")
    Path("page").touch()
    assert "Wrote page" in cli("export ~draft.swarm --html page")


@pytest.mark.parametrize(
    "text",
    ["300000", " 300,000 ", "300_000", "300 000", "300\u202f000", "3e5", "3.0E+05", "300K", "0.3m"],
)
def test_counts_in_ordinary_spellings(text):
    assert options.count(text) == 300_000


@pytest.mark.parametrize("text", ["", "0", "-5", "1.5", "300.000", "1,5", "30,00", "nan", "1e999"])
def test_what_is_no_count_or_is_ambiguous_is_refused(text):
    with pytest.raises(typer.BadParameter):
        options.count(text)


def test_help_names_every_command_and_planner(cli):
    overview = cli("--help")
    for command in ("run", "replay", "export", "compare", "games", "serve", "lab", "doctor"):
        assert f"\n  {command} " in overview
        assert f"Usage: swarm-viz {command}" in cli(f"{command} -h")
    assert all(name in cli("run --help") for name in PLANNERS.keys() - {"minimizer"})
    assert cli("--version") == f"swarm-viz {sv.__version__}\n"


def test_games(cli):
    assert cli("games").split() == sv.list_games()
    assert json.loads(cli("games Pac-Man --json")) == ["ms_pacman", "pacman"]


def test_compare_gives_the_scores_of_plan(cli):
    line = "compare CartPole-v1 --planner default,uct --seeds 2 --frames 200 --workers 1"
    rows = json.loads(cli(f"{line} --folder runs --csv table.csv --json"))
    assert len(rows) == len(pd.read_csv("table.csv")) == len(names_in("runs")) == 4
    for row in rows:
        alone = plan("CartPole-v1", planner=row["planner"], seed=row["seed"], max_frames=200)
        assert row["best_reward"] == alone.best_reward
    assert cli(f"{line} --folder runs").split()[:3] == ["game", "planner", "mean"]


def test_compare_takes_a_list_of_seeds_and_a_table_in_its_new_folder(cli):
    cli("compare CartPole-v1 --seeds 100,200,100 --frames 20 --workers 1 --folder a --csv a/t")
    assert pd.read_csv("a/t")["seed"].tolist() == [100, 200] * 2


def test_a_failed_comparison_writes_the_rows_that_ended(cli, monkeypatch):
    monkeypatch.setattr(sv.UCT, "play_epoch", lambda _: 1 / 0)
    line = "compare CartPole-v1 --planner swarm,uct --frames 20 --workers 1 --csv t"
    assert "ZeroDivisionError" in cli(line, status=1)
    assert pd.read_csv("t")["planner"].tolist() == ["swarm"]


def test_run_on_islands(cli):
    printed = json.loads(cli("run CartPole-v1 --islands 2 --frames 400 --workers 1 --json"))
    assert (printed["planner"], printed["frames"]) == ("DistributedSwarm", 400)


def test_lab_copies_the_tutorials_and_overwrites_nothing(cli, monkeypatch, tmp_path):
    started = []
    monkeypatch.setattr(os, "execv", lambda _, command: started.append(command))
    first = Path("my lab", "01_quickstart.ipynb")
    cli("lab --no-open", "my lab")
    assert first.read_bytes() == (lab.tutorials_folder() / first.name).read_bytes()
    first.write_text("my own work")
    assert "Copied 0 tutorials" in cli("lab", "my lab")
    assert first.read_text() == "my own work"
    assert [command[1:4] for command in started] == [["-m", "jupyterlab", str(tmp_path / first)]]


def test_doctor_finds_a_disabled_extension(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("JUPYTER_CONFIG_PATH", str(tmp_path))
    (tmp_path / "labconfig").mkdir()
    config = {"disabledExtensions": {"anywidget": True}}
    (tmp_path / "labconfig" / "page_config.json").write_text(json.dumps(config))
    report = cli("doctor", status=1)
    assert "jupyter labextension enable anywidget" in report
    assert report.count("PROBLEM") == 1


@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_run_writes_its_files_and_had_a_bar_on_its_terminal(blow, tmp_path):
    line = "-m swarm_viz run Breakout --frames 1e9 --workers 1 --checkpoint kept --save run"
    reader, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    pipes = {"stdout": subprocess.PIPE, "stderr": terminal}
    with subprocess.Popen([sys.executable, *line.split()], cwd=tmp_path, **pipes) as process:
        while process.poll() is None and not (tmp_path / "kept").exists():
            time.sleep(0.05)
        process.send_signal(blow)
        out = process.communicate(timeout=60)[0]
    os.close(terminal)
    assert b"frames/s" in os.read(reader, 10_000)
    os.close(reader)
    assert process.returncode == 130
    assert b"confirmed by replay" in out
    assert_same_run(sv.load(tmp_path / "run"), sv.load(tmp_path / "kept"))
