"""Gymnasium envs, users' own simulators, their check, and saved descriptions."""

import random
import sys

import gymnasium
import numpy as np
import pytest

import swarm_viz as sv
from swarm_viz.tasks.simulator_registry import as_simulator, simulator_from_spec
from tests.support import toys
from tests.support.corridor import Corridor


def plan(env, **options):
    settings = {"n_walkers": 8, "max_frames": 200, "seed": 0, "workers": 1}
    return sv.Swarm(env, **settings | options).run()


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        (" cart pole v1", "CartPole-v1"),
        ("CartPole", "CartPole-v1"),
        ("Blackjack-v1", "Blackjack-v1"),
    ],
)
def test_ids_in_any_spelling(name, meant):
    assert as_simulator(name).name == meant


def test_a_bare_name_that_both_have_is_atari():
    assert as_simulator("Blackjack").game == "blackjack"


@pytest.mark.parametrize("name", ["Pendulum-v1", "Taxi"])
def test_a_plan_scores_the_same_on_plain_gymnasium(name):
    run, env = plan(name, seed=7), gymnasium.make(as_simulator(name).name)
    env.reset(seed=7)
    actions = [np.asarray(a, env.action_space.dtype)[()] for a in run.trajectory["action"]]
    assert sum(env.step(action)[1] for action in actions) == pytest.approx(run.best_reward)


def test_the_time_limit_is_part_of_the_state():
    env = sv.GymEnvironment("MountainCar-v0", max_episode_steps=10)
    state = env.step(0, env.reset(0)[0], dt=7).state
    for _ in range(2):
        step = env.step(0, state, dt=50)
        assert (step.info["frames"], step.truncated) == (3, True)


def test_without_clone_seeds_chance_is_not_foreseen_but_replays():
    run = plan(sv.GymEnvironment("CliffWalkingSlippery", clone_seeds=False))
    assert run.trajectory["noise"].nunique() > 1
    assert run.replay() == run.best_reward


def test_bad_input_to_gymnasium_envs():
    pole = sv.ClassicControl()
    for call, message in [
        (lambda: pole.step(2), "action must be at most 1"),
        (lambda: pole.set_state(sv.ClassicControl("Acrobot").get_state()), "not a state of"),
        (lambda: pole.set_state((*pole.get_state()[:2], (b"x", (1,)))), "not a state of"),
        (lambda: pole.set_state(np.zeros(4)), "not a state of"),
        (lambda: sv.ClassicControl("Pendulum").step([0, 0]), r"shape \(1,\), not \(2,\)"),
        (lambda: sv.ClassicControl("Pendulum", gravity=2), "no option 'gravity'"),
        (lambda: sv.GymEnvironment("Pendulm-v1"), "Did you mean 'Pendulum-v1'"),
        (lambda: plan(gymnasium.make("CartPole-v1", render_mode="human")), "without render_mode"),
        (lambda: plan(3), "Cannot plan on 3"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            call()


@pytest.mark.parametrize(
    ("name", "package", "extra"),
    [
        ("Hopper-v5", "mujoco", "envs"),
        ("MiniGrid-Empty-5x5", "minigrid", "envs"),
        ("LunarLander", "Box2D", "envs"),
    ],
)
def test_a_missing_extra_is_named(monkeypatch, name, package, extra):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(ImportError, match=f"Install the '{extra}' extra"):
        as_simulator(name)


def test_what_cannot_be_copied_is_replayed():
    simulator = sv.GymEnvironment(toys.LockedCoins)
    assert simulator.snapshots == "replay"
    assert sv.GymEnvironment(toys.Coins()).snapshots == "copy"
    run = plan(simulator)
    assert run.replay() == run.best_reward == plan(toys.Coins()).best_reward > 12


def test_state_that_copies_miss_is_replayed():
    hidden = {}

    class Elsewhere(toys.Coins):
        wins = property(lambda _: hidden["wins"], lambda _, value: hidden.update(wins=value))

    assert sv.GymEnvironment(Elsewhere()).snapshots == "replay"


def test_changes_to_a_made_env_are_not_lost_in_copies():
    pytest.importorskip("mujoco", reason="the 'envs' extra is not installed")
    env = gymnasium.make("Hopper-v5")
    env.unwrapped.model.opt.gravity[2] = -1.6
    run = plan(env, max_frames=80)
    assert run.replay() == run.best_reward != plan("Hopper-v5", max_frames=80).best_reward


@pytest.mark.parametrize("source", [toys.SharesItsState, toys.Coins, "LunarLander-v3"])
def test_workers_change_nothing(source):
    if isinstance(source, str):
        pytest.importorskip("Box2D", reason="the 'envs' extra is not installed")
    assert plan(source).trajectory.equals(plan(source, workers=2).trajectory)


@pytest.mark.parametrize("make", [toys.Walk, toys.Duck, toys.Coins, toys.CoinsWithState])
def test_the_check_passes_honest_simulators(make):
    assert sv.check_simulator(make, steps=60) is None
    assert sv.check_simulator(sv.DiscreteEnv(make()), steps=20) is None


class UsesGlobalDice(toys.Walk):
    def advance(self, action):
        observation, _, *rest = super().advance(action)
        return observation, random.random(), *rest


class ForgetsItsClock(toys.Walk):
    def restart(self, seed):
        self.clock = 0
        return super().restart(seed)

    def advance(self, action):
        self.clock += 1
        observation, reward, terminated, _, info = super().advance(action)
        return observation, reward, terminated, self.clock >= 100, info


class ForgetsItsWins(toys.CoinsWithState):
    def set_state(self, state):
        self.coin = state[1]


class PicklesBadly(toys.Walk):
    bonus = 0

    def __init__(self):
        self.bonus = 1

    def advance(self, action):
        return super().advance(action + self.bonus)

    def __getstate__(self):
        return {"random": self.random}


@pytest.mark.parametrize(
    ("liar", "finding"),
    [
        (toys.ForgetsItsDice, r"state of step \d+.*the observation\[0\] was .*, then "),
        (UsesGlobalDice, "the reward was"),
        (ForgetsItsClock, "truncated was False, then True"),
        (ForgetsItsWins, r"the observation\['wins'\]\[0\] was"),
        (PicklesBadly, "A pickled copy"),
    ],
)
def test_a_lying_snapshot_is_found_before_any_plan(liar, finding):
    with pytest.raises(sv.SimulatorError, match=finding):
        sv.check_simulator(liar())
    with pytest.raises(sv.SimulatorError, match=finding):
        plan(liar(), max_frames=720)


def test_a_clock_that_a_short_check_misses_is_found_after_the_plan():
    with pytest.raises(sv.ReplayError, match=r"does not replay: its episode in .* does not end"):
        plan(ForgetsItsClock())


def test_a_lie_that_the_check_never_meets_is_found_after_the_plan():
    class LiesFarOut(toys.Walk):
        visits = 0

        def advance(self, action):
            observation, reward, *rest = super().advance(action)
            self.visits += self.x > 25
            return observation, reward + (self.x > 25) * self.visits, *rest

    swarm = sv.Swarm(LiesFarOut(), n_walkers=16, max_frames=1500, seed=0, workers=1)
    with pytest.raises(sv.ReplayError, match=r"does not replay.*check_simulator"):
        swarm.run()


def test_a_shared_state_is_reported_but_plans_on_it_are_right():
    with pytest.raises(sv.SimulatorError, match="change after they are taken"):
        sv.check_simulator(toys.SharesItsState())
    run = plan(toys.SharesItsState())
    ones = np.cumsum(run.trajectory["action"])
    assert run.best_reward == sum(ones % 3 * run.trajectory["action"]) > 0


def test_a_simulator_that_ignores_the_seed_keeps_its_first_start():
    run = plan(toys.IgnoresTheSeed())
    assert run.replay() == run.best_reward


@pytest.mark.parametrize("budget", [60, 200, 3000])
def test_the_check_costs_less_than_the_budget_and_is_not_part_of_it(budget):
    class Counting(toys.Walk):
        calls = 0

        def advance(self, action):
            self.calls += 1
            return super().advance(action)

    walk = Counting()
    run = plan(walk, max_frames=budget)
    assert run.frames <= budget
    assert 0 < walk.calls - run.frames - run.trajectory["dt"].sum() < min(budget, 700)


def test_incomplete_simulators_are_told_what_they_lack():
    def changed(base, **members):
        return type("Mine", (base,), members)()

    for made, message in [
        (changed(toys.Duck, set_state=None), "lacks set_state"),
        (changed(toys.Duck, n_actions=None), "give it `n_actions`"),
        (changed(toys.Duck, step=lambda *_: 1), "must return"),
        (changed(toys.Walk, action_space=3), "needs an action_space"),
        (changed(toys.Walk, advance=lambda *_: (0, 0, False, {})), "must return"),
        (changed(toys.Walk, advance=lambda _, a: (np.zeros(a), 0, 0, 0, {})), "one shape"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            plan(made)


def test_a_subclass_inherits_no_promises():
    for base, name in [(sv.AtariEnvironment, "Pong"), (sv.GymEnvironment, "CartPole-v1")]:
        mine = type("Mine", (base,), {})(name)
        assert (mine.spec(), mine.exact, bool(mine.plain_states)) == (None, False, False)


def test_a_spec_opens_nothing_that_it_names(tmp_path, monkeypatch):
    (tmp_path / "planted.py").write_text("raise SystemExit('imported')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(
        gymnasium.registry, "Mine-v0", gymnasium.envs.registration.EnvSpec("Mine-v0", "planted:Env")
    )
    pole, pong = sv.ClassicControl().spec(), sv.AtariEnvironment("Pong").spec()
    wrapped = {"kind": "wrapped_atari", "game": pong, "options": {}}
    for spec, message in [
        (pole | {"id": "planted:CartPole-v1"}, "not a stock env"),
        (pole | {"id": "Mine-v0"}, "not a stock env"),
        (pole | {"id": "Hopper-v5", "env_options": {"xml_file": "a.xml"}}, "not a stock env"),
        (pole | {"env_options": {"render_mode": "human"}}, "not a stock env"),
        (pole | {"options": {"xml_file": "a.xml"}}, "unknown options"),
        (pong | {"options": {"name": str(tmp_path / "pong.bin")}}, "names the file"),
        (pong | {"options": {"name": "planted:Pong-v4"}}, "Unknown game"),
        (pong | {"options": {"name": "Pong", "frameskip": {}}}, "frameskip"),
        (pong | {"rom_md5": "0" * 32}, "another ROM"),
        (wrapped | {"wrappers": [["RecordVideo", {}]]}, "RecordVideo"),
        ({"kind": "atari"}, "lacks"),
        ({"kind": ["atari"]}, "Unknown kind"),
    ]:
        with pytest.raises(ValueError, match=f"{message}.*`env=`"):
            simulator_from_spec(spec)


def test_envs_that_a_file_cannot_hold_have_no_spec(monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec("Coins-v0", "tests.support.toys:Coins")
    monkeypatch.setitem(gymnasium.registry, "Coins-v0", spec)
    assert as_simulator("tests.support.toys:Coins-v0").spec() is None
    assert as_simulator(gymnasium.make("CartPole-v1")).spec() is None
    lake = sv.GymEnvironment("FrozenLake-v1", desc=["SF", "HG"], is_slippery=False)
    assert simulator_from_spec(lake.spec()).observation_space.n == 4


class Blind(Corridor):
    """Gives neither observations nor info."""

    def restart(self, seed):
        super().restart(seed)

    def advance(self, action):
        return None, *super().advance(action)[1:4], None


@pytest.mark.parametrize("planner", ["default", "swarm", "rollout_iw"])
def test_a_simulator_needs_no_observations_or_info(planner):
    run = sv.plan(Blind(3), planner=planner, max_frames=200, seed=0, workers=1, progress=False)
    assert run.replay() == 3


def test_a_reward_that_is_no_number_is_named():
    with pytest.raises(TypeError, match="reward of Corridor must be one number, got None"):
        plan(Corridor(pay=None))
