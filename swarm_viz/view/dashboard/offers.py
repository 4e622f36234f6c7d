"""What a page can ask of a search that has ended."""

import base64
import re
import tempfile
from pathlib import Path
from typing import Any

from swarm_viz.runs.run import Run
from swarm_viz.view.dashboard.replay_viewer import ReplayViewer


def offer(command: str, run: Run) -> dict[str, Any]:
    """Return the message that brings a run's "replay" or its "file", or says why there is none."""
    try:
        content = {"markup": ReplayViewer(run).markup()} if command == "replay" else _file(run)
    except Exception as error:  # A visitor cannot see the server's log.
        content = {"error": f"There is no {command}. {type(error).__name__}: {error}"}
    return {"offer": {"command": command, **content}}


def _file(run: Run) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        data = run.save(Path(folder, "run")).read_bytes()
    name = re.sub(r"[^\w-]+", "-", run.name)[:80]
    return {"name": f"{name}-seed-{run.seed}.swarm", "data": base64.b64encode(data).decode()}
