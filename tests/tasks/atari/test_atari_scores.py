"""Scores that roll over, and rewards that a subclass changes."""

import numpy as np
import pytest

import swarm_viz as sv
from swarm_viz.tasks.atari.scores import without_roll_over
from tests.support.atari import plain_ale

# A seed whose random play soon gains, and a score just below the roll-over as `{address: byte}`.
# A list of addresses holds 0x99 each.
NEARLY_OVER = [
    ("atlantis", 0, [0xA1, 0xA2, 0xA3]),
    ("breakout", 1, {0xCC: 0x09, 0xCD: 0x99}),
    ("carnival", 0, [0xAD, 0xAE]),
    ("casino", 0, [0x8C, 0x95]),
    ("centipede", 0, [0xF4, 0xF5, 0xF6]),
    ("crazy_climber", 0, dict.fromkeys(range(0x82, 0x86), 9)),
    ("entombed", 0, {0xE3: 255}),
    ("frogger", 0, [0xCC, 0xCE]),
    ("ice_hockey", 13, [0x8A]),
    ("keystone_kapers", 18, [0x9B, 0x9C]),
    ("king_kong", 13, [0x82, 0x83]),
    ("laser_gates", 2, {0x80: 0x0F, 0x81: 0x99, 0x82: 0x99}),
    ("laser_gates", 2, {0x80: 0xFF, 0x81: 0x99, 0x82: 0x99}),
    ("mr_do", 1, [0x82, 0x83]),
    ("ms_pacman", 0, [0xF8, 0xF9, 0xFA]),
    ("robotank", 2, {0xB5: 11, 0xB6: 255}),
    ("turmoil", 2, [0x89, 0x8A]),
    ("tutankham", 1, [0x9A, 0x9C]),
    ("wizard_of_wor", 0, [0x86, 0x88]),
    # ALE mends these itself, and they must not be mended twice.
    ("asteroids", 0, [0xBD, 0xBE]),
    ("galaxian", 0, [0xAC, 0xAD, 0xAE]),
    ("space_invaders", 0, [0xE6, 0xE8]),
]


def play_until(game, seed, sign):
    """Play at random up to a reward of this sign. Return each frame's state, action and reward."""
    frames = []
    for action in np.random.default_rng(seed).integers(game.action_space.n, size=400).repeat(8):
        frames.append((game.get_state(), action, game.hold(action, 1)[1]))
        if frames[-1][2] * sign > 0:
            return frames
    raise AssertionError("Choose another seed.")


@pytest.mark.parametrize(("name", "seed", "ram"), NEARLY_OVER, ids=[n for n, *_ in NEARLY_OVER])
def test_a_gain_is_the_same_across_a_roll_over(name, seed, ram):
    game = sv.AtariEnvironment(name)
    (state, *_), actions, usual = zip(*play_until(game, seed, 1)[-3:], strict=True)
    game.set_state(state)
    ram = ram if isinstance(ram, dict) else dict.fromkeys(ram, 0x99)
    for address, byte in ram.items():
        game.ale.setRAM(address - 0x80, byte)
    rewards = [game.hold(action, 1)[1] for action in actions]
    assert rewards[1:] == list(usual[1:])  # The first is the poke's.
    assert any(game.ale.getRAM()[address - 0x80] < byte for address, byte in ram.items())


def test_roll_overs_that_random_play_does_not_reach():
    assert without_roll_over("flag_capture", -99) == 1
    assert without_roll_over("Solaris", -9_999_680) == 320


@pytest.mark.parametrize(
    ("name", "seed"),
    [
        *(("skiing", 0), ("tennis", 0), ("pitfall", 12), ("boxing", 1)),
        *(("double_dunk", 0), ("pong", 0), ("ice_hockey", 1), ("journey_escape", 0)),
        *(("private_eye", 4), ("carnival", 7), ("blackjack", 0), ("casino", 0)),
    ],
)
def test_real_losses_stay_losses(name, seed):
    game = sv.AtariEnvironment(name)
    actions = game.log_ale_actions()
    game.reset()
    rewards = [reward for *_, reward in play_until(game, seed, -1)]
    assert sum(rewards) == sum(map(plain_ale(name).act, actions))


class Paid(sv.AtariEnvironment):
    def advance(self, action):
        observation, _, terminated, truncated, info = super().advance(action)
        return observation, 1.0, terminated, truncated, {"frames": info["frames"]}


@pytest.mark.parametrize("workers", [1, 2])
def test_an_overridden_advance_acts_in_searches_and_replays(workers):
    game = Paid("Pong", frameskip=2)
    step = game.step(0, dt=7)
    assert (step.reward, step.info["frames"]) == (7, 14)
    run = sv.plan(game, max_frames=600, seed=0, workers=workers, progress=False)
    assert run.replay() == run.best_reward == run.trajectory["frames"].sum() / 2 > 0


def test_an_overridden_advance_or_hold_acts_below_gymnasiums_interface():
    class Held(sv.AtariEnvironment):
        def hold(self, action, dt):
            observation, _, *rest = super().hold(action, dt)
            return observation, 1.0, *rest

    for kind in (Paid, Held):
        env = sv.wrap_deepmind(kind("Pong", obs_type="rgb"))
        env.reset(seed=0)
        assert env.step(0)[1] == 1
