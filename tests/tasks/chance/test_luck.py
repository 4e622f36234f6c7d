"""A run is free of luck only where that was shown."""

import copy
import random
from dataclasses import dataclass
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, wrappers

import swarm_viz as sv

QUIET = {"seed": 0, "workers": 1, "progress": False}
STEPS = 20


class Game(gymnasium.Env):
    """Twenty steps. A subclass says what a reset draws, what is seen, and what pays."""

    action_space, observation_space = spaces.Discrete(2), None

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t = 0
        self.x = self.np_random.uniform(-3, 3)
        self.deal(self.np_random)
        return self.look(), {}

    def step(self, action):
        reward = float(self.pay(action))
        self.t += 1
        self.x += 0.1 * (action - 0.5)
        return self.look(), reward, self.t >= STEPS, False, {}

    def deal(self, dice):
        pass

    def look(self):
        return np.float32([self.t, self.x])

    def pay(self, action):
        return -abs(self.x)


class Cards(Game):
    def deal(self, dice):
        self.cards = dice.integers(2, size=STEPS)

    def pay(self, action):
        return action == self.cards[self.t]


class OpenCards(Cards):
    def look(self):
        return np.float32([self.t, *self.cards])


class TopCard(Cards):
    def look(self):
        return np.float32([self.x, self.cards[self.t % STEPS]])


class IdleCards(Cards):
    pay = Game.pay


class CardsInAClosure(Game):
    def deal(self, dice):
        cards = dice.integers(2, size=STEPS)
        self.pay = lambda action: action == cards[self.t]


class CardsOfTheConstructor(Cards):
    deal = Game.deal

    def __init__(self):
        self.cards = [random.randrange(2) for _ in range(STEPS)]


class FixedCards(CardsOfTheConstructor):
    def __init__(self):
        self.cards = np.random.default_rng(5).integers(2, size=STEPS)


class Word(Game):
    def deal(self, dice):
        self.word = "".join(dice.choice(["0", "1"], STEPS))

    def pay(self, action):
        return str(action) == self.word[self.t]


class LastDoor(Game):
    """One coin decides the last step alone."""

    def deal(self, dice):
        self.room = SimpleNamespace(door=(int(dice.integers(2)), "oak"))

    def pay(self, action):
        return self.t == STEPS - 1 and action == self.room.door[0]


class Trap(Game):
    """One start in six hides a trap, and this one does not."""

    def deal(self, dice):
        self.trap = dice.integers(6)

    def pay(self, action):
        return action - 5 * (self.trap == 5)


class BlurredStart(Game):
    def deal(self, dice):
        self.blur = dice.normal(0, 0.2)

    def look(self):
        return np.float32([self.t, self.x + self.blur])


class RareLoss(Game):
    def pay(self, action):
        return action - 100 * (self.np_random.random() < 1e-6)


class Angle(Game):
    def look(self):
        return np.float32([np.cos(self.x), np.sin(self.x)])


class Squashed(Game):
    def look(self):
        return np.float32([np.arctan(self.x)])


class Goal(Game):
    def deal(self, dice):
        self.goal = dice.normal()

    def look(self):
        return np.float32([self.x + self.goal, self.goal - 2 * self.x])

    def pay(self, action):
        return -abs(self.x - self.goal)


@dataclass(frozen=True)
class Level:
    row: int
    column: int


LEVELS = [Level(row, column) for row in range(4) for column in range(4)]


class Numbered(Game):
    """It shows only the number of its level, which it takes from a table."""

    def deal(self, dice):
        self.x, self.level = 0, LEVELS[dice.integers(len(LEVELS))]

    def look(self):
        return np.float32([LEVELS.index(self.level)])

    def pay(self, action):
        return action * self.level.row - self.level.column


class Plain(sv.Simulator):
    """It has no `reseed`."""

    action_space = spaces.Discrete(2)

    def restart(self, seed):
        self.dice = np.random.default_rng(seed)
        self.state = (0, self.dice.normal())
        return np.array(self.state)

    def advance(self, action):
        self.state = (self.state[0] + 1, self.state[1] + action - 0.5)
        return np.array(self.state), self.pay(action), self.state[0] >= STEPS, False, {}

    def pay(self, action):
        return -abs(self.state[1])

    def get_state(self):
        return self.state, copy.deepcopy(self.dice)

    def set_state(self, state):
        self.state, self.dice = state[0], copy.deepcopy(state[1])


class Tossing(Plain):
    def pay(self, action):
        return float(action == self.dice.integers(2))


class TossingFromOneSeed(Tossing):
    def restart(self, seed):
        return super().restart(0)


class Rink(sv.Environment):
    action_space = spaces.Discrete(2)

    def reset(self, batch_size=1):
        return sv.StatesEnv(batch_size, states=self.random_state.normal(size=(batch_size, 1)))

    def step(self, model_states, env_states):
        states = env_states.states + model_states.actions[:, None] - 0.5
        return env_states.update(states=states, rewards=-abs(states[:, 0]))


class Keyed(Rink):
    """It carries a key in a field, as a world in JAX does."""

    def reset(self, batch_size=1):
        return super().reset(batch_size).update(key=np.full(batch_size, self.key(), np.uint32))

    def key(self):
        return self.random_state.integers(2**32)

    def step(self, model_states, env_states):
        key = env_states.key * np.uint32(1664525) + np.uint32(1013904223)
        return env_states.update(key=key, rewards=model_states.actions == key >> 31)


class KeyedFromOneSeed(Keyed):
    def key(self):
        return 42


class FoldedKey(KeyedFromOneSeed):
    """Its key never changes: each step folds the place into it."""

    def step(self, model_states, env_states):
        places = env_states.states + 1
        coins = [random.Random(each).randrange(2) for each in env_states.key + places[:, 0] // 1]
        return env_states.update(states=places, rewards=model_states.actions == coins)


class Pictured(Game):
    def deal(self, dice):
        self.x, self.cells = 0, dice.integers(40, size=2)

    def look(self):
        return np.eye(40)[self.cells]

    def pay(self, action):
        return self.cells[action]


class Bonus(gymnasium.RewardWrapper):
    def reward(self, reward):
        return reward + 1


def without_speeds():
    space = spaces.Box(-9, 9, (2,))
    return wrappers.TransformObservation(gymnasium.make("CartPole-v1"), lambda x: x[::2], space)


LUCKY = [Cards, TopCard, CardsInAClosure, CardsOfTheConstructor, Word, LastDoor, BlurredStart]
LUCKY += [RareLoss, Tossing, TossingFromOneSeed, Keyed, KeyedFromOneSeed, without_speeds]
LUCKY += [FoldedKey, Trap]
FREE = [Game, OpenCards, IdleCards, FixedCards, Angle, Squashed, Goal, Numbered, Plain, Rink]
FREE += [Pictured]


def is_marked(task, **options):
    options = {"max_frames": 1_000, "max_episode_frames": STEPS} | QUIET | options
    return sv.plan(task, **options).foresaw_luck


@pytest.mark.parametrize("make", LUCKY)
def test_luck_is_marked(make):
    assert is_marked(make()) is True


@pytest.mark.parametrize("make", FREE)
def test_a_start_that_hides_nothing_of_weight_is_no_luck(make):
    assert is_marked(make()) is False


@pytest.mark.parametrize("make", [Cards, LastDoor, Tossing, Keyed, Game, Goal, Plain, Rink])
def test_a_controller_knows_whether_it_foresees_luck(make):
    controller = sv.Controller(make(), frames_per_action=16, max_epochs=3, seed=0)
    assert controller.foresees_luck == controller.run().foresaw_luck == (make in LUCKY)


@pytest.mark.parametrize("make", [Cards, LastDoor, CardsOfTheConstructor, Game, Goal, IdleCards])
def test_a_start_in_the_middle_of_an_episode_is_judged_alike(make):
    game = sv.GymEnvironment(make)
    game.reset(seed=3)
    assert is_marked(game, start=game.step(0, dt=2).state) == (make in LUCKY)


@pytest.mark.parametrize(
    ("name", "is_lucky"),
    [
        *(("Pendulum-v1", False), ("Acrobot-v1", False), ("Taxi", False), ("Hopper-v5", False)),
        *(("MiniGrid-Empty-5x5-v0", False), ("MiniGrid-DoorKey-5x5-v0", True)),
        *(("Blackjack-v1", True), ("FrozenLake-v1", True)),
    ],
)
@pytest.mark.parametrize("wrap", [lambda env: env, Bonus])
def test_stock_tasks(name, is_lucky, wrap):
    pytest.importorskip("mujoco" if "Hopper" in name else "minigrid" if "Mini" in name else "numpy")
    env = wrap(sv.GymEnvironment(name).env)
    env.reset(seed=0)
    assert is_marked(env, max_frames=300) == is_lucky


@pytest.mark.parametrize(("epsilon", "is_lucky"), [(0, False), (0.1, True)])
def test_a_wrapper_can_bring_luck_to_a_game(epsilon, is_lucky):
    env = sv.wrap_deepmind(sv.make_atari("Breakout"), epsilon=epsilon)
    assert is_marked(env, max_frames=300, max_episode_frames=None) == is_lucky


def test_the_trials_leave_a_table_of_levels_and_the_global_generators_alone():
    game, before = CardsOfTheConstructor(), copy.deepcopy(LEVELS)
    cards, dice = list(game.cards), random.getstate()
    assert is_marked(game) and not is_marked(Numbered)
    assert (game.cards, random.getstate(), LEVELS) == (cards, dice, before)
