import pickle
import shutil
import zlib

import ale_py
import gymnasium
import numpy as np
import pytest

import swarm_viz as sv
from swarm_viz.tasks.atari.names import GameId, parse_game_id
from swarm_viz.tasks.atari.serialized import banks_of, is_mid_frame, switching_to
from swarm_viz.tasks.atari.state import pack_state, unpack_state
from swarm_viz.tasks.simulator_registry import as_simulator
from tests.support.atari import plain_ale


def play(game, count, dt=1, seed=0):
    actions = np.random.default_rng(seed).integers(game.action_space.n, size=count).tolist()
    return actions, [game.step(action, dt=dt) for action in actions]


@pytest.fixture(scope="module")
def pong():
    return sv.AtariEnvironment("Pong")


def test_there_are_104_games():
    assert len(sv.list_games()) == 104
    assert "combat" not in sv.list_games()


@pytest.mark.parametrize(
    ("name", "meaning"),
    [
        (" Ms. Pac-Man ", GameId("ms_pacman", "ram", 1, 0)),
        ("Q*bert", GameId("qbert", "ram", 1, 0)),
        ("Montezuma Revenge", GameId("montezuma_revenge", "ram", 1, 0)),
        ("Montezuma's Revenge", GameId("montezuma_revenge", "ram", 1, 0)),
        ("MsPacman-v0", GameId("ms_pacman", "rgb", (2, 5), 0.25, 108_000)),
        ("MsPacman-ram-v0", GameId("ms_pacman", "ram", (2, 5), 0.25, 108_000)),
        ("qbert-v4", GameId("qbert", "rgb", (2, 5), 0, 108_000)),
        ("PongDeterministic-v4", GameId("pong", "rgb", 4, 0, 108_000)),
        ("SpaceInvaders-ramDeterministic-v0", GameId("space_invaders", "ram", 3, 0.25, 108_000)),
        ("PongNoFrameskip-v4", GameId("pong", "rgb", 1, 0, 108_000)),
        ("ALE/Pong-v5", GameId("pong", "rgb", 4, 0.25, 108_000)),
        ("ale_py:ALE/Pong-ram-v5", GameId("pong", "ram", 4, 0.25, 108_000)),
    ],
)
def test_names_and_ids_mean_what_they_meant_in_gym(name, meaning):
    assert parse_game_id(name) == meaning


def test_every_id_that_ale_py_registers_means_the_same_here():
    specs = [s for s in gymnasium.registry.values() if str(s.entry_point).startswith("ale_py")]
    specs = [spec for spec in specs if spec.kwargs["game"] in sv.list_games()]
    assert len(specs) > 104
    for spec in specs:
        keys = ("game", "obs_type", "frameskip", "repeat_action_probability")
        keys += ("max_num_frames_per_episode",)
        meant = {"obs_type": "rgb", **spec.kwargs}
        assert parse_game_id(spec.id) == GameId(*(meant[key] for key in keys))


@pytest.mark.parametrize(
    ("name", "hint"),
    [("MsPacmn", "ms_pacman"), ("Brekout-v4", "breakout"), ("CartPol-v1", "CartPole-v1")],
)
def test_an_unknown_name_gets_a_suggestion(name, hint):
    with pytest.raises(ValueError, match=f"Did you mean '{hint}'"):
        sv.plan(name, max_frames=10)


@pytest.mark.parametrize("name", ["combat", "Joust-v4", "Maze Craze", "warlords", "", "Pong-v7"])
def test_names_that_ale_cannot_load_are_refused(name):
    with pytest.raises(ValueError, match=r"list_games|known version"):
        sv.AtariEnvironment(name)


def test_files_that_would_end_the_process_are_refused(tmp_path):
    (tmp_path / "empty.bin").touch()
    (tmp_path / "junk.bin").write_bytes(bytes(range(256)) * 16)
    (tmp_path / "pong.bin").write_bytes(b"\x02" * 2048)
    shutil.copy(ale_py.roms.get_rom_path("combat"), tmp_path / "tanks.bin")
    for name, problem in [
        *(("missing.bin", "does not exist"), ("", "is a folder"), ("empty.bin", "0 bytes")),
        *(("junk.bin", "cannot load"), ("tanks.bin", "cannot load"), ("pong.bin", "ROM")),
    ]:
        with pytest.raises(ValueError, match=problem):
            sv.AtariEnvironment(tmp_path / name)


def test_a_rom_is_known_by_its_bytes_and_a_variant_has_no_spec(tmp_path):
    rom = ale_py.roms.get_rom_path("pong").read_bytes()
    (tmp_path / "anything.a26").write_bytes(rom)
    assert as_simulator(str(tmp_path / "anything.a26")).spec()["options"]["name"] == "pong"
    (tmp_path / "pong.bin").write_bytes(rom[:-1] + bytes([rom[-1] ^ 0x20]))
    variant = as_simulator(tmp_path / "pong.bin")
    assert variant.spec() is None
    assert pickle.loads(pickle.dumps(variant)).step(0, dt=3).info["frames"] == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"obs_type": "depth"}, "obs_type must be one of"),
        ({"frameskip": 0}, "frameskip must be at least 1"),
        ({"frameskip": (4, 2)}, "low < high"),
        ({"frameskip": "4"}, "whole number"),
        ({"repeat_action_probability": 25}, "at most 1"),
        ({"repeat_action_probability": float("nan")}, "finite"),
        ({"action_set": [0, 18]}, "at most 17"),
        ({"action_set": ["FYRE"]}, "Did you mean 'FIRE'"),
        ({"action_set": []}, "a list like"),
        ({"action_set": [1], "full_action_space": True}, "not both"),
        ({"mode": 99}, r"no mode 99; choose from \[0, 1\]"),
        ({"difficulty": 2**31}, "no difficulty"),
        ({"max_episode_frames": 0.5}, "whole number"),
        ({"max_episode_steps": 0}, "max_episode_steps must be at least 1"),
        ({"episodic_life": "false"}, "True or False"),
        ({"seed": -1}, "at least 0"),
        ({"frame_skip": 4}, "Did you mean 'frameskip'"),
    ],
)
def test_bad_options_never_reach_ale(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        sv.AtariEnvironment("Pong", **options)


@pytest.mark.parametrize("action", [-1, 6, 18, 2**40, 1.5, None, "FIRE"])
def test_bad_actions_never_reach_ale(pong, action):
    with pytest.raises((TypeError, ValueError), match="action must be"):
        pong.step(action)


def test_damaged_and_foreign_states_are_refused(pong):
    state, _ = pong.reset()
    flipped = state.copy()
    flipped[5000] ^= 1
    extras, snapshot, _ = unpack_state(state, pong._cartridge, "Pong")
    for bad, message in [
        (flipped, "damaged"),
        (state[:-1], "damaged"),
        (state[:3], "damaged"),
        (pack_state(extras._replace(last_action=40), snapshot, b""), "damaged"),
        (pack_state(extras, snapshot._replace(present=snapshot.present[:99]), b""), "damaged"),
        (sv.AtariEnvironment("Boxing").get_state(), "another game"),
        (sv.AtariEnvironment("Pong", mode=1).get_state(), "another game, mode"),
        (pong.reset(), "got tuple"),
        (np.stack([state, state]), "flat uint8 array"),
    ]:
        with pytest.raises(ValueError, match=message):
            pong.set_state(bad)
    assert pong.step(0, state).info["frames"] == 1


def test_action_sets():
    chosen = sv.AtariEnvironment("Pong", action_set=["noop", np.int8(3), ale_py.Action.LEFT])
    assert chosen.get_action_meanings() == ["NOOP", "RIGHT", "LEFT"]
    assert sv.AtariEnvironment("Pong", full_action_space=True).action_space.n == 18


def test_mode_and_difficulty_match_plain_ale():
    game, ale = sv.AtariEnvironment("Freeway", mode=3, difficulty=1), plain_ale("freeway")
    game.action_log = []
    game.reset()
    last = play(game, 20, dt=3)[1][-1]
    ale.setMode(3)
    ale.setDifficulty(1)
    ale.reset_game()
    for action in game.action_log:
        ale.act(action)
    assert np.array_equal(last.observation, ale.getRAM())
    assert (ale.cloneState().getCurrentMode(), ale.cloneState().getDifficulty()) == (3, 1)


def test_sticky_actions_and_random_skip_have_the_stated_odds():
    game = sv.AtariEnvironment("Pong-ram-v0")
    game.action_log = []
    game.reset(0)
    repeats, skips = [], []
    for _ in range(600):
        before = len(game.action_log)
        action = 1 if game.action_log[-1] == 0 else 0
        skips.append(game.hold(action, 1)[4]["frames"])
        repeats.append(game.action_log[before] == game.action_log[before - 1])
    assert np.mean(repeats) == pytest.approx(0.25, abs=0.05)
    assert np.bincount(skips)[2:] / 600 == pytest.approx([1 / 3] * 3, abs=0.06)


def test_without_clone_seeds_a_state_does_not_fix_the_future():
    game = sv.AtariEnvironment("Pong-ram-v0", clone_seeds=False)
    state, _ = game.reset(0)
    assert len({game.step(2, state, dt=5).info["frames"] for _ in range(12)}) > 1


def test_caps_truncate_also_after_a_restore():
    capped = sv.AtariEnvironment("Pong", frameskip=4, max_episode_frames=1e2)
    early = capped.step(0, dt=20).state
    for _ in range(2):
        step = capped.step(0, early, dt=50)
        assert (step.info["frames"], step.terminated, step.truncated) == (20, False, True)
    bored = sv.AtariEnvironment("Pong", max_frames_without_reward=300, max_episode_frames=700)
    assert bored.step(0, dt=1000).info["frames"] == 700  # Each lost point starts the count anew.
    bored.max_frames_without_reward = 30
    bored.reset()
    assert bored.step(0, dt=1000).info["frames"] == 30


def test_a_lost_life_ends_the_episode_at_dt_1_and_autoreset_does_not_hide_it():
    game = sv.AtariEnvironment("Breakout", episodic_life=True, autoreset=True)
    start, _ = game.reset()
    while not (step := game.step(1)).terminated:
        assert step.info["lives"] == 5
    assert step.info["lives"] == 4
    assert game.ale.lives() == 5
    assert game.step(1, step.state).terminated
    assert not game.step(1, start).terminated


def test_colour_averaging_shows_what_flickers():
    plain, blended = (
        sv.AtariEnvironment("Asteroids", obs_type="grayscale", color_averaging=on) for on in (0, 1)
    )
    first, second = plain.step(0, dt=30).observation, plain.step(0).observation
    low, high = np.minimum(first, second), np.maximum(first, second)
    assert (low != high).any()
    assert np.abs(blended.step(0, dt=31).observation - (0.23 * low + 0.77 * high)).max() < 1


def test_render_after_a_restore_does_not_show_the_old_screen(pong):
    pong.reset()
    early = pong.step(2, dt=80)
    following = (pong.step(2), pong.render())[1]
    pong.step(3, dt=40)
    assert not np.array_equal(pong.render(), following)
    pong.set_state(early.state)
    assert np.array_equal(pong.render(), following)
    assert np.array_equal(pong.get_state(), early.state)


@pytest.mark.parametrize("game", ["qbert", "tetris"])
def test_the_first_state_restores_in_games_that_load_in_mid_frame(game):
    assert is_mid_frame(plain_ale(game).cloneState().serialize())
    simulator = sv.AtariEnvironment(game)
    start = simulator.get_state()
    actions, steps = play(simulator, 40, dt=4)
    simulator.set_state(start)
    assert not is_mid_frame(simulator.ale.cloneState().serialize())
    assert np.array_equal([simulator.step(a, dt=4) for a in actions][-1].state, steps[-1].state)


def test_tic_tac_toe_restores_while_it_thinks():
    game = sv.AtariEnvironment("tic_tac_toe_3d")
    game.step(0, dt=20)
    steps = [game.step(1) for _ in range(60)]
    thinking = [not unpack_state(step.state, game._cartridge, "")[1].present for step in steps]
    assert 5 < sum(thinking) < 55
    for index in np.random.default_rng(0).permutation(59):
        assert np.array_equal(game.step(1, steps[index].state).state, steps[index + 1].state)


def test_yars_revenge_restores_its_sprites():
    game = sv.AtariEnvironment("yars_revenge", obs_type="rgb")
    actions, steps = play(game, 60, seed=1)
    for index in np.random.default_rng(0).permutation(59):
        step = game.step(actions[index + 1], steps[index].state)
        assert np.array_equal(step.observation, steps[index + 1].observation)


@pytest.mark.parametrize("obs_type", ["ram", "rgb"])
@pytest.mark.parametrize("name", ["jamesbond", "montezuma_revenge", "tutankham"])
def test_a_restore_maps_the_banks_of_its_state(name, obs_type):
    game = sv.AtariEnvironment(name, obs_type=obs_type)
    actions, steps = play(game, 9, dt=12)
    ale = game.ale
    # James Bond gets into other banks when a frame overruns, which takes a long search to meet.
    for index, banks in enumerate([(4, 5, 6), (7, 0, 3), (1, 1, 1), (2, 6, 0)] * 2):
        ale.restoreState(ale_py.ALEState(switching_to(banks, ale.cloneState().serialize())))
        ale.act(0)
        assert banks_of(ale.cloneState().serialize()) == banks
        step = game.step(actions[index + 1], steps[index].state, dt=12)
        assert np.array_equal(step.state, steps[index + 1].state)
        assert np.array_equal(step.observation, steps[index + 1].observation)


@pytest.mark.parametrize("name", ["amidar", "breakout", "klax", "koolaid"])
def test_screens_after_a_restore_do_not_depend_on_earlier_play(name):
    game = sv.AtariEnvironment(name, obs_type="rgb")
    states = [game.get_state(), *(step.state for step in play(game, 24, dt=9)[1])]
    seen = []
    for order in (range(25), np.random.default_rng(0).permutation(25)):
        seen.append({i: zlib.crc32(game.step(1, states[i]).observation) for i in order})
    assert seen[0] == seen[1]


def test_frames_count_every_call_of_act():
    game = sv.AtariEnvironment("Pong-v4")
    calls = []

    class Counting:
        def __getattr__(self, name):
            calls.append(name)
            return getattr(game.ale, name)

    emulator = game._emulator
    emulator.ale = Counting()
    emulator.act = lambda action: emulator.ale.act(action)
    run = sv.Swarm(game, n_walkers=4, max_frames=300, seed=0, workers=1).run()
    restores = 3 * game.frames_per_restore  # To start, to replay the best line, and to go back.
    assert calls.count("act") == run.frames + run.trajectory["frames"].sum() + restores


@pytest.mark.parametrize("name", ["Qbert", "Qbert-v0"])
def test_qbert_replays_on_plain_ale_whatever_the_workers(name):
    game, model = sv.AtariEnvironment(name), sv.DiscreteUniform(critic=sv.ConstantDt(10))
    one, two = (
        sv.Swarm(game, model, n_walkers=2, max_frames=2000, seed=0, workers=n).run() for n in (1, 2)
    )
    assert one.trajectory.equals(two.trajectory)
    assert one.history["mean_reward"].equals(two.history["mean_reward"])
    ale = plain_ale("qbert")
    assert sum(map(ale.act, one.ale_actions())) == one.best_reward > 0


def test_a_parallel_environment_takes_the_options_of_its_game():
    game = sv.ParallelEnvironment("Pong", n_workers=2, obs_type="grey", frameskip=3, mode=1)
    assert (game.frames_per_step, game.frames_per_restore) == (3, 2)
    assert game.reset()[1].shape == (210, 160)
    assert game.spec()["options"]["mode"] == 1


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Pong v4", "Pong-v4"),
        ("pong_v0", "Pong-v0"),
        ("Pong\N{EN DASH}ram\N{EN DASH}v4", "Pong-ram-v4"),
        ("'PongRam-v0'", "Pong-ram-v0"),
        ("pong_no_frameskip_v4", "PongNoFrameskip-v4"),
        ("\N{LATIN SMALL LIGATURE FI}shing derby", "FishingDerby"),
    ],
)
def test_punctuation_does_not_matter_in_any_part_of_an_id(typed, meant):
    assert parse_game_id(typed) == parse_game_id(meant)


def test_no_game_is_mistaken_for_an_id_with_a_suffix():
    assert [parse_game_id(game) for game in sv.list_games()] == list(map(GameId, sv.list_games()))
