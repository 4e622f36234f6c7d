"""What MuJoCo needs to draw. A wrong OpenGL back end can abort the process that tries it."""

import copy
import importlib
import os
import subprocess
import sys
import warnings
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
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
def own_context(layers: list[Any]) -> Iterator[None]:
    """Let MuJoCo envs draw in their own OpenGL context, and then bring back the one before.

    Gymnasium makes a context current only when it creates it, as if no other env ever drew.
    """
    renderers = [layer.mujoco_renderer for layer in layers if hasattr(layer, "mujoco_renderer")]
    if not renderers:
        yield
        return
    with _keeping_the_context():
        for renderer in renderers:
            if renderer.viewer is not None:
                renderer.viewer.make_context_current()
        new = [renderer for renderer in renderers if renderer.viewer is None]
        try:
            yield
        finally:
            for renderer in new:
                if renderer.viewer is not None:
                    weakref.finalize(renderer, _release, renderer.viewer).atexit = False


def _release(viewer: Any) -> None:
    """Free a viewer's buffers in its own context. In another, that would free the other's."""
    with suppress(Exception), _keeping_the_context():  # It may have been closed.
        viewer.make_context_current()
        viewer.con.free()


@contextmanager
def _keeping_the_context() -> Iterator[None]:
    restore = _way_back_to_the_context()
    try:
        yield
    finally:
        restore()


def _way_back_to_the_context() -> Callable[[], object]:
    backend = working_backend()
    if backend == "glfw":
        glfw = importlib.import_module("glfw")
        glfw.init()
        return partial(glfw.make_context_current, glfw.get_current_context())
    if backend != "egl":  # OSMesa cannot be asked for all that it would take.
        return lambda: None
    egl = importlib.import_module("mujoco.egl").EGL
    display = egl.eglGetCurrentDisplay()
    context = egl.eglGetCurrentContext()
    if not context:
        return lambda: None
    return partial(egl.eglMakeCurrent, display, egl.EGL_NO_SURFACE, egl.EGL_NO_SURFACE, context)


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
