"""One box on a page: it draws when asked, and keeps its errors to itself."""

import html
import time
import uuid
from collections.abc import Callable
from typing import Any

import holoviews as hv

from swarm_viz.compat import unsubscribe
from swarm_viz.view.display.film import PICTURES_PER_SECOND, Shot, clip_of, screen_markup
from swarm_viz.view.display.marks import pack_marks

_MAX_WAITING = 3 * PICTURES_PER_SECOND


class Pane:
    """What a page needs to show one box: a base to build it from, and a change to apply to that.

    A change holds all that differs from the base. A page may therefore miss any but the last.

    Attributes:
        streams: The HoloViews streams that feed it.
        key: Names the base. A page builds the box anew when this changes.
        version: Counts the draws.
        change: What the last draw made of the base; None if it is the base itself.
        stale: Whether its data has changed since it was drawn.
        cost: The seconds of processor time that its last draw took.
        error: What went wrong, if it has failed. It is then not drawn again.
        on_stale: Called when its data changes.
        is_large: Whether it takes half the page, with the next two panes beside it.
    """

    def __init__(self, streams: list[Any]) -> None:
        self.streams, self.version = streams, 0
        self.stale, self.cost, self.drawn_at = True, 0.0, float("-inf")
        self.error: str | None = None
        self.is_large = False
        self.on_stale: Callable[[Pane], None] | None = None
        self._renew()
        for stream in streams:
            stream.add_subscriber(self._notice)

    def _draw(self) -> None:
        """Bring `change` up to date."""

    def _base(self) -> dict[str, Any]:
        """Return what pane.js builds the box from."""
        raise NotImplementedError

    def _content(self) -> Any:
        """Return what a still picture shows of it; None for nothing."""

    def base(self) -> dict[str, Any]:
        """Return what pane.js builds the box from."""
        if self.error is None:
            return self._base() | {"isLarge": self.is_large}
        return {"kind": "error", "markup": html.escape(self.error)}

    def content(self) -> Any:
        """Return its item of a `Still`; None if it has nothing to show."""
        content = self._guarded(self._content)
        return self.error or content

    def draw(self) -> None:
        """Bring the box up to date, or show there why that failed."""
        started, is_first = time.thread_time(), self.version == 0
        self.stale, self.drawn_at = False, time.monotonic()
        self._guarded(self._draw)
        self.version += 1
        self.cost = 0.0 if is_first else time.thread_time() - started

    def freeze(self) -> None:
        """Make the present state the base, so that a page shows all of it, whatever its zoom."""
        self._renew()

    def fail(self, error: Exception) -> None:
        """Show an error in place of the plot."""
        self.error = f"This plot failed. {type(error).__name__}: {str(error)[:600]}"
        self._renew()

    def close(self) -> None:
        """Keep the present state for good."""
        for stream in self.streams:
            unsubscribe(stream, self._notice)
        self.streams = []

    def _renew(self) -> None:
        self.key = uuid.uuid4().hex
        self.change: dict[str, Any] | None = None

    def _guarded(self, action: Callable[[], object]) -> Any:
        try:
            return action() if self.error is None else None
        except Exception as error:
            self.fail(error)
            return None

    def _notice(self, **_: Any) -> None:
        if self.streams and self.error is None:
            self.stale = True
            if self.on_stale is not None:
                self.on_stale(self)


class FilmPane(Pane):
    """Plays the shots that come through a pipe, in lists, with one message for many of them.

    Attributes:
        shots: Those of the last draw.
    """

    def __init__(self, pipe: hv.streams.Pipe) -> None:
        super().__init__([pipe])
        self.shots: list[Shot] = []
        self._waiting: list[Shot] = list(pipe.data or [])[-1:]

    def _notice(self, **values: Any) -> None:
        self._waiting = [*self._waiting, *(values["data"] or [])][-_MAX_WAITING:]
        super()._notice()

    def _draw(self) -> None:
        if not self._waiting:
            return
        shape = self._waiting[-1].picture.shape
        is_new_size = not self.shots or self.shots[-1].picture.shape != shape
        self.shots, self._waiting = [s for s in self._waiting if s.picture.shape == shape], []
        if is_new_size:
            self._renew()
        else:
            self.change = clip_of(self.shots)

    def _base(self) -> dict[str, Any]:
        if not self.shots:
            return {"kind": "film"}
        last = self.shots[-1]
        return {
            **{"kind": "film", "perSecond": PICTURES_PER_SECOND},
            **{"markup": screen_markup(last), "aspect": last.size[0] / last.size[1]},
            "marks": None if last.marks is None else pack_marks([last.marks]),
            "cursor": last.cursor,
        }

    def _content(self) -> Shot | None:
        return self.shots[-1] if self.shots else None


def failed_pane(error: Exception) -> Pane:
    """Return a pane that stands for a plot that could not even be made."""
    pane = Pane([])
    pane.fail(error)
    return pane
