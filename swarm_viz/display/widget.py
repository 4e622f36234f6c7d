"""Carrying a Bokeh layout's changes to a notebook, even while its kernel is busy.

Panel's default channel waits for a handshake that a busy kernel cannot answer. A widget's
channel is open from the start.
"""

import time
from typing import Any

from bokeh.core.json_encoder import serialize_json
from bokeh.core.serialization import Serializer
from bokeh.models import CustomJS
from bokeh.protocol import Protocol
from jupyter_bokeh.widgets import BokehModel

_PATIENCE_SECONDS = 5.0
_PROBE_SECONDS = 10.0


class LiveWidget(BokehModel):  # type: ignore[misc]
    """Sends all changes since the last `flush` as one patch, in three messages.

    Args:
        root: The layout.
        expects_answers: Whether the kernel stays free, so that a silent page means a slow or
            closed one. Jupyter's server keeps every message for such a page.

    Attributes:
        reopened: Whether a reloaded page has asked for it.
    """

    def __init__(self, root: Any, expects_answers: bool = False) -> None:
        self.reopened, self._is_open = False, False
        self._events: list[Any] = []
        self._expects_answers = expects_answers
        self._heard_at = self._sent_at = time.monotonic()
        self._unanswered_since: float | None = None
        if expects_answers:
            root.js_on_change("tags", CustomJS(code="cb_obj.css_classes = ['n' + cb_obj.tags[0]]"))
        super().__init__(root, combine_events=True)
        self.on_msg(self._hear)
        self._is_open = True

    @property
    def is_heard(self) -> bool:
        """Whether a page keeps up with the patches, or it is time to ask again."""
        now, since = time.monotonic(), self._unanswered_since
        return (
            since is None or now - since < _PATIENCE_SECONDS or now - self._sent_at > _PROBE_SECONDS
        )

    def flush(self) -> None:
        """Send what has changed."""
        if not self._events:
            return
        self._sent_at = time.monotonic()
        if self._expects_answers:
            self._model.tags = [int(self._sent_at * 1000)]
            self._unanswered_since = self._unanswered_since or self._sent_at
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
            self.reopened, self._unanswered_since = True, None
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

    def _hear(self, *_: object) -> None:
        self._unanswered_since = None
