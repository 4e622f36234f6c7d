"""Drawing a Gymnasium env off screen."""

import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import gymnasium
import numpy as np

from swarm_viz.swarm.states import Array
from swarm_viz.tasks.gym.copies import Env
from swarm_viz.tasks.gym.known import player_position
from swarm_viz.tasks.gym.layers import mujoco_layers
from swarm_viz.tasks.gym.mujoco_camera import Camera
from swarm_viz.tasks.gym.mujoco_render import own_context, posed, working_backend
from swarm_viz.tasks.simulators.pictures import to_rgb

# pygame starts SDL, which would otherwise look for a sound card, take over SIGTERM, and complain
# about Wayland on a server.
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


def quiet_pygame() -> AbstractContextManager[None]:
    """Return a context in which importing pygame prints no greeting."""
    return _variables(_QUIET_SDL)


class Artist:
    """Draws the innermost env, whatever its `render_mode`.

    It keeps the windows and sprites that drawing makes, so that snapshots never meet them.
    """

    def __init__(self) -> None:
        self._env: Env | None = None
        self._tools: dict[str, Any] = {}
        self._camera: Camera | None = None

    def draw(self, env: Env) -> Array | None:
        """Return the present picture of `env`; None if it has none."""
        core = env.unwrapped
        if "rgb_array" not in (core.render_mode, *core.metadata.get("render_modes", ())):
            return None
        if core is not self._env:
            self._env = core
            self._tools = {}
            self._camera = None
        settings = _QUIET_SDL
        physics = mujoco_layers(env)
        if physics:
            if (backend := working_backend()) is None:
                return None
            settings = {"MUJOCO_GL": backend}
        try:
            with _variables(settings), posed(physics), own_context(physics):
                try:
                    self._aim(core)
                    picture = self._render(core)
                except (AttributeError, TypeError):
                    if self._tools or core.spec is None:
                        raise
                    self._tools = _sprites_of(core)
                    picture = self._render(core)
        except gymnasium.error.DependencyNotInstalled as missing:
            warnings.warn(
                f"There are no pictures without the 'envs' extra: {missing}", stacklevel=2
            )
            return None
        except NotImplementedError:
            return None
        return to_rgb(picture) if isinstance(picture, np.ndarray) else None

    def position(self, env: Env) -> Sequence[float] | None:
        """Return where `env`'s player is drawn, if that is known. It must have been drawn."""
        core = env.unwrapped
        return self._camera.position(core).tolist() if self._camera else player_position(core)

    def camera_travel(self) -> tuple[float, float]:
        """Return by how many pixels the last picture had scrolled."""
        x, y = self._camera.travel() if self._camera else (0.0, 0.0)
        return x, y

    def _aim(self, core: Any) -> None:
        if self._camera is None and hasattr(core, "mujoco_renderer") and core.model.nu:
            self._render(core)
            self._camera = Camera(core)
        if self._camera is not None:
            self._camera.follow(core)

    def _render(self, core: Env) -> Any:
        fields = vars(core)
        before = dict(vars(core))
        inner = [layer for layer in mujoco_layers(core) if layer is not core]
        modes = [layer.render_mode for layer in inner]
        fields.update(self._tools)
        for layer in (core, *inner):
            layer.render_mode = "rgb_array"
        try:
            picture = core.render()
            changed = {k: v for k, v in fields.items() if v is not before.get(k)}
            self._tools = {k: v for k, v in changed.items() if before.get(k) is None}
            return picture
        finally:
            fields.clear()
            fields.update(before)
            for layer, mode in zip(inner, modes, strict=True):
                layer.render_mode = mode

    def __reduce__(self) -> tuple[Any, ...]:
        return Artist, ()


def _sprites_of(core: Any) -> dict[str, Any]:
    """Return what an env loads only if it is made with a `render_mode`."""
    twin = type(core)(**core.spec.kwargs | {"render_mode": "rgb_array"})
    return {name: value for name, value in vars(twin).items() if vars(core).get(name) is None}
