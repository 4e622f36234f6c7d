"""Playing one move for each of many states, in this process or spread over workers."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from swarm_viz.tasks.simulators.base import Simulator, Step
from swarm_viz.tasks.simulators.differences import difference
from swarm_viz.tasks.simulators.global_luck import global_luck_kept
from swarm_viz.tasks.workers.pool import Pool
from swarm_viz.tasks.workers.work_split import WorkSplit, split_of_this_worker

_IMMUTABLE = frozenset({bool, bytes, float, int, str})


class Move(NamedTuple):
    """A state, and what to play from it. `noise` seeds chance if `clone_seeds` is False."""

    state: Any
    action: Any
    dt: int
    noise: int = 0


def detached(value: Any) -> Any:
    """Return a copy that shares nothing with `value`; `value` itself if it is an opaque handle."""
    if type(value) in _IMMUTABLE:  # Asking `deepcopy` costs as much as a step of a small world.
        return value
    try:
        return copy.deepcopy(value)
    except (TypeError, copy.Error):
        return value


@contextmanager
def borrowed(simulator: Simulator | None) -> Iterator[None]:
    """Afterwards put back a user's simulator, and the global generators that its reset seeds."""
    if simulator is None:
        yield
        return
    saved = []
    with suppress(Exception):  # One that has never been reset may have no state.
        saved = [detached(simulator.get_state())]

    def put_back() -> None:
        with suppress(Exception):  # That must not hide a result, or the error that broke it.
            if saved:
                simulator.set_state(detached(saved[0]))

    def find_seeded() -> Sequence[bool]:
        seeded = simulator._seeded_globals()
        put_back()
        return seeded

    with global_luck_kept(find_seeded):
        try:
            yield
        finally:
            put_back()
            vars(simulator).pop("_encoder", None)
            vars(simulator).pop("_flat_actions", None)


def episode_seed(simulator: Simulator, seed: int | None) -> int | None:
    """Return the seed of the reset in a search with this seed."""
    return seed if simulator.seed is None else simulator.seed


def start_episode(simulator: Simulator, seed: int | None) -> tuple[Any, Any]:
    """Begin the episode of a search with this seed. Return `(state, observation)`."""
    seed = episode_seed(simulator, seed)
    start = simulator.reset(seed)
    if seed in simulator._fixed_starts:  # It ignores this seed, so only a saved start replays.
        state, observation, simulator.start_info = simulator._fixed_starts[seed]
        simulator.set_state(detached(state))
        start = state, observation
    return start if simulator.exact else detached(start)


def start_at(simulator: Simulator, seed: int | None, state: Any) -> tuple[Any, Any] | None:
    """Begin an episode at a snapshot. Return `(observation, info)` if the simulator knows them."""
    # What lies outside the state must not depend on earlier play.
    if not simulator._return_to_given():
        first, observation = start_episode(simulator, seed)
        if simulator._fixed_starts and difference("", first, state) is None:
            return observation, simulator.start_info
    simulator.set_state(detached(state))
    return simulator.observation_and_info()


def play_move(simulator: Simulator, move: Move) -> Step:
    """Play a move, from its state if it has one."""
    # Walkers share states, and a user's simulator may write into one that it gave or got.
    if move.state is not None:
        simulator.set_state(move.state if simulator.exact else detached(move.state))
    if not simulator.clone_seeds:
        simulator.reseed(move.noise)
    step = simulator.step(move.action, dt=move.dt)
    return step if simulator.exact else Step(detached(step.state), *step[1:])


def play_moves(simulator: Simulator, moves: Iterable[Move], encode: bool) -> list[Step]:
    """Play each move from its own state. With `encode`, observations become arrays."""
    steps = []
    for move in moves:
        step = play_move(simulator, move)
        if encode:  # Copied at once, as a simulator may write its next observation over this one.
            observation = np.array(simulator.encode(step.observation))
            step = Step(step.state, observation, *step[2:])
        steps.append(step)
    return steps


def share_out(costs: Sequence[float], n_shares: int) -> list[list[int]]:
    """Split indices into shares of near-equal cost: the dearest first, each to the lightest."""
    shares: list[list[int]] = [[] for _ in range(n_shares)]
    loads = [0.0] * n_shares
    for index in sorted(range(len(costs)), key=costs.__getitem__, reverse=True):
        lightest = loads.index(min(loads))
        shares[lightest].append(index)
        loads[lightest] += costs[index]
    return [share for share in shares if share]


def play_moves_on(pool: Pool, moves: Sequence[Move], encode: bool) -> list[Step]:
    """Like `play_moves`, on a pool whose resource is the simulator."""
    shares = share_out(_costs(moves), len(pool))
    answers = pool.map(play_moves, [([moves[i] for i in share], encode) for share in shares])
    steps = dict(zip(chain(*shares), chain(*answers), strict=True))
    return [steps[index] for index in range(len(moves))]


def play_moves_beside(pool: Pool, simulator: Simulator, moves: Sequence[Move]) -> list[Step]:
    """Like `play_moves_on`, with this process as one more worker, and the only one at first.

    It takes half a share, and then moves off the ends of the others' shares. So all finish
    together, even if a browser or a neighbour slows one of them.
    """
    if len(moves) < 2 or not pool.has_started():
        return play_moves(simulator, moves, encode=True)
    own, *halves = share_out(_costs(moves), 2 * len(pool) + 1)
    shares = [list(chain(*halves[k :: len(pool)])) for k in range(min(len(pool), len(halves)))]
    steps: dict[int, Step] = {}

    def play(index: int) -> None:
        (steps[index],) = play_moves(simulator, [moves[index]], encode=True)

    def help_out(splits: dict[int, WorkSplit]) -> None:
        for index in own:
            play(index)
        while True:
            most, task = max((splits[task].left(len(shares[task])), task) for task in splits)
            if most <= 0:
                return
            play(shares[task][splits[task].last(len(shares[task]))])

    answers = pool.map(_play_from_front, [([moves[i] for i in s],) for s in shares], help_out)
    for share, answer in zip(shares, answers, strict=True):
        steps.update(zip(share, answer, strict=False))
    return [steps[index] for index in range(len(moves))]


def _play_from_front(simulator: Simulator, moves: Sequence[Move]) -> list[Step]:
    indices = split_of_this_worker.get().from_front(len(moves))
    return play_moves(simulator, (moves[index] for index in indices), encode=True)


def _costs(moves: Sequence[Move]) -> list[int]:
    return [move.dt + 1 for move in moves]  # A restore costs about a step.
