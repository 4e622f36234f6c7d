"""Playing a user's batched world: a swarm at once for a search, or one walker for a replay."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

import numpy as np

from swarm_viz.swarm.checks import whole_number
from swarm_viz.swarm.states import Array, States, StatesEnv, StatesModel, pop_field, unchecked
from swarm_viz.swarm.world import action_dtype
from swarm_viz.tasks.simulators.base import Simulator, Transition
from swarm_viz.tasks.simulators.batches import detached, start_episode
from swarm_viz.tasks.simulators.field_names import (
    complete_fields,
    read_other_names,
    refuse_look_alikes,
)
from swarm_viz.tasks.simulators.playing import RandomPlayer
from swarm_viz.tasks.simulators.validation import action_space_of

_TRIAL_WALKERS = 7
_TRIAL_STEPS = 12
_ROUNDING = 1e-4  # A matrix product in single precision depends a little on the batch's size.
_SUMMED = ("rewards", "points", "frames")
_SETTINGS = (
    "name",
    "action_space",
    "observation_space",
    "frames_per_second",
    "frames_per_step",
    "frames_per_restore",
    "frames_at_start",
)


class BatchedWorld(Protocol):
    """The part of an `Environment` that is needed here."""

    def bind(self, seed: int, random_state: np.random.Generator) -> None: ...
    def reset(self, batch_size: int = 1) -> StatesEnv: ...
    def step(self, model_states: States, env_states: States) -> StatesEnv: ...
    def render_state(self, state: Any) -> Array | None: ...


def copy_settings(world: BatchedWorld, adapter: object) -> None:
    """Give what stands for a world its name, spaces and rates, as far as it has them."""
    for name in _SETTINGS:
        if hasattr(world, name):
            setattr(adapter, name, getattr(world, name))


class BatchedSimulator(Simulator):
    """Steps a batched world. Its snapshot is one walker's row of all the world's fields.

    Each row also has a field `step_seed`, which counts its steps from a number that the seed
    gives. If the world draws from its `random_state`, that field seeds it, so a line replays.

    A search moves its swarm with `hold_all`. A replay holds an action as any simulator does, with
    `advance`. So a world that fares otherwise in the two is found out when its score is confirmed.

    Attributes:
        world: The user's environment.
        draws: Whether it has been seen to draw from its `random_state` as it steps.
    """

    _what_a_state_needs = (
        "The States that reset and step return must hold all that decides a walker's future, such "
        "as counters; keep none of it in self. Draw only from self.random_state."
    )

    def __init__(self, world: BatchedWorld) -> None:
        self.world = world
        self.draws = False
        self._dice = np.random.default_rng(0)
        self._knows_observation = False
        self._left_out: set[str] = set()
        self._row: StatesEnv
        self._action_type: type

    @classmethod
    def of(cls, world: BatchedWorld) -> "BatchedSimulator":
        """Return a world's simulator, with the settings that the world has now."""
        # It stays with the world, as it remembers the outcome of its check.
        simulator: BatchedSimulator | None = vars(world).get("_as_simulator")
        if simulator is None or simulator.world is not world:
            simulator = cls(world)
        copy_settings(world, simulator)
        simulator._action_type = action_dtype(action_space_of(simulator))
        vars(world)["_as_simulator"] = simulator
        return simulator

    @property
    def row(self) -> StatesEnv:
        """The present walker itself."""
        return self._row

    def walkers_here(self, count: int) -> StatesEnv:
        """Return copies of the present walker, which have not moved yet."""
        rows = np.zeros(whole_number("batch_size", count, 1), int)
        return self._row.take(rows).update(rewards=0, frames=0)

    def hold_all(self, moves: States, walkers: StatesEnv) -> StatesEnv:
        """Like `hold`, for each walker: until its `dt`, its end, or a mask that forbids it."""
        dt = moves.dt
        longest = int(dt.max())
        if longest > 1:
            moves = moves.copy().update(dt=1)
        walkers = self.step_all(moves, walkers)
        steps_held = np.ones(walkers.n, int)
        for played in range(1, longest):
            holding = (dt > played) & ~walkers.oobs
            if "action_masks" in walkers:
                columns = moves.actions - int(getattr(self.action_space, "start", 0))
                holding &= walkers.action_masks[np.arange(walkers.n), columns].astype(bool)
            steps_held += holding
            if holding.all():
                walkers = self._hold_on(moves, walkers)
            elif holding.any():
                rows = np.flatnonzero(holding)
                held = self._hold_on(moves.take(rows), walkers.take(rows))
                walkers = _with_rows(walkers, rows, held)
        if "action_masks" in walkers:
            walkers.update(steps_held=steps_held)
        return walkers

    def step_all(self, moves: States, walkers: StatesEnv) -> StatesEnv:
        """Play one step for each walker."""
        if not self.draws:
            untouched = self._dice.bit_generator.state
            moved = self._ask(moves, walkers)
            if self._dice.bit_generator.state == untouched:
                return moved
            self.draws = True
        # In a batch, a walker's chance would depend on its row, and would not replay.
        rows = []
        for row, seed in enumerate(walkers.step_seed.tolist()):
            self._seed_dice(seed)
            rows.append(self._ask(moves.take([row]), walkers.take([row])))
        return StatesEnv.concat(rows)

    def restart(self, seed: int | None) -> Any:
        self._seed_dice(seed)
        self.world.bind(seed or 0, self._dice)
        answer = self.world.reset(1)
        row = self._completed("reset", answer, _first_step_seed(seed), is_stale=lambda _: False)
        self._row = row.update(rewards=0, frames=0)
        self._knows_observation = True
        self._left_out = {"states", "observs"} - set(answer)
        self.start_info = self._info()
        return row.observs[0].copy()

    def advance(self, action: Any) -> Transition:
        moves = StatesModel(1, actions=np.array([action], self._action_type))
        row = self._row = self.step_all(moves, self._row)
        self._knows_observation = True
        truncated = bool(row.truncations[0])
        terminated = bool(row.terminals[0]) and not truncated
        return row.observs[0].copy(), float(row.rewards[0]), terminated, truncated, self._info()

    def get_state(self) -> StatesEnv:
        return self._row.take([0])

    def set_state(self, state: Any) -> None:
        """Return to a snapshot, or go to a bare row of `states` with the other fields as now."""
        present = self._row
        fields = dict(state.items()) if isinstance(state, States) else {"states": [state]}
        if "step_seed" in fields and state.states.shape == present.states.shape:
            self._row = state.take([0])
            self._knows_observation = True
            return
        try:
            if "states" not in fields:
                raise ValueError("It has no field 'states'.")
            if "action_masks" in present and "action_masks" not in fields:
                raise ValueError("Pass StatesEnv(1, states=..., action_masks=...).")
            row = present.copy().update(**fields).take([0])
        except ValueError as error:
            raise ValueError(f"This is not one walker's state of {self.name}. {error}") from None
        observes_states = "observs" in self._left_out
        if observes_states:
            row.update(observs=row.states)
        self._row = row
        self._knows_observation = observes_states or "observs" in fields

    def reseed(self, seed: int) -> None:
        self._row.update(step_seed=_first_step_seed(seed))

    def state_of(self, env_states: States, row: int) -> States:
        return env_states.take([row])

    def observation_and_info(self) -> tuple[Any, Mapping[str, Any]] | None:
        if not self._knows_observation:
            return None
        return self._row.observs[0].copy(), {"episode_over": bool(self._row.oobs[0])}

    def encode(self, observation: Any) -> Any:
        return observation

    def render(self) -> Array | None:
        return self.world.render_state(detached(self._row.states[0]))

    def _own_parts(self) -> list[Any]:
        return [self.world]

    def _seed_dice(self, seed: int | None) -> None:
        self._dice.bit_generator.state = np.random.PCG64(seed).state

    def _info(self) -> dict[str, Any]:
        row = self._row
        points = row.points if "points" in row else row.rewards
        info: dict[str, Any] = {"points": float(points[0]), "frames": int(row.frames[0])}
        if "action_masks" in row:
            info["action_mask"] = row.action_masks[0]
        return info

    def _hold_on(self, moves: States, walkers: StatesEnv) -> StatesEnv:
        """Play one more step, and add what the walkers have gained and spent so far."""
        moved = self.step_all(moves, walkers)
        for name in _SUMMED:
            if name in moved:
                moved[name][:] += walkers[name]
        return moved

    def _ask(self, moves: States, walkers: StatesEnv) -> StatesEnv:
        # Walkers are kept and returned to, and a user's step may write into what it gets.
        given = unchecked(StatesEnv, walkers.n, _copied(walkers))
        own_moves = unchecked(StatesModel, moves.n, _copied(moves))
        for name in ("step_seed", *self._left_out):
            pop_field(given, name)
        given.frames[:] = self.frames_per_step  # For a step that returns what it got, updated.
        arrays = dict(given.items())
        answer = self.world.step(model_states=own_moves, env_states=given)

        def is_stale(name: str) -> bool:
            return answer[name] is arrays.get(name) and np.array_equal(answer[name], walkers[name])

        return self._completed("step", answer, walkers.step_seed + 1, is_stale)

    def _completed(
        self, method: str, answer: Any, step_seeds: Array, is_stale: Callable[[str], bool]
    ) -> StatesEnv:
        """Return a copy of what the world gave, with the fields that it may leave out."""
        n = len(step_seeds)
        is_whole = isinstance(answer, States) and ("states" in answer or "observs" in answer)
        if not is_whole or answer.n != n:
            raise TypeError(
                f"The {method} of {self.name} must return StatesEnv({n}, states=..., rewards=..., "
                f"terminals=...), got {answer!r:.200}."
            )
        if not isinstance(answer, StatesEnv):
            answer = StatesEnv(n).update(**dict(answer.items()))
        if method == "step":  # A reset need give no reward and no end.
            refuse_look_alikes(self.name, answer, is_stale)
        fields = _copied(read_other_names(self.name, answer, is_stale))
        complete_fields(self.name, fields)
        fields["step_seed"] = step_seeds
        return unchecked(StatesEnv, n, fields)

    def _further_fault(self, seed: int) -> str | None:
        """Find out whether walkers that share a batch fare as each does alone."""
        player = RandomPlayer(self.action_space, seed)
        walkers = start_episode(self, seed)[0].take(np.zeros(_TRIAL_WALKERS, int))
        for _ in range(_TRIAL_STEPS):
            masks = walkers.action_masks if "action_masks" in walkers else [None] * walkers.n
            actions = [self.own_action(player.action(mask)) for mask in masks]
            moves = StatesModel(walkers.n, actions=np.array(actions, self._action_type))
            together = self.step_all(moves, walkers)
            alone = [self.step_all(moves.take([i]), walkers.take([i])) for i in range(walkers.n)]
            for name, values in StatesEnv.concat(alone).items():
                if values.dtype != object and not _agree(values, together[name]):
                    return (
                        f"A walker of {self.name} fares otherwise in a batch than alone: the field "
                        f"{name!r} differs. Each row that step returns must depend only on the "
                        "same row of what it gets."
                    )
            if together.oobs.all():
                break
            walkers = together.take(np.flatnonzero(~together.oobs))
        return None


def _first_step_seed(seed: int | None) -> Array:
    return np.random.SeedSequence(seed).generate_state(1).astype(np.int64)


def _with_rows(walkers: StatesEnv, rows: Array, others: StatesEnv) -> StatesEnv:
    """Return the walkers with others in some rows."""
    places = np.arange(walkers.n)
    places[rows] = walkers.n + np.arange(len(rows))
    return StatesEnv.concat([walkers, others]).take(places)


def _copied(states: States) -> dict[str, Array]:
    return {name: array.copy() for name, array in states.items()}


def _agree(first: Array, second: Array) -> bool:
    if first.shape != second.shape or first.dtype.kind != "f":
        return np.array_equal(first, second)
    return bool(np.allclose(first, second, _ROUNDING, _ROUNDING / 100, equal_nan=True))
