"""Check the live view in Firefox, nbclassic and Voila: `python -m scripts.front_ends`.

It needs the `front-ends` extra, Chromium, and Firefox as `firefox-esr` or `firefox`.
"""

import tempfile
from pathlib import Path

from scripts.firefox import firefox_page
from tests.support import front_ends
from tests.support.browser import Lab, chromium, wait_until, write_notebook
from tests.support.live_view import (
    GAME,
    check_that_it_moves,
    check_the_controls,
    click,
    wait_for_note,
)

WATCH = f"run = sv.watch({GAME})"
START = f"board = sv.Dashboard({GAME}).start()"


def jupyterlab_in_firefox(folder):
    path = write_notebook(folder, [f"import swarm_viz as sv\n{WATCH}", START])
    widget = "window.jupyterapp?.shell.currentWidget"
    with Lab(folder) as lab, firefox_page(folder) as page:
        page.driver.navigate(f"{lab.url}/lab/tree/{path.name}?token={lab.token}")
        status = f"{widget}?.sessionContext?.session?.kernel?.connectionStatus"
        wait_until(lambda: page.evaluate(status) == "connected")
        page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
        check_that_it_moves(page)
        page.evaluate("void jupyterapp.commands.execute('kernelmenu:interrupt')")
        wait_until(lambda: page.evaluate("document.querySelectorAll('.swarm-viz').length") == 2)
        page.evaluate(f"void {widget}.content.model.sharedModel.deleteCell(0)")
        check_that_it_moves(page)
        check_the_controls(page)


def nbclassic(folder):
    with chromium() as browser, front_ends.nbclassic(folder, browser, [WATCH, START]) as page:
        check_that_it_moves(page)
        page.evaluate("Jupyter.notebook.kernel.interrupt()")
        page.get_by_role("button", name="Pause").wait_for()
        page.evaluate("void Jupyter.notebook.delete_cell(1)")
        check_that_it_moves(page)
        check_the_controls(page)


def voila(folder):
    short = "sv.watch(sv.Sphere(2), max_epochs=5, plots=['summary']);"
    with chromium() as browser, front_ends.voila(folder, browser, [short, START]) as page:
        page.get_by_text("For a live view, use sv.Dashboard(...).start()").wait_for()
        page.get_by_alt_text("ran its epochs").wait_for()
        check_that_it_moves(page)
        check_the_controls(page)
        click(page, "Search again")
        wait_for_note(page, "epoch")
        check_that_it_moves(page)


if __name__ == "__main__":
    for check in (jupyterlab_in_firefox, nbclassic, voila):
        with tempfile.TemporaryDirectory() as folder:
            check(Path(folder))
        print("ok:", check.__name__)
