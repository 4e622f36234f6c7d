"""The one loop, which runs every planner."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from swarm_viz.swarm.algorithm import Algorithm
from swarm_viz.swarm.guards import checked_phases, checked_walkers
from swarm_viz.swarm.observer import Observer
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.reports import Phase, Report, StopReason
from swarm_viz.swarm.search import OutOfFramesError


def begin(planner: Algorithm, observers: Sequence[Observer] = ()) -> None:
    """Let a planner that has been given a new search make its first walkers."""
    with planner.search.observed_by(observers):
        planner.population = checked_walkers(planner, "begin", planner.begin())


def play(planner: Algorithm, observers: Sequence[Observer] = ()) -> Iterator[Phase | Report]:
    """Play epochs until there is a reason to stop.

    It yields each phase as it ends, and then the epoch's report, so its caller can pause it.
    """
    search = planner.search
    with search.observed_by(observers):
        while True:
            for observer in observers:
                observer.between_epochs()
            reason = planner.reason_to_stop()
            if reason is not None:
                break
            yield from _epoch(planner, observers)

    if reason == StopReason.ALL_DEAD and search.ends_well():
        reason = StopReason.FINISHED
    planner.stop_reason = reason
    for observer in observers:
        observer.on_stop()


def _epoch(planner: Algorithm, observers: Sequence[Observer]) -> Iterator[Phase | Report]:
    search = planner.search
    for observer in observers:
        observer.before_epoch()
    invalid_before = search.invalid if planner.epoch else 0  # The first walkers may be invalid.

    reported = planner.population
    search.begin_epoch()
    with suppress(OutOfFramesError):
        for phase in _phases(planner):
            reported = planner.population
            for observer in observers:
                observer.on_phase(phase)
            yield phase
    search.end_epoch()
    planner.epoch += 1

    report = _report(planner, reported, search.invalid - invalid_before)
    for observer in observers:
        observer.on_epoch(report)
    search.prune()
    yield report


def _phases(planner: Algorithm) -> Iterator[Phase]:
    """Play an epoch. One that is written without phases counts as a single move."""
    played = planner.play_epoch()
    if isinstance(played, Iterator):
        return checked_phases(planner, played)
    planner.population = checked_walkers(planner, "play_epoch", played)
    return iter([Phase.MOVE])


def _report(planner: Algorithm, walkers: Population, invalid: int) -> Report:
    search = planner.search
    states = walkers.walkers_states
    scores = states.scores[np.isfinite(states.scores)]
    if len(scores) == 0:
        scores = np.array([search.best_reward])
    return Report(
        epoch=planner.epoch,
        frames=search.frames,
        seconds=planner.clock.seconds,
        best_reward=search.best_reward,
        mean_reward=float(scores.sum() / len(scores)),
        min_reward=float(scores[scores.argmin()]),
        max_reward=float(scores[scores.argmax()]),
        episode_frames=int(search.best.walkers_states.episode_frames[0]),
        n_walkers=walkers.n,
        alive=int(np.count_nonzero(walkers.alive)),
        cloned=int(np.count_nonzero(states.sources != np.arange(walkers.n))),
        invalid=invalid,
        population=walkers,
        quantities=search.quantities.summary(search.best, walkers),
        _legend=search.legend,
    )
