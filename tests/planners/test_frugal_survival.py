"""How the default planner treats dying walkers, fuel, and its lives."""

from itertools import pairwise

import numpy as np
import pytest

import swarm_viz as sv
from swarm_viz.planners.frugal import drought
from swarm_viz.planners.frugal.drought import DROUGHT_MOVES, Drought
from swarm_viz.planners.frugal.gauges import Gauges
from swarm_viz.planners.frugal.memory import Memory
from swarm_viz.planners.frugal.walkers import FrugalWalkers
from tests.planners.test_frugal import World, group

PLAYING, SINKING, CHEERING = 0, 1, 2


def watch_line(memory, sprites, is_fatal):
    """Show two siblings these sprites in turn. Their actions move them only while they play."""
    states = {}
    for move, sprite in enumerate(sprites, 1):
        apart = (move > 1 and sprites[move - 2] == PLAYING) * move
        swarm = group([[sprite, 0], [sprite, apart]], actions=[move % 5, 5 + move % 7])
        swarm.walkers_states.update(**states)
        memory.observe(
            swarm, np.zeros(2, int), np.full(2, is_fatal and move == len(sprites)), np.zeros(2)
        )
        states = {name: swarm.walkers_states[name] for name in ("trail", "frozen", "unjudged")}


def danger_of(memory, sprite):
    swarm = group([[PLAYING, 0], [sprite, 0]])
    memory.observe(swarm, np.arange(2), np.zeros(2, bool), np.zeros(2))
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


def balanced(rewards, frozen=0, danger=0.0):
    """Return the row that each walker copies, and the walkers' virtual rewards."""
    swarm = group([[40 * row] for row in range(len(rewards))], rewards=np.array(rewards, float))
    swarm.walkers_states.update(frozen=frozen, danger=danger, unjudged=1)
    walkers, random_state = FrugalWalkers(swarm.n), np.random.default_rng(0)
    walkers.measure(swarm, random_state)
    walkers.score(swarm)
    return list(walkers.choose(swarm, random_state)), swarm.walkers_states.virtual_rewards


@pytest.mark.parametrize("sign", ["frozen", "danger"])
def test_two_rich_suspects_wait_and_only_the_leader_is_copied(sign):
    sources, _ = balanced([9, 8, 7, 1, 1, 1], **{sign: np.array([50, 50, 50, 0, 0, 0])})
    assert (sources.count(0), sources.count(1), sources.count(2)) == (2, 1, 0)


def test_a_suspect_that_is_behind_leaves():
    sources, virtual_rewards = balanced([1, 2, 2, 2], frozen=np.array([3, 0, 0, 0]))
    assert 0 not in sources
    assert virtual_rewards[0] == 0


def test_an_animation_is_sat_out_by_a_few_and_does_not_count_in_a_rewind():
    def cliff(time, x, action):
        return (x * 3 + action) % 101 if time < 30 else x, 0.0, time == 70

    planner = sv.FrugalSwarm(World(cliff), max_frames=1_600, max_episode_frames=100, seed=0)
    swarms = [report.population for report in planner]
    times = [swarm.walkers_states.episode_frames.max() for swarm in swarms]
    assert max(swarm.n for swarm in swarms[50:70]) == 6
    assert 20 < times[times.index(71) + 1] <= 31


def test_fuel_can_outweigh_points():
    swarm = group([[0], [40]], rewards=np.array([80.0, 0.0]))
    swarm.walkers_states.update(gauge_worth=np.array([100.0, 300.0]))
    shooter, refueller = FrugalWalkers(2).promise(swarm)
    assert refueller > shooter


def test_the_health_bar_of_a_real_game_is_found():
    planner = sv.FrugalSwarm("KungFuMaster", max_frames=50_000, seed=1, workers=1)
    for report in planner:
        if np.ptp(worth := report.population.walkers_states.gauge_worth):
            break
    health = report.population.env_states.observs[:, 75]
    assert np.corrcoef(worth, np.sqrt(health.astype(float)))[0, 1] == pytest.approx(1)


def test_only_a_slow_and_fatal_countdown_is_a_gauge():
    found = Gauges(4)
    rows = [[100 - t, 100 - t, 250 - t % 10 * 25, t] for t in range(101)]
    codes = np.array(rows, np.uint8)[:, None]
    for before, after in pairwise(codes):
        found.learn(after, before, gains=np.array([3.0]))
    walkers = np.array([[25, 25, 25, 25], [25, 99, 99, 99], [99, 25, 25, 25]], np.uint8)
    is_fatal_when_empty = np.array([True, False, True, True])
    assert not found.worth(walkers, is_fatal_when_empty).any()  # It has only brought penalties.
    found.note_deaths(np.zeros((1, 4), np.uint8))
    low, same, full = found.worth(walkers, is_fatal_when_empty)
    assert low == same == pytest.approx(full / 2, rel=0.01)
    assert full == pytest.approx(300, rel=0.02)


def test_a_drought_costs_one_life_and_never_the_last_ones():
    spell, hurt, lives = Drought(), np.array([True, True, False]), np.array([2, 1, 3])

    def spent_after(merits, idle=False):
        for merit in merits:
            spell.observe(merit, idle)
        return list(np.flatnonzero(spell.spend_life(hurt, lives)))

    assert spent_after([0] * 2 * DROUGHT_MOVES) == []  # It has never gained.
    assert spent_after([5] * 2 * DROUGHT_MOVES, idle=True) == []
    assert spent_after([5] * DROUGHT_MOVES) == []
    assert spent_after([5]) == [0]
    assert spent_after([5] * 2 * DROUGHT_MOVES) == []
    assert spent_after([6] * 2 * DROUGHT_MOVES) == [0]


def test_droughts_in_a_real_game_spend_the_spare_lives(monkeypatch):
    monkeypatch.setattr(drought, "DROUGHT_MOVES", 2)
    planner = sv.FrugalSwarm("Breakout", max_frames=20_000, seed=0, workers=1)
    run = planner.run()
    assert run.replay() == run.best_reward
    assert drought.KEPT_LIVES <= planner.population.env_states.lives.min() < 5
