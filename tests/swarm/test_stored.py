"""A tuning's values are part of the version of the rules that it tunes."""

import json
import math
from dataclasses import dataclass, replace

import pytest

import swarm_viz as sv
from swarm_viz.runs.identity import fingerprint_of
from swarm_viz.swarm.stored import DECLARATIONS, stored
from tests.support.corridor import Corridor


@dataclass(frozen=True)
class Holds:
    shortest: int = 1
    longest: int = 4


@dataclass(frozen=True)
class Tuning:
    patience: float = 400
    spread: tuple[float, float] = (0.5, 2.0)
    holds: Holds = Holds()


class Tuned(sv.Swarm):
    tuning = Tuning()


@pytest.fixture(autouse=True)
def declared():
    stored("Tuned", version=3, tuning=Tuning)(Tuned)
    yield
    del DECLARATIONS[Tuned]


def rules_of(planner):
    return fingerprint_of(planner).stated["rules.Tuned"]


def test_the_rules_are_the_version_and_every_value():
    assert rules_of(Tuned(Corridor())) == [3, 400, 0.5, 2.0, 1, 4]


def test_an_instance_or_a_subclass_has_its_own_tuning():
    class Hasty(Tuned):
        tuning = replace(Tuning(), patience=0)

    planner = Tuned(Corridor())
    planner.tuning = Hasty.tuning
    assert rules_of(planner) == rules_of(Hasty(Corridor())) == [3, 0, 0.5, 2.0, 1, 4]


def test_an_infinite_value_is_stated_as_json():
    planner = Tuned(Corridor())
    planner.tuning = replace(Tuning(), patience=math.inf)
    assert json.loads(json.dumps(rules_of(planner), allow_nan=False))[1] == "inf"
