"""A layout as a Panel component, for pages that Panel serves."""

import asyncio
from typing import Any

import panel as pn
import param
from panel.custom import JSComponent

from swarm_viz.compat import is_on_a_page
from swarm_viz.view.display.film import script
from swarm_viz.view.display.layout import Layout
from swarm_viz.view.display.transport import Transport

_SECONDS_UNSEEN = 3
_EXPORT = """
export const render = ({ model, el }) => {
  el.style.width = "100%";
  connect(el, {
    get: (name) => model[name],
    onMessage: (pass) => model.on("message", pass),
    reply: (answer) => model.send_msg(answer),
  });
};
"""


class LiveView(JSComponent):  # type: ignore[misc]
    """Holds a view, and passes messages to it and answers back."""

    _esm = script("channel.js") + _EXPORT
    box, opening, message = param.String(), param.String(), param.String()


class PanelOutput(Transport):
    """Shows a layout in a Panel component. It closes with the session that made it.

    Attributes:
        component: What to put into a Panel layout.
    """

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        opening = self._opening({"hasPagesBokeh": True})
        self.component = LiveView(box=self.name, opening=opening, sizing_mode="stretch_width")
        self._watch: asyncio.TimerHandle | None = None
        self.component.on_msg(self._take_event)
        document = pn.state.curdoc
        if document is not None and document.session_context is not None:
            document.on_session_destroyed(lambda _context: self.close())

    async def _take_event(self, event: Any) -> None:
        # Panel runs a coroutine on its event loop, even where it gives other callbacks to threads.
        self._obey(event.data)
        if self._watch is None:
            self._watch_pages(0)

    def _watch_pages(self, absences: int) -> None:
        """Panel tells nobody when a layout drops a component."""
        absences = 0 if is_on_a_page(self.component) else absences + 1
        self._watch = None
        if absences > _SECONDS_UNSEEN:
            self.on_unseen()
        elif not self.is_closed:
            self._watch = asyncio.get_running_loop().call_later(1, self._watch_pages, absences)

    def _send(self, message: str) -> None:
        self.component.message = message
