"""What users stored with release 2 opens whole, and goes on."""

import json
import pickle
from pathlib import Path

import gymnasium
import pandas as pd
import pytest

import swarm_viz as sv
from tests.support import golden

FOLDER = Path(__file__).parent / "fixtures" / "release_2"
FILES = json.loads((FOLDER / "files.json").read_text())
NEEDS = {"hopper": "mujoco", "minigrid": "minigrid", "lunar_lander": "Box2D"}

pytestmark = pytest.mark.filterwarnings("error::UserWarning:swarm_viz")


@pytest.fixture(params=FILES)
def name(request):
    pytest.importorskip(NEEDS.get(request.param, "swarm_viz"))
    return request.param


@pytest.mark.parametrize("suffix", [".swarm", ".checkpoint.swarm"])
def test_a_file_opens_whole_and_replays(name, suffix):
    run, expected = sv.load(FOLDER / f"{name}{suffix}"), FILES[name]
    assert run.replay() == run.best_reward == expected["best_reward"]
    assert (run.frames, run.stop_reason) == (expected["frames"], expected["stop_reason"])
    assert (len(run.history), len(run.trajectory)) == (expected["epochs"], expected["moves"])


def test_a_checkpoint_goes_on_to_its_golden_result(name, tmp_path):
    file = f"{name}.checkpoint.swarm"
    saved = sv.load(FOLDER / file)
    run, entry = golden.play(f"release_2/{name}", tmp_path)
    golden.assert_golden(f"release_2/{name}", entry)
    assert run.history.iloc[:5].equals(saved.history.iloc[:5])
    assert run.frames > saved.frames
    assert sv.load(tmp_path / file).replay() == run.best_reward


def test_a_run_on_an_env_of_ale_py_replays():
    run = sv.load(FOLDER / "ale_env.swarm")
    assert run.replay() == run.replay(gymnasium.make("ale_py:ALE/MsPacman-v5")) == 80


def test_a_sweep_loads_as_its_table():
    written = pd.read_csv(FOLDER / "sweep.csv")
    table = sv.load_comparison(FOLDER / "sweep")
    pd.testing.assert_frame_equal(table[written.columns], written, check_dtype=False)
    assert [run.replay() for run in table["run"]] == written["best_reward"].tolist()


def test_an_ask_tell_goes_on():
    search = pickle.loads((FOLDER / "ask_tell.pickle").read_bytes())
    before = json.loads((FOLDER / "ask_tell.json").read_text())
    assert search.result().nfev == before["nfev"]
    assert search.result().fun == pytest.approx(before["fun"], abs=1e-20)
    for _ in range(3):
        search.tell(((search.ask() - 1) ** 2).sum(axis=1))
    assert search.result().nfev > before["nfev"]
    assert search.result().fun <= before["fun"]
