"""Videos, pictures and the HTML report show the very play of a run."""

import re
import sys
from dataclasses import replace

import ale_py
import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image, ImageSequence

import swarm_viz as sv
from swarm_viz.runs.export.gif import write_gif
from tests.support.corridor import Corridor
from tests.support.saved_runs import FIXTURE, Lit, names_in, plan


@pytest.fixture(scope="module")
def pacman():
    return sv.load(FIXTURE)


@pytest.fixture(scope="module")
def walk():
    """Thirty steps to the right, at 30 steps a second."""
    run = plan(Lit(30), max_frames=3000)
    assert run.trajectory["action"].sum() == 30
    return replace(run, trajectory=run.trajectory[run.trajectory["action"] == 1])


def gif_pictures(path):
    with Image.open(path) as gif:
        frames = [
            (np.array(f.convert("RGB")), f.info["duration"]) for f in ImageSequence.Iterator(gif)
        ]
    return zip(*frames, strict=True)


def dot(picture, scale=1):
    return int(picture[2 * scale, :, 0].argmax()) // scale


@pytest.mark.parametrize(
    ("options", "dots", "delay"),
    [
        ({"fps": 10}, range(0, 31, 3), 100),
        ({"fps": 10, "speed": 4}, [0, 12, 24, 30], 100),
        ({"fps": 50, "speed": 1 / 3}, range(31), 100),
    ],
)
def test_a_gif_plays_at_its_speed_to_the_end(walk, options, dots, delay, tmp_path):
    pictures, delays = gif_pictures(walk.to_gif(tmp_path / "a", scale=2, progress=False, **options))
    assert [dot(picture, 2) for picture in pictures] == list(dots)
    assert set(delays[:-1]) == {delay}
    assert pictures[0].shape == (10, 62, 3)
    assert set(np.unique(pictures)) == {40, 255}


def test_a_long_play_fits_into_a_minute(tmp_path, walk):
    moves = walk.trajectory[:1].assign(dt=9000, frames=9000)
    long = replace(
        walk, trajectory=moves, best_reward=9000.0, _env_maker=lambda: sv.DiscreteEnv(Lit())
    )
    _, delays = gif_pictures(long.to_gif(tmp_path / "a", fps=2, scale=1, progress=False))
    assert sum(delays[:-1]) == 60_000


def test_a_gif_is_exact_up_to_255_colours_and_close_beyond(tmp_path):
    random = np.random.default_rng(0)
    few = random.integers(256, size=(255, 3), dtype=np.uint8)[
        random.integers(255, size=(3, 40, 40))
    ]
    many = random.integers(256, size=(40, 40, 3), dtype=np.uint8)
    with (tmp_path / "a").open("wb") as file:
        write_gif(file, [*few, few[-1], many], fps=10, scale=1)
    pictures, delays = gif_pictures(tmp_path / "a")
    np.testing.assert_array_equal(pictures[:3], few)
    assert delays[:3] == (100, 100, 200)
    assert np.abs(pictures[3].astype(int) - many).mean() < 20


def test_pictures_equal_those_of_plain_ale(pacman, tmp_path):
    folder = pacman.to_frames(tmp_path / "pictures é", every=200, progress=False)
    assert names_in(folder) == [f"{step:06}.png" for step in range(0, 801, 200)]
    ale = ale_py.ALEInterface()
    ale.setFloat("repeat_action_probability", 0)
    ale.loadROM(str(ale_py.roms.get_rom_path("ms_pacman")))
    for step, action in enumerate(pacman.ale_actions(), -1):
        ale.act(action)
        if step % 200 == 0:
            np.testing.assert_array_equal(Image.open(folder / f"{step:06}.png"), ale.getScreenRGB())
    with pytest.raises(FileExistsError, match="new or empty folder"):
        pacman.to_frames(folder)


def test_sprites_that_flicker_stay_visible(tmp_path):
    # Asteroids draws its rocks and its ship on alternate frames.
    run = plan("Asteroids", planner="swarm", n_walkers=1, max_frames=130)
    exact = sorted(run.to_frames(tmp_path / "exact", progress=False).iterdir())
    lit = [np.array(Image.open(file)).any(axis=2) for file in exact[119:121]]
    pictures, _ = gif_pictures(run.to_gif(tmp_path / "a", fps=1, scale=1, progress=False))
    assert (lit[0] & ~lit[1]).any()
    np.testing.assert_array_equal(pictures[2].any(axis=2), lit[0] | lit[1])


def test_an_mp4_holds_every_picture(walk, tmp_path):
    path = walk.to_mp4(tmp_path / "no suffix", scale=9, progress=False)
    meta, *frames = imageio_ffmpeg.read_frames(str(path))
    assert (meta["size"], meta["fps"]) == ((280, 46), 30)
    pictures = [np.frombuffer(frame, np.uint8).reshape(46, 280, 3) for frame in frames]
    assert [dot(picture, 9) for picture in pictures] == list(range(31))


def test_a_missing_extra_is_named(walk, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "imageio_ffmpeg", None)
    with pytest.raises(ImportError, match="'mp4' extra"):
        walk.to_mp4(tmp_path / "a")


@pytest.mark.parametrize("export", ["to_gif", "to_mp4", "to_html", "to_frames", "to_parquet"])
def test_no_export_shows_a_score_that_does_not_hold(walk, export, tmp_path):
    with pytest.raises(sv.ReplayError):
        getattr(replace(walk, best_reward=31.0), export)(tmp_path / "a", progress=False)
    assert names_in(tmp_path) == []


def test_runs_without_pictures_say_so_and_still_make_a_page(tmp_path):
    for run, message in [
        (plan(Corridor(), max_frames=50), "has no pictures"),
        (plan(sv.Sphere(2), max_frames=200), "no play to show"),
    ]:
        with pytest.raises(TypeError, match=message):
            run.to_gif(tmp_path / "a", search=False)
        page = run.to_html(tmp_path / "a", plots=[]).read_text("utf-8")
        assert "confirmed by replay" in page and "<img" not in page
        assert page.count("<svg") == 2 and "no still picture" not in page
    loaded = sv.load(plan(Lit(), max_frames=50).save(tmp_path / "run"))
    assert "Not replayed" in loaded.to_html(tmp_path / "a").read_text("utf-8")


@pytest.mark.parametrize("limit", [{"max_seconds": 0}, {"max_frames": 200}])
def test_empty_and_continuous_runs_export(limit, tmp_path):
    run = plan("Pendulum-v1", **limit)
    pictures, _ = gif_pictures(run.to_gif(tmp_path / "a", fps=2, progress=False))
    assert (len(pictures) == 1) == (run.frames == 0)
    page = run.to_html(tmp_path / "b", speed=8, progress=False).read_text("utf-8")
    assert "nan" not in re.sub(
        r'base64,[^"]+|(?s:<script(?: type="text/plain"[^>]*)?>.*?</script>)', "", page
    )


@pytest.mark.parametrize("options", [{"speed": 0}, {"fps": 60}, {"scale": 1.5}, {"speed": "2"}])
def test_bad_options_are_named(walk, options, tmp_path):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        walk.to_gif(tmp_path / "a", **options)


def test_a_progress_bar_counts_the_steps(walk, tmp_path, capsys):
    walk.to_gif(tmp_path / "a.gif")
    assert re.search(r"a\.gif: 100%.*30/30", capsys.readouterr().err)
