"""Carrying a layout to a page as messages, and the reader's answers back.

Messages are the same for every front end, and live.js shows them. A transport only says how a text
gets there. Most hold just the panes that changed; a whole one lets a page start from nothing.
"""

import asyncio
import hashlib
import json
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import bokeh
from bokeh.resources import Resources

from swarm_viz.view.display.film import script
from swarm_viz.view.display.layout import Layout
from swarm_viz.view.display.plot_pane import PlotPane

_MAX_UNANSWERED = 3
_LONGEST_SILENCE_SECONDS = 60
# A page that cannot answer cannot say that it has missed something either.
_SECONDS_BETWEEN_WHOLE_MESSAGES = 3.0


class Transport(ABC):
    """One place that shows a layout.

    Attributes:
        layout: What it shows. Another may take its place.
        name: Tells its messages from those of the other views on a page.
        on_command: Called with a control's name and value. It may return a reply for this page.
        on_hello: Called when a page that can answer has begun to show it.
        on_unseen: Called when it has left every page, to which it may come back.
        on_close: Called once, when the place is gone.
    """

    def __init__(self, layout: Layout) -> None:
        self.layout, self.name = layout, f"swarm-viz-{uuid.uuid4().hex}"
        self.on_command: Callable[[str, Any], dict[str, Any] | None] = lambda _name, _value: None
        self.on_hello: Callable[[], None] = lambda: None
        self.on_unseen: Callable[[], None] = lambda: None
        self.on_close: Callable[[], None] = lambda: None
        self.is_closed = self._has_answered = False
        self._serial = self._heard = 0
        self._sent_at = self._whole_at = time.monotonic()
        self._versions: dict[int, tuple[str, int]] = {}
        self._loop: asyncio.AbstractEventLoop | None = None
        with suppress(RuntimeError):
            self._loop = asyncio.get_running_loop()

    @abstractmethod
    def _send(self, message: str) -> None:
        """Get a message to the page. If they come faster than it takes them, the last will do."""

    def update(self, everything: bool = False) -> None:
        """Draw and send the panes that are due, or all that have changed.

        A page that answers late gets fewer updates, as servers keep all that a page has not taken.
        """
        now, overdue = time.monotonic(), self._serial - self._heard - _MAX_UNANSWERED
        is_behind = now - self._sent_at < min(overdue, _LONGEST_SILENCE_SECONDS)
        if self._has_answered and is_behind and not everything:
            return
        self.layout.draw(everything)
        is_time = now - self._whole_at > _SECONDS_BETWEEN_WHOLE_MESSAGES
        self._send(self._message(whole=not self._has_answered and (is_time or everything)))

    def end(self) -> None:
        """Show the last state, in the form that lasts best."""
        self.layout.freeze()
        self._send(self._message(whole=True))

    def close(self) -> None:
        """Release all that it holds in the kernel."""
        if not self.is_closed:
            self.is_closed = True
            self.on_close()

    def take_answer(self, answer: Any) -> None:
        """Take what live.js replies. Any thread may call: the event loop acts on it."""
        if self._loop is None:
            self._obey(answer)
        else:
            self._loop.call_soon_threadsafe(self._obey, answer)

    def _obey(self, answer: Any) -> None:
        if self.is_closed:
            return
        match answer:
            case {"heard": int(serial)}:
                self._heard = max(self._heard, min(serial, self._serial))
            case {"hello": True}:
                self._has_answered, self._heard = True, self._serial
                self.on_hello()
                self.layout.draw(everything=True)
                self._send(self._message(whole=True))
            case {"command": str(name)}:
                if (extra := self.on_command(name, answer.get("value"))) is not None:
                    self._send(self._message(whole=False, **extra))

    def _message(self, whole: bool, **extra: Any) -> str:
        """Return a message as JSON that is safe inside a script element."""
        layout, panes = self.layout, {}
        self._serial, self._sent_at = self._serial + 1, time.monotonic()
        self._whole_at = self._sent_at if whole else self._whole_at
        for index, pane in enumerate(layout.panes):
            key, version = self._versions.get(index, ("", 0))
            if whole or (key, version) != (pane.key, pane.version):
                base = pane.base() if whole or key != pane.key else None
                self._versions[index] = pane.key, pane.version
                stamp = {"key": pane.key, "version": pane.version}
                panes[index] = {**stamp, "base": base, "change": pane.change}
        message = {"serial": self._serial, "heading": layout.markup, "state": layout.state}
        message |= {"controls": layout.controls, "count": len(layout.panes), "panes": panes}
        return json.dumps(message | extra, separators=(",", ":")).replace("<", "\\u003c")

    def _opening(self, options: dict[str, Any]) -> str:
        """Return a script that shows the layout in the element `place`, and needs nothing else."""
        self.layout.draw(everything=True)
        loader = client_loader(None if options.get("hasPagesBokeh") else self.layout)
        arguments = f"{self._message(whole=True)}, {json.dumps(options | {'name': self.name})}"
        return f"{loader}\n{CLIENT}.mount(place, {arguments});"


_CLIENT_CODE = "\n".join(
    script(f"{name}.js") for name in ("marks", "player", "pane", "timeline", "live")
)
_VERSION = json.dumps(bokeh.__version__)
_BOKEH = f"window.swarmVizBokeh?.[{_VERSION}]"
# Panel and Bokeh would take a `window.Bokeh` for their own, and then miss their parts of it.
_LOAD_APART = """if (!{need}) {{
const theirs = window.Bokeh;
window.Bokeh = {ours};
try {{
(function () {{\n{source}\n}}).call(window);
(window.swarmVizBokeh ??= {{}})[{version}] = window.Bokeh;
}} finally {{ window.Bokeh = theirs; }}
}}"""
# A page outlives its kernel, and may meet several versions of this package.
_DIGEST = hashlib.sha256((_CLIENT_CODE + _BOKEH).encode()).hexdigest()[:12]
CLIENT = f"window.swarmViz_{_DIGEST}"


def client_loader(layout: Layout | None) -> str:
    """Return a script that defines `CLIENT`, and brings the parts of BokehJS that a layout needs.

    BokehJS comes in the script itself, so that no network is needed.
    """
    plots = [pane for pane in (layout.panes if layout else []) if isinstance(pane, PlotPane)]
    parts = _bokeh_parts()[: 3 if any(pane.has_widgets for pane in plots) else 1] if plots else []
    code = f"{_CLIENT_CODE}\nreturn {{ mount, startReplay }};"
    client = f"{CLIENT} ??= ((bokehVersion, style) => {{\n{code}\n}})"
    return "\n".join([*parts, f"{client}({_VERSION}, {json.dumps(script('live.css'))});"])


def replay_starter(layout: Layout | None, root: str) -> str:
    """Return a script that starts the replay in an element, with the plots of this layout."""
    return f"{client_loader(layout)}\n{CLIENT}.startReplay({root}, {_BOKEH});"


def can_mount(layout: Layout) -> str:
    """Return a JavaScript condition: whether a page already has all that a layout needs."""
    plots = [pane for pane in layout.panes if isinstance(pane, PlotPane)]
    tables = "?.Tables" if any(pane.has_widgets for pane in plots) else ""
    return f"{CLIENT} && {_BOKEH}{tables}" if plots else CLIENT


@cache
def _bokeh_parts() -> list[str]:
    sources = Resources("inline", components=["bokeh", "bokeh-widgets", "bokeh-tables"]).js_raw
    needs = [_BOKEH, f"{_BOKEH}.Widgets", f"{_BOKEH}.Tables"]
    return [
        _LOAD_APART.format(need=need, ours=_BOKEH, source=source, version=_VERSION)
        for need, source in zip(needs, sources, strict=False)
    ]
