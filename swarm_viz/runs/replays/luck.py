"""Showing that a line of play does not rest on luck. What cannot be shown counts as luck.

Luck is chance that a search can see in a snapshot, and a player cannot see in the observations:
what the steps draw, and what a reset or a constructor drew and the first observation hides.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from swarm_viz.runs.origin import Origin
from swarm_viz.runs.replays.replay import moves_of
from swarm_viz.swarm.states import Array
from swarm_viz.tasks.atari.game import AtariEnvironment
from swarm_viz.tasks.chance.constructors import drawn_once, draws_by_options
from swarm_viz.tasks.chance.contents import Address, holders_of, replaced
from swarm_viz.tasks.chance.draws import Draws, other_keys
from swarm_viz.tasks.chance.generators import restart_anew
from swarm_viz.tasks.chance.known import declared_chance, has_open_start
from swarm_viz.tasks.chance.starts import Starts
from swarm_viz.tasks.simulators.base import Simulator
from swarm_viz.tasks.simulators.batches import Move
from swarm_viz.tasks.simulators.playing import RandomPlayer, play_line, start_mask

_PROBE_STEPS = 50
_PROBE_EPISODES = 3
# A short line may turn out the same by chance, so it is tried until this many steps are played.
_TRIAL_STEPS = 200
_MOST_TRIALS = 12
# If the start is seen to hide something, it is tried for longer.
_RIVAL_STEPS = 1000
_LEAST_RIVALS = 3
# Each larger sample of resets is taken only if the last one has shown too little.
_SAMPLES = (24, 96, 384)


@dataclass(frozen=True)
class KnownPlay:
    """Moves, and what came of them.

    Attributes:
        origin: Where they begin.
        moves: The moves.
        is_reseeded: Whether each is played with the luck of its `noise`.
        outcome: Each move's points and whether it ended the episode, then the last observation.
        draws: Whether their steps draw on chance that was in the state.
    """

    origin: Origin
    moves: list[Move]
    is_reseeded: bool
    outcome: Array
    draws: bool


def rests_on_luck(
    simulator: Simulator, trajectory: pd.DataFrame, origin: Origin, is_reseeded: bool
) -> bool:
    """Whether a line may rest on luck that its search could see.

    Args:
        simulator: It is left in an arbitrary state.
        trajectory: The line.
        origin: Where it begins.
        is_reseeded: Whether the luck of each move was drawn after its action was chosen.
    """
    if trajectory.empty:
        return False
    if (verdict := _known_verdict(simulator, is_reseeded)) is not None:
        return verdict
    line = _known_play(simulator, origin, list(moves_of(trajectory)), is_reseeded)
    return _is_lucky(simulator, [line])


def has_luck(simulator: Simulator, is_reseeded: bool) -> bool:
    """Like `rests_on_luck`, for a task of which no line is known yet."""
    if (verdict := _known_verdict(simulator, is_reseeded)) is not None:
        return verdict
    return _is_lucky(simulator, _probes(simulator, 0, is_reseeded))


def steps_draw(simulator: Simulator) -> bool:
    """Whether a simulator draws on chance as it is played at random."""
    if (has_chance := declared_chance(simulator)) is not None:
        return has_chance
    return any(probe.draws for probe in _probes(simulator, 0, is_reseeded=False))


def _known_verdict(simulator: Simulator, is_reseeded: bool) -> bool | None:
    has_chance = declared_chance(simulator)
    if not (has_chance and is_reseeded):
        return has_chance
    # A game's dice are all its chance, and `reseed` renews them.
    return False if type(simulator) is AtariEnvironment else None


def _is_lucky(simulator: Simulator, plays: list[KnownPlay]) -> bool:
    # A draw is luck even if no trial shows it: the line may have escaped a rare event.
    if any(play.draws for play in plays):
        return True
    if has_open_start(simulator):
        return False
    first = plays[0]
    try:
        if first.origin.state is not None:  # Only resets can be compared with each other.
            plays = [*plays, *_probes(simulator, first.origin.seed, first.is_reseeded)]
            if any(play.draws for play in plays):
                return True
        return _keys_matter(simulator, plays) or _start_matters(simulator, plays)
    except Exception:  # From another start, the env may refuse an action that was allowed.
        return True
    finally:
        first.origin.enter(simulator)


def _keys_matter(simulator: Simulator, plays: list[KnownPlay]) -> bool:
    """Whether the plays turn out otherwise with other keys, which no reset need change."""
    for play in plays:
        play.origin.enter(simulator)
        if keys := other_keys(simulator):
            with replaced(simulator, keys):
                if not _is_repeated(simulator, play):
                    return True
    return False


def _start_matters(simulator: Simulator, plays: list[KnownPlay]) -> bool:
    """Whether the plays may turn out otherwise from a start that looks the same."""
    starts = Starts(simulator, plays[0].origin.seed)
    from_reset = [play for play in plays if play.origin.state is None]
    for count in _SAMPLES:
        starts.sample(count)
        if _has_untried_draws(simulator, starts, plays[0].origin):
            return True
        with suppress(Exception):  # Parts of two starts need not make a possible one.
            if all(_holds_among(simulator, play, starts) for play in plays):
                return False
        # A twin needs no disguise, so its verdict is final.
        twins = [Origin(starts.seeds[twin]) for twin in starts.looks.twins]
        if not all(_holds(simulator, play, twin, {}) for twin in twins for play in from_reset):
            return True
        if count > _SAMPLES[0] and not starts.looks.are_discrete:
            break
    return True


def _holds_among(simulator: Simulator, play: KnownPlay, starts: Starts) -> bool:
    steps = sum(move.dt for move in play.moves)
    rivals = starts.rivals()[: max(_RIVAL_STEPS // steps, _LEAST_RIVALS)]
    if play.origin.state is not None:
        return all(_holds(simulator, play, play.origin, starts.secrets(r)) for r in rivals)
    # What cannot be read, such as a library's own memory, differs in any other reset.
    trials = np.clip(_TRIAL_STEPS // steps, 1, _MOST_TRIALS)
    return all(
        _holds(simulator, play, Origin(starts.seeds[rival]), starts.disguise(rival))
        for rival in dict.fromkeys([*rivals, *range(1, trials + 1)])
    )


def _holds(
    simulator: Simulator, play: KnownPlay, origin: Origin, values: Mapping[Address, Any]
) -> bool:
    """Whether a play turns out the same from another origin, with some values replaced."""
    if origin is play.origin:
        origin.enter(simulator)
    else:
        restart_anew(simulator, origin.seed)
    with replaced(simulator, values):
        return _is_repeated(simulator, play)


def _has_untried_draws(simulator: Simulator, starts: Starts, origin: Origin) -> bool:
    """Whether the start may hide what was drawn by a constructor, or by a reset with options."""
    for index, part in enumerate(holders_of(simulator)):
        if not all(starts.covers(index, name) for name in drawn_once(type(part))):
            return True
        if origin.state is not None and draws_by_options(type(part)):
            return True
    return False


def _is_repeated(simulator: Simulator, play: KnownPlay) -> bool:
    outcome = np.concatenate(list(_outcomes(simulator, play.moves, play.is_reseeded)))
    if outcome.shape != play.outcome.shape:
        return False
    return bool(np.allclose(outcome, play.outcome, rtol=1e-6, atol=1e-9, equal_nan=True))


def _outcomes(simulator: Simulator, moves: list[Move], is_reseeded: bool) -> Iterator[Array]:
    for played in play_line(simulator, moves, reseed=is_reseeded):
        yield np.array([played.points, played.is_over])
    yield np.array(simulator.encode(played.observation), float).ravel()


def _known_play(
    simulator: Simulator, origin: Origin, moves: list[Move], is_reseeded: bool
) -> KnownPlay:
    origin.enter(simulator)
    draws = Draws(simulator, is_reseeded)
    outcome = []
    for numbers in _outcomes(simulator, moves, is_reseeded):
        outcome.append(numbers)
        draws.note_move()
    return KnownPlay(origin, moves, is_reseeded, np.concatenate(outcome), draws.has_drawn())


def _probes(simulator: Simulator, seed: int, is_reseeded: bool) -> list[KnownPlay]:
    """Return a few stretches of random play from one reset."""
    origin = Origin(seed)
    player = RandomPlayer(simulator.action_space, seed)
    probes = []
    for _ in range(_PROBE_EPISODES):
        origin.enter(simulator)
        steps = player.play(
            simulator, range(_PROBE_STEPS), start_mask(simulator), reseed=is_reseeded
        )
        moves = [played.move for played in steps]
        probes.append(_known_play(simulator, origin, moves, is_reseeded))
    return probes
