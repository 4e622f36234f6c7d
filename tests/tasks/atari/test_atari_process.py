"""Loading a game under the settings of the user's process."""

import json
import os
import shutil
import subprocess
import sys

import ale_py
import pytest

import swarm_viz as sv
from swarm_viz.tasks.atari.roms import bundled_rom

PONG = bundled_rom("pong").path


def python(*arguments, **variables):
    command, env = [sys.executable, *arguments], os.environ | variables
    return subprocess.run(command, env=env, capture_output=True, text=True, check=True)


def test_roms_are_those_that_ale_py_finds():
    for game in sv.list_games():
        assert bundled_rom(game).path == ale_py.roms.get_rom_path(game)


@pytest.mark.parametrize("folder", ["some", "missing"])
def test_a_rom_folder_need_not_hold_every_game(folder, tmp_path, monkeypatch, capfd):
    (tmp_path / "some").mkdir()
    shutil.copy(PONG, tmp_path / "some")
    monkeypatch.setenv("ALE_ROMS_DIR", str(tmp_path / folder))
    assert bundled_rom("pong").path.is_relative_to(tmp_path) == (folder == "some")
    pong = sv.AtariEnvironment(tmp_path / "some" / "pong.bin")
    assert pong.spec()["options"]["name"] == "pong"
    with pytest.raises(ValueError, match="a state of 'zaxxon'"):
        pong.set_state(sv.AtariEnvironment("Zaxxon").get_state())
    assert capfd.readouterr().out == ""


def test_another_rom_under_a_games_name_is_played_only_by_its_path(tmp_path, monkeypatch):
    rom = PONG.read_bytes()
    (tmp_path / "pong.bin").write_bytes(rom[:-1] + bytes([rom[-1] ^ 0x20]))
    monkeypatch.setenv("ALE_ROMS_DIR", str(tmp_path))
    with pytest.raises(OSError, match=r"pong\.bin is not the ROM.*pass its path"):
        sv.AtariEnvironment("Pong")
    assert sv.AtariEnvironment(tmp_path / "pong.bin").step(0).info["frames"] == 1


def test_a_rom_folder_leaves_json_whole(tmp_path):
    shutil.copy(PONG, tmp_path)
    command = ["-m", "swarm_viz", "run", "Pong", "--frames", "200", "--workers", "1", "--json"]
    assert json.loads(python(*command, ALE_ROMS_DIR=str(tmp_path)).stdout)["frames"] <= 200


LOGGING = """
import sys, ale_py, swarm_viz as sv
sv.AtariEnvironment("Pong")
print("now", file=sys.stderr, flush=True)
ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Info)
sv.AtariEnvironment("Pong")
"""


def test_ale_is_silent_until_the_user_sets_its_log_level():
    assert python("-c", LOGGING).stderr.startswith("now\nA.L.E")
