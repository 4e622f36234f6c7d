"""What MuJoCo needs to draw. A wrong OpenGL back end can abort the process that tries it."""

import copy
import os
import subprocess
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

_TRIAL_SECONDS = 60
_TRIAL = """
import mujoco
model = mujoco.MjModel.from_xml_string("<mujoco/>")
with mujoco.Renderer(model, 8, 8) as renderer:
    renderer.render()
"""


@cache
def working_backend() -> str | None:
    """Return a value of `MUJOCO_GL` with which MuJoCo draws off screen; None if there is none."""
    chosen = os.environ.get("MUJOCO_GL")
    usual = ["egl", "osmesa", "glfw"] if sys.platform == "linux" else ["glfw"]
    for backend in [chosen] if chosen else usual:
        try:
            trial = subprocess.run(
                [sys.executable, "-c", _TRIAL],
                env={**os.environ, "MUJOCO_GL": backend},
                capture_output=True,
                timeout=_TRIAL_SECONDS,
            )
        except subprocess.TimeoutExpired:
            continue
        if trial.returncode == 0:
            return backend
    warnings.warn(
        "MuJoCo found no OpenGL to draw with, so there are no pictures. On Debian or Ubuntu, run "
        "`apt-get install libegl1 libgl1-mesa-dri`, and leave MUJOCO_GL unset.",
        stacklevel=2,
    )
    return None


@contextmanager
def posed(layers: list[Any]) -> Iterator[None]:
    """Compute where the bodies are, which a restore leaves stale. Rewards must not see that."""
    if not layers:
        yield
        return
    import mujoco

    saved = [(layer, copy.copy(layer.data)) for layer in layers]
    try:
        for layer in layers:
            mujoco.mj_forward(layer.model, layer.data)
        yield
    finally:
        for layer, data in saved:
            mujoco.mj_copyData(layer.data, layer.model, data)
