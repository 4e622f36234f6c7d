"""Finding out whether a simulator's snapshots tell the truth."""

import pickle
from collections.abc import Callable
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from swarm_viz.swarm.states import Array
from swarm_viz.tasks.objects import pickling
from swarm_viz.tasks.simulators.base import Simulator, mask_of
from swarm_viz.tasks.simulators.batches import Move, detached, episode_seed, start_episode
from swarm_viz.tasks.simulators.differences import difference
from swarm_viz.tasks.simulators.playing import Played, RandomPlayer, play_line, start_mask

LEAST_STEPS = 3
MOST_STEPS = 60
_BUDGET_PER_STEP = 12  # A check plays about nine steps for each that it records.
_LOOK_AHEAD = 8
_DETOUR = 3
_OUTCOME = ("the observation", "the reward", "terminated", "truncated")


class SimulatorError(ValueError):
    """A simulator breaks its contract, so a plan made on it would not replay."""


def action_space_of(simulator: Simulator) -> spaces.Space[Any]:
    """Return a simulator's actions, or say that its author forgot them."""
    space = getattr(simulator, "action_space", None)
    if not isinstance(space, spaces.Space):
        raise SimulatorError(
            f"{simulator.name} needs an action_space from Gymnasium, like "
            f"gymnasium.spaces.Discrete(4); got {space!r}."
        )
    return space


class _KnownStep(NamedTuple):
    """A step of unbroken play.

    Attributes:
        state: A copy of the snapshot before it.
        uncopied_state: That snapshot, as the simulator gave it.
        mask: The actions that were allowed there.
        move: What was played.
        outcome: What came of it, in the order of `_OUTCOME`.
    """

    state: Any
    uncopied_state: Any
    mask: Array | None
    move: Move
    outcome: tuple[Any, ...]


class SnapshotCheck:
    """Plays random episodes without a break, then again from their snapshots, and compares.

    Args:
        simulator: It is left in an arbitrary state.
        seed: Seeds the episodes and the actions.
    """

    def __init__(self, simulator: Simulator, seed: int = 0) -> None:
        self.simulator = simulator
        self.seed = seed
        self._player = RandomPlayer(action_space_of(simulator), seed)
        self._random = np.random.default_rng(seed)
        self._episodes: list[list[_KnownStep]] = []

    def record(self, steps: int) -> None:
        """Play `steps` random steps, in as many episodes as that takes."""
        while steps > 0:
            start_episode(self.simulator, self.seed + len(self._episodes))
            self._episodes.append(self._random_episode(steps))
            steps -= len(self._episodes[-1])

    def start_difference(self) -> str | None:
        """Say how a second start with the first episode's seed differs from that episode."""
        first = start_episode(self.simulator, self.seed)[1]
        found = _replay_difference(self.simulator, self._episodes[0])
        again = start_episode(self.simulator, self.seed)[1]
        return difference("the first observation", first, again) or found

    def restore_difference(self, simulator: Simulator, prepare: Callable[[Any], Any]) -> str | None:
        """Say how play from the snapshots, taken in random order, differs from unbroken play."""
        places = [(episode, i) for episode in self._episodes for i in range(len(episode))]
        # The first place comes last: the farthest jump back shows slow counters best.
        for pick in [*self._random.permutation(len(places))[: len(places) // 5 + 1], 0]:
            episode, index = places[pick]
            simulator.set_state(prepare(episode[index].state))
            # A detour changes what the snapshot leaves out.
            detour = [0] * min(_DETOUR, len(places) // 2)
            for played in self._player.play(simulator, detour, episode[index].mask):
                _next_mask(simulator, played)
            simulator.set_state(prepare(episode[index].state))
            ahead = episode[index : index + _LOOK_AHEAD] if pick else episode
            if found := _replay_difference(simulator, ahead):
                return f"after restoring the state of step {index}, {found}"
        return None

    def sharing_difference(self) -> str | None:
        """Say how snapshots change when the simulator holds the very objects, not copies."""
        for step in islice(chain(*self._episodes), _LOOK_AHEAD):
            for _ in range(2):
                self.simulator.set_state(step.uncopied_state)
                if found := _replay_difference(self.simulator, [step]):
                    return found
        return None

    def copy_difference(self) -> str | None:
        """Say how a pickled copy, such as a worker or a replay gets, differs from the original."""
        try:
            copy: Simulator = _sent(self.simulator)
            _sent(self._episodes[0][0].state)
        except Exception:  # Then it stays in this process, which is allowed.
            return None
        found = self.restore_difference(copy, _sent)
        start_episode(copy, self.seed)
        return found or _replay_difference(copy, self._episodes[0])

    def _random_episode(self, most_steps: int) -> list[_KnownStep]:
        simulator = self.simulator
        mask = start_mask(simulator)
        play = self._player.play(simulator, range(most_steps, 2 * most_steps), mask)
        episode = []
        for _ in range(most_steps):
            state = simulator.get_state()
            copy = detached(state)
            played = next(play)
            episode.append(_KnownStep(copy, state, mask, played.move, _outcome_of(played)))
            mask = _next_mask(simulator, played)
            if played.is_over:
                break
        return episode


def _replay_difference(simulator: Simulator, steps: list[_KnownStep]) -> str | None:
    """Say how some steps turn out otherwise when they are played again."""
    replay = play_line(simulator, [step.move for step in steps])
    for count, (step, played) in enumerate(zip(steps, replay, strict=True), 1):
        _next_mask(simulator, played)
        for what, first, second in zip(_OUTCOME, step.outcome, _outcome_of(played), strict=True):
            if found := difference(what, first, second):
                return f"at move {count} of the same moves, {found}"
    return None


def _outcome_of(played: Played) -> tuple[Any, ...]:
    return detached(played.observation), played.reward, played.terminated, played.truncated


def _next_mask(simulator: Simulator, played: Played) -> Array | None:
    """Return the actions that are allowed after a step, and note if the simulator tells them."""
    mask = mask_of(simulator.action_space, played.info)
    if mask is not None:
        simulator._masks_seen = True
    return mask


def _sent(value: Any) -> Any:
    return pickle.loads(pickling.dumps(value))


def check_snapshots(
    simulator: Simulator, steps: int, seed: int = 0, *, strict: bool = False
) -> None:
    """Raise a SimulatorError if plans on `simulator` would not replay.

    Planners copy states, so only a `strict` check minds one that the simulator goes on using.
    """
    check = SnapshotCheck(simulator, seed)
    name = simulator.name
    remedy = simulator._what_a_state_needs
    first_start = *start_episode(simulator, seed), detached(dict(simulator.start_info))
    check.record(steps)
    if found := check.restore_difference(simulator, detached):
        if simulator._restore_more_carefully():
            check_snapshots(simulator, steps, seed, strict=strict)
            return
        raise SimulatorError(f"The snapshots of {name} are not exact: {found}. {remedy}")
    if strict and (found := check.sharing_difference()):
        raise SimulatorError(
            f"The snapshots of {name} change after they are taken: {found}. Have get_state return "
            "a copy, and set_state copy what it gets."
        )
    if check.start_difference():
        check = _check_from_saved_start(simulator, steps, seed, first_start)
    if found := check.copy_difference():
        raise SimulatorError(
            f"A pickled copy of {name}, such as workers and replays use, plays otherwise: {found}. "
            "Have its state hold what differs, or its __getstate__ keep it."
        )
    if fault := simulator._further_fault(seed):
        raise SimulatorError(fault)


def _check_from_saved_start(
    simulator: Simulator, steps: int, seed: int, start: tuple[Any, Any, Any]
) -> SnapshotCheck:
    """Have a simulator that ignores its seed begin at a saved start. Return a check from there."""
    known = dict(simulator._fixed_starts)
    simulator._fixed_starts = known | {episode_seed(simulator, seed): start}
    check = SnapshotCheck(simulator, seed)
    check.record(steps)
    if found := check.start_difference():
        simulator._fixed_starts = known
        raise SimulatorError(
            f"{simulator.name} ignores the seed, and its state leaves out what a reset draws: "
            f"{found}. {simulator._what_a_state_needs}"
        )
    return check


def steps_to_check(budget: float) -> int:
    """Return how many steps a check may record before a search with this budget of steps."""
    return int(min(max(budget / _BUDGET_PER_STEP, LEAST_STEPS), MOST_STEPS))


def gives_masks(simulator: Simulator) -> bool:
    """Whether a simulator is known to say which actions are allowed."""
    return simulator._masks_seen or "action_mask" in simulator.start_info


def findings_of(simulator: Simulator | None) -> dict[str, Any]:
    """Return what checks have found out, for a worker that makes its own simulator."""
    names = ("_masks_seen", "_fixed_starts", "snapshots")
    return {k: v for k, v in vars(simulator).items() if k in names} if simulator else {}


def adopt_findings(simulator: Simulator | None, findings: dict[str, Any]) -> None:
    """Let a worker's own simulator take over `findings_of` the original."""
    if simulator is not None:
        if findings.get("snapshots") == "replay":
            simulator._restore_more_carefully()
        vars(simulator).update(findings)


def check_state(simulator: Simulator, state: Any) -> None:
    """Raise a ValueError that names the simulator unless it can play on from `state`."""
    own = start_episode(simulator, 0)[0]
    simulator._return_to_given()
    refusal = f"start is not a state of {simulator.name}"
    remedy = "Pass a Run of this task, or what its simulator's get_state() gives."
    if simulator.plain_states is None and _form(own) != _form(state):
        raise ValueError(f"{refusal}: it is {_form(state)}, not {_form(own)}. {remedy}")
    try:
        simulator.set_state(detached(state))
        seen = simulator.observation_and_info()
        is_over = seen is not None and seen[1].get("episode_over", False)
        if not (is_over or simulator.exact or gives_masks(simulator)):
            player = RandomPlayer(simulator.action_space, seed=0)
            _next_mask(simulator, next(player.play(simulator, noises=[0], mask=None)))
    except Exception as error:
        start_episode(simulator, 0)
        if simulator.name in str(error):
            raise ValueError(f"Cannot start there. {error}") from None
        raise ValueError(f"{refusal}: it raises {error!r}. {remedy}") from error
    if is_over:
        raise ValueError(
            f"The episode of {simulator.name} is over at start; pass an earlier state."
        )


def _form(state: Any) -> str:
    if isinstance(state, int | float | np.number):
        return "a number"
    if isinstance(state, np.ndarray):
        return f"an array of {'bytes' if state.dtype == np.uint8 else 'numbers'}"
    return "a sequence" if isinstance(state, list | tuple) else f"a {type(state).__name__}"
