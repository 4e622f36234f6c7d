"""Pickles of release 2 load, although the classes that they name have moved."""

import importlib
import pickle

import pytest

import swarm_viz as sv
from tests.support.pickled import FOLDER, Boxed, Tally, ask_tell_options, bowl


@pytest.mark.parametrize("name", ask_tell_options())
def test_an_ask_tell_with_our_classes_as_options_goes_on(name):
    search = pickle.loads((FOLDER / f"{name}.pickle").read_bytes())
    assert search.result().fun == search.values.min() == bowl(search.points).min()
    told = len(search.values)
    while not search.done:
        search.tell(bowl(search.ask()))
    assert told < len(search.values) == search.result().nfev == 60
    assert b"swarm_viz.core" not in pickle.dumps(search)


@pytest.mark.parametrize(("name", "world"), [("tally", Tally), ("boxed", Boxed)])
def test_a_run_whose_start_holds_a_pickle_replays(name, world):
    run = sv.load(FOLDER / f"{name}.swarm", trust=True)
    assert run.replay(world()) == run.best_reward > 0


@pytest.mark.parametrize(
    ("module", "name"),
    [
        ("envs.landscapes", "Sphere"),
        ("islands.planner", "DistributedSwarm"),
        ("planners.base", "Planner"),
        ("planners.baselines.cem", "CEM"),
        ("planners.closed_loop.controller", "Controller"),
        ("planners.control.planner", "ControlSwarm"),
        ("simulators.gym.simulator", "GymEnvironment"),
    ],
)
def test_a_public_class_is_found_under_its_old_module(module, name):
    assert pickle.loads(f"cswarm_viz.{module}\n{name}\n.".encode()) is getattr(sv, name)


def test_other_modules_and_names_stay_missing():
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("swarm_viz.cores")
    with pytest.raises(AttributeError, match="Nothing"):
        pickle.loads(b"cswarm_viz.core.bounds\nNothing\n.")
