"""No search, check, view or worker changes what belongs to the user."""

import random
import signal
import threading
import warnings
from contextlib import suppress

import gymnasium
import numpy as np
import pytest

import swarm_viz as sv
from tests.support import toys
from tests.support.corridor import Corridor
from tests.support.saved_runs import plan

NOTEBOOK = """
import gymnasium, numpy as np, swarm_viz as sv

class Count:
    def __init__(self, steps):
        self.steps = steps

    def pay(self):
        return PAY

class Paid(sv.Simulator):
    action_space = gymnasium.spaces.Discrete(2)

    def restart(self, seed):
        self.count = Count(0)
        return np.zeros(1)

    def advance(self, action):
        self.count = Count(self.count.steps + 1)
        return np.array([self.count.steps]), self.count.pay(), self.count.steps == 10, False, {}

    def get_state(self):
        return self.count

    def set_state(self, state):
        self.count = state

class PaidEnv(gymnasium.Env):
    action_space = gymnasium.spaces.Discrete(2)
    observation_space = gymnasium.spaces.Discrete(11)

    def reset(self, seed=None, options=None):
        self.count = Count(0)
        return 0, {}

    def step(self, action):
        self.count.steps += 1
        return self.count.steps, self.count.pay(), self.count.steps == 10, False, {}

def wrapped():
    env = gymnasium.make("CartPole-v1", max_episode_steps=10)
    return gymnasium.wrappers.TransformReward(env, lambda reward: PAY)
"""

SEARCHES = {
    "alone": lambda task: plan(task, max_frames=300),
    "workers": lambda task: plan(task, max_frames=300, workers=2),
    "feed": lambda task: sv.Feed(task, max_frames=300, workers=1).run(),
    "islands": lambda task: sv.DistributedSwarm(
        lambda: sv.Swarm(task, n_walkers=4), max_frames=300, workers=1
    ).run(),
}


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("kind", ["Paid", "PaidEnv", "wrapped"])
def test_a_class_from_a_notebook_goes_on_seeing_its_globals(kind, search):
    cell = {"__name__": "__main__", "PAY": 0}
    exec(NOTEBOOK, cell)
    task = cell[kind]() if kind == "Paid" else sv.GymEnvironment(cell[kind]())
    methods = dict(vars(cell["Count"]))
    for cell["PAY"], how in ((1, search), (2, "alone"), (3, "feed")):
        run = SEARCHES[how](task)
        assert run.best_reward == run.replay() == 10 * cell["PAY"]
    assert vars(cell["Count"])["pay"] is methods["pay"]


def test_a_copy_of_a_closure_belongs_to_the_copy():
    corridor = Corridor()
    corridor.render = lambda: np.full((2, 2, 3), corridor.position, np.uint8)
    run = plan(corridor, max_frames=100)
    copy = run.task.new_simulator()
    copy.set_state(9)
    assert (copy.render()[0, 0, 0], corridor.position) == (9, 0)


def pendulum():
    return gymnasium.make("Pendulum-v1")


@pytest.mark.parametrize(
    "make",
    [
        pendulum,
        toys.Coins,
        lambda: gymnasium.make("Hopper-v5"),
        lambda: gymnasium.make("LunarLander-v3"),
        lambda: gymnasium.make("ale_py:ALE/Pong-v5"),
        lambda: sv.wrap_deepmind(sv.make_atari("PongNoFrameskip-v4")),
    ],
)
def test_an_env_in_mid_episode_is_untouched(make):
    env, twin = make(), make()
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(12)]
    for each in (env, twin):
        each.reset(seed=3)
        for action in actions[:6]:
            each.step(action)
    with suppress(ValueError):  # Box2D, and an action that sticks, may be refused.
        plan(env, max_frames=60).replay(env)
    sv.check_simulator(env, steps=5)
    for action in actions[6:]:
        np.testing.assert_equal(env.step(action)[:4], twin.step(action)[:4])


def test_a_simulator_is_put_back():
    walk = toys.Walk()
    walk.reset(seed=5)
    walk.step(2, dt=4)
    before = (walk.get_state(), set(vars(walk)))
    plan(walk, max_frames=100).replay(walk)
    sv.check_simulator(walk)
    sv.compare("swarm", walk, 1, max_frames=100, workers=1, progress=False)
    assert (walk.get_state(), set(vars(walk))) == before


def test_the_process_is_left_as_it_was(tmp_path):
    def process():
        dice = random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
        hooks = signal.getsignal(signal.SIGINT), list(warnings.filters), np.geterr()
        return dice, hooks, threading.active_count()

    def work():
        plan("CartPole-v1", max_frames=100, checkpoint=tmp_path / "a").to_gif(tmp_path / "a.gif")
        sv.minimize(np.sum, [(0, 1)], max_frames=100, progress=False)

    work()  # Imports add warning filters.
    before = process()
    work()
    assert process() == before


@pytest.mark.browser
def test_a_feed_leaves_the_settings_of_a_notebook_alone(lab, browser):
    from tests.support.browser import Notebook

    code = """
import holoviews as hv, panel as pn, swarm_viz as sv
from bokeh.settings import settings
from IPython.utils.capture import capture_output
def seen():
    with capture_output() as shown:
        display(hv.Curve([1, 2]))
    kinds = [sorted(output.data) for output in shown.outputs]
    return pn.config.comms, settings.simple_ids(), hv.Store.current_backend, kinds
def is_left_alone():
    before = seen()
    with capture_output():
        sv.watch("CartPole-v1", max_frames=100)
    return seen() == before
hv.extension("bokeh", logo=False)
pn.extension()
"""
    with Notebook(lab, browser) as notebook:
        assert notebook.evaluate("is_left_alone()", code) is True
