"""A folder gives back only the same work, and keeps no text of the user's."""

import shutil
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import LinearConstraint

import swarm_viz as sv
from swarm_viz.planners.default import planner as frugal
from swarm_viz.runs import identity
from swarm_viz.runs.fingerprint import RULES
from tests.experiments.test_compare import GAMES, compare, new_runs, scores
from tests.support.corridor import Corridor

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

SWEEP = Path(__file__).parent.parent / "fixtures" / "release_2" / "sweep"


class Keyed(sv.Swarm):
    def __init__(self, env, api_key="", weights=None, mode="", **options):
        super().__init__(env, **options)
        self.api_key, self.weights, self.mode = api_key, weights, mode


def limited(limit):
    rule = LinearConstraint(np.ones(3), ub=limit)
    return sv.Function(lambda x: ((x - 2) ** 2).sum(axis=1), [(0, 5)] * 3, constraints=rule)


def test_a_changed_constraint_is_run_again_and_loads_as_another_task(tmp_path):
    for limit in (3, 1, 3):
        table = compare("default", {"f": limited(limit)}, 1, max_frames=300, folder=tmp_path)
        assert table["best_reward"][0] == pytest.approx(3 * (2 - limit / 3) ** 2, abs=0.05)
    assert sv.load_comparison(tmp_path)["game"].tolist() == ["f (task 1)", "f (task 2)"]


def test_changed_rules_are_run_again_and_load_apart(tmp_path, monkeypatch):
    compare("default", "CartPole-v1", folder=tmp_path)
    kept = new_runs(monkeypatch)
    rules_of = identity._rules_of
    changed = {RULES + frugal.FrugalSwarm.__name__: [99]}
    monkeypatch.setattr(identity, "_rules_of", lambda planner: rules_of(planner) | changed)
    compare("default", "CartPole-v1", folder=tmp_path)
    assert len(kept) == 2
    assert sv.load_comparison(tmp_path)["planner_code"].tolist() == [1, 1, 2, 2]


def test_an_older_folder_is_run_again_and_stays_as_it_was(tmp_path, monkeypatch):
    home = shutil.copytree(SWEEP, tmp_path / "sweep")
    before = {file: file.read_bytes() for file in home.iterdir()}
    kept = new_runs(monkeypatch)
    compare("swarm", "CartPole-v1", grid={"n_walkers": [4, 8]}, max_frames=300, folder=home)
    assert len(kept) == 4
    assert all(file.read_bytes() == content for file, content in before.items())
    table = sv.load_comparison(home)
    assert (len(table), set(table["game"])) == (8, {"CartPole-v1"})
    assert len(sv.stats.iqm(table)) == 4


def test_runs_from_workers_are_found_again(tmp_path, monkeypatch):
    planners = ["swarm", partial(Keyed, api_key="a", shaping=lambda w: w.observs[:, 0])]
    first = compare(planners, GAMES, workers=2, folder=tmp_path)
    kept = new_runs(monkeypatch)
    pd.testing.assert_frame_equal(scores(compare(planners, GAMES, folder=tmp_path)), scores(first))
    assert kept == []
    assert len(sv.stats.probability_of_improvement(first)) == 2


def test_a_record_that_the_task_keeps_does_not_make_each_run_another_task(tmp_path):
    record = {"best": np.inf}

    def objective(x):
        values = (x**2).sum(axis=1)
        record["best"] = min(record["best"], values.min())
        return values

    task = sv.Function(objective, [(-5, 5)] * 2, minimize=True)
    table = compare("swarm", task, 12, max_frames=100, folder=tmp_path)
    assert len(sv.stats.iqm(table)) == len(sv.stats.iqm(sv.load_comparison(tmp_path))) == 1


def test_files_and_their_names_hold_no_key_and_no_path(tmp_path, monkeypatch):
    def world(token):
        return Corridor()

    def sweep():
        planner = partial(Keyed, api_key="SECRET1", n_walkers=4)
        paths = [Path("/SECRET2/a.pt"), "/SECRET3/b.pt", ["SECRET4"], {"key": "SECRET5"}]
        grid = {"weights": paths, "mode": {"mild": "SECRET6"}}
        game = partial(world, token="SECRET7")
        return compare(planner, game, 1, grid=grid, max_frames=40, folder=tmp_path)

    table = sweep()
    assert table["planner"][0] == "Keyed(api_key=SECRET1, n_walkers=4)"
    assert table["weights"][:2].tolist() == ["/SECRET2/a.pt", "/SECRET3/b.pt"]
    for file in tmp_path.iterdir():
        with zipfile.ZipFile(file) as archive:
            content = b"".join(map(archive.read, archive.namelist()))
        assert b"SECRET" not in content + file.name.encode()
    loaded = sv.load_comparison(tmp_path)
    assert (loaded["weights"].nunique(), set(loaded["mode"])) == (4, {"mild"})
    assert loaded["planner"][0].endswith(", n_walkers=4)")
    kept = new_runs(monkeypatch)
    sweep()
    assert kept == []


def test_the_words_of_built_in_options_stay_readable(tmp_path):
    planner = partial(sv.Controller, planner="uct", frames_per_action=20)
    compare(planner, Corridor, 1, max_frames=50, folder=tmp_path)
    label = "Controller(planner=uct, frames_per_action=20)"
    assert sv.load_comparison(tmp_path)["planner"].tolist() == [label]


class Brittle(Corridor):
    def advance(self, action):
        if self.position == 150:
            raise RuntimeError("too far")
        return super().advance(action)


@pytest.mark.parametrize("workers", [1, 2])
def test_an_error_names_its_run_and_carries_the_best_so_far(workers):
    with pytest.raises(RuntimeError, match="too far") as caught:
        compare("default", Brittle, workers=workers, max_frames=5_000)
    assert caught.value.run.replay() > 0
    assert "It came from default on Brittle, with seed" in " ".join(caught.value.__notes__)
