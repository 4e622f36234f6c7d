"""The dashboard as a web page, with a search for each visitor."""

import asyncio
import errno
import html
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from bokeh.document import Document
from bokeh.models import Div
from bokeh.server.server import Server

from swarm_viz.dashboard.controls import Controls
from swarm_viz.dashboard.driver import Driver
from swarm_viz.dashboard.view import View
from swarm_viz.streams.feed import Feed

MAX_SEARCHES = 32
_PAGE = """{% block postamble %}<style>
:root { color-scheme: light dark; }
html, body { height: auto; }
body { display: block; max-width: 1080px; margin: 0 auto; padding: 20px; box-sizing: border-box; }
</style>{% endblock %}"""


class Visit:
    """One visitor's search and page."""

    def __init__(self, document: Document, feed: Feed, plots: list[Any] | None, title: str) -> None:
        self._document, self._is_drawing, self._is_waiting = document, False, False
        self.driver = Driver(feed)
        self._controls = Controls(self.driver)
        self._view = View(feed, plots, title, self._controls.row)
        self.driver.on_news, self.driver.on_end = self._ask_to_draw, self._ask_to_draw
        document.add_root(self._view.board.root)
        # A request alone, such as a link's preview, is no reason to start a search.
        document.on_event("document_ready", lambda _event: self._start())
        document.on_session_destroyed(lambda _context: self.close())
        self.is_started = False

    def close(self) -> None:
        """End the search."""
        self._is_drawing = True
        self.driver.abort()
        self._view.close()

    def _start(self) -> None:
        if not self.is_started:
            self.is_started = True
            self.driver.start()

    def _ask_to_draw(self, is_waiting: bool = False) -> None:
        # With at most one draw in the queue, a slow page gets fewer and holds nothing up.
        self._is_waiting = is_waiting
        if not self._is_drawing:
            self._is_drawing = True
            self._document.add_next_tick_callback(self._draw)

    def _draw(self) -> None:
        self._is_drawing = False
        self._view.draw(self._controls.refresh(), everything=self._is_waiting)
        if self.driver.is_done:
            self._view.board.settle()


class Site:
    """A running server.

    Attributes:
        url: Where to point a browser.
    """

    def __init__(
        self,
        new_feed: Callable[[], Feed],
        plots: list[Any] | None,
        title: str,
        address: str,
        port: int,
    ) -> None:
        self._new_feed, self._plots, self._title = new_feed, plots, title
        self._visits: list[Visit] = []
        try:
            self._server = Server(
                {"/": self._welcome},
                address=address,
                port=port,
                check_unused_sessions_milliseconds=1_000,
                unused_session_lifetime_milliseconds=10_000,
            )
        except OSError as error:
            remedy = "; port=0 takes a free one" if error.errno == errno.EADDRINUSE else ""
            raise OSError(f"Cannot serve on {address}:{port} ({error.strerror}){remedy}.") from None
        hosts = {address, "127.0.0.1", "localhost"}
        self._server._tornado.websocket_origins.update(f"{h}:{self._server.port}" for h in hosts)
        self._server.start()
        self.url = f"http://{address}:{self._server.port}/"

    def stop(self) -> None:
        """End every search, and stop serving."""
        for visit in self._visits:
            visit.close()
        self._server.stop()

    def __repr__(self) -> str:
        return f"Site({self.url!r})"

    def _welcome(self, document: Document) -> None:
        document.title, document.template = self._title, _PAGE
        self._visits = [visit for visit in self._visits if not visit.driver.is_done]
        try:
            if len(self._visits) >= MAX_SEARCHES:
                raise RuntimeError(f"{MAX_SEARCHES} searches are running already; try again later.")
            self._visits.append(Visit(document, self._new_feed(), self._plots, self._title))
        except Exception as error:
            document.add_root(Div(text=html.escape(str(error)), disable_math=True))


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


def has_event_loop() -> bool:
    """Whether an event loop runs in this thread."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
