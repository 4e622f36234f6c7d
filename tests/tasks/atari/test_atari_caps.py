"""Caps on episodes mean what they mean in ale-py and Gymnasium."""

import json
import math

import gymnasium
import pytest

import swarm_viz as sv
from swarm_viz.tasks.objects.settings import differences, flattened
from swarm_viz.tasks.simulator_registry import as_simulator
from swarm_viz.tasks.specs import simulator_from_spec, with_id_caps
from tests.support.saved_runs import FIXTURES

OLD_RUN = FIXTURES / "release_1" / "atari_sticky_wave.swarm"


def rebuilt(simulator):
    return simulator_from_spec(json.loads(json.dumps(simulator.spec())))


def steps_until_truncated(simulator):
    simulator.reset(0)
    steps = [simulator.step(0)]
    while not steps[-1].truncated:
        steps.append(simulator.step(0))
    return steps


@pytest.mark.parametrize(
    ("name", "options", "limit"),
    [
        ("ALE/Pong-v5", {}, 108_000),
        ("Pong-v4", {"max_episode_steps": -1}, 108_000),
        ("Pong-v0", {"max_episode_frames": math.inf}, None),
        ("ALE/Pong-v5", {"max_episode_frames": 2e5}, 200_000),
        ("ALE/Pong-v5", {"max_episode_steps": 100}, 400),
        ("Pong", {}, None),
    ],
)
def test_an_id_has_its_registered_cap_and_a_file_keeps_any_cap(name, options, limit):
    game = sv.AtariEnvironment(name, **options)
    assert game.episode_limit == rebuilt(game).episode_limit == limit


def test_an_id_truncates_at_its_cap():
    game = sv.AtariEnvironment("ALE/Pong-v5")
    game._frames = 107_990
    step = game.step(0, dt=10)
    assert (step.info["frames"], step.truncated) == (10, True)


def test_no_cap_stays_no_cap_in_an_env():
    made = gymnasium.make("ALE/Pong-v5", max_num_frames_per_episode=None)
    assert rebuilt(as_simulator(made)).episode_limit is None
    assert sv.make_atari("Pong-v4", max_frames=None).unwrapped.game.episode_limit is None


@pytest.mark.parametrize(
    "make",
    [
        lambda: sv.AtariEnvironment("Pong-v4", max_episode_steps=9),
        lambda: sv.GymEnvironment("ALE/Pong-v5", max_episode_steps=9),
        lambda: sv.GymEnvironment(sv.make_atari("Pong", max_episode_steps=9)),
    ],
    ids=["random skip", "gym id", "make_atari"],
)
def test_max_episode_steps_counts_steps_also_after_a_restore_and_from_a_file(make):
    simulator = make()
    steps = steps_until_truncated(simulator)
    assert len(steps) == len(steps_until_truncated(rebuilt(simulator))) == 9
    assert not simulator.step(0, steps[2].state, dt=5).truncated
    held = simulator.step(0, steps[2].state, dt=50)
    assert held.truncated
    assert held.info["frames"] == sum(step.info["frames"] for step in steps[3:])


def test_a_file_of_release_1_is_uncapped_and_matches_the_call_that_wrote_it():
    def differ(there, **options):
        here = flattened(sv.AtariEnvironment(there["options"]["name"], **options).spec())
        return list(differences(with_id_caps(flattened(there), here), here))

    old = sv.load(OLD_RUN).task.spec
    uncapped = simulator_from_spec(old)
    assert uncapped.episode_limit is None
    assert differ(old) == differ(old, max_episode_frames=math.inf) == []
    cap = ["options.max_episode_frames"]
    assert differ(old, max_episode_frames=500) == differ(uncapped.spec()) == cap


def test_a_run_of_release_1_is_still_a_start():
    options = {"max_frames": 100, "seed": 0, "workers": 1, "progress": False}
    run = sv.plan("MsPacman-ram-v0", start=OLD_RUN, **options)
    assert run.replay() >= sv.load(OLD_RUN).best_reward
