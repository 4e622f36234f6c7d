"""How the default planner treats dying walkers and its lives."""

import numpy as np
import pytest
from gymnasium import spaces

import swarm_viz as sv
from swarm_viz.planners.default.memory import Memory
from swarm_viz.planners.default.route import time_of
from swarm_viz.planners.default.tuning import FrugalTuning
from swarm_viz.planners.default.walkers import FrugalWalkers
from tests.planners.default.test_frugal import World, group

PLAYING, SINKING, CHEERING = 0, 1, 2


def watch_line(memory, sprites, is_fatal):
    """Show two siblings these sprites in turn. Their actions move them only while they play."""
    states = {}
    for move, sprite in enumerate(sprites, 1):
        apart = (move > 1 and sprites[move - 2] == PLAYING) * move
        swarm = group([[sprite, 0], [sprite, apart]], actions=[move % 5, 5 + move % 7])
        swarm.walkers_states.update(**states)
        memory.observe(swarm, np.zeros(2, int), np.full(2, is_fatal and move == len(sprites)))
        states = {name: swarm.walkers_states[name] for name in ("trail", "unjudged")}


def danger_of(memory, sprite):
    swarm = group([[PLAYING, 0], [sprite, 0]])
    memory.observe(swarm, np.arange(2), np.zeros(2, bool))
    return swarm.walkers_states.danger[1]


@pytest.mark.parametrize("length", [3, 20])
def test_a_death_animation_of_any_length_becomes_a_danger(length):
    memory = Memory(np.zeros((1, 2), np.uint8), FrugalTuning())
    for _ in range(3):
        watch_line(memory, [PLAYING] * 9 + [SINKING] * length, is_fatal=True)
    assert danger_of(memory, SINKING) > 1
    assert danger_of(memory, PLAYING) == 0


def test_an_animation_that_gives_control_back_is_no_danger():
    memory = Memory(np.zeros((1, 2), np.uint8), FrugalTuning())
    for _ in range(3):
        watch_line(memory, [PLAYING] * 9 + [SINKING] * 5, is_fatal=True)
    watch_line(memory, [PLAYING] * 9 + [CHEERING] * 5 + [PLAYING] * 2, is_fatal=False)
    assert danger_of(memory, CHEERING) < 1 < danger_of(memory, SINKING)


def balanced(rewards, danger):
    """Return the row that each walker copies, and the walkers' virtual rewards."""
    swarm = group([[40 * row] for row in range(len(rewards))], rewards=np.array(rewards, float))
    swarm.walkers_states.update(danger=np.array(danger), unjudged=1)
    walkers, random_state = FrugalWalkers(swarm.n), np.random.default_rng(0)
    walkers.measure(swarm, random_state)
    walkers.score(swarm)
    return list(walkers.choose(swarm, random_state)), swarm.walkers_states.virtual_rewards


def test_two_rich_suspects_wait_and_only_the_leader_is_copied():
    sources, _ = balanced([9, 8, 7, 1, 1, 1], danger=[50, 50, 50, 0, 0, 0])
    assert (sources.count(0), sources.count(1), sources.count(2)) == (2, 1, 0)


def test_a_suspect_that_is_behind_leaves():
    sources, virtual_rewards = balanced([1, 2, 2, 2], danger=[3, 0, 0, 0])
    assert 0 not in sources
    assert virtual_rewards[0] == 0


def test_an_animation_does_not_count_in_a_rewind():
    def cliff(time, x, action):
        return (x * 3 + action) % 101 if time < 30 else x, 0.0, time == 70

    planner = sv.FrugalSwarm(World(cliff), max_frames=1_600, max_episode_frames=100, seed=0)
    times = [time_of(report.population) for report in planner]
    assert 20 < times[times.index(71) + 1] <= 31


class Ambush(sv.Environment):
    """Every line pays 1 a step, and at step 20 loses a life or a point."""

    action_space = spaces.Discrete(3)

    def __init__(self, takes_a_life):
        super().__init__()
        self.takes_a_life = takes_a_life

    def reset(self, batch_size=1):
        return sv.StatesEnv(batch_size, states=np.zeros((batch_size, 2), int), lives=3)

    def step(self, model_states, env_states):
        time, x = env_states.states.T
        return sv.StatesEnv(
            len(x),
            states=np.column_stack([time + 1, (3 * x + model_states.actions) % 101]),
            rewards=np.where((time == 19) & (not self.takes_a_life), -1.0, 1.0),
            lives=env_states.lives - (time == 19) * self.takes_a_life,
        )


@pytest.mark.parametrize("takes_a_life", [True, False])
def test_the_swarm_goes_back_for_a_penalty_but_not_for_a_life(takes_a_life):
    planner = sv.FrugalSwarm(Ambush(takes_a_life), max_epochs=21, seed=0, workers=1)
    *_, ambushed, after = (report.population for report in planner)
    assert time_of(ambushed) == 20 and not ambushed.alive.any()
    assert (time_of(after) == 21) == takes_a_life
