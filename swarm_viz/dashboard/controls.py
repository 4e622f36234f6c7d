"""Buttons and sliders that act on a running search."""

from functools import partial
from typing import Any

from bokeh.models import Button, Row, Slider

from swarm_viz.dashboard import status
from swarm_viz.dashboard.driver import Driver
from swarm_viz.display.style import BLUE, FONT, PAGE_TEXT
from swarm_viz.planners.swarm_base import SwarmBase

_CSS = f"""
:host {{ color: {PAGE_TEXT}; font: 12px {FONT}; }}
.bk-btn, .bk-btn-default, .bk-btn-default:hover, .bk-btn-default:active {{
  background: #8881; color: inherit; border: 1px solid #8886; border-radius: 6px; font: 13px {FONT};
  padding: 0;
}}
.bk-btn-default:hover {{ border-color: {BLUE}; }}
.noUi-target {{ background: #8884; border: none; box-shadow: none; }}
.noUi-horizontal {{ height: 4px; }}
.noUi-horizontal .noUi-handle {{
  width: 14px; height: 14px; top: -5px; border-radius: 50%; background: {BLUE};
  border: none; box-shadow: none; cursor: grab;
}}
"""


class Controls:
    """Pause, step and stop; and phases and sliders, for planners that have them.

    Attributes:
        row: Their Bokeh layout.
    """

    def __init__(self, driver: Driver) -> None:
        self._driver, planner = driver, driver.feed.planner
        self._pause = _button("Resume" if driver.is_paused else "Pause", self._toggle)
        self._sliders: dict[str, Slider] = {}
        parts = [self._pause, _button("One epoch", partial(driver.step, "epoch"))]
        if isinstance(planner, SwarmBase):
            parts.append(_button("One phase", partial(driver.step, "phase")))
            for name in ("reward_scale", "distance_scale", "n_walkers"):
                self._sliders[name] = _slider(planner, name)
        parts.append(_button("Stop", driver.stop))
        self.row = Row(
            children=[*parts, *self._sliders.values()],
            sizing_mode="stretch_width",
            styles={"flex-wrap": "wrap", "gap": "6px", "padding": "6px"},
        )

    def refresh(self) -> str | None:
        """Make the controls agree with the search, and return the status line's note."""
        driver, planner = self._driver, self._driver.feed.planner
        self._pause.label = "Resume" if driver.is_paused else "Pause"
        if driver.error is not None:
            return f"The search failed. {type(driver.error).__name__}: {driver.error}"
        if driver.is_done or not driver.is_paused:
            return None
        if driver.phase is None:
            return f"Paused after epoch {planner.epoch:,}"
        return f"Paused in epoch {planner.epoch + 1:,}. {status.PHASES[driver.phase]}"

    def show(self, settings: dict[str, float]) -> None:
        """Move the sliders to settings that were changed from code."""
        for name, value in settings.items():
            self._sliders[name].update(end=max(self._sliders[name].end, value), value=value)

    def _toggle(self) -> None:
        (self._driver.resume if self._driver.is_paused else self._driver.pause)()


def _button(label: str, action: Any) -> Button:
    button = Button(label=label, width=96, height=30, margin=0, align="center", stylesheets=[_CSS])
    button.on_click(lambda _event: action())
    return button


def _slider(planner: SwarmBase, name: str) -> Slider:
    value, is_count = getattr(planner.walkers, name), name == "n_walkers"
    slider = Slider(
        title=name,
        value=value,
        start=1 if is_count else 0,
        end=max(128, 4 * value) if is_count else min(max(4, 2 * value), 100),
        step=1 if is_count else 0.1,
        width=130,
        margin=(0, 0, 0, 14),
        bar_color=BLUE,
        stylesheets=[_CSS],
    )

    def steer(attr: str, old: object, new: float) -> None:
        planner.steer(**{name: round(new, 6)})

    slider.on_change("value_throttled", steer)
    return slider
