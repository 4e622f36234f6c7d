"""The size of `Run.to_html`'s page, beside release 1's.

A body needs OpenGL: on a machine without a screen, set `MUJOCO_GL=egl`.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.release_1 import ROOT, check_out_release
from benchmarks.report import Figure, record

TASKS = {
    "Ms. Pac-Man": "'MsPacman', max_frames=40_000",
    "Enduro": "'Enduro', max_frames=30_000",
    "Pendulum": "'Pendulum-v1', max_frames=20_000",
    "Hopper": "'Hopper-v5', max_frames=20_000",
    "Rastrigin": "sv.Rastrigin(10), max_frames=50_000",
}
WRITE = """
import os, sys
import swarm_viz as sv
assert sv.__file__.startswith(os.getcwd())
run = sv.plan({task}, seed=0, workers=1, progress=False)
print(run.to_html(sys.argv[1], progress=False).stat().st_size)
"""


def write_page(folder, task, page):
    """Return the page's bytes of the version in `folder`."""
    command = [sys.executable, "-c", WRITE.format(task=task), page]
    return int(subprocess.check_output(command, cwd=folder).splitlines()[-1])


def main():
    sizes = []
    with tempfile.TemporaryDirectory() as temporary:
        release = Path(temporary).resolve()
        check_out_release(release)
        for name, task in TASKS.items():
            for version, folder in {"release 1": release, "this version": ROOT}.items():
                size = write_page(folder, task, release / "page.html")
                sizes.append(Figure(f"Report of {name}, {version}", size / 1000, "kB"))
    record("report_size", sizes)


if __name__ == "__main__":
    main()
