"""Keeping a MuJoCo body in the picture, and finding it there."""

from typing import Any

import numpy as np

from swarm_viz.swarm.states import Array

_FREE_JOINT = 0
_SLIDING_JOINT = 2


class Camera:
    """The camera of a Gymnasium MuJoCo env that has been drawn once."""

    def __init__(self, env: Any) -> None:
        self._viewer = env.mujoco_renderer.viewer
        model = env.model
        kinds = model.jnt_type[model.jnt_bodyid == 1]
        self._travels = _FREE_JOINT in kinds or np.count_nonzero(kinds == _SLIDING_JOINT) > 1
        # An arm or a pole is followed by its far end, and a body that travels by its trunk.
        moved = model.body_rootid[model.jnt_bodyid[model.actuator_trnid[:1, 0]]]
        self._geom = np.flatnonzero(model.body_rootid[model.geom_bodyid] == moved)[-1]
        self._is_free = env.mujoco_renderer.camera_id == -1
        lens = self._viewer.scn.camera[0]
        self._axes = np.array([np.cross(lens.forward, lens.up), -lens.up, lens.forward], float)
        self._middle = np.array([env.mujoco_renderer.width, env.mujoco_renderer.height]) / 2
        self._focus = self._middle[1] * lens.frustum_near / lens.frustum_top
        self._first_eye = self._eye()
        self._aim = self._viewer.cam.lookat.copy()

    def follow(self, env: Any) -> None:
        """Gymnasium's free camera would stand still while a body runs out of the picture."""
        if self._is_free and self._travels:
            self._viewer.cam.lookat[:2] = env.data.xpos[1, :2]

    def position(self, env: Any) -> Array:
        """Return where the body is, in a picture that had not scrolled."""
        if self._travels:
            return np.asarray(self._middle + self._scaled(env.data.xpos[1] - self._first_eye))
        x, y, depth = self._axes @ (self._far_end(env) - self._first_eye)
        return np.asarray(self._middle + self._focus * np.array([x, y]) / depth)

    def travel(self) -> Array:
        """Return by how many pixels the last picture had scrolled."""
        return self._scaled(self._eye() - self._first_eye)

    def _far_end(self, env: Any) -> Array:
        middle = env.data.geom_xpos[self._geom]
        turned = env.data.geom_xmat[self._geom, 2::3]
        ends = middle + np.outer([1, -1], turned * env.model.geom_size[self._geom, 1])
        joint = env.data.xpos[env.model.geom_bodyid[self._geom]]
        return np.asarray(ends[np.linalg.norm(ends - joint, axis=1).argmax()])

    def _eye(self) -> Array:
        return np.asarray(
            np.mean([lens.pos for lens in self._viewer.scn.camera], axis=0, dtype=float)
        )

    def _scaled(self, offset: Array) -> Array:
        """A camera that follows a body keeps its distance, so no perspective is needed."""
        depth = self._axes[2] @ (self._aim - self._first_eye)
        return np.asarray(self._focus * (self._axes[:2] @ offset) / depth)
