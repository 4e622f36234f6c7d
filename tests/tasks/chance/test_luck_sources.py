"""Luck that lies in constructors, wrappers, options and generators that no reset seeds."""

import random
from dataclasses import dataclass, field
from functools import partial
from random import gauss

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers
from scipy import stats

import swarm_viz as sv
from tests.tasks.chance.test_luck import QUIET, STEPS, Cards, Game, is_marked

SEED = 7


class Dealt(Cards):
    deal = Game.deal


def deck(rng):
    return rng.integers(2, size=STEPS)


class Dealer:
    def __init__(self):
        self.cards = self.deal()

    def deal(self):
        return [random.getrandbits(1) for _ in range(STEPS)]


@dataclass(eq=False)
class OfAFactory(Dealt):
    cards: np.ndarray = field(default_factory=lambda: np.random.randint(2, size=STEPS))  # noqa: NPY002


@dataclass(eq=False)
class OfAPartial(Dealt):
    cards: np.ndarray = field(default_factory=partial(np.random.randint, 2, size=STEPS))


class OfScipy(Dealt):
    def __init__(self):
        self.cards = stats.binom.rvs(1, 0.5, size=STEPS)


class OfAnImportedName(Dealt):
    def __init__(self):
        self.cards = [gauss(0, 1) > 0 for _ in range(STEPS)]


class OfAnArgument(Dealt):
    def __init__(self, seed=None):
        self.cards = np.random.default_rng(seed).binomial(1, 0.5, STEPS)


class OfAGivenGenerator(Dealt):
    def __init__(self, rng=None):
        if rng is None:
            rng = np.random.default_rng(0)
        self.cards = deck(rng)


class OfAnotherName(Dealt):
    def __init__(self):
        dice = np.random.default_rng()
        self.cards = dice.binomial(1, 0.5, STEPS)


class OfAFallback(Dealt):
    def __init__(self, given=None):
        dice = given or np.random.default_rng(0)
        self.cards = dice.binomial(1, 0.5, STEPS)


class OfBits(Dealt):
    def __init__(self):
        self.cards = np.random.Generator(np.random.PCG64()).binomial(1, 0.5, STEPS)


class OfAPart(Dealt):
    def __init__(self):
        self.cards = Dealer().cards


class HalfSeeded(Dealt):
    def __init__(self):
        rng = np.random.default_rng(0)
        self.cards = list(deck(rng))
        random.shuffle(self.cards)


class OfALiteral(Dealt):
    def __init__(self, config=None):
        self.rng = np.random.default_rng(seed=3)
        self.cards = self.rng.integers(2, size=STEPS)


class OfAConstant(Dealt):
    def __init__(self):
        rng = np.random.default_rng(SEED)
        self.cards = deck(rng)


class OfSeededRandom(Dealt):
    def __init__(self):
        dice = random.Random(0)
        self.cards = [dice.randrange(2) for _ in range(STEPS)]


class OnlyMakesAGenerator(Game):
    def __init__(self, seed=None, random_start=True):
        self.rng = np.random.default_rng(seed)
        self.random_start = random_start


class DrawnAgain(Game):
    def __init__(self):
        self.x = random.uniform(-3, 3)


class ShownGoal(Game):
    def __init__(self):
        self.goal = random.uniform(1, 2)

    def look(self):
        return np.float32([self.x, self.goal])

    def pay(self, action):
        return -abs(self.x - self.goal)


class Shuffling(Cards):
    """Its reset does not seed its generator."""

    def __init__(self):
        self.cards = [0, 1] * (STEPS // 2)
        self.dice = random.Random(0)

    def deal(self, dice):
        self.dice.shuffle(self.cards)


class Fumbling(Game):
    def __init__(self):
        self.action_space = gymnasium.spaces.Discrete(2, seed=0)

    def pay(self, action):
        return action == self.action_space.sample()


class Farm(Game):
    def deal(self, dice):
        self.cash = 5_000_000
        self.seed_stock = 5

    def pay(self, action):
        self.cash += (-98_765, 345_679)[action]
        self.seed_stock -= action
        return action * (self.seed_stock >= 0)


LUCKY = [OfAFactory, OfAPartial, OfScipy, OfAnImportedName, OfAnArgument, OfAGivenGenerator]
LUCKY += [OfAnotherName, OfAFallback, OfBits, OfAPart, HalfSeeded, Shuffling, Fumbling]
FREE = [OfALiteral, OfAConstant, OfSeededRandom, OnlyMakesAGenerator, DrawnAgain, ShownGoal, Farm]


@pytest.mark.parametrize("make", LUCKY + FREE)
def test_what_a_class_draws_is_luck_unless_it_is_fixed_or_seen(make):
    assert is_marked(make(), max_frames=200) == (make in LUCKY)


def test_the_trials_neither_make_nor_close_a_users_object():
    calls = []

    class Logged(Dealt):
        def __init__(self):
            calls.append("made")
            self.cards = [random.randrange(2) for _ in range(STEPS)]

        def close(self):
            calls.append("closed")

    game = Logged()
    game.reset(seed=0)
    assert is_marked(game, max_frames=200) and calls == ["made"]


class Optional(Dealt):
    def reset(self, *, seed=None, options=None):
        first = super().reset(seed=seed, options=options)
        self.cards = deck(self.np_random) if options else np.zeros(STEPS)
        return first


class PassesOptionsOn(Game):
    def reset(self, *, seed=None, options=None):
        return super().reset(seed=seed, options=options)


@pytest.mark.parametrize("make", [Optional, PassesOptionsOn])
def test_a_reset_with_options_may_have_drawn_what_others_do_not(make):
    game = make()
    game.reset(seed=0, options={"shuffle": True})
    game.step(0)
    assert is_marked(game, max_frames=200) == (make is Optional)


class Gravity(gymnasium.Wrapper):
    def reset(self, **options):
        first = self.env.reset(**options)
        self.unwrapped.g = self.np_random.uniform(1, 20)
        return first


class Blind(gymnasium.Wrapper):
    def reset(self, **options):
        observation, info = self.env.reset(**options)
        return 0 * observation, info


class Passing(gymnasium.Wrapper):
    def reset(self, **options):
        return self.env.reset(**options)


def noisy_rewards(env):
    rng = np.random.default_rng(0)
    return wrappers.TransformReward(env, lambda reward: reward + rng.normal())


def noisy_actions(env):
    flip = partial(lambda draw, action: action * (draw() < 0.9), random.Random(0).random)
    return wrappers.TransformAction(env, flip, env.action_space)


@pytest.mark.parametrize("wrap", [Gravity, Blind, noisy_rewards, noisy_actions, Passing])
def test_a_wrapper_can_bring_luck_to_a_stock_task(wrap):
    env = wrap(gymnasium.make("Pendulum-v1"))
    assert is_marked(env, max_frames=200) == (wrap is not Passing)


def test_a_wrappers_function_can_bring_luck_to_a_game():
    env = noisy_actions(sv.wrap_deepmind(sv.make_atari("Breakout")))
    assert is_marked(env, max_frames=300, max_episode_frames=None)


@pytest.mark.parametrize("snapshots", ["copy", "replay"])
@pytest.mark.parametrize("make", [Shuffling, lambda: noisy_rewards(OfALiteral())])
def test_evaluate_renews_generators_that_no_reset_seeds(make, snapshots):
    run = sv.plan(sv.GymEnvironment(make(), snapshots=snapshots), max_frames=300, **QUIET)
    scores = run.evaluate(seeds=10).score
    assert run.foresaw_luck and scores.nunique() > 2
    assert run.evaluate(seeds=10).score.equals(scores) and run.replay() == run.best_reward
