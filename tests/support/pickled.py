"""What release 2 wrote `fixtures/release_2/pickles` from, by `write()`."""

import pickle
from pathlib import Path
from types import SimpleNamespace

import gymnasium
import numpy as np

import swarm_viz as sv

FOLDER = Path(__file__).parents[1] / "fixtures" / "release_2" / "pickles"


class Tally(gymnasium.Env):
    """An env whose snapshot holds a class by value, one of our objects, and another env."""

    action_space = gymnasium.spaces.Discrete(2)
    observation_space = gymnasium.spaces.Box(-99, 99, (1,))

    def reset(self, seed=None, options=None):
        class Count:
            total = 0

        super().reset(seed=seed)
        self.count = Count()
        self.box = sv.Bounds(high=50, low=-50)
        self.parts = [gymnasium.Env()]
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.count.total += int(action)
        return np.float32([self.count.total]), float(self.count.total), False, False, {}


class Boxed(sv.Environment):
    """A batched world whose states are no plain data."""

    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, batch_size=1):
        return self._states(np.zeros(batch_size))

    def step(self, model_states, env_states):
        return self._states(env_states.observs[:, 0] + model_states.actions)

    def _states(self, totals):
        states = np.array([SimpleNamespace(total=float(total)) for total in totals])
        return sv.StatesEnv(len(totals), states=states, observs=totals[:, None], rewards=totals)


def bowl(points):
    return ((points - 1) ** 2).sum(axis=1)


def ask_tell_options():
    walkers = sv.Walkers(n_walkers=4, minimize=True, critic=sv.VisitCountCritic())
    return {
        "minimizer": {"planner": sv.Minimizer, "model": sv.CMAES, "n_walkers": 4},
        "swarm": {"planner": sv.Swarm, "model": sv.NormalContinuous, "n_walkers": 4},
        "walkers": {"walkers": walkers},
        "frugal": {"planner": sv.FrugalSwarm, "n_walkers": 4},
        "step": {"planner": sv.StepSwarm, "n_walkers": 4},
    }


def write():
    FOLDER.mkdir(exist_ok=True)
    for name, options in ask_tell_options().items():
        search = sv.AskTell(sv.Bounds(high=5, low=-5, shape=2), max_frames=60, seed=0, **options)
        for _ in range(3):
            search.tell(bowl(search.ask()))
        (FOLDER / f"{name}.pickle").write_bytes(pickle.dumps(search))

    options = {"planner": "swarm", "n_walkers": 2, "max_epochs": 2, "seed": 0, "workers": 1}
    tally = sv.GymEnvironment(Tally())
    tally.reset(seed=0)
    tally.step(1)
    sv.plan(tally, start=tally.get_state(), **options).save(FOLDER / "tally.swarm")
    sv.plan(Boxed(), start=Boxed()._states(np.ones(1)), **options).save(FOLDER / "boxed.swarm")
