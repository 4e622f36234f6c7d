"""The command that hands out the tutorials."""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer


def tutorials_folder() -> Path:
    """Return the folder of the packaged notebooks."""
    package = Path(__file__).resolve().parents[1]
    # A wheel carries them inside the package; an editable install finds them in the repository.
    for folder in (package / "notebooks", package.parent / "notebooks"):
        if any(folder.glob("*.ipynb")):
            return folder
    raise FileNotFoundError("This install of swarm_viz has no tutorials; install it again.")


def lab(
    folder: Annotated[
        str, typer.Argument(metavar="[FOLDER]", help="Where the tutorials go.")
    ] = "swarm-viz-tutorials",
    start: Annotated[
        bool, typer.Option("--open/--no-open", help="Start JupyterLab, or only copy.")
    ] = True,
    browser: Annotated[bool, typer.Option(help="Let JupyterLab open a browser.")] = True,
    port: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=65535, help="JupyterLab's port.")
    ] = None,
) -> None:
    """Copy the tutorials to a folder and open them in JupyterLab.

    Files that are there already are never overwritten.
    """
    from swarm_viz.runs.paths import as_path, replacing

    source = tutorials_folder()
    home = as_path(folder, "FOLDER").absolute()
    if home.exists() and not home.is_dir():
        raise NotADirectoryError(f"{home} is a file; name a folder for the tutorials.")
    found = sorted(file.relative_to(source) for file in source.rglob("*.ipynb"))
    notebooks = [name for name in found if ".ipynb_checkpoints" not in name.parts]
    new = [name for name in notebooks if not os.path.lexists(home / name)]
    for name in new:
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        with replacing(home / name) as draft:
            draft.write_bytes((source / name).read_bytes())
    kept = len(notebooks) - len(new)
    typer.echo(f"Copied {len(new)} tutorials to {home}" + f"; kept {kept} of yours" * bool(kept))
    if not start:
        return
    if importlib.util.find_spec("jupyterlab") is None:
        raise ImportError("JupyterLab is missing: run `pip install jupyterlab`, or use --no-open.")
    command = [sys.executable, "-m", "jupyterlab", str(home / notebooks[0])]
    command += [f"--ServerApp.root_dir={home}", "--ip=127.0.0.1"]
    command += ([] if browser else ["--no-browser"]) + ([f"--port={port}"] if port else [])
    if os.name != "posix":
        raise typer.Exit(subprocess.call(command))
    # Containers often run as root, which Jupyter would refuse. It still asks for its token.
    command += ["--allow-root"] if os.geteuid() == 0 else []
    sys.stdout.flush()
    os.execv(sys.executable, command)  # So that Ctrl-C and signals reach JupyterLab itself.
