"""The live views, in real JupyterLab and Chromium, with no network."""

import re

import pytest
from nbconvert import HTMLExporter

from tests.support.browser import BOKEH, Notebook, offline_page
from tests.support.live_view import (
    GAME,
    axes_fit,
    check_that_it_moves,
    click,
    column,
    curve,
    note,
    wait_for_changes,
    wait_for_note,
)

pytestmark = pytest.mark.browser

BRIGHT_PIXELS = """(canvas) => canvas.getContext("2d")
  .getImageData(0, 0, canvas.width, canvas.height).data
  .filter((value, at) => at % 4 == 1 && value > 150).length"""
SCORE_AT_THE_CURSOR = f"""() => {{
  const pane = document.querySelectorAll(".sv-pane")[2];
  const view = [...{BOKEH}.index.all_views()].find((view) => pane.contains(view.el));
  const [dot, figure] = [pane.querySelector(".sv-dot"), view.el]
    .map((part) => part.getBoundingClientRect());
  return view.frame.y_scale.invert(dot.top + dot.height / 2 - figure.top);
}}"""


def is_busy(notebook):
    return notebook.page.locator(".jp-InputPrompt", has_text="*").count() > 0


def test_a_fresh_run_all_paints_while_it_runs_and_keeps_the_end(lab, browser):
    cell = f"import swarm_viz as sv\nrun = sv.watch({GAME})"
    with Notebook(lab, browser, [cell]) as notebook:
        notebook.run_all()
        check_that_it_moves(notebook.page)
        assert is_busy(notebook)

        notebook.command("kernelmenu:interrupt", wait=True)
        notebook.until(lambda: not is_busy(notebook))
        assert notebook.evaluate("run.stop_reason") == "interrupted"
        assert notebook.evaluate("run.replay() == run.best_reward")
        history = notebook.evaluate("run.history.best_reward.tolist()")
        notebook.until(lambda: column(notebook.plots(), "best_reward") == history, 20)
        assert "stopped early" in note(notebook.page)
        notebook.until(lambda: axes_fit(notebook.page))
        saved = notebook.save()
        assert notebook.page.errors == []

    assert notebook.path.stat().st_size < 600_000
    final = saved.cells[0].outputs[-1].data
    assert f"score: {history[-1]:,.0f}" in final["text/plain"]
    assert len(final["image/png"]) > 10_000
    exported = lab.folder / "exported.html"
    exported.write_text(HTMLExporter().from_notebook_node(saved)[0], "utf-8")
    for scripts in (True, False):
        page = offline_page(browser, java_script_enabled=scripts)
        page.goto(exported.as_uri())
        picture = page.get_by_alt_text(f"score: {history[-1]:,.0f}")
        assert picture.bounding_box()["height"] > 300
        page.close()


@pytest.mark.parametrize("same_cell", [True, False])
def test_own_composed_plots_paint_with_no_set_up(notebook, same_cell):
    plots = f"""feed = sv.Feed({GAME})
best = feed.stream.best_reward
lines = sv.plots.curve(best.rolling(3).mean())
display(lines * sv.plots.curve(feed.stream.mean_reward.cummax()) + sv.plots.screen(feed.frame_pipe))
"""
    run = "run = feed.run()"
    notebook.fill(*([plots + run] if same_cell else [plots, run]))
    notebook.run_all()
    for name in ("best_reward", "mean_reward", "image"):
        wait_for_changes(notebook.page, lambda name=name: column(notebook.plots(), name))
    assert is_busy(notebook)
    notebook.command("kernelmenu:interrupt", wait=True)
    expected = notebook.evaluate("run.history.mean_reward.cummax().tolist()")
    notebook.until(lambda: column(notebook.plots(), "mean_reward") == expected, 20)
    notebook.until(lambda: "image/png" in notebook.save().cells[0].outputs[-1].data, 20)


def test_buttons_and_sliders_act_on_the_running_swarm(notebook):
    page = notebook.page
    notebook.fill(f"board = sv.Dashboard({GAME}).start()", "6 * 7")
    notebook.run_all(wait=True)
    assert notebook.output(1).inner_text().endswith("42")
    wait_for_changes(notebook.page, lambda: column(notebook.plots(), "best_reward"))

    click(page, "Pause")
    notebook.until(lambda: "Paused" in note(page))
    epoch = notebook.evaluate("board.planner.epoch")
    page.wait_for_timeout(500)
    assert notebook.evaluate("board.planner.epoch") == epoch
    for phase in ("Move", "Measure", "Score", "Clone"):
        click(page, "One phase")
        notebook.until(lambda phase=phase: phase in note(page))
    click(page, "One epoch")
    notebook.until(lambda: note(page) == f"Paused after epoch {epoch + 1:,}")
    # Steps that the page did not confirm would hold its updates back after Resume.
    notebook.until(
        lambda: notebook.evaluate("board._own_output._serial - board._own_output._heard") == 0
    )

    page.get_by_role("slider", name="n_walkers").press("ArrowRight")
    notebook.until(lambda: notebook.evaluate("len(board.planner._requests)"))
    click(page, "Resume")
    notebook.until(lambda: notebook.evaluate("board.planner.n_walkers") == 7)
    click(page, "Stop")
    notebook.until(lambda: "stopped early" in note(page))
    assert notebook.evaluate("board.result().changes.values.tolist()") == [
        [epoch + 1, "n_walkers", 7]
    ]
    assert page.get_by_role("button", name="One epoch").count() == 0
    bar = page.locator(".sv-heading > div:last-child > div")
    assert bar.bounding_box()["width"] < 50


def test_running_a_cell_again_replaces_its_run_and_leaves_nothing_behind(notebook):
    census = """(gc.collect() * 0, len(streamz.sinks._global_sinks),
        len(ipywidgets.widgets.widget._instances),
        len(feed.stream.stream.downstreams), len(feed.listeners), len(psutil.Process().children()),
        [len(pipe.subscribers) for pipe in (feed.scene_pipe, feed.frame_pipe, feed.film_pipe)])"""
    set_up = """import gc, ipywidgets, streamz
feed = sv.Feed("Pong", planner="swarm", n_walkers=2, max_epochs=10**6, seed=0, workers=1)
boards = []"""
    notebook.evaluate("0", set_up)
    notebook.fill("boards.append(sv.Dashboard(feed, ['screen', 'curve']).start(paused=True))")
    counts = []
    for _ in range(4):
        notebook.run_cell(0, wait=True)
        counts.append(notebook.evaluate(census))
    assert counts[1:] == [counts[1]] * 3
    assert notebook.evaluate("[b._session.driver.is_done for b in boards]") == [
        True,
        True,
        True,
        False,
    ]


def test_a_failing_plot_stays_in_its_panel_and_titles_stay_text(notebook):
    title = "<img src=x onerror=alert(1)> {label} $$x$$"
    notebook.fill(f"""def fragile(feed):
    def draw(data):
        return hv.Curve([1, 2]) if data is None else 1 / 0
    return hv.DynamicMap(draw, streams=[feed.scene_pipe])
plots = [fragile, lambda feed: sv.plots.curve(feed, title={title!r}), "summary"]
run = sv.watch(sv.Sphere(2), max_epochs=30, seed=0, plots=plots, title={title!r})""")
    notebook.run_all(wait=True)
    notebook.until(lambda: len(column(notebook.plots(), "best_reward")) == 30)
    assert notebook.page.get_by_text("This plot failed. ZeroDivisionError").count() == 1
    assert notebook.output().get_by_text(title).count() == 1
    assert notebook.plots()[0]["title"].replace("\u200b", "") == title
    assert notebook.page.locator("img[src=x]").count() == 0
    assert notebook.page.locator(".slick-cell").nth(1).inner_text() == "30"


def test_every_plot_has_room_for_its_data_after_it_was_redrawn(notebook):
    names = ["walkers", "density", "visits", "landscape", "tree", "histogram", "shares"]
    notebook.fill(f"run = sv.watch(sv.Sphere(2), max_epochs=20, seed=0, plots={names})")
    notebook.run_all(wait=True)
    widths = f"""() => [...{BOKEH}.index.all_views()]
      .filter((view) => view.model.type == "Figure" && view.el.isConnected)
      .map((view) => view.frame.bbox.width)"""
    notebook.until(lambda: sum(w > 200 for w in notebook.page.evaluate(widths)) == len(names), 30)


def test_the_default_view_has_trails_and_a_cursor_at_the_screens_score(notebook):
    page = notebook.page
    notebook.fill(f"board = sv.Dashboard({GAME}).start()")
    notebook.run_all(wait=True)
    notebook.until(lambda: page.locator("canvas.marks").evaluate(BRIGHT_PIXELS) > 300)
    click(page, "Pause")
    wait_for_note(page, "Paused")

    def is_at_the_score():
        score = re.search(r"[\d,]+", page.locator(".caption").inner_text())[0].replace(",", "")
        return abs(page.evaluate(SCORE_AT_THE_CURSOR) - float(score)) < 5

    notebook.until(is_at_the_score, 20)
    game, tree, plot = (pane.bounding_box() for pane in page.locator(".sv-pane").all())
    assert game["height"] > 500 and tree["x"] == plot["x"] > game["x"] + game["width"]
    click(page, "Stop")


def test_image_mode_moves_without_widgets(notebook):
    notebook.fill(f"run = sv.watch({GAME}, mode='image')")
    notebook.run_all()
    for name in ("The game", "Plots"):
        picture = notebook.output().get_by_alt_text(name)
        wait_for_changes(notebook.page, lambda picture=picture: picture.get_attribute("src"), 1)
    assert is_busy(notebook)
    assert notebook.output().locator(".swarm-viz, script").count() == 0
    notebook.command("kernelmenu:interrupt", wait=True)
    notebook.output().get_by_alt_text("stopped early").wait_for()


def test_a_second_search_leaves_the_first_ones_plot_and_starts_its_own_afresh(notebook):
    first = """feed = sv.Feed(sv.Sphere(2), max_epochs=30, seed=0)
peak = sv.plots.curve(feed.stream.mean_reward.cummax())
display(peak)
first = feed.run()"""
    second = "second = sv.watch(feed, plots=[peak], max_epochs=12, seed=1)"
    notebook.fill(first, second)
    notebook.run_all(wait=True)
    expected = notebook.evaluate(
        "[r.history.mean_reward.cummax().tolist() for r in (first, second)]"
    )

    def shown():
        return sorted((column([plot], "mean_reward") for plot in notebook.plots()), key=len)

    notebook.until(lambda: shown() == expected[::-1], 20)
    pictures = [cell.outputs[-1].data["image/png"] for cell in notebook.save().cells]
    notebook.evaluate("0", "feed.planner.configure(seed=2); feed.run()")
    assert [cell.outputs[-1].data["image/png"] for cell in notebook.save().cells] == pictures


def test_a_displayed_dashboard_waits_for_its_start_and_can_be_shown_twice(notebook):
    page = notebook.page
    notebook.fill(f"board = sv.Dashboard({GAME}, plots=['curve'])\nboard", "board")
    notebook.run_cell(0, wait=True)
    assert "Not started" in note(page)
    click(page, "Start")
    wait_for_changes(page, lambda: curve(page))
    notebook.run_cell(1, wait=True)
    notebook.output(1).get_by_role("button", name="Stop").click()
    wait_for_note(page, "stopped early")
    history = notebook.evaluate("board.result().history.best_reward.tolist()")
    notebook.until(lambda: [column([p], "best_reward") for p in notebook.plots()] == [history] * 2)


def test_a_cell_that_ends_with_start_shows_one_view_and_logs_nothing(lab, notebook):
    logged = len(lab.log)
    notebook.fill('sv.Dashboard("MsPacman", max_frames=6_000, seed=0, workers=1).start()')
    for _ in range(2):
        notebook.run_all(wait=True)
        wait_for_note(notebook.page, "Done")
        assert notebook.page.locator(".swarm-viz").count() == 1
        notebook.page.wait_for_timeout(500)
    assert "No such comm" not in lab.log[logged:]


def test_run_all_leaves_the_live_view_in_sight(notebook):
    notebook.fill(f"run = sv.watch({GAME})", *["pass\n" * 20] * 5)
    notebook.run_all()
    view = notebook.page.locator(".swarm-viz")
    notebook.until(lambda: curve(notebook.page) and 60 < view.bounding_box()["y"] < 500, 30)


def test_a_narrow_page_cuts_nothing(lab, browser):
    cell = f"import swarm_viz as sv\nboard = sv.Dashboard({GAME}).start(paused=True)"
    with Notebook(lab, browser, [cell], viewport={"width": 420, "height": 1400}) as notebook:
        notebook.run_all(wait=True)
        notebook.until(notebook.plots)
        notebook.page.get_by_role("button", name="Resume").wait_for()
        for part in notebook.page.locator(".swarm-viz :is(img, button, input, .bk-Figure)").all():
            box = part.bounding_box()
            assert box["x"] + box["width"] <= 420
            assert box["width"] > 80


def test_a_users_own_holoviews_and_panel_outputs_show_after_a_view(lab, browser):
    cells = [
        "import holoviews as hv, panel as pn, swarm_viz as sv\n"
        "run = sv.watch(sv.Sphere(2), max_epochs=5, plots=['curve', 'summary'])",
        "hv.extension('bokeh', inline=True)",
        "hv.Curve([1, 3, 2])",
        f"pn.Column('Mine', sv.Dashboard({GAME}))",
    ]
    count = "len(__import__('swarm_viz.view.dashboard.session').view.dashboard.session.running)"
    with Notebook(lab, browser, cells) as notebook:
        notebook.run_all(wait=True)
        notebook.output(2).locator(".bk-Figure").wait_for()
        for _ in range(2):
            notebook.output(3).get_by_role("button", name="Pause").wait_for()
            notebook.output(3).locator(".bk-Figure").last.wait_for()
            assert notebook.evaluate(count) == 1
            notebook.run_cell(3, wait=True)


def test_buttons_that_can_no_longer_act_go_or_say_why(lab, browser):
    cells = [
        "import swarm_viz as sv\nboard = sv.Dashboard(sv.Sphere(2), max_epochs=5)\nboard",
        "run = board.run()",
        "board.start(paused=True)",
    ]
    with Notebook(lab, browser, cells) as notebook:
        notebook.run_all(wait=True)
        notebook.output(0).get_by_text("display it again").wait_for()
        assert notebook.output(0).get_by_role("button", name="Start").count() == 0
        notebook.page.get_by_role("button", name="Resume").wait_for()
        notebook.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
        click(notebook.page, "Resume")
        notebook.page.get_by_text("Run the cell again").wait_for()
