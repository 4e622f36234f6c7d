"""What the axes show after a zoom, a Reset, an end and a reload, and on a slow page."""

import pytest

from tests.support.browser import Notebook
from tests.support.live_view import (
    GAME,
    axes_fit,
    check_that_it_moves,
    click,
    curve,
    wait_for_changes,
    wait_for_note,
)

pytestmark = pytest.mark.browser

OWN_PLOT = """def own(feed):
    def draw(data):
        table = feed.rows_so_far()
        return hv.Curve(table, "frames", "best_reward").opts(framewise=True, padding=0.05)
    return hv.DynamicMap(draw, streams=[feed.scene_pipe])
"""


def pan(page):
    box = page.locator(".bk-Figure").last.bounding_box()
    page.mouse.move(box["x"] + 200, box["y"] + 150)
    page.mouse.down()
    page.mouse.move(box["x"] + 500, box["y"] + 150, steps=4)
    page.mouse.up()


def reset(page):
    page.locator(".bk-Figure").hover()
    page.get_by_title("Reset", exact=True).click()


def check_the_end(notebook):
    history = notebook.evaluate("board.result().history.frames.tolist()")
    notebook.until(
        lambda: curve(notebook.page, "frames") == history and axes_fit(notebook.page), 30
    )


@pytest.mark.parametrize("plot", ["lambda feed: sv.plots.curve(feed, x='frames')", "own"])
def test_a_pan_stays_until_a_reset_or_the_end(notebook, plot):
    page = notebook.page
    notebook.fill(f"{OWN_PLOT}board = sv.Dashboard({GAME}, plots=[{plot}]).start()")
    notebook.run_all(wait=True)
    notebook.until(lambda: len(curve(page)) > 5 and axes_fit(page))
    pan(page)
    panned = notebook.plots()[0]["x"]
    wait_for_changes(page, lambda: curve(page))
    assert notebook.plots()[0]["x"] == panned
    assert not axes_fit(page)

    reset(page)
    wait_for_changes(page, lambda: curve(page))
    notebook.until(lambda: axes_fit(page), 20)

    pan(page)
    click(page, "Stop")
    wait_for_note(page, "stopped early")
    check_the_end(notebook)
    pan(page)
    assert not axes_fit(page)
    reset(page)
    notebook.until(lambda: axes_fit(page), 20)


def test_a_slow_page_ends_with_the_whole_curve_in_sight(notebook):
    devtools = notebook.page.context.new_cdp_session(notebook.page)
    notebook.fill('board = sv.Dashboard("MsPacman", max_frames=10_000, seed=0, workers=1).start()')
    devtools.send("Emulation.setCPUThrottlingRate", {"rate": 8})
    try:
        notebook.run_all(wait=True)
        wait_for_note(notebook.page, "Done")
    finally:
        devtools.send("Emulation.setCPUThrottlingRate", {"rate": 1})
    check_the_end(notebook)


def test_a_view_goes_on_after_a_reload(lab, browser):
    with Notebook(lab, browser) as notebook:
        page = notebook.page
        notebook.fill(f"import swarm_viz as sv\nboard = sv.Dashboard({GAME}).start()")
        notebook.run_all(wait=True)
        notebook.until(lambda: len(curve(page)) > 5)
        pan(page)
        notebook.reload()
        check_that_it_moves(page)
        click(page, "Stop")
        wait_for_note(page, "stopped early")
        check_the_end(notebook)


def test_a_reloaded_page_that_trusts_no_output_gives_the_remedy_that_works(lab, browser):
    cells = [f"import swarm_viz as sv\nboard = sv.Dashboard({GAME}).start()", "board"]
    with Notebook(lab, browser, cells) as notebook:
        notebook.run_cell(0, wait=True)
        notebook.until(lambda: curve(notebook.page))
        notebook.save()
        notebook.path.write_text(notebook.path.read_text("utf-8").replace('"board"', '"board "'))
        notebook.page.reload()
        notebook.page.get_by_text("display the dashboard again").wait_for()
        notebook.wait_for_kernel()
        notebook.run_cell(1, wait=True)
        check_that_it_moves(notebook.page)
