"""A run as one web page that needs no network: its video, its curves and its settings."""

import base64
import json
import math
import tempfile
from collections.abc import Mapping
from html import escape
from importlib import resources
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from swarm_viz.dashboard.html_report_charts import Curve, chart
from swarm_viz.runs.export.footage import Footage
from swarm_viz.runs.export.gif import write_gif
from swarm_viz.runs.paths import PathLike, replacing, writable_file
from swarm_viz.runs.tables import seconds_of

if TYPE_CHECKING:
    from swarm_viz.runs.run import Run

VIDEO_SECONDS = 180
_FPS = 20
_SEEK_POINT_EVERY = 100
_CHUNK_BYTES = 3 * 2**16  # A multiple of 3, so that the chunks' Base64 can be joined.
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'"


def to_html(run: "Run", path: PathLike, speed: float | None, progress: bool) -> Path:
    """See `Run.to_html`."""
    file = writable_file(path)
    film, verdict = _film_of(run)
    with replacing(file) as draft, draft.open("w", encoding="utf-8", errors="replace") as page:
        page.write(_opening(run, verdict))
        if film is not None:
            _write_video(page, film, film.speed_for(speed, VIDEO_SECONDS), file.name, progress)
        page.write(f'<div class="charts">{_charts(run, film)}</div></div>{_tables(run)}</main>')
        if film is not None:
            page.write(f"<script>{_asset('js')}</script>")
        page.write("</body></html>\n")
    return file


def _film_of(run: "Run") -> tuple[Footage | None, str]:
    """Return the run's film if it has one, and what the page may say of its score."""
    if not run.task.has_env:
        return None, "Not replayed: the run was loaded without its environment"
    if math.isnan(run.best_reward):
        return None, "The search found no finite value"
    try:
        film = Footage(run, scale=1)  # Playing it checks the score.
    except TypeError:
        film = None
        run.replay()
    return film, "✓ Score confirmed by replay"


def _asset(suffix: str) -> str:
    return resources.files(__package__).joinpath(f"html_report.{suffix}").read_text("utf-8")


def _clock(seconds: float) -> str:
    if not 60 <= seconds < math.inf:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes:,} min {rest} s"


def _opening(run: "Run", verdict: str) -> str:
    is_play = run.task.scoring.path_matters
    unit, best = ("Frames searched", "Score") if is_play else ("Evaluations", "Best value")
    facts = {
        best: f"{run.best_reward:,.8g}",
        unit: f"{run.frames:,}",
        "Search time": _clock(seconds_of(run.history)),
    }
    if is_play:
        facts["Frames played"] = f"{run.trajectory['frames'].sum():,}"
        facts["Episode"] = (
            "over" if run.terminated else "at its cap" if run.truncated else "unfinished"
        )
    tiles = "".join(f"<div><dt>{name}</dt><dd>{value}</dd></div>" for name, value in facts.items())
    about = f"{run.planner} · seed {run.seed} · stopped by {run.stop_reason.value}"
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(run.name)}: {facts[best]}</title><style>{_asset('css')}</style></head>"
        f"<body><main><header><div><h1>{escape(run.name)}</h1><p>{escape(about)}</p></div>"
        f'<p class="verdict">{verdict}</p></header><dl class="facts">{tiles}</dl><div class="show">'
    )


def _write_video(page: IO[str], film: Footage, speed: float, label: str, progress: bool) -> None:
    # The video is a GIF, which plays without scripts. With them it gets a timeline.
    seconds = film.frames / film.frames_per_second
    page.write(
        f'<figure id="player" data-speed="{speed}" data-seconds="{seconds}">'
        '<img alt="The best trajectory" src="data:image/gif;base64,'
    )
    with tempfile.TemporaryFile() as gif:
        write_gif(gif, film.ticks(_FPS, speed, label, progress), _FPS, 1, _SEEK_POINT_EVERY)
        gif.seek(0)
        while chunk := gif.read(_CHUNK_BYTES):
            page.write(base64.b64encode(chunk).decode())
    rates = sorted({1, speed / 2, speed, speed * 2, speed * 4})
    options = "".join(
        f'<option value="{rate}"{" selected" * (rate == speed)}>{rate:g}&times;</option>'
        for rate in rates
    )
    page.write(
        '"><div class="controls" hidden><button type="button">Pause</button>'
        '<input type="range" min="0" step="any" value="0" aria-label="Time"><output></output>'
        f'<select aria-label="Speed">{options}</select></div></figure>'
    )


def _charts(run: "Run", film: Footage | None) -> str:
    history = {name: run.history[name].to_numpy(float) for name in run.history}
    curves = [
        Curve("range", "band", history["max_reward"], history["min_reward"]),
        Curve("walkers' mean", "mean", history["mean_reward"]),
        Curve("best", "best", history["best_reward"]),
    ]
    if not run.task.scoring.path_matters:
        return chart("Value during the search", "evaluations", history["frames"], curves) + chart(
            "Best value", "evaluations", history["frames"], curves[-1:]
        )
    frames = np.append(0, run.trajectory["frames"].to_numpy(float).cumsum())
    score = [Curve("score", "best", np.append(0, run.trajectory["score"]))]
    rate, unit = (1.0, "frames") if film is None else (film.frames_per_second, "seconds")
    play = chart("Score along the best trajectory", f"{unit} of play", frames / rate, score, True)
    return play + chart("Score during the search", "frames searched", history["frames"], curves)


def _shown(value: Any) -> str:
    if isinstance(value, dict) and "class" in value:
        arguments = [f"{key}={_shown(item)}" for key, item in value.items() if key != "class"]
        return f"{value['class']}({', '.join(arguments)})"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else str(value)


def _table(title: str, rows: Mapping[str, Any]) -> str:
    cells = "".join(
        f"<tr><th>{escape(name)}</th><td>{escape(_shown(value))}</td></tr>"
        for name, value in rows.items()
        if value is not None
    )
    return f"<section><h2>{title}</h2><table>{cells}</table></section>" if cells else ""


def _tables(run: "Run") -> str:
    world = dict(run.task.spec or {})
    if isinstance(world.get("options"), dict):
        world = world.pop("options") | world
    if run.best_position is not None:
        world["best_position"] = np.array2string(run.best_position, separator=", ", threshold=100)
    changes = run.changes.itertuples(index=False)
    steered = {f"{setting} after epoch {epoch}": value for epoch, setting, value in changes}
    sections = [("Settings", run.settings | steered), ("Task", world), ("Versions", run.versions)]
    return f'<div class="tables">{"".join(_table(*section) for section in sections)}</div>'
