"""The buttons and sliders of a dashboard, as a page is told of them."""

from typing import Any

from swarm_viz.planners.base import Planner
from swarm_viz.planners.swarm_base import SwarmBase
from swarm_viz.view.dashboard.driver import Driver

Control = dict[str, Any]


def buttons(**labels: str) -> list[Control]:
    """Return a button for each command, with its label."""
    return [{"name": name, "label": label} for name, label in labels.items()]


def running_buttons(driver: Driver) -> list[Control]:
    """Return pause, step and stop; and phases, for planners that have them."""
    phase = {"phase": "One phase"} if isinstance(driver.feed.planner, SwarmBase) else {}
    toggle = "Resume" if driver.is_paused else "Pause"
    return buttons(toggle=toggle, epoch="One epoch", **phase, stop="Stop")


def sliders_of(planner: Planner) -> dict[str, Control]:
    """Return the sliders by name. Only swarms have any."""
    if not isinstance(planner, SwarmBase):
        return {}
    names = ("reward_scale", "distance_scale", "n_walkers")
    return {name: _slider(name, getattr(planner.walkers, name)) for name in names}


def _slider(name: str, value: float) -> Control:
    if name == "n_walkers":
        limits = {"min": 1, "max": max(128, 4 * value), "step": 1}
    else:
        limits = {"min": 0, "max": min(max(4, 2 * value), 100), "step": 0.1}
    return {"name": name, "value": value, **limits}
