"""One contract, over every kind of simulator."""

import json
import pickle
from functools import partial

import cloudpickle
import gymnasium
import numpy as np
import pytest

import swarm_viz as sv
from swarm_viz.tasks.simulator_registry import as_simulator, simulator_from_spec
from swarm_viz.tasks.simulators.batches import Move, detached, play_move, start_episode
from swarm_viz.tasks.simulators.differences import difference
from tests.support import toys

STOCK = {
    "": [
        *("Qbert", "MsPacman-ram-v0", "Breakout-v4", "yars_revenge"),
        *("CartPole-v1", "MountainCar-v0", "MountainCarContinuous-v0", "Acrobot-v1", "Pendulum-v1"),
        *("FrozenLake8x8-v1", "Taxi", "CliffWalkingSlippery", "Blackjack-v1"),
    ],
    "minigrid": ["MiniGrid-DoorKey-5x5-v0", "MiniGrid-Dynamic-Obstacles-5x5-v0", "BabyAI-GoToObj"],
    "mujoco": ["Hopper-v5", "Ant-v5", "Reacher-v5"],
    "Box2D": ["LunarLander-v3"],
    "griddly": ["GDY-Sokoban-v0"],
}
OTHERS = {
    "colour averaging": partial(sv.AtariEnvironment, "Pong", obs_type="grey", color_averaging=True),
    "deepmind": lambda: sv.wrap_deepmind(sv.make_atari("Breakout"), epsilon=0.3, normalize=True),
    "classic": sv.ClassicControl,
    "parallel": partial(sv.ParallelEnvironment, "Taxi", n_workers=1, is_rainy=True),
    "replayed": partial(sv.GymEnvironment, "Pendulum-v1", snapshots="replay"),
    "unknown wrapper": lambda: gymnasium.wrappers.TimeAwareObservation(
        gymnasium.make("Acrobot-v1")
    ),
    "subclass": toys.Walk,
    "shared state": toys.SharesItsState,
    "duck": toys.Duck,
    "plain env": toys.Coins,
    "env with state": toys.CoinsWithState,
}
NEEDS = {name: package for package, names in STOCK.items() for name in names}


@pytest.fixture(scope="module", params=[*NEEDS, *OTHERS])
def simulator(request):
    if NEEDS.get(request.param):
        pytest.importorskip(NEEDS[request.param], reason="its extra is not installed")
    with as_simulator(OTHERS.get(request.param, lambda: request.param)()) as made:
        yield made


def some_actions(simulator, count):
    space = detached(simulator.action_space)
    space.seed(5)
    return [space.sample() for _ in range(count)]


def unbroken_line(simulator):
    """Return the moves of an episode that never restores, and what came of each."""
    state, _ = start_episode(simulator, 3)
    line = []
    for action in some_actions(simulator, 12):
        step = detached(simulator.step(action, dt=2))
        line.append((Move(state, action, 2), step))
        state = step.state
        if step.terminated or step.truncated:
            break
    return line


def assert_restores(simulator, line):
    for move, expected in [*reversed(line), *line[::3]]:
        step = play_move(simulator, move)
        assert difference("step", expected[1:5], step[1:5]) is None
        assert step.info["frames"] == expected.info["frames"] <= 2 * simulator.frames_per_step


def test_a_step_depends_on_its_state_and_action_alone(simulator):
    assert_restores(simulator, unbroken_line(simulator))


def test_states_restore_in_a_copy_and_in_a_rebuilt_simulator(simulator):
    line = pickle.loads(cloudpickle.dumps(unbroken_line(simulator)))
    assert_restores(pickle.loads(cloudpickle.dumps(simulator)), line)
    if (spec := simulator.spec()) is not None:
        rebuilt = simulator_from_spec(json.loads(json.dumps(spec, allow_nan=False)))
        assert rebuilt.spec() == spec
        assert_restores(rebuilt, line)


def test_only_users_own_objects_lack_a_spec(simulator, request):
    described = [*NEEDS, "colour averaging", "deepmind", "classic", "parallel", "replayed"]
    assert (simulator.spec() is not None) == (
        request.node.callspec.params["simulator"] in described
    )


def test_observations_encode_as_numbers_of_one_shape(simulator):
    first = simulator.encode(simulator.reset(1)[1])
    later = simulator.encode(simulator.step(some_actions(simulator, 1)[0]).observation)
    assert first.shape == later.shape
    assert first.size > 0
    assert first.dtype.kind in "uif"


def test_a_plan_replays(simulator):
    run = sv.Swarm(simulator, n_walkers=6, max_frames=240, seed=2, workers=1).run()
    assert len(run.trajectory) > 0
    assert run.replay() == run.best_reward


@pytest.mark.filterwarnings("ignore:MuJoCo found no OpenGL")
def test_drawing_gives_a_picture_and_changes_nothing(simulator):
    pytest.importorskip("pygame", reason="the 'envs' extra is not installed")
    line = unbroken_line(simulator)
    simulator.set_state(detached(line[-1][0].state))
    picture = simulator.render()
    step = simulator.step(line[-1][0].action, dt=2)
    assert difference("step", line[-1][1][1:5], step[1:5]) is None
    if picture is None:
        if NEEDS.get(simulator.name) == "mujoco":
            pytest.skip("there is no OpenGL")
        assert simulator.spec() is None
    else:
        assert (picture.ndim, picture.shape[2], picture.dtype) == (3, 3, np.uint8)
        cloudpickle.dumps(simulator)  # pygame's surfaces must not get in the way.


def test_continuous_actions_replay_on_plain_gymnasium():
    run = sv.plan("Pendulum-v1", max_frames=3_000, seed=0, progress=False)
    env = gymnasium.make("Pendulum-v1")
    env.reset(seed=0)
    score = sum(env.step(action)[1] for action in run.transitions().action)
    assert score == pytest.approx(run.best_reward, rel=1e-9)
