"""The command that checks what live plots depend on."""

import json
import shutil
import sys
from collections.abc import Callable
from importlib import metadata
from pathlib import Path

import typer

from swarm_viz.cli.output import one_line

_PLOT_LIBRARIES = ("holoviews", "panel", "bokeh", "streamz", "anywidget")
# The browser's half of what a dashboard's buttons need, and the package that brings it.
_LAB_EXTENSIONS = {
    "anywidget": "anywidget",
    "@jupyter-widgets/jupyterlab-manager": "jupyterlab_widgets",
}
_EXTRAS = {"mp4": "imageio-ffmpeg", "parquet": "pyarrow", "minari": "minari"}
_HINTS = """
If plots still stand still:
- After installing anything, restart JupyterLab itself, not only the kernel, and reload the page.
- Check that the notebook's kernel is this Python: run `import sys; sys.executable` in a cell.
- A saved notebook shows only its last picture; run the cell again to see it live.
- Buttons cannot answer while a cell runs; use Dashboard(...).start() for them."""


class FindingError(Exception):
    """Something that can keep plots from updating, and its remedy."""


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def _emulator() -> str:
    from swarm_viz import plan

    run = plan("Pong", max_frames=200, seed=0, workers=1, progress=False)
    run.replay()
    return f"ale-py {_version('ale-py')} plays and replays"


def _libraries() -> str:
    if missing := [name for name in _PLOT_LIBRARIES if _version(name) is None]:
        raise FindingError(f"missing; run `pip install {' '.join(missing)}`")
    for name in _PLOT_LIBRARIES:
        __import__(name)  # Versions that do not fit each other fail here.
    return ", ".join(f"{name} {_version(name)}" for name in _PLOT_LIBRARIES)


def _jupyterlab() -> str:
    version = _version("jupyterlab")
    if version is None or int(version.partition(".")[0]) < 4:
        raise FindingError(
            f"{version or 'missing'}; run `pip install -U jupyterlab` for 4 or later"
        )
    program = shutil.which("jupyter-lab")
    if program and not Path(program).parent.resolve().is_relative_to(Path(sys.prefix).resolve()):
        return f"{version}; start it with `swarm-viz lab`, as {program} may be another install"
    return version


def _extensions() -> str:
    from jupyter_core.paths import jupyter_config_path, jupyter_path

    folders = [Path(folder) for folder in jupyter_path("labextensions")]
    disabled: dict[str, bool] = {}
    for folder in reversed(jupyter_config_path()):
        config = Path(folder, "labconfig", "page_config.json")
        if config.is_file():
            listed = json.loads(config.read_text("utf-8")).get("disabledExtensions", {})
            disabled |= listed if isinstance(listed, dict) else dict.fromkeys(listed, True)
    for name, package in _LAB_EXTENSIONS.items():
        if not any((folder / name / "package.json").is_file() for folder in folders):
            raise FindingError(f"{name} is missing; run `pip install --force-reinstall {package}`")
        if disabled.get(name):
            raise FindingError(f"{name} is disabled; run `jupyter labextension enable {name}`")
    return ", ".join(_LAB_EXTENSIONS)


def _kernel() -> str:
    remedy = f"run `{sys.executable} -m ipykernel install --user`"
    if _version("ipykernel") is None:
        raise FindingError("missing; run `pip install ipykernel`")
    from jupyter_client.kernelspec import KernelSpecManager

    program = KernelSpecManager().get_kernel_spec("python3").argv[0]
    # Jupyter runs a bare "python" with its own interpreter.
    is_bare = Path(program).name == program
    if not is_bare and Path(program).parent.resolve() != Path(sys.executable).parent.resolve():
        raise FindingError(f"the default kernel runs {program}, not this Python; {remedy}")
    return f"the default kernel runs {sys.executable}"


_CHECKS: dict[str, Callable[[], str]] = {
    "Emulator": _emulator,
    "Plot libraries": _libraries,
    "JupyterLab": _jupyterlab,
    "Lab extensions, for buttons": _extensions,
    "Kernel": _kernel,
}


def doctor() -> None:
    """Find out why live plots might not update."""
    typer.echo(f"swarm-viz {_version('swarm-viz')} on Python {sys.version.split()[0]}")
    problems = 0
    for name, check in _CHECKS.items():
        try:
            line = f"ok       {name}: {check()}"
        except Exception as error:
            kind = "" if isinstance(error, FindingError) else f"{type(error).__name__}: "
            line = f"PROBLEM  {name}: {kind}{error}"
            problems = problems + 1
        typer.echo(one_line(line))
    extras = [f"{extra} {'yes' if _version(name) else 'no'}" for extra, name in _EXTRAS.items()]
    typer.echo(f"         Extras for exports: {', '.join(extras)}\n{_HINTS}")
    if problems:
        raise typer.Exit(1)
