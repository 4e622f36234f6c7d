"""What a reader learns of a walker or a branch by clicking on it."""

from typing import Any

import numpy as np

from swarm_viz.runs.recording import Table, figures_in
from swarm_viz.swarm.scoring import Scoring
from swarm_viz.swarm.states import Array
from swarm_viz.view.futures.fan import Fan
from swarm_viz.view.plots.quantities import Quantity
from swarm_viz.view.streams.scene import Scene

_MAX_FIGURES = 12


def chosen_for_cards(fan: Fan, most: int) -> tuple[list[int], list[int]]:
    """Pick up to `most` of a fan's moves, the ends of lines first.

    Returns:
        Their indices; and for every move, the place among them of itself or of a move further
        along its branch, or -1.
    """
    is_end = fan.tips | ~np.isin(np.arange(len(fan)), fan.parents)
    order = fan.by_interest()
    picked = sorted(order, key=lambda index: (not fan.tips[index], not is_end[index]))[:most]
    places = [-1] * len(fan)
    for place, index in enumerate(picked):
        places[index] = place
    for index, parent in reversed(list(enumerate(fan.parents.tolist()))):
        if parent >= 0 and places[parent] < 0:
            places[parent] = places[index]
    return picked, places


def card_of(scene: Scene, fan: Fan, index: int, scoring: Scoring) -> dict[str, Any]:
    """Return the title, the figures and the fate of the walker that made one of a fan's moves."""
    move = {name: column[index] for name, column in fan.moves.items()}
    figures = {scoring.score_word: _number(move["score"])}
    if "action" in move:
        figures["action"] = np.array2string(np.asarray(move["action"]), precision=2, threshold=4)
        figures["episode frames"] = _number(move["episode_frames"])
    card = {"at": index, "title": f"Move {move['id']:,}", "fate": _fate_of_move(fan, index)}
    assert scene.report is not None
    for age, table in enumerate(reversed(scene.figures)):
        if len(rows := np.flatnonzero(table["nodes"] == move["id"])):
            row = int(rows[0])
            card["title"] = f"Walker {row} in epoch {scene.report.epoch - age:,}"
            card["fate"] = f"{_fate_of_walker(table, row, fan.finished[index])} {card['fate']}"
            figures |= _figures_of(table, row, scoring)
            break
    return card | {"figures": list(figures.items())[:_MAX_FIGURES]}


def _figures_of(table: Table, row: int, scoring: Scoring) -> dict[str, str]:
    left_out = {"scores", "episode_frames"}
    if table["cum_rewards"][row] == table["scores"][row] or not scoring.path_matters:
        left_out.add("cum_rewards")
    names = [name for name in figures_in(table) if name not in left_out]
    figures = {Quantity(name).words: _number(table[name][row]) for name in names}
    if not scoring.path_matters:
        figures |= {f"x{axis}": _number(x) for axis, x in enumerate(table["position"][row])}
    return figures


def _fate_of_walker(table: Table, row: int, has_finished: bool) -> str:
    sources, worth = table["sources"], table["virtual_rewards"]
    source = int(sources[row])
    other = f"walker {source}" if source < len(sources) else "a walker that was not recorded"
    copy = "" if source == row else f" It became a copy of {other}."
    if not table["alive"][row]:
        if has_finished:
            return f"Finished: its episode ended.{copy}"
        return f"Died: its move lost a life or the game, or left the domain.{copy}"
    if source != row:
        if table["distances"][row] == 0 and "promises" in table:
            return f"Cloned: another walker was in the same state.{copy}"
        theirs = f", and that walker's {_number(worth[source])}" if source < len(worth) else ""
        return f"Cloned:{copy.lower()} Its virtual reward was {_number(worth[row])}{theirs}."
    living = worth[table["alive"]]
    if not np.ptp(living):
        return "Stayed: no walker had a higher virtual reward."
    rank, copies = 1 + int((living > worth[row]).sum()), int((sources == row).sum()) - 1
    luck = ", and chance spared it" if rank > len(living) / 2 and "promises" not in table else ""
    copied = f" {copies} other{'s' * (copies > 1)} copied it." if copies else ""
    return f"Stayed: its virtual reward ranked {rank} of {len(living)}{luck}.{copied}"


def _fate_of_move(fan: Fan, index: int) -> str:
    if fan.chosen[index]:
        return "This move is on the chosen line."
    if fan.living[index]:
        return "A living walker is on this line."
    if fan.died[index]:
        return "This line ends here in a death."
    if fan.finished[index]:
        return "This line ends its episode here."
    return "The search has left this line."


def _number(value: Array) -> str:
    real = float(value)
    return f"{real:,.0f}" if 1_000 <= abs(real) < 1e12 else f"{real:.4g}"
