"""Drawing a Gymnasium env off screen."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gymnasium
import numpy as np

from swarm_viz.core.checks import import_extra
from swarm_viz.core.states import Array
from swarm_viz.simulators.pictures import to_rgb

# pygame starts SDL, which would otherwise look for a sound card and take over SIGTERM.
_QUIET_SDL = {
    "SDL_AUDIODRIVER": "dummy",
    "SDL_NO_SIGNAL_HANDLERS": "1",
    "PYGAME_HIDE_SUPPORT_PROMPT": "1",
    "XDG_RUNTIME_DIR": os.devnull,
}


@contextmanager
def _variables(defaults: dict[str, str]) -> Iterator[None]:
    added = {name: value for name, value in defaults.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]


def draw(env: gymnasium.Env[Any, Any]) -> Array | None:
    """Return the picture of the innermost env, whatever its `render_mode`; None if it has none."""
    core = env.unwrapped
    mode = core.render_mode
    if mode != "rgb_array" and "rgb_array" not in core.metadata.get("render_modes", ()):
        return None
    core.render_mode = "rgb_array"
    try:
        with _variables(_QUIET_SDL):
            picture = core.render()
    except gymnasium.error.DependencyNotInstalled:
        try:
            import_extra("pygame", "all", f"Drawing {type(core).__name__}")
        except ImportError as missing:
            warnings.warn(str(missing), stacklevel=2)
            return None
        raise
    finally:
        core.render_mode = mode
    return to_rgb(picture) if isinstance(picture, np.ndarray) else None
