"""How the default planner treats dying walkers, and what it will pay to avoid a setback."""

import numpy as np
import pytest

import swarm_viz as sv
from swarm_viz.planners.frugal import route
from swarm_viz.planners.frugal.memory import Memory
from swarm_viz.planners.frugal.walkers import FrugalWalkers
from tests.planners.test_frugal import World, group, plan

PLAYING, SINKING, CHEERING = 0, 1, 2


def watch_line(memory, sprites, is_fatal):
    """Show two siblings these sprites in turn. Their actions move them only while they play."""
    states = {}
    for move, sprite in enumerate(sprites, 1):
        apart = (move > 1 and sprites[move - 2] == PLAYING) * move
        swarm = group([[sprite, 0], [sprite, apart]], actions=[move % 5, 5 + move % 7])
        swarm.walkers_states.update(**states)
        memory.observe(swarm, np.zeros(2, int), np.full(2, is_fatal and move == len(sprites)))
        states = {name: swarm.walkers_states[name] for name in ("trail", "frozen", "unjudged")}


def danger_of(memory, sprite):
    swarm = group([[PLAYING, 0], [sprite, 0]])
    memory.observe(swarm, np.arange(2), np.zeros(2, bool))
    return swarm.walkers_states.danger[1]


@pytest.mark.parametrize("length", [3, 20])
def test_a_death_animation_of_any_length_becomes_a_danger(length):
    memory = Memory(np.zeros((1, 2), np.uint8))
    for _ in range(3):
        watch_line(memory, [PLAYING] * 9 + [SINKING] * length, is_fatal=True)
    assert danger_of(memory, SINKING) > 1
    assert danger_of(memory, PLAYING) == 0


def test_an_animation_that_gives_control_back_is_no_danger():
    memory = Memory(np.zeros((1, 2), np.uint8))
    for _ in range(3):
        watch_line(memory, [PLAYING] * 9 + [SINKING] * 5, is_fatal=True)
    watch_line(memory, [PLAYING] * 9 + [CHEERING] * 5 + [PLAYING] * 2, is_fatal=False)
    assert danger_of(memory, CHEERING) < 1 < danger_of(memory, SINKING)


def balanced(rewards, danger):
    """Return the row that each walker copies, and the walkers' virtual rewards."""
    swarm = group([[40 * row] for row in range(len(rewards))], rewards=np.array(rewards, float))
    swarm.walkers_states.update(danger=danger, unjudged=1)
    walkers, random_state = FrugalWalkers(swarm.n), np.random.default_rng(0)
    walkers.measure(swarm, random_state)
    walkers.score(swarm)
    return list(walkers.choose(swarm, random_state)), swarm.walkers_states.virtual_rewards


def test_two_rich_suspects_wait_and_only_the_leader_is_copied():
    sources, _ = balanced([9, 8, 7, 1, 1, 1], danger=np.array([50, 50, 50, 0, 0, 0]))
    assert (sources.count(0), sources.count(1), sources.count(2)) == (2, 1, 0)


def test_a_suspect_that_is_behind_leaves():
    sources, virtual_rewards = balanced([1, 2, 2, 2], danger=np.array([3, 0, 0, 0]))
    assert 0 not in sources
    assert virtual_rewards[0] == 0


def test_an_animation_is_sat_out_by_a_few_and_does_not_count_in_a_rewind():
    def cliff(time, x, action):
        return (x * 3 + action) % 101 if time < 30 else x % 4, 0.0, time == 70

    planner = sv.FrugalSwarm(World(cliff), max_frames=1_600, max_episode_frames=100, seed=0)
    swarms = [report.population for report in planner]
    times = [swarm.walkers_states.episode_frames.max() for swarm in swarms]
    assert max(swarm.n for swarm in swarms[50:70]) == 6
    assert 20 < times[times.index(71) + 1] <= 31


@pytest.mark.parametrize(("life_moves", "keeps_all"), [(20, True), (np.inf, False)])
@pytest.mark.parametrize("delay", [2, 8])
def test_a_rare_treasure_is_worth_the_setback_after_it(monkeypatch, delay, life_moves, keeps_all):
    """After a long delay all walkers have the treasure, and a rewind goes back to before it."""

    def cursed_treasure(time, x, action):
        if x < 0:
            return x - 1, -float(x == -delay), False
        x = (x * 31 + action + 7) % 100_003
        return (-1, 100.0, False) if time == 40 and x % 20 == 0 else (x, 0.0, False)

    monkeypatch.setattr(route, "LIFE_MOVES", life_moves)
    world = World(cursed_treasure)
    runs = [plan(world, n_walkers=8, max_epochs=120, seed=seed) for seed in range(4)]
    highest = [run.history["max_reward"] for run in runs]
    kept = [scores.iloc[-1] == 99 for scores in highest if scores.max() == 100]
    assert kept
    assert all(kept) == keeps_all
