"""Users' own quantities: tracking them, and shaping a search by them."""

import numpy as np
import pytest

import swarm_viz as sv
from swarm_viz.planners.choose import as_planner
from tests.planners.test_planners import NAMES
from tests.support.corridor import Corridor
from tests.support.own_parts import Keeper, Slope
from tests.support.saved_runs import assert_same_run, plan


class Signposted(Corridor):
    def advance(self, action):
        return *super().advance(action)[:4], {"miles": 2 * self.position, "sign": "north"}


TRACK = {"miles": "miles", "place": lambda observs: observs[:, 0]}


@pytest.mark.parametrize("name", [*NAMES, Keeper])
def test_quantities_stay_with_their_walkers_and_change_no_result(name):
    planner = as_planner(Signposted(), name, track=TRACK, max_frames=900, seed=0)
    reports, run = list(planner), planner.result()
    for report in reports:
        walkers = report.population.walkers_states
        np.testing.assert_array_equal(walkers.place, walkers.scores)
        np.testing.assert_array_equal(np.nan_to_num(walkers.miles), 2 * walkers.scores)
    assert run.history["best_place"].equals(run.history["best_reward"])
    assert run.history["max_miles"].iloc[-1] == 2 * reports[-1].max_reward
    assert run.trajectory.equals(plan(Signposted(), planner=name, max_frames=900).trajectory)


def test_workers_and_watching_give_the_same_columns_and_a_file_keeps_them(tmp_path):
    run = plan("Breakout", track=["lives"], max_frames=3000)
    assert run.history["max_lives"].iloc[0] == 5
    options = {"track": " lives ", "max_frames": 3000, "seed": 0, "progress": False}
    assert_same_run(run, sv.watch("Breakout", workers=2, **options))
    run.save(tmp_path / "run.swarm")
    assert_same_run(run, sv.load(tmp_path / "run.swarm"))


def test_a_batched_worlds_field_is_tracked():
    track = {"energy": "energy", "speed": lambda observs: observs[:, 1]}
    history = plan(Slope(), track=track, max_frames=900).history.dropna(subset="best_energy")
    assert len(history) > 3
    np.testing.assert_allclose(history["best_energy"], history["best_speed"] ** 2)


def test_a_functions_points_are_tracked():
    track = {"first": lambda points: points[:, 0]}
    run = sv.minimize(sv.Sphere(2), track=track, max_frames=900, seed=0, progress=False)
    assert run.history["best_first"].iloc[-1] == run.best_position[0]


@pytest.mark.parametrize("planner", ["default", "swarm", "step_to_best", "random_shooting", "uct"])
def test_shaping_steers_and_the_score_stays_the_tasks(planner):
    def run(sign):
        options = {"track": TRACK, "shaping": lambda walkers: sign * walkers.place}
        budget = 1500 if planner == "uct" else 6000  # It moves few walkers at a time.
        return plan(Signposted(pay=0.001), planner=planner, max_frames=budget, **options)

    forward, back = run(1), run(-1)
    assert forward.history["mean_place"].iloc[-1] > 1.5 * back.history["mean_place"].iloc[-1]
    for shaped in (forward, back):
        assert shaped.best_reward == pytest.approx(0.001 * shaped.history["best_place"].iloc[-1])
        assert shaped.replay() == pytest.approx(shaped.best_reward)


def test_a_shaped_search_resumes_exactly(tmp_path):
    options = {"track": TRACK, "shaping": lambda walkers: -walkers.place / 2}
    plan(Signposted(), max_epochs=5, checkpoint=tmp_path / "search.swarm", **options)
    resumed = plan(Signposted(), max_epochs=12, checkpoint=tmp_path / "search.swarm", **options)
    assert_same_run(resumed, plan(Signposted(), max_epochs=12, **options))


def test_islands_track():
    islands = sv.DistributedSwarm(lambda: sv.Swarm(Signposted()), 2, track=TRACK, max_frames=2000)
    history = islands.run().history
    assert history["best_miles"].equals(2 * history["best_reward"])


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"track": ["mile"]}, "Cannot track 'mile'.*'miles'"),
        ({"track": ["sign"]}, "Cannot track 'sign', which is 'north'"),
        ({"track": {"reward": "miles"}}, "'reward' is taken"),
        ({"track": {"<b>": "miles"}}, "not a Python name"),
        ({"track": [len]}, "track must list keys"),
        ({"track": {"place": lambda observation: observation[3]}}, "all walkers' observations"),
        ({"track": [f"key{i}" for i in range(51)]}, "at most 50"),
        ({"shaping": 3}, "shaping"),
        ({"shaping": lambda walkers: walkers.height}, "height"),
    ],
)
def test_a_mistake_is_named(options, complaint):
    with pytest.raises((ValueError, TypeError, IndexError, AttributeError), match=complaint):
        plan(Signposted(), max_frames=100, **options)
