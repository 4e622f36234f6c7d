"""A run's summary, its viewer and its report show its very play, in every kind of page."""

import base64
import io
import re
import tracemalloc
import zlib
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import swarm_viz as sv
from swarm_viz.runs.export.footage import Footage
from swarm_viz.swarm.reports import StopReason
from swarm_viz.view.dashboard.replay_viewer import summary_bundle
from swarm_viz.view.dashboard.timeline import clip_markup, with_fewer_shades
from swarm_viz.view.display.film import pack
from tests.support.browser import offline_page, wait_until
from tests.support.corridor import Corridor
from tests.support.saved_runs import FIXTURE, plan

RUNS = {
    "game": lambda: plan("MsPacman", max_frames=300, n_walkers=4),
    "function": lambda: plan(sv.Sphere(2), max_frames=300),
    "empty": lambda: plan("Pong", max_seconds=0),
    "no pictures": lambda: plan(Corridor(), max_epochs=5),
}
PIXELS = "(canvas) => canvas.getContext('2d').getImageData(0, 0, 160, 210).data.join()"
CUT_PARTS = """(root) => [...root.querySelectorAll("img, canvas, svg, .timeline *")]
  .filter((part) => part.getBoundingClientRect().right > root.getBoundingClientRect().right + 1)
  .map((part) => part.tagName)"""


@pytest.fixture(scope="module")
def pacman():
    return sv.load(FIXTURE)


@pytest.mark.parametrize("kind", RUNS)
@pytest.mark.parametrize("loaded", [False, True])
def test_every_kind_of_run_has_a_summary_and_a_viewer(kind, loaded, tmp_path):
    run = RUNS[kind]()
    run = sv.load(run.save(tmp_path / "run")) if loaded else run
    bundle, markup = summary_bundle(run), run.view().markup()
    assert bundle["text/plain"] == repr(run)
    assert Image.open(io.BytesIO(base64.b64decode(bundle["image/png"]))).height > 300
    assert ('alt="The game"' in markup) == (kind in ("game", "empty"))
    assert markup.count('class="cursor"') == (2 if kind == "function" else 1)
    assert ('class="sv-search"' in markup) == (kind != "empty")
    assert set(re.findall(r"<script( type)?", markup)) == {" type"}  # Data, and no code.


def test_the_bar_of_an_interrupted_run_is_not_full():
    run = RUNS["no pictures"]()
    assert "width:100.0%" in run.view([]).markup()
    assert "width:100.0%" not in replace(run, stop_reason=StopReason.INTERRUPTED).view([]).markup()


def test_marimo_gets_a_picture_of_a_run_and_a_frame_for_its_viewer():
    marimo = pytest.importorskip("marimo")
    run = RUNS["no pictures"]()
    kind, summary = run._mime_()
    assert kind == "text/html" and "<img" in summary and "<script" not in summary
    frame = run.view()._display_()
    assert isinstance(frame, marimo.Html) and frame.text.startswith("<iframe")


def test_a_clip_holds_only_the_pixels_that_changed():
    first = np.zeros((3, 3, 3), np.uint8)
    first[0, 1] = 1, 2, 3
    second = first.copy()
    second[2, 2, 2] = 9
    raw = zlib.decompress(base64.b64decode(pack([first, second, second])))
    assert list(raw) == [0b01000000, 0, 1, 2, 3, 0, 0b10000000, 0, 0, 9, 0, 0]


def test_a_long_video_is_packed_in_flat_memory():
    pictures = (np.full((200, 200, 3), shade, np.uint8) for shade in range(100))
    tracemalloc.start()
    clips = sum(1 for _ in clip_markup(pictures))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert clips == 3 and peak < 20 * 200 * 200 * 3


def test_only_shaded_scenes_lose_shades():
    shaded = np.random.default_rng(0).integers(0, 256, (40, 40, 3), np.uint8)
    shaded[0, :2] = [[0], [255]]
    flat, coarse = with_fewer_shades([shaded[:6], shaded])
    np.testing.assert_array_equal(flat, shaded[:6])
    assert len(np.unique(coarse)) == 32 and np.abs(coarse - shaded.astype(int)).max() < 8
    np.testing.assert_array_equal(coarse[0, :2], shaded[0, :2])


def wait_for_picture(page, expected):
    def is_shown():
        pixels = np.array(page.locator("canvas").evaluate(PIXELS).split(","), np.uint8)
        return np.array_equal(pixels.reshape(210, 160, 4)[..., :3], expected)

    wait_until(is_shown, 10, page)


def middle_of(box):
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


@pytest.mark.browser
def test_the_report_plays_and_seeks_offline(pacman, browser, tmp_path):
    attack = '</title><img src=x onerror="document.body.remove()">'
    run = replace(pacman, name=attack, planner=attack, settings={attack: attack})
    path = run.to_html(tmp_path / "run.html", progress=False)
    expected = list(Footage(run, 1).ticks(20, 1, "", progress=False))
    with browser.new_context(offline=True) as context:
        page, problems, requests = context.new_page(), [], []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda note: note.type == "error" and problems.append(note.text))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        page.wait_for_function("() => document.querySelector('input').value < 50")
        page.wait_for_function("() => document.querySelector('input').value > 3")
        page.get_by_role("button", name="Pause").click()
        for at in (0, 121, 39, 40, len(expected) - 1):
            page.get_by_label("Time").fill(str(at))
            wait_for_picture(page, expected[at])
        line = page.locator(".chart #axes_1 > g[id^=line2d] > path").first.bounding_box()
        top_right = line["x"] + line["width"], line["y"]
        assert middle_of(page.locator(".cursor").bounding_box()) == pytest.approx(top_right, abs=6)
        assert "seconds of play" in page.locator("svg text").all_text_contents()
        assert page.locator("h1").inner_text() == attack
        assert page.locator("dd").first.inner_text() == "230"
        page.set_viewport_size({"width": 420, "height": 800})
        assert page.locator("html").evaluate(CUT_PARTS) == []
    assert problems == []
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]


@pytest.mark.browser
def test_the_report_keeps_its_speed_and_has_a_menu_of_others(pacman, browser, tmp_path):
    path = pacman.to_html(tmp_path / "run.html", speed=2, progress=False)
    with offline_page(browser, reduced_motion="reduce") as page:
        page.clock.install(time=0)
        page.goto(path.as_uri())
        page.clock.pause_at(1000)
        for label, clock in (("2", "0:04"), ("1", "0:02")):
            page.get_by_label("Time").fill("0")
            page.get_by_label("Speed").select_option(label=f"{label}\N{MULTIPLICATION SIGN}")
            page.get_by_role("button", name="Play").click()
            page.clock.run_for(2200)
            page.get_by_role("button", name="Pause").click()
            assert page.locator("output").inner_text().startswith(f"{clock} / ")


@pytest.mark.browser
def test_the_report_has_a_picture_and_no_dead_controls_without_scripts(pacman, browser, tmp_path):
    path = pacman.to_html(tmp_path / "run.html", progress=False)
    *_, last = Footage(pacman, 1).ticks(20, 1, "", progress=False)
    with offline_page(browser, java_script_enabled=False) as page:
        page.goto(path.as_uri())
        picture = page.get_by_alt_text("The game")
        assert picture.is_visible() and not page.locator("button").is_visible()
        png = base64.b64decode(picture.get_attribute("src").split(",")[1])
    np.testing.assert_array_equal(Image.open(io.BytesIO(png)).convert("RGB"), last)


@pytest.mark.browser
def test_the_viewer_plays_scrubs_keeps_its_keys_and_fits_a_phone(pacman, notebook):
    notebook.fill(f"sv.load({str(FIXTURE)!r}).view()", "0")
    notebook.run_cell(0, wait=True)
    page, timeline = notebook.page, notebook.page.get_by_label("Time", exact=True)
    expected = [picture for _, picture in Footage(pacman, 1).steps(3, "", progress=False)]
    places = []
    for at in (0, 100):
        timeline.fill(str(at))
        wait_for_picture(page, expected[at])
        places.append(page.locator(".cursor").bounding_box()["x"])
    assert places[1] > places[0] + 50

    for key in ("Right", "Right", "Down", "Left", "Left", "Up", "Up"):
        timeline.focus()
        page.keyboard.press(f"Arrow{key}")
        assert page.evaluate("jupyterapp.shell.currentWidget.content.activeCellIndex") == 0
    wait_for_picture(page, expected[101])

    page.get_by_role("button", name="Play", exact=True).click()
    notebook.until(lambda: int(timeline.input_value()) > 105)
    size = page.viewport_size
    page.set_viewport_size({"width": 420, "height": 1000})
    try:
        notebook.until(lambda: notebook.output().bounding_box()["width"] < 420, 10)
        assert notebook.output().evaluate(CUT_PARTS) == []
    finally:
        page.set_viewport_size(size)
