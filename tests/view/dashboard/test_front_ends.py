"""A moving curve and a moving game in each front end, in real Chromium, with no network."""

import signal
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import nbformat
import pytest
from nbclient import NotebookClient
from nbconvert import HTMLExporter

import swarm_viz as sv
from tests.support import front_ends
from tests.support.browser import Lab, Notebook, offline_page, wait_until
from tests.support.forwarding import forwarding
from tests.support.live_view import (
    GAME,
    axes_fit,
    check_that_it_moves,
    check_the_controls,
    click,
    curve,
    game,
    wait_for_changes,
    wait_for_note,
)

pytestmark = pytest.mark.browser

WATCH = f"run = sv.watch({GAME})"
START = f"board = sv.Dashboard({GAME}).start()"
BARE_LAB = Path(sys.prefix, "bare-lab", "bin", "python")  # It has JupyterLab and nothing else.


def watch_then_start(notebook):
    notebook.fill(f"import swarm_viz as sv\n{WATCH}")
    notebook.run_all()
    check_that_it_moves(notebook.page)
    notebook.command("kernelmenu:interrupt", wait=True)
    wait_for_note(notebook.page, "stopped early")
    notebook.fill(START)
    notebook.reload()  # The next output must bring all that it needs, as in Colab.
    assert notebook.page.evaluate("window.swarmVizBokeh") is None
    notebook.run_all(wait=True)
    check_that_it_moves(notebook.page)


@pytest.mark.parametrize("extensions", [[], ["@jupyter-widgets"]], ids=["none", "ipywidgets"])
def test_jupyterlab_in_another_environment(browser, tmp_path, extensions):
    if not BARE_LAB.exists():
        pytest.skip("`make test-front-ends` installs the other environment.")
    (folder := tmp_path / ".home/labextensions").mkdir(parents=True)
    for name in extensions:
        (folder / name).symlink_to(Path(sys.prefix, "share/jupyter/labextensions", name))
    with Lab(tmp_path, python=BARE_LAB) as lab, Notebook(lab, browser) as notebook:
        watch_then_start(notebook)
        notebook.page.get_by_text("pip install anywidget").wait_for()
        assert notebook.output().get_by_role("button").count() == 0
        assert "error" not in notebook.output().inner_text().lower()
        notebook.evaluate("board.stop()")
        wait_for_note(notebook.page, "stopped early")
        notebook.until(lambda: axes_fit(notebook.page))


def test_notebook_7(browser, tmp_path):
    with Lab(tmp_path, "notebook") as lab, Notebook(lab, browser) as notebook:
        watch_then_start(notebook)
        check_the_controls(notebook.page)


def test_watch_in_marimo(browser, tmp_path):
    with front_ends.marimo(tmp_path, browser, [WATCH]) as page:
        check_that_it_moves(page)
        page.get_by_test_id("interrupt-button").click()
        wait_for_note(page, "stopped early")
        wait_until(lambda: axes_fit(page), page=page)


def test_a_dashboard_in_marimo_ends_its_search_when_its_cell_runs_again(browser, tmp_path):
    cells = [
        "boards = []\nagain, ask = mo.ui.button(label='Again'), mo.ui.button(label='Ask')",
        "mo.hstack([again, ask])",
        "ask\nmo.md(f'Running: {[board._session.is_running for board in boards]}')",
        f"again\nboards.append(sv.Dashboard({GAME}))\nboards[-1].start()",
    ]
    with front_ends.marimo(tmp_path, browser, cells, "run") as page:
        check_that_it_moves(page)
        click(page, "Again")

        def is_replaced():
            click(page, "Ask")
            return page.get_by_text("Running: [False, True]").count()

        wait_until(is_replaced, page=page)
        check_the_controls(page)
        assert page.locator(".swarm-viz").count() == 1
        assert page.errors == []


def test_a_dashboard_in_a_users_panel_layout(browser, tmp_path):
    code = f"""board = sv.Dashboard({GAME}, plots=["screen", "summary", lambda feed: sv.plots.curve(
    feed, x="frames")])
pn.Column("# My page", board, "The end", sizing_mode="stretch_width").servable()"""
    with front_ends.panel_serve(tmp_path, browser, code) as page:
        check_that_it_moves(page)
        wait_for_changes(page, page.locator(".slick-cell").nth(1).inner_text)
        view, after = page.locator(".swarm-viz").bounding_box(), page.get_by_text("The end")
        assert after.bounding_box()["y"] >= view["y"] + view["height"]
        check_the_controls(page)
        assert page.errors == []


def test_a_dashboard_that_panel_replaces_ends_its_search(browser, tmp_path):
    code = f"""boards = []
def board(_clicks):
    boards.append(sv.Dashboard({GAME}))
    return boards[-1]
def tell(_event):
    answer.object = f"Running: {{[board._session.is_running for board in boards]}}"
new, ask, restart = (pn.widgets.Button(name=name) for name in ("New", "Ask", "Restart"))
ask.on_click(tell)
restart.on_click(lambda _event: boards[-1].start(paused=True))
answer = pn.pane.Str()
pn.Column(pn.Row(new, ask, restart, answer), pn.bind(board, new.param.clicks)).servable()"""
    with front_ends.panel_serve(tmp_path, browser, code, "--num-threads=2") as page:
        check_that_it_moves(page)
        click(page, "New")
        answer = page.get_by_text("Running: [False, True]")
        wait_until(lambda: click(page, "Ask") or answer.count(), 40, page)
        click(page, "Restart")
        wait_for_note(page, "Paused in epoch 1")


def test_nbconvert_keeps_a_paused_dashboard(browser, tmp_path):
    code = f"import swarm_viz as sv\nboard = sv.Dashboard({GAME}).start(paused=True)"
    made = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    executed = NotebookClient(made, store_widget_state=False).execute()
    (tmp_path / "page.html").write_text(HTMLExporter().from_notebook_node(executed)[0], "utf-8")
    for scripts in (True, False):
        page = offline_page(browser, java_script_enabled=scripts)
        page.goto((tmp_path / "page.html").as_uri())
        shown = page.get_by_alt_text("The game" if scripts else "Paused in epoch 1")
        assert shown.bounding_box()["height"] > 300
        page.close()


@pytest.fixture
def served():
    code = f"import swarm_viz as sv; sv.Dashboard({GAME}).serve()"
    server = subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True)
    try:
        yield server.stdout.readline().split()[-1]
        server.send_signal(signal.SIGINT)
        assert server.wait(30) == 0
    finally:
        server.kill()
        server.communicate()


@pytest.mark.parametrize("prefix", ["", "/proxy/5006"])
def test_the_served_page_works_through_a_forwarded_port_or_a_proxy(browser, served, prefix):
    address = urlsplit(served)
    with forwarding(address.port, prefix) as port:
        page = offline_page(browser)
        page.goto(f"http://127.0.0.1:{port}{prefix}/?{address.query}")
        check_that_it_moves(page)
        assert page.errors == []
        page.close()


def test_each_visitor_of_the_served_page_has_a_search_to_keep_replay_and_repeat(browser, served):
    assert served.startswith("http://127.0.0.1:")
    first, second, outside = offline_page(browser), offline_page(browser), []
    first.on("requestfailed", lambda request: outside.append(request.url))
    first.goto(served)
    check_that_it_moves(first)
    click(first, "Pause")
    wait_for_note(first, "Paused")
    paused_at = len(curve(first))
    second.goto(served)
    wait_until(lambda: len(curve(second)) > paused_at, page=second)
    assert len(curve(first)) == paused_at
    second.close()

    click(first, "Stop")
    wait_for_note(first, "stopped early")
    assert first.locator(".seed").inner_text() == "seed 0"
    with first.expect_download() as download:
        click(first, "Save the run")
    assert download.value.suggested_filename == "MsPacman-seed-0.swarm"
    run = sv.load(download.value.path())
    assert run.history["best_reward"].tolist() == curve(first)
    assert run.replay() == run.best_reward > 0

    click(first, "Replay")
    click(first, "The best line")
    click(first, "Play")
    replay = first.locator(".sv-replay")
    wait_for_changes(first, lambda: game(replay))
    click(first, "The search")
    replay.locator(".sv-search .bk-Figure").first.wait_for()

    click(first, "Search again")
    wait_until(lambda: first.locator(".sv-heading .seed").inner_text() == "seed 1", page=first)
    check_that_it_moves(first)
    assert (
        curve(first, "mean_reward")[:paused_at] != run.history["mean_reward"][:paused_at].tolist()
    )
    assert first.errors == second.errors == outside == []
    first.close()
