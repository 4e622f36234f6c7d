"""An anywidget, for front ends that need one to answer, or that have no display updates."""

from collections.abc import Callable
from typing import Any

import anywidget
import ipywidgets
import traitlets

from swarm_viz.view.display.film import script
from swarm_viz.view.display.layout import Layout
from swarm_viz.view.display.transport import Transport

_EXPORT = """
export default {
  render: ({ model, el }) => connect(el, {
    get: (name) => model.get(name),
    onMessage: (pass) => model.on("change:message", pass),
    reply: (answer) => model.send(answer),
  }),
};
"""


class Channel(anywidget.AnyWidget):
    """Passes messages to a view and answers back. Given an `opening`, it holds the view."""

    _esm = script("channel.js") + _EXPORT
    box = traitlets.Unicode().tag(sync=True)
    opening = traitlets.Unicode().tag(sync=True)
    message = traitlets.Unicode().tag(sync=True)

    def __init__(self, box: str, take_answer: Callable[[Any], None], opening: str = "") -> None:
        super().__init__(box=box, opening=opening)
        self.on_msg(lambda _widget, answer, _buffers: take_answer(answer))


class HiddenChannel:
    """A channel for a view in another output. A front end that lacks anywidget shows no error."""

    def __init__(self, box: str, take_answer: Callable[[Any], None]) -> None:
        self._channel = Channel(box, take_answer)
        self._cover = ipywidgets.Box([self._channel], layout={"display": "none"})

    def bundle(self) -> dict[str, Any]:
        """Return what to display, without which some front ends would not start it."""
        view = {"version_major": 2, "version_minor": 0, "model_id": self._cover.model_id}
        return {"application/vnd.jupyter.widget-view+json": view}

    def send(self, message: str) -> None:
        """Pass on a message."""
        self._channel.message = message

    def close(self) -> None:
        """Free the widgets, which ipywidgets would keep for good."""
        for widget in (self._cover, self._channel):
            widget.close()
            widget.layout.close()


class WidgetOutput(Transport):
    """Shows a layout in a widget alone, as marimo needs.

    Attributes:
        widget: What to display.
    """

    def __init__(self, layout: Layout, has_controls: bool = False) -> None:
        super().__init__(layout)
        self.widget = Channel(
            self.name, self.take_answer, self._opening({"isMute": not has_controls})
        )

    def close(self) -> None:
        self.widget.close()
        self.widget.layout.close()
        super().close()

    def _send(self, message: str) -> None:
        self.widget.message = message
