"""The default planner for continuous actions, and MPPI and CEM."""

from dataclasses import replace
from itertools import pairwise

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import swarm_viz as sv
from swarm_viz.planners.control.network import Network
from swarm_viz.planners.control.tuning import ControlTuning
from swarm_viz.planners.default.route import time_of
from swarm_viz.planners.online.cem import coloured_noise

QUIET = {"seed": 0, "workers": 1, "progress": False}
CAREFUL = ControlTuning().careful


class Cart(sv.Environment):
    """Speed pays, but brakes are weak, and a cart that gets too fast leaves the track for good."""

    action_space = spaces.Box(-1, 1, (1,))

    def __init__(self, unit=1.0):
        self.unit = unit

    def reset(self, batch_size=1):
        return sv.StatesEnv(batch_size, states=np.zeros((batch_size, 2)))

    def step(self, model_states, env_states):
        speed, push = env_states.states.T
        push = 0.9 * push + 0.1 * model_states.actions[:, 0]
        speed = speed + 0.1 * push
        states = np.column_stack([speed, push])
        return sv.StatesEnv(
            len(speed), states=states, rewards=self.unit * (1 + speed), terminals=abs(speed) > 1
        )


@pytest.mark.parametrize(
    ("task", "options", "planner"),
    [
        ("Pendulum-v1", {}, "ControlSwarm"),
        (Cart, {}, "ControlSwarm"),
        ("Pendulum-v1", {"model": None, "accumulate_rewards": True}, "ControlSwarm"),
        ("Pendulum-v1", {"planner": "FrugalSwarm"}, "FrugalSwarm"),
        ("MountainCarContinuous-v0", {}, "FrugalSwarm"),
        ("CartPole-v1", {}, "FrugalSwarm"),
    ],
)
def test_the_default_planner_suits_the_task(task, options, planner):
    assert sv.plan(task, max_frames=100, **QUIET, **options).planner == planner


@pytest.mark.parametrize("planner", ["control", "mppi", "cem"])
def test_the_contract_is_kept(planner):
    sv.check_planner(planner, "Pendulum-v1", max_frames=700)


@pytest.mark.parametrize("planner", ["default", "mppi", "cem"])
def test_a_pendulum_is_swung_up_and_plain_gymnasium_agrees(planner):
    run = sv.plan("Pendulum-v1", planner=planner, max_frames=20_000, **QUIET)
    env, moves = gymnasium.make("Pendulum-v1"), run.trajectory
    env.reset(seed=0)
    steps = [env.step(action) for action in np.repeat(moves.action.to_numpy(), moves.dt)]
    assert len(steps) == 200
    assert sum(step[1] for step in steps) == pytest.approx(run.best_reward)
    assert run.best_reward > -400  # Hanging costs over 1,000.


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_foresight_brakes_in_time_whatever_the_unit_of_reward(unit):
    run = sv.plan(Cart(unit), max_frames=20_000, max_episode_frames=150, **QUIET)
    assert run.truncated
    assert run.replay() > 1.3 * 150 * unit  # Standing still earns 1 a step.


def test_the_last_frames_go_into_the_end_of_the_best_line():
    planner = sv.ControlSwarm("Pendulum-v1", n_walkers=8, max_frames=3_000, seed=0, workers=1)
    times = [time_of(planner.population) for phase in planner.phases() if phase is sv.Phase.MOVE]
    restarts = [after for before, after in pairwise(times) if after < before]
    assert restarts and min(restarts) > 80
    assert planner.result().truncated


def test_a_careful_swarm_lowers_its_noise_as_the_budget_tightens():
    planner = sv.ControlSwarm(Cart(), max_frames=10, max_episode_frames=100, seed=0, workers=1)
    planner.run()
    start = planner.attempts.start
    paces = [planner.attempts.pace(start, frames, CAREFUL, 20) for frames in (1e3, 2e4, 1e5)]
    sizes, noises = zip(*((size, profile.noise) for size, profile in paces), strict=True)
    assert sizes == (10, 37, 187)
    assert CAREFUL.low_budget_noise == noises[0] < noises[1] < noises[2] == CAREFUL.noise


def test_the_noise_shrinks_where_effort_costs():
    pytest.importorskip("mujoco")
    planner = sv.ControlSwarm("Reacher-v5", max_frames=10_000, seed=0, workers=1)
    assert planner.run().best_reward > -9  # No torque at all scores -9.5.
    assert planner.model.foresight.noise < 0.5


@pytest.mark.parametrize(
    "change",
    [
        {"smoothness": 0},  # Each is read by another part.
        {"elite_share": 0.5},
        {"value_steps": 1},
        {"hidden_units": 4},
        {"usual_walkers": 12},
        {"bold": CAREFUL},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_planners_own_tuning_reaches_its_parts_and_its_fingerprint(change):
    def search(tuning):
        planner = sv.ControlSwarm(Cart(), max_epochs=10, seed=0)
        planner.tuning = tuning
        return planner.run()

    usual, ablated = search(ControlTuning()), search(replace(ControlTuning(), **change))
    assert not ablated.history["mean_reward"].equals(usual.history["mean_reward"])
    assert ablated.fingerprint.rules != usual.fingerprint.rules


def test_minimize_seeks_low_scores():
    run = sv.plan(Cart(), minimize=True, max_frames=3_000, max_episode_frames=10, **QUIET)
    assert run.replay() < 9.5


def test_without_a_budget_it_ends_and_its_size_can_be_fixed():
    run = sv.ControlSwarm(Cart(), n_walkers=7, max_episode_frames=10, seed=0).run()
    assert (run.stop_reason, set(run.history.n_walkers)) == ("finished", {7})


def test_foresight_can_be_plotted():
    run = sv.plan(Cart(), max_frames=1_000, max_episode_frames=40, **QUIET)
    assert np.ptp(sv.plots.histogram(run, quantity="foresight").edges) > 0


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: sv.ControlSwarm("CartPole-v1"), "actions are a Box"),
        (lambda: sv.plan("Pendulum-v1", model=sv.ContinuousUniform), '`model`.*planner="Frugal'),
        (lambda: sv.plan("Pendulum-v1", accumulate_rewards=False), "`accumulate_rewards`"),
        (lambda: sv.MPPI("Pendulum-v1", model=sv.ContinuousUniform), "leave out `model`"),
        (lambda: sv.CEM("Pendulum-v1", hold=0), "hold must be at least 1"),
    ],
)
def test_what_does_not_fit_is_refused(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


def test_the_network_learns_a_curve_and_can_change_its_units():
    random_state = np.random.default_rng(0)
    network = Network(2, 1, random_state, ControlTuning())
    inputs = random_state.standard_normal((128, 2)).astype(np.float32)
    targets = inputs[:, :1] * inputs[:, 1:]
    for _ in range(300):
        network.train(inputs, targets, 3e-3)
    network.rescale(np.array([2.0]), np.array([5.0]))
    assert np.mean((network.predict(inputs) - (2 * targets + 5)) ** 2) < 0.05


def test_coloured_noise_is_standard_and_smooth():
    noise = coloured_noise((4_000, 10, 1), 1.0, np.random.default_rng(0))
    assert noise.var() == pytest.approx(1, abs=0.05)
    assert np.mean(noise[:, 1:] * noise[:, :-1]) > 0.2
