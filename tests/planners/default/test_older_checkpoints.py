"""A checkpoint of release 2 lists the default planner's constants part by part."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import swarm_viz as sv
from swarm_viz.planners.default.budget import BudgetedRoute
from swarm_viz.swarm.stored import DECLARATIONS

SAVED = Path(__file__).parents[2] / "fixtures" / "release_2" / "atari.checkpoint.swarm"


@pytest.fixture
def planner(tmp_path):
    path = shutil.copy(SAVED, tmp_path)
    budget = sv.load(path).frames + 500
    return sv.FrugalSwarm("Seaquest", seed=1, workers=1, checkpoint=path, max_frames=budget)


def test_under_another_tuning_it_goes_on_from_its_best_line(planner):
    planner.tuning = replace(planner.tuning, max_contexts=0)
    with pytest.warns(UserWarning, match="the rules of FrugalSwarm differ"):
        planner.run()


def test_a_new_version_of_a_part_that_it_does_not_name_counts_too(planner, monkeypatch):
    declared = DECLARATIONS[BudgetedRoute]
    monkeypatch.setitem(DECLARATIONS, BudgetedRoute, declared._replace(version=99))
    with pytest.warns(UserWarning, match="the rules of BudgetedRoute differ"):
        planner.run()


def test_its_walkers_lose_the_count_that_is_no_longer_kept(planner):
    planner.run()
    assert "frozen" not in planner.population.walkers_states
