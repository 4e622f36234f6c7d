"""The size of `Run.to_html`'s page.

A body needs OpenGL: on a machine without a screen, set `MUJOCO_GL=egl`.
"""

import tempfile
from pathlib import Path

import swarm_viz as sv
from benchmarks.report import Figure, record
from benchmarks.rules import stamp_now

# By name, the task and the budget.
TASKS = {
    "Ms. Pac-Man": ("MsPacman", 40_000),
    "Enduro": ("Enduro", 30_000),
    "Pendulum": ("Pendulum-v1", 20_000),
    "Hopper": ("Hopper-v5", 20_000),
    "Rastrigin": (sv.Rastrigin(10), 50_000),
}


def page_size(task, frames):
    run = sv.plan(task, max_frames=frames, seed=0, workers=1, progress=False)
    with tempfile.TemporaryDirectory() as folder:
        return run.to_html(Path(folder) / "page.html", progress=False).stat().st_size


if __name__ == "__main__":
    sizes = {name: page_size(*search) for name, search in TASKS.items()}
    figures = [Figure(f"Report of {name}", size / 1000, "kB") for name, size in sizes.items()]
    record("report_size", figures, stamp_now("ControlSwarm", "FrugalSwarm", "Minimizer"))
