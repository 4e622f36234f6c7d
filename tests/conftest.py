import os
import signal

import pytest

from swarm_viz.tasks.workers.pool import Pool
from tests.support.browser import Lab, Notebook, chromium, find_chromium

WARM_UP = """
import time, psutil, holoviews as hv, swarm_viz as sv, swarm_viz.view.dashboard.dashboard
"""


def pytest_configure():
    # A shell's background jobs ignore interrupts, as would every process that the tests start.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Where everything is installed, a skip would hide a test that has stopped running."""
    report = yield
    if report.skipped and os.environ.get("SWARM_VIZ_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", str(report.longrepr)
    return report


@pytest.fixture(autouse=True)
def _wait_for_workers(request, monkeypatch):
    """A short search on a game would end before its workers start, and test nothing of them."""
    if "impatient" not in request.keywords:
        monkeypatch.setattr(Pool, "has_started", lambda pool: True)


@pytest.fixture(scope="module")
def browser():
    if find_chromium() is None:
        pytest.skip("There is no Chromium on PATH.")
    with chromium() as opened:
        yield opened


@pytest.fixture(scope="module")
def lab(browser, tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("lab")) as server:
        yield server


@pytest.fixture(scope="module")
def shared_notebook(lab, browser):
    with Notebook(lab, browser) as opened:
        yield opened


@pytest.fixture
def notebook(shared_notebook):
    """One page and one kernel serve many tests, as starting them takes longer than a test."""
    shared_notebook.evaluate("0", WARM_UP)
    shared_notebook.page.errors.clear()
    yield shared_notebook
    shared_notebook.command("kernelmenu:interrupt", wait=True)
    stop_all = "for d in list(swarm_viz.view.dashboard.session.running.values()): d.abort()"
    shared_notebook.evaluate("0", f"import swarm_viz\n{stop_all}")
    assert shared_notebook.page.errors == []
