"""The algorithm's package runs alone, and its loop tells observers what happens."""

import subprocess
import sys
from collections import deque
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from swarm_viz.swarm import loop
from swarm_viz.swarm.limits import Limits, Stopwatch
from swarm_viz.swarm.observer import LatestMoves, Observer
from swarm_viz.swarm.scoring import ALONG_PATH
from swarm_viz.swarm.search import Search
from swarm_viz.swarm.states import StatesEnv, StatesModel
from swarm_viz.swarm.walkers import Walkers
from swarm_viz.swarm.wave import Wave


class Street:
    """Each step to the right pays 1."""

    action_space = SimpleNamespace(shape=(), dtype=int)
    scoring = ALONG_PATH
    frames_per_step = 1
    frames_per_restore = 0

    def reset(self, batch_size=1):
        return StatesEnv(batch_size, observs=np.zeros((batch_size, 1)), frames=0)

    def step(self, model_states, env_states):
        steps = model_states.actions
        return StatesEnv(len(steps), observs=env_states.observs + steps[:, None], rewards=steps)


class Coin:
    def __init__(self, random_state):
        self.random_state = random_state

    def predict(self, population):
        return StatesModel(population.n, actions=self.random_state.integers(2, size=population.n))


def begun_wave(**limits):
    random_state = np.random.default_rng(0)
    wave = Wave(Coin(random_state), Walkers(20))
    wave.search = Search(Street(), Limits(**limits), lambda street: wave.model)
    wave.random_state = random_state
    wave.clock = Stopwatch()
    loop.begin(wave)
    return wave


def test_the_wave_beats_chance_and_counts_its_frames():
    wave = begun_wave(max_epochs=100)
    *_, report = loop.play(wave)
    assert (report.frames, wave.stop_reason) == (2000, "max_epochs")
    assert wave.search.best_line()["action"].sum() == report.best_reward > 70


def test_it_loads_nothing_else_of_the_package():
    code = (
        "import sys; from tests.swarm.test_loop import begun_wave, loop\n"
        "list(loop.play(begun_wave(max_epochs=3)))\n"
        "print(*sorted({n.split('.')[1] for n in sys.modules if n.startswith('swarm_viz.')}))"
    )
    root = Path(__file__).parents[2]
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=root, text=True).split()
    assert "swarm" in loaded
    assert not {"tasks", "runs", "planners", "experiments", "view"} & set(loaded)


def test_observers_hear_each_epoch_in_order():
    heard = []

    class Listener(Observer):
        def __getattribute__(self, name):
            return lambda *arguments: heard.append(name)

    list(loop.play(begun_wave(max_epochs=2), [Listener()]))
    epoch = ["between_epochs", "before_epoch", "on_move", *["on_phase"] * 4, "on_epoch"]
    assert heard == [*epoch, *epoch, "between_epochs", "on_stop"]


def test_an_observer_keeps_dead_branches_and_changes_nothing_else():
    alone = begun_wave(max_epochs=200)
    watched = begun_wave(max_epochs=200)
    deque(loop.play(alone), maxlen=0)  # Whoever holds reports holds their moves too.
    deque(loop.play(watched, [LatestMoves(4000)]), maxlen=0)
    assert len(alone.search.tree) < len(watched.search.tree) == 4001
    assert np.array_equal(alone.search.best_line()["id"], watched.search.best_line()["id"])
