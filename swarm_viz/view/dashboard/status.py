"""The line that says how a search is doing."""

import html
from collections.abc import Mapping

from swarm_viz.swarm.reports import Phase, StopReason
from swarm_viz.swarm.scoring import Scoring
from swarm_viz.view.dashboard.driver import Driver
from swarm_viz.view.display.style import BLUE, INK, NO_MATH

STOPS = {
    StopReason.MAX_FRAMES: "spent its frames",
    StopReason.MAX_EPOCHS: "ran its epochs",
    StopReason.MAX_SECONDS: "used its time",
    StopReason.REWARD_LIMIT: "reached its target",
    StopReason.CONVERGED: "converged",
    StopReason.FINISHED: "played to the end",
    StopReason.ALL_DEAD: "no walker can go on",
    StopReason.INTERRUPTED: "stopped early",
}
PHASES = {
    Phase.MOVE: "Move (1 of 4): each plays a random action.",
    Phase.MEASURE: "Measure (2 of 4): distances to companions.",
    Phase.SCORE: "Score (3 of 4): reward times distance.",
    Phase.CLONE: "Clone (4 of 4): the weak copy the strong.",
}


def clock(seconds: float) -> str:
    """Write a duration as m:ss, or as h:mm:ss."""
    minutes, rest = divmod(round(seconds), 60)
    return (
        f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
    )


def stop_note(reason: StopReason) -> str:
    """Say why a search ended."""
    return f"Done: {STOPS[reason]} ({reason.value})"


def phase_note(phase: Phase | None, epoch: int) -> str | None:
    """Say what has just happened in the epoch after this one, if a phase has ended."""
    return None if phase is None else f"Epoch {epoch + 1:,}. {PHASES[phase]}"


def driver_note(driver: Driver) -> str | None:
    """Say why a search in the background stands still, if it does."""
    epoch = driver.feed.planner.epoch
    if driver.error is not None:
        return f"The search failed. {type(driver.error).__name__}: {driver.error}"
    if driver.is_done:
        return None
    if not driver.is_paused:
        return phase_note(driver.phase, epoch)
    if driver.phase is None:
        return f"Paused after epoch {epoch:,}"
    return f"Paused in epoch {epoch + 1:,}. {PHASES[driver.phase]}"


def figures(
    score: float, frames: int, seconds: float, share: float | None, scoring: Scoring
) -> dict[str, str]:
    """Return the status line's figures by name. `share` is the spent part of a running budget."""
    unit = scoring.frames_word
    timing = {"time left": clock(seconds / share - seconds)} if share else {"time": clock(seconds)}
    best = "best score" if scoring.path_matters else "best value"
    return {
        best: f"{score:,.{6 if abs(score) < 1e5 else 10}g}",
        unit: f"{frames:,}",
        f"{unit} a second": f"{frames / seconds if seconds else 0:,.0f}",
        **timing,
    }


def heading(
    title: str, note: str, values: Mapping[str, str], share: float | None, seed: int | None = None
) -> tuple[str, list[str]]:
    """Return a status line as HTML, with all text escaped, and as two plain lines."""
    tiles = "".join(
        f'<div style="min-width:64px"><div style="font-size:21px;font-weight:600">'
        f'{html.escape(value)}</div><div style="color:{INK};font-size:14px">{name}</div></div>'
        for name, value in values.items()
    )
    seeded = "" if seed is None else f"seed {seed}"
    markup = (
        f'<div class="{NO_MATH}" style="display:flex;flex-wrap:wrap;gap:2px 26px;'
        'font-variant-numeric:tabular-nums">'
        '<div style="flex:1 1 200px;overflow-wrap:anywhere"><div style="font-size:21px;'
        f'font-weight:600">{html.escape(title)} <span class="seed" style="color:{INK};'
        f'font-size:14px;font-weight:400;margin-left:6px">{seeded}</span></div>'
        f'<div class="note" style="color:{INK};'
        f'font-size:14px">{html.escape(note)}</div></div>{tiles}</div>'
        '<div style="height:3px;margin-top:6px;border-radius:2px;background:#8883">'
        f'<div style="height:3px;border-radius:2px;background:{BLUE};width:{share or 0:.1%}">'
        "</div></div>"
    )
    facts = [*(f"{name}: {value}" for name, value in values.items()), note, seeded]
    return markup, [title, "  ·  ".join(filter(None, facts))]
