"""A board as a notebook's output: live while it changes, then a picture that any viewer shows."""

import base64
import html
import json
import time
import uuid
from functools import cache
from typing import Any

from bokeh import __version__ as bokeh_version
from bokeh.embed import json_item
from bokeh.resources import Resources
from IPython.display import DisplayHandle

from swarm_viz.display.board import TIME_SHARE, Board
from swarm_viz.display.film import FilmPanel, png_bytes, png_url, screen_markup
from swarm_viz.display.picture import WIDTH, Picture
from swarm_viz.display.style import FONT
from swarm_viz.display.widget import LiveWidget

_WIDGET = "application/vnd.jupyter.widget-view+json"


@cache
def _bokeh_loader() -> str:
    """BokehJS itself, so that no network is needed. Each output sends it: pages get reloaded."""
    parts = Resources("inline", components=["bokeh", "bokeh-widgets", "bokeh-tables"]).js_raw
    needs = ["window.Bokeh", "Bokeh.Widgets", "Bokeh.Tables"]
    return "\n".join(
        f"if (!{need}) (function () {{\n{part}\n}}).call(window);"
        for need, part in zip(needs, parts, strict=False)
    )


def still_bundle(board: Board, interactive: bool = False) -> dict[str, str]:
    """Return a board as a picture. If `interactive`, a page that has BokehJS shows it for real."""
    picture = Picture(board.panels, board.lines)
    png, text = picture.png(), "\n".join(board.lines) or "A plot"
    name = f"swarm-viz-{uuid.uuid4().hex}"
    markup = (
        f'<div id="{name}" style="width:100%"><img src="{png_url(png)}" alt="{html.escape(text)}" '
        f'width="{picture.width}" style="max-width:100%;height:auto"></div>'
    )
    if interactive:
        item = json.dumps(json_item(board.root, name)).replace("<", "\\u003c")
        markup += f"""<script>(() => {{
const place = document.getElementById("{name}"), picture = place?.querySelector("img");
if (picture && window.Bokeh?.version === "{bokeh_version}" && Bokeh.Widgets && Bokeh.Tables) {{
  picture.remove();
  Bokeh.embed.embed_item({item}).then((views) => {{
    const doc = [...views][0].model.document;
    const timer = setInterval(() => {{  // BokehJS keeps every view until it is removed.
      if (place.isConnected) return;
      clearInterval(timer);
      doc.clear();
      Bokeh.documents.splice(0, Infinity, ...Bokeh.documents.filter((d) => d.roots().length));
      place.replaceChildren(picture);
    }}, 2000);
  }}, () => place.append(picture));
}}}})()</script>"""
    return {"text/html": markup, "image/png": base64.b64encode(png).decode(), "text/plain": text}


class Output:
    """A place in a notebook that shows a board by plain images, with display updates alone."""

    def __init__(self, board: Board) -> None:
        self.board = board
        self._handle: Any = None
        self._plots, self._plots_due = "", 0.0

    @property
    def is_heard(self) -> bool:
        """Whether it is worth drawing now."""
        return True

    def update(self) -> None:
        """Show the board as it is now."""
        films = [p for p in self.board.panels if isinstance(p, FilmPanel) and p.shots]
        plots = [p for p in self.board.panels if p not in films]
        if plots and time.monotonic() >= self._plots_due:
            started = time.thread_time()
            picture = Picture(plots, width=540 if films else WIDTH)
            self._plots = f'<img alt="Plots" src="{png_url(picture.png(scale=1))}">'
            wait = (time.thread_time() - started) / TIME_SHARE
            self._plots_due = time.monotonic() + min(wait, 5)
        screens = "".join(
            screen_markup(film.shots[-1], png_bytes([shot.picture for shot in film.shots]))
            for film in films
        )
        for film in films:
            film.shots = film.shots[-1:]
        markup = (
            f'<div style="font:13px/1.4 {FONT};width:100%">{self.board.markup}<div '
            f'style="display:flex;flex-wrap:wrap;gap:16px;align-items:start;margin-top:10px">'
            f"{screens}{self._plots}</div></div>"
        )
        self._show({"text/html": markup, "text/plain": "\n".join(self.board.lines)})

    def settle(self) -> None:
        """Leave the last state, in a form that a saved notebook keeps."""
        self.board.settle()
        self._show(still_bundle(self.board))

    def close(self) -> None:
        """Release all that it holds in the kernel."""
        self.board.close()

    def _show(self, bundle: dict[str, Any]) -> None:
        if self._handle is None:
            self._handle = DisplayHandle()
            self._handle.display(bundle, raw=True)
        else:
            self._handle.update(bundle, raw=True)


class WidgetOutput(Output):
    """A place in a notebook that shows a board as real Bokeh plots."""

    def __init__(self, board: Board, expects_answers: bool = False) -> None:
        super().__init__(board)
        self._expects_answers = expects_answers
        self._widget: LiveWidget | None = None
        self._loader: Any = DisplayHandle()
        self._loader.display({"text/plain": ""}, raw=True)

    @property
    def is_heard(self) -> bool:
        return self._widget is None or self._widget.is_heard

    def load(self) -> None:
        """Send BokehJS to the page."""
        self._loader.update({"application/javascript": _bokeh_loader(), "text/plain": ""}, raw=True)

    def update(self) -> None:
        if self._widget is not None:
            self._widget.flush()
            return
        self.load()
        self._widget = LiveWidget(self.board, self._expects_answers)
        view = {"version_major": 2, "version_minor": 0, "model_id": self._widget.model_id}
        hint = "A live plot. If it does not appear, pass mode='image' to watch or Dashboard."
        self._show({_WIDGET: view, "text/plain": hint})

    def settle(self) -> None:
        self.board.settle()
        if self._widget is not None:
            self._widget.flush()
        self._show(still_bundle(self.board, interactive=True))
        self._loader.update({"text/plain": ""}, raw=True)  # It would add megabytes to the file.
        # A reloaded page gets no display updates, so there the widget has to stay.
        if self._widget is not None and not self._widget.reopened:
            self._close_widget()

    def close(self) -> None:
        super().close()
        self._close_widget()

    def _close_widget(self) -> None:
        if self._widget is not None:
            self._widget.close()
            self._widget = None
