"""The dashboard as a web page, with a search for each visitor."""

import asyncio
import errno
import html
import signal
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import panel as pn
from panel.io.server import get_server

from swarm_viz.runs.progress import in_notebook
from swarm_viz.view.dashboard.gate import TokenGate
from swarm_viz.view.dashboard.session import Session
from swarm_viz.view.display.notebook import cells

Result = TypeVar("Result")

MAX_SEARCHES = 32
_PAGE = """{% block postamble %}<style>
:root { color-scheme: light dark; }
html, body { height: auto; }
body { display: block; max-width: 1080px; margin: 0 auto; padding: 20px; box-sizing: border-box; }
</style>{% endblock %}"""


def component_of(session: Session) -> Any:
    """Return a Panel component that shows a session, and starts it for the first page."""
    from swarm_viz.view.display.component import PanelOutput

    output: Any = session.show(PanelOutput)
    # A request alone, such as a link's preview, is no reason to start a search.
    output.on_hello = session.start_once
    if in_notebook():
        cells().own(output.close)
    return output.component


class Site:
    """A running server.

    Attributes:
        url: Where to point a browser. It holds the token without which nobody is let in.
    """

    def __init__(
        self, new_session: Callable[[], Session], title: str, address: str, port: int
    ) -> None:
        self._new_session = new_session
        self._sessions: list[Session] = []
        gate = TokenGate()
        try:
            self._server = _panel_server(self._welcome, title, address, port, gate)
        except OSError as error:
            remedy = "; port=0 takes a free one" if error.errno == errno.EADDRINUSE else ""
            raise OSError(f"Cannot serve on {address}:{port} ({error.strerror}){remedy}.") from None
        self._server.start()
        self.url = f"http://{address}:{self._server.port}/?token={gate.token}"

    def stop(self) -> None:
        """End every search, and stop serving."""
        for session in self._sessions:
            session.reset()
        if self._server is not None:
            self._server.stop()
            self._server = None

    def __repr__(self) -> str:
        return f"Site({self.url!r})"

    def _welcome(self) -> Any:
        document = pn.state.curdoc
        document.template = _PAGE
        try:
            self._check_room()
            session = self._new_session()
        except Exception as error:
            return pn.pane.HTML(html.escape(str(error)), disable_math=True)
        session.may_start = self._check_room
        self._sessions.append(session)
        document.on_session_destroyed(lambda _context: self._sessions.remove(session))
        return component_of(session)

    def _check_room(self) -> None:
        if sum(session.is_running for session in self._sessions) >= MAX_SEARCHES:
            raise RuntimeError(f"{MAX_SEARCHES} searches are running already; try again later.")


def _panel_server(
    page: Callable[[], Any], title: str, address: str, port: int, gate: TokenGate
) -> Any:
    on_interrupt = signal.getsignal(signal.SIGINT)
    try:
        return get_server(
            lambda: page(),  # Panel takes a function for a page, and a method for a value.
            port=port,
            address=address,
            title=title,
            **gate.server_options(),
            location=False,
            check_unused_sessions_milliseconds=1_000,
            unused_session_lifetime_milliseconds=10_000,
        )
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, on_interrupt)  # Panel's would stop a notebook's loop.


def serve(open_site: Callable[[], Site], show: bool) -> Site:
    """Serve until an interrupt; or, where an event loop already runs, in its background."""
    sites: list[Site] = []

    def begin() -> None:
        sites.append(open_site())
        print(f"Serving on {sites[0].url}", flush=True)
        if show:
            webbrowser.open(sites[0].url)

    async def forever() -> None:
        begin()
        try:
            await asyncio.Event().wait()
        finally:
            sites[0].stop()

    if has_event_loop():
        begin()
    else:
        with suppress(KeyboardInterrupt):
            asyncio.run(forever())
    return sites[0]


def call_on(loop: asyncio.AbstractEventLoop, action: Callable[[], Result]) -> Result:
    """Run an action on another thread's event loop, and wait for it. Panel may use threads."""

    async def act() -> Result:
        return action()

    return asyncio.run_coroutine_threadsafe(act(), loop).result()


def has_event_loop() -> bool:
    """Whether an event loop runs in this thread."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
