"""A real JupyterLab and a real Chromium, for benchmarks, tests and the manual's pictures."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import nbformat
from playwright.sync_api import sync_playwright

# A view in a notebook has a BokehJS of its own.
BOKEH = "(Object.values(window.swarmVizBokeh ?? {})[0] ?? window.Bokeh)"
# Every plot on the page, as {title, sources: [{column: [values]}]}. Pictures are left out.
PLOTS = """() => [...(window.Bokeh?.index.all_views() ?? [])]
  .filter((view) => view.model.type == "Figure" && view.el.isConnected)
  .map(({model}) => ({
    title: model.title?.text ?? "", x: [model.x_range.start, model.x_range.end],
    y: [model.y_range.start, model.y_range.end],
    sources: model.renderers.map((r) => Object.fromEntries(Object.entries(r.data_source.data)
      .map(([name, values]) => [name, name == "image"
        ? [values[0].reduce((sum, pixel, i) => (sum + pixel * (i % 97)) % 1e9, 0)]
        : Array.from(values)])))}))""".replace("window.Bokeh", BOKEH)


def find_chromium():
    names = ("chromium", "chromium-browser", "google-chrome", "chrome")
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium())
        yield browser
        browser.close()


def wait_until(condition, seconds=90, page=None):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still false after {seconds} s: {condition}")
        page.wait_for_timeout(100) if page else time.sleep(0.1)
    return value


def offline_page(browser, **options):
    """Return a page that can reach this machine alone, and that records its errors."""
    page = browser.new_page(**{"viewport": {"width": 1180, "height": 1000}, **options})
    page.set_default_timeout(90_000)
    page.route(lambda url: "//127.0.0.1" not in url and url[:4] == "http", lambda r: r.abort())
    page.errors = []
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    return page


class Server:
    """A front end's server on a folder, with settings of its own.

    Args:
        folder: Where it runs, and keeps its settings and its log.
        arguments: Its command after `python -m`; "{port}" stands for a free port.
    """

    def __init__(self, folder, arguments, python=sys.executable, **variables):
        self.folder, self.home = Path(folder), Path(folder, ".home")
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        places = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
        places += ["XDG_CONFIG_HOME", "XDG_STATE_HOME"]
        with (self.folder / ".log").open("w") as log:
            self.process = subprocess.Popen(
                [python, "-m", *(part.format(port=self.port) for part in arguments)],
                cwd=folder,
                env=os.environ | dict.fromkeys(places, str(self.home)) | variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        wait_until(self._listens)

    @property
    def log(self):
        return (self.folder / ".log").read_text("utf-8")

    def _listens(self):
        assert self.process.poll() is None, self.log
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait(30)


class Lab(Server):
    """JupyterLab, or another `app` of Jupyter's. Whichever Python serves it, its kernel is ours."""

    def __init__(self, folder, app="jupyterlab", python=sys.executable):
        self.app, self.token, home = app, secrets.token_hex(16), Path(folder, ".home")
        options = [
            *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port={port}"),
            f"--IdentityProvider.token={self.token}",
            *("--LabApp.news_url=None", "--LabApp.extension_manager=readonly"),
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
            *(
                "--LabApp.expose_app_in_browser=True",
                "--JupyterNotebookApp.expose_app_in_browser=True",
            ),
        ]
        settings = home / "lab/user-settings/@jupyterlab/apputils-extension"
        settings.mkdir(parents=True, exist_ok=True)
        (settings / "notification.jupyterlab-settings").write_text('{"fetchNews": "false"}')
        kernel = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        spec = {"argv": kernel, "display_name": "Python 3", "language": "python"}
        (home / "kernels/project").mkdir(parents=True, exist_ok=True)
        (home / "kernels/project/kernel.json").write_text(json.dumps(spec))
        super().__init__(folder, [app, *options], python)


def write_notebook(folder, cells, kernel="project"):
    path = Path(folder, f"{secrets.token_hex(4)}.ipynb")
    metadata = {"kernelspec": {"name": kernel, "display_name": "Python 3", "language": "python"}}
    made = [nbformat.v4.new_code_cell(code) for code in cells]
    nbformat.write(nbformat.v4.new_notebook(cells=made, metadata=metadata), path)
    return path


class Notebook:
    """A new notebook, open in a page."""

    def __init__(self, lab, browser, cells=("",), **page_options):
        self.path = write_notebook(lab.folder, cells)
        self.page = offline_page(browser, **page_options)
        place = f"lab/workspaces/{self.path.stem}/tree" if lab.app == "jupyterlab" else "notebooks"
        self.page.goto(f"{lab.url}/{place}/{self.path.name}?token={lab.token}")
        self.wait_for_kernel()
        self.page.evaluate("jupyterapp.shell.collapseLeft()")

    def wait_for_kernel(self):
        kernel = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
        self.page.wait_for_function(f"{kernel}?.connectionStatus == 'connected'")
        self.page.evaluate("jupyterapp.restored.then(() => 0)")

    def command(self, name, wait=False, **arguments):
        call = "jupyterapp.commands.execute(name, args).then(() => 0)"
        code = f"([name, args]) => {call if wait else f'void {call}'}"
        self.page.evaluate(code, [name, arguments])

    def fill(self, *cells):
        """Replace all cells."""
        self.page.evaluate(
            """(cells) => { const model = jupyterapp.shell.currentWidget.content.model.sharedModel;
            const old = model.cells.length;
            model.insertCells(old, cells.map((source) =>
              ({cell_type: "code", source, metadata: {trusted: true}})));
            model.deleteCellRange(0, old); }""",
            cells,
        )

    def run_all(self, wait=False):
        self.command("notebook:run-all-cells", wait)

    def run_cell(self, index, wait=False):
        self.page.evaluate(f"jupyterapp.shell.currentWidget.content.activeCellIndex = {index}")
        self.command("notebook:deselect-all", True)
        self.command("notebook:run-cell", wait)

    def evaluate(self, expression, before=""):
        """Return the JSON value of a Python expression, once the kernel is free."""
        code = f"{before}\nprint('=' + __import__('json').dumps({expression}))"
        return self.page.evaluate(
            """async (code) => { let text = "";
            const {kernel} = jupyterapp.shell.currentWidget.sessionContext.session;
            const future = kernel.requestExecute({code, store_history: false});
            future.onIOPub = ({content}) => { text += content.text ?? ""; };
            const {content} = await future.done;
            if (content.status != "ok") throw Error(`${content.ename}: ${content.evalue}`);
            return JSON.parse(text.trim().split("\\n").pop().slice(1)); }""",
            code,
        )

    def plots(self):
        return self.page.evaluate(PLOTS)

    def until(self, condition, seconds=90):
        """Wait for a condition, but not after a cell has failed."""

        def check():
            failures = self.page.locator(".jp-OutputArea :text('Traceback (most recent')")
            assert not failures.count(), self.page.locator(".jp-Notebook").inner_text()[-2000:]
            return condition()

        return wait_until(check, seconds, self.page)

    def output(self, index=0):
        return self.page.locator(".jp-Cell").nth(index).locator(".jp-OutputArea").first

    def theme(self, name):
        self.command("apputils:change-theme", True, theme=f"JupyterLab {name}")
        self.page.wait_for_selector(
            f"body[data-jp-theme-name='JupyterLab {name}']", state="attached"
        )
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")

    def save(self):
        self.command("docmanager:save", True)
        return nbformat.read(self.path, 4)

    def reload(self):
        self.save()
        self.page.reload()
        self.wait_for_kernel()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
        self.page.close()
