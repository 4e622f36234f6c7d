"""Carrying a Bokeh layout's changes to a notebook, even while its kernel is busy.

Panel's default channel waits for a handshake that a busy kernel cannot answer. A widget's
channel is open from the start.
"""

import time
from typing import Any, cast

from bokeh.core.json_encoder import serialize_json
from bokeh.core.serialization import Serializer
from bokeh.models import CustomJS, Range1d
from bokeh.protocol import Protocol
from jupyter_bokeh.widgets import BokehModel

from swarm_viz.display.board import Board

_MAX_UNANSWERED = 3
_LONGEST_SILENCE_SECONDS = 60


class LiveWidget(BokehModel):  # type: ignore[misc]
    """Sends all changes since the last `flush` as one patch, in three messages.

    Args:
        board: What to show.
        expects_answers: Whether the kernel stays free, so that a silent page means a slow or
            closed one. Jupyter's server keeps every message for such a page.

    Attributes:
        reopened: Whether a reloaded page has asked for it.
    """

    def __init__(self, board: Board, expects_answers: bool = False) -> None:
        root, self._prepare = board.root, board.freeze
        self._prepare()
        self.reopened, self._is_open = False, False
        self._events: list[Any] = []
        self._expects_answers = expects_answers
        self._sent, self._sent_at = 0, time.monotonic()
        # The page copies each patch's number from `start` to `end`, which comes back here.
        self._receipt = Range1d(start=0, end=0)
        self._receipt.js_link("start", self._receipt, "end")
        tie = CustomJS(args={"receipt": self._receipt}, code="")  # It never runs.
        root.js_property_callbacks["change:name"] = [tie]
        # Combining holds a click back until the kernel has answered the message before it.
        super().__init__(root, combine_events=not expects_answers)
        self._is_open = True

    @property
    def is_heard(self) -> bool:
        """Whether a page keeps up with the patches, or it is time to ask again."""
        overdue = self._sent - cast(int, self._receipt.end) - _MAX_UNANSWERED
        return time.monotonic() - self._sent_at > min(overdue, _LONGEST_SILENCE_SECONDS)

    def flush(self) -> None:
        """Send what has changed."""
        if not self._events:
            return
        self._sent_at = time.monotonic()
        if self._expects_answers:
            self._receipt.start = self._sent = self._sent + 1
        events, self._events = self._events, []
        models = self._document.models
        serializer = Serializer(references=models.synced_references, deferred=False)
        content = serialize_json({"events": serializer.encode(events)})
        models.flush_synced(lambda model: not serializer.has_ref(model))
        header = Protocol()._messages["PATCH-DOC"].create_header()
        for part in (serialize_json(header), "{}", content):
            self.send({"msg": "patch", "payload": part})

    def get_state(self, key: Any = None, drop_defaults: bool = False) -> Any:
        """Give a reloaded page the layout as it is now, not as it began."""
        if self._is_open and key is None:
            self.reopened, self._sent_at = True, float("-inf")
            self._prepare()
            self._trait_values["render_bundle"] = self._model_to_traits(self._model)
        return super().get_state(key, drop_defaults)

    def close(self) -> None:
        """Close the channel, and free the layout for another document."""
        if self._is_open:
            self._is_open, document = False, self._document
            super().close()
            self.layout.close()
            document.remove_root(self._model)

    def _document_patched(self, event: Any) -> None:
        if event.setter is not self and not (self._events and self._events[-1].combine(event)):
            self._events.append(event)
