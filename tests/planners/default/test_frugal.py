"""The default planner: each of its rules on a world that needs it, and real games."""

import math
import pickle
from dataclasses import replace

import numpy as np
import pytest
from gymnasium import spaces

import swarm_viz as sv
from swarm_viz.planners.default.features import features_of
from swarm_viz.planners.default.memory import Memory
from swarm_viz.planners.default.nearest_better import BYTE_GAPS
from swarm_viz.planners.default.route import Route
from swarm_viz.planners.default.tuning import FrugalTuning
from swarm_viz.planners.default.walkers import FrugalWalkers
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.states import StatesEnv, StatesModel, StatesWalkers


class World(sv.Simulator):
    """Observes its whole state, `(time, x)`. `rule(time, x, action)` gives x, reward and end."""

    def __init__(self, rule, space=None, show=None):
        self.rule, self.action_space = rule, space or spaces.Discrete(3)
        self.show = show or np.array

    def restart(self, seed):
        self.state = (0, 0)
        return self.show(self.state)

    def advance(self, action):
        x, reward, ended = self.rule(*self.state, action)
        self.state = (self.state[0] + 1, x)
        return self.show(self.state), reward, ended, False, {}

    def get_state(self):
        return self.state

    def set_state(self, state):
        self.state = state


def walk(time, x, action):
    return x + action - 1, float(action == 2), False


def poisoned_bait(time, x, action):
    """Bait pays at once. Then actions do nothing, and 12 steps later the game is lost."""
    if x < 0:
        return x - 1, 0.0, x == -12
    return (-1, 5.0, False) if action == 0 and time in (5, 6, 45) else (action, 1.0, False)


def plan(world, **options):
    return sv.FrugalSwarm(world, **{"seed": 0, "workers": 1, **options}).run()


def tuned(**changes):
    """Return the default planner's class, with other numbers in its tuning."""

    class Tuned(sv.FrugalSwarm):
        tuning = replace(FrugalTuning(), **changes)

    return Tuned


def group(observs, rewards=0.0, actions=0, frames=0):
    n = len(observs)
    return Population(
        StatesEnv(n, observs=np.array(observs, np.uint8)),
        StatesModel(n, actions=actions),
        StatesWalkers(n, cum_rewards=rewards, episode_frames=frames),
    )


def test_the_gaps_between_bytes_are_rounded_alike_on_every_processor():
    nearest = [float(np.float32(math.log2(1 + min(gap, 256 - gap)))) for gap in range(256)]
    assert BYTE_GAPS.tolist() == nearest


def test_it_is_the_default():
    assert sv.plan("Pong", max_frames=200, progress=False).planner == "FrugalSwarm"


@pytest.mark.parametrize(("budget", "size"), [(2_000, 18), (6_000, 54)])
def test_the_size_makes_the_budget_last_the_episode(budget, size):
    run = plan(World(walk, spaces.Discrete(60)), max_frames=budget, max_episode_frames=100)
    assert run.history.n_walkers[0] == size
    assert run.truncated
    assert run.frames <= budget


def test_a_given_or_steered_size_is_kept():
    fixed = plan(World(walk), n_walkers=7, max_frames=500, max_episode_frames=30)
    assert set(fixed.history.n_walkers) == {7}
    planner = sv.FrugalSwarm(World(walk), max_epochs=8, seed=0)
    run = planner.run(on_report=lambda report: report.epoch == 4 and planner.steer(n_walkers=40))
    assert run.settings["n_walkers"] is None
    assert list(run.history.n_walkers[4:]) == [40] * 4


def test_siblings_never_repeat_a_move():
    planner = sv.FrugalSwarm(World(walk), max_epochs=20, seed=0)
    for report in planner:
        tree = planner.search.tree
        rows = tree.rows(report.population.walkers_states.nodes)
        moves = set(zip(tree["parent"][rows], tree["action"][rows], strict=True))
        assert len(moves) == report.n_walkers


def test_it_rewinds_to_before_a_death_that_comes_late():
    options = {"max_frames": 3_000, "max_episode_frames": 100, "reward_scale": 10}
    runs = [plan(World(poisoned_bait), n_walkers=2, seed=seed, **options) for seed in (0, 5)]
    assert any(run.history.alive[:30].min() == 0 for run in runs)
    assert all(run.truncated and run.replay() == run.best_reward == 100 for run in runs)


def test_an_unavoidable_penalty_is_accepted():
    def toll(time, x, action):
        return action, -1.0 if time == 40 else 1.0, False

    run = plan(World(toll), max_episode_frames=60)
    assert (run.best_reward, run.stop_reason) == (58, "finished")


def test_a_hopeless_game_ends_the_search():
    run = plan(World(lambda time, x, action: (action, 1.0, time == 3)), max_frames=100_000)
    assert (run.best_reward, run.stop_reason) == (4, "all_dead")
    assert run.frames < 5_000


@pytest.mark.parametrize("reward", [0.0, -1.0])
def test_with_no_gains_it_still_plays_on(reward):
    world = World(lambda time, x, action: (x + action, reward, False))
    run = plan(world, max_frames=1_000, max_episode_frames=50)
    assert run.truncated
    assert run.best_reward == 50 * reward


def test_novelty_finds_a_distant_reward():
    def far_goal(time, x, action):
        return max(x + action - 1, 0), float(x == 40), x == 40

    assert plan(World(far_goal), max_frames=3_000, reward_limit=1).best_reward == 1


@pytest.mark.parametrize(
    "show",
    [
        lambda state: 0,
        lambda state: np.array(state) / 7,
        lambda state: np.eye(1_000, dtype=np.float32)[state[1]],
        lambda state: np.full((40, 30, 3), state[1] % 256, np.uint8),
    ],
    ids=["blind", "floats", "one-hot", "pixels"],
)
def test_any_observations(show):
    assert plan(World(walk, show=show), max_episode_frames=20).best_reward >= 12


def test_minimize():
    assert plan(World(walk), max_episode_frames=20, minimize=True).best_reward == 0


@pytest.mark.parametrize("high", [1.0, np.inf])
def test_continuous_actions(high):
    def push(time, x, action):
        return x + float(action[0]), float(action[0]), False

    assert plan(World(push, spaces.Box(-1, high, (1,))), max_episode_frames=20).best_reward > 18


def test_a_users_own_model_rules_and_distance():
    calls = []

    def distance(observs, others):
        calls.append(len(observs))
        return np.abs(observs - others).sum(axis=1)

    model = sv.DiscreteUniform(critic=sv.ConstantDt(2))
    run = plan(World(walk), model=model, distance_function=distance, max_episode_frames=20)
    assert calls
    assert set(run.trajectory.dt) == {2}
    assert plan(World(walk), walkers=sv.Walkers, max_episode_frames=20).best_reward >= 15


def test_twins_merge_and_a_poorer_stranger_stays():
    swarm = group([[0, 0], [0, 0], [0, 1], [90, 90]], rewards=[1.0, 1.0, 1.0, 0.9])
    walkers, random_state = FrugalWalkers(4, reward_scale=0.5), np.random.default_rng(0)
    walkers.measure(swarm, random_state)
    walkers.score(swarm)
    sources = walkers.choose(swarm, random_state)
    assert sorted(swarm.walkers_states.distances[:2] > 0) == [False, True]
    assert sources[3] == 3
    assert len({0, 1} & set(sources)) == 1


def test_a_copy_of_the_joystick_is_not_control():
    memory, parents = Memory(np.zeros((1, 2), np.uint8), FrugalTuning()), np.array([0, 0, 1, 1])
    for time in range(10):
        swarm = group([[0, 0], [1, 0], [0, 0], [1, time + 1]], actions=[0, 1, 0, 1])
        memory.observe(swarm, parents, np.zeros(4, bool))
    assert list(swarm.walkers_states.unjudged) == [2, 2, 1, 1]


@pytest.mark.parametrize(
    "change",
    [
        {"novelty_power": 0},  # Each is read by another part.
        {"habit_weight": 0},
        {"bins": 2},
        {"coordinates": 1},
        {"usual_walkers": 12},
    ],
    ids=str,
)
def test_a_planners_own_tuning_reaches_its_parts_and_its_fingerprint(change):
    def search(tuning):
        planner = sv.FrugalSwarm(World(walk, spaces.Discrete(4)), max_epochs=60, seed=0, workers=1)
        planner.tuning = tuning
        return planner.run()

    usual, ablated = search(FrugalTuning()), search(replace(FrugalTuning(), **change))
    assert not ablated.history["mean_reward"].equals(usual.history["mean_reward"])
    assert ablated.fingerprint.rules != usual.fingerprint.rules


def test_large_observations_keep_their_differences():
    features = features_of(np.eye(2_000), 256)
    assert features.shape[1] == 256
    assert len(np.unique(features, axis=0)) == 2_000


def test_waypoints_are_few_and_rewinds_deepen():
    route, random_state = Route([group([[0]])], FrugalTuning()), np.random.default_rng(0)
    line = [group([[0]], frames=time) for time in range(2_001)]
    depths, time = [], 0
    for _ in range(8):
        for walkers in line[time + 1 :]:
            route.advance(walkers, idle=False)
        assert len(route.get_state()["_camps"]) < 60
        time = int(route.rewind(line[-1], random_state).walkers_states.episode_frames[0])
        depths.append(2_000 - time)
    assert depths[0] <= 6 < 40 < depths[-1] < 120


@pytest.mark.parametrize(
    ("task", "budget", "enough"), [("CartPole-v1", 100_000, 500), ("MountainCar-v0", 5_000, None)]
)
def test_control(task, budget, enough):
    run = plan(task, max_frames=budget, reward_limit=enough)
    assert run.replay() == run.best_reward >= (enough or -199)


def test_breakout_keeps_its_lives_and_its_state_stays_small():
    planner = sv.FrugalSwarm("Breakout", max_frames=15_000, seed=0, workers=1)
    run = planner.run()
    assert run.replay() == run.best_reward >= 4
    assert planner.population.env_states.lives.min() == 5
    assert len(pickle.dumps(planner.get_state())) < 8e6


def test_workers_do_not_change_the_result():
    one, two = (plan("Qbert", max_frames=4_000, workers=workers) for workers in (1, 2))
    assert one.trajectory.equals(two.trajectory)
    assert one.best_reward > 0


def test_continuous_control_is_refined_until_the_pendulum_stays_up():
    run = sv.plan("Pendulum-v1", max_frames=30_000, seed=1, progress=False)  # It starts upright.
    assert run.best_reward > -20
