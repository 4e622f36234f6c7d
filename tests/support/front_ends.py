"""The front ends beside JupyterLab. Each runs some cells, and gives the page that shows them."""

import textwrap
from contextlib import closing, contextmanager

from tests.support.browser import Lab, Server, offline_page, write_notebook


@contextmanager
def _visit(server, browser, path=""):
    with server, closing(offline_page(browser)) as page:
        page.server = server
        page.goto(server.url + path)
        yield page


def marimo(folder, browser, cells, command="edit"):
    """Its cells may use `sv` and `mo`."""
    cells = ["import marimo as mo\nimport swarm_viz as sv", *cells]
    parts = [f"@app.cell\ndef _():\n{textwrap.indent(cell, '    ')}\n    return" for cell in cells]
    (folder / "app.py").write_text("\n\n".join(["import marimo\napp = marimo.App()", *parts]))
    (folder / ".home/marimo").mkdir(parents=True)
    (folder / ".home/marimo/marimo.toml").write_text("[runtime]\nauto_instantiate = true\n")
    arguments = [command, "app.py", "--headless", "--no-token", "--host=127.0.0.1", "--port={port}"]
    return _visit(
        Server(folder, ["marimo", *arguments], MARIMO_SERVER_SKIP_UPDATE_CHECK="1"), browser
    )


def panel_serve(folder, browser, code, *options):
    (folder / "app.py").write_text(f"import panel as pn\nimport swarm_viz as sv\n{code}")
    place = ["--address=127.0.0.1", "--port={port}", "--allow-websocket-origin=127.0.0.1:{port}"]
    return _visit(Server(folder, ["panel", "serve", "app.py", *place, *options]), browser, "/app")


def voila(folder, browser, cells):
    path = write_notebook(folder, ["import swarm_viz as sv", *cells], kernel="python3")
    options = ["--no-browser", "--Voila.ip=127.0.0.1", "--port={port}"]
    return _visit(Server(folder, ["voila", path.name, *options]), browser)


@contextmanager
def nbclassic(folder, browser, cells):
    path, server = (
        write_notebook(folder, ["import swarm_viz as sv", *cells]),
        Lab(folder, "nbclassic"),
    )
    with _visit(server, browser, f"/nbclassic/notebooks/{path.name}?token={server.token}") as page:
        page.wait_for_function("window.Jupyter?.notebook?.kernel?.info_reply.status == 'ok'")
        page.evaluate("Jupyter.notebook.execute_all_cells()")
        yield page
