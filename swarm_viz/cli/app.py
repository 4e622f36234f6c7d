"""The commands in one program, whose errors are one line each."""

import os
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated

import typer

from swarm_viz.cli import doctor, files, lab, searches
from swarm_viz.cli.output import INTERRUPTED, complain
from swarm_viz.version import __version__

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command()(searches.run)
app.command()(files.replay)
app.command()(files.export)
app.command()(searches.compare)
app.command()(searches.games)
app.command()(searches.serve)
app.command()(lab.lab)
app.command()(doctor.doctor)


@app.callback(invoke_without_command=True)
def overview(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Plan with swarms on Atari games and Gymnasium tasks, and share the results.

    Start with: swarm-viz run MsPacman --frames 100000 --html run.html
    """
    if version or context.invoked_subcommand is None:
        typer.echo(f"swarm-viz {__version__}" if version else context.get_help())
        raise typer.Exit


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line and return its exit status."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: complain("warning", str(message))
        try:
            return app(arguments, prog_name="swarm-viz", standalone_mode=False) or 0
        except (KeyboardInterrupt, typer.Abort):
            return INTERRUPTED
        except Exception as error:
            if os.environ.get("SWARM_VIZ_TRACEBACK"):
                raise
            complain("error", _explained(error))
            return int(getattr(error, "exit_code", 1))
        finally:
            sys.stdout.flush()


def _explained(error: Exception) -> str:
    if hasattr(error, "format_message"):  # A mistake in the command line itself.
        context = getattr(error, "ctx", None)
        command = "swarm-viz" if context is None else context.command_path
        return f"{error.format_message()} (see `{command} --help`)"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    if isinstance(error, ValueError | TypeError | OSError | RuntimeError | ImportError):
        return str(error).replace("list_games()", "`swarm-viz games`")
    return f"{type(error).__name__}: {error} (SWARM_VIZ_TRACEBACK=1 shows where)"
