"""The code of another commit, in a temporary folder."""

import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


@contextmanager
def checked_out(revision, *paths):
    """Yield a folder that holds these paths as they were in a commit."""
    archive = subprocess.run(["git", "archive", revision, *paths], cwd=ROOT, capture_output=True)
    if archive.returncode:
        raise SystemExit(f"Cannot read {revision}: {archive.stderr.decode().strip()}")
    with tempfile.TemporaryDirectory() as name:
        subprocess.run(["tar", "x"], input=archive.stdout, cwd=name, check=True)
        yield Path(name).resolve()


def running_in(folder, **variables):
    """Return the options for a Python subprocess that imports the code in `folder`."""
    return {"cwd": folder, "env": os.environ | variables | {"PYTHONPATH": str(folder)}}
