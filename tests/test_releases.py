"""What earlier releases promised: their files open, and their commands stay."""

import json
import shutil
from pathlib import Path

import pytest
import typer

import swarm_viz as sv
from swarm_viz.cli.app import app
from swarm_viz.runs.run_data import recording_of
from swarm_viz.view.plots.sources import scene_of
from tests.support import golden
from tests.support.seeded import SAVED

RELEASE_1 = Path(__file__).parent / "fixtures" / "release_1"
FORMAT_2 = RELEASE_1.with_name("format_2")
FORMAT_3 = RELEASE_1.with_name("format_3")
FORMAT_4 = RELEASE_1.with_name("format_4")
NEEDS = {"hopper": "mujoco", "frugal_hopper": "mujoco", "minigrid_step": "minigrid"}

pytestmark = pytest.mark.filterwarnings("error::UserWarning:swarm_viz")


def recorded(name):
    return json.loads((RELEASE_1 / f"{name}.json").read_text())


FILES = recorded("files")


@pytest.fixture
def name(request):
    pytest.importorskip(NEEDS.get(request.param, "swarm_viz"))
    return request.param


def for_each(names):
    return pytest.mark.parametrize("name", names, indirect=True)


@for_each(SAVED)
@pytest.mark.parametrize("suffix", [".swarm", ".checkpoint.swarm"])
def test_a_file_opens_whole_and_replays(name, suffix):
    run, expected = sv.load(RELEASE_1 / f"{name}{suffix}"), FILES[name]
    assert run.replay() == run.best_reward == expected["best_reward"]
    assert (run.frames, run.stop_reason) == (expected["frames"], expected["stop_reason"])
    assert (len(run.history), len(run.trajectory)) == (expected["epochs"], expected["moves"])
    assert run.foresaw_luck == (name == "atari_sticky_wave")


@for_each(golden.BY_THE_DEFAULT_PLANNER)
def test_a_checkpoint_of_an_earlier_default_planner_goes_on_from_its_best_line(name, tmp_path):
    path = shutil.copy(RELEASE_1 / f"{name}.checkpoint.swarm", tmp_path)
    saved, budget = sv.load(path), FILES[name]["frames"] * 3 // 2
    with pytest.warns(UserWarning, match="planner has changed|branches off"):
        run = SAVED[name](seed=1, workers=1, checkpoint=path, max_frames=budget)
    assert run.history.iloc[: len(saved.history)][saved.history.columns].equals(saved.history)
    assert run.frames >= budget
    assert sv.load(path).replay() == run.best_reward
    assert (run.best_reward - saved.best_reward) * (-1 if run.settings["minimize"] else 1) >= 0


@for_each(golden.SEARCHES["release_1"])
def test_a_checkpoint_goes_on_to_its_golden_result(name, tmp_path):
    run, entry = golden.play(f"release_1/{name}", tmp_path)
    golden.assert_golden(f"release_1/{name}", entry)
    assert sv.load(tmp_path / f"{name}.checkpoint.swarm").replay() == run.best_reward


@pytest.mark.parametrize(
    ("file", "score", "seeds"),
    [("ms_pacman", 230, (0, 0)), ("from_state", 1, (0, 0)), ("from_run", -18.075780, (1, 0))],
)
def test_a_file_of_format_2_opens_and_replays(file, score, seeds):
    run = sv.load(FORMAT_2 / f"{file}.swarm")
    assert run.replay() == pytest.approx(score)
    assert (run.seed, run.episode_seed) == seeds
    assert ("best_lives" in run.history) == (file == "from_state")


def test_a_checkpoint_of_format_2_goes_on(tmp_path):
    path = shutil.copy(FORMAT_2 / "atari.checkpoint.swarm", tmp_path)
    saved = sv.load(path).history
    with pytest.warns(UserWarning, match="goes on from its best line"):
        run = SAVED["atari"](workers=1, checkpoint=path, max_frames=8000)
    assert run.history.iloc[: len(saved)].equals(saved)
    assert run.replay() == run.best_reward > 375


@pytest.mark.parametrize(
    ("folder", "file", "epochs"),
    [(FORMAT_3, "breakout", 12), (FORMAT_3, "sphere", 5), (FORMAT_4, "breakout", 12)],
)
def test_a_file_opens_with_its_recording(folder, file, epochs):
    run = sv.load(folder / f"{file}.swarm")
    assert run.replay() == run.best_reward and len(run.history) == epochs
    for epoch in (1, epochs):
        scores = scene_of(run, epoch).population.walkers_states.scores
        assert scores.mean() == pytest.approx(run.history["mean_reward"].iloc[epoch - 1])
    assert len(sv.plots.tree(run).Segments.Best) > 0


@pytest.mark.parametrize("folder", [FORMAT_3, FORMAT_4])
def test_a_checkpoint_goes_on_with_its_recording(folder, tmp_path):
    path = shutil.copy(folder / "breakout.checkpoint.swarm", tmp_path)
    options = {"planner": "swarm", "n_walkers": 6, "seed": 0, "workers": 1, "progress": False}
    run = sv.plan("Breakout", max_epochs=15, checkpoint=path, **options)
    assert [moment.epoch for moment in recording_of(run).moments] == list(range(1, 16))


@for_each(golden.SEARCHES["fresh"])
def test_a_seed_gives_its_golden_result(name, tmp_path):
    golden.assert_golden(f"fresh/{name}", golden.play(f"fresh/{name}", tmp_path).entry)


def test_every_phase_and_stop_reason_stays():
    assert {*sv.Phase} >= {"move", "measure", "score", "clone"}
    assert {*sv.StopReason} >= {
        *("max_frames", "max_epochs", "max_seconds", "reward_limit"),
        *("finished", "all_dead", "interrupted"),
    }


def test_every_command_and_flag_stays():
    commands = typer.main.get_command(app).commands
    for command, flags in recorded("commands").items():
        present = {flag for p in commands[command].params for flag in [*p.opts, *p.secondary_opts]}
        assert not set(flags) - present, command
