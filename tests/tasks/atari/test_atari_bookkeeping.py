"""The games whose rewards, lives or ends ALE loses in a restore, or misreads at a full score."""

import ale_py
import numpy as np
import pytest

import swarm_viz as sv
from swarm_viz.tasks.atari.bookkeeping import Bookkeeper
from tests.support.atari import plain_ale
from tests.tasks.atari.test_atari_scores import play_until


def test_golf_scores_after_restores_what_plain_ale_scores():
    games = [sv.AtariEnvironment("MiniatureGolf") for _ in range(2)]
    plain = plain_ale("miniature_golf")
    for _ in range(games[0].frames_at_start):
        plain.act(0)
    state, rewards = games[0].reset()[0], []
    for turn, action in enumerate(np.random.default_rng(0).integers(18, size=300)):
        state, _, reward, *_ = games[turn % 2].step(action, state, dt=20)
        rewards.append(reward)
        assert reward == sum(plain.act(games[0].action_set[action]) for _ in range(20))
    assert sum(rewards) == -29


def test_golf_is_taken_over_from_a_plain_ale_only_at_its_start():
    game, plain = sv.AtariEnvironment("MiniatureGolf"), plain_ale("miniature_golf")
    game.set_state_of(plain)
    assert game.step(1, dt=50).reward == 0
    plain.act(0)
    with pytest.raises(ValueError, match="cannot save the score"):
        game.set_state_of(plain)


def test_a_restore_brings_back_the_lives_of_atlantis_2():
    game, other = (sv.AtariEnvironment("Atlantis2", episodic_life=flag) for flag in (False, True))
    first = game.ale.lives()
    while (step := game.step(0, dt=20)).info["lives"] > first - 2:
        pass
    other.set_state(step.state)
    assert other.ale.lives() == first - 2 and not other.step(0).terminated
    game.reset()
    assert game.ale.lives() == first


@pytest.mark.parametrize(("name", "timer"), [("Hangman", 0x71), ("VideoCube", 0x5B)])
def test_a_time_out_does_not_depend_on_what_was_played_before(name, timer):
    game = sv.AtariEnvironment(name)
    game.ale.setRAM(timer, 0)
    early = game.step(0).state
    game.ale.setRAM(timer, 255)
    states = [game.step(0).state]
    while not (step := game.step(0)).terminated:
        states.append(step.state)
    game.step(0, states[0])
    assert not game.step(0, early).terminated
    assert game.step(0, states[-1]).terminated


@pytest.mark.parametrize(("name", "top", "seed"), [("KungFuMaster", 0x18, 1), ("Hero", 0x37, 0)])
def test_a_game_whose_digits_become_symbols_ends_at_a_million(name, top, seed):
    game = sv.AtariEnvironment(name)
    (early, *_), actions, _ = zip(*play_until(game, seed, 1)[-3:], strict=True)
    game.set_state(early)
    for address, byte in enumerate([0x99, 0x99, 0x90], top):
        game.ale.setRAM(address, byte)
    steps = [game.step(action) for action in actions]
    assert sum(step.reward for step in steps) == 1_000_000 and steps[-1].terminated
    assert not game.step(0, early).terminated
    assert game.step(0, steps[-1].state)[2:4] == (0, True)


@pytest.mark.parametrize(
    "change",
    [
        lambda state: state.replace(b"M6502Low", b"M6502Low\0\0\0\0"),
        lambda state: state.replace(b"M6532\x80\0\0\0", b"M6532\x80"),
        lambda state: state + bytes(4),
    ],
)
def test_another_layout_of_states_is_refused(change, monkeypatch):
    save = Bookkeeper.save
    monkeypatch.setattr(Bookkeeper, "save", lambda ale: change(save(ale)))
    with pytest.raises(RuntimeError, match=f"ale-py {ale_py.__version__} saves its states in a"):
        sv.AtariEnvironment("Pong")
