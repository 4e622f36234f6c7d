"""The books that every planner keeps: frames spent, the history tree and the best line."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from swarm_viz.planners.models.base import Model
from swarm_viz.planners.models.choose import as_model
from swarm_viz.runs.observers.recorder import Recorder
from swarm_viz.runs.options import Options
from swarm_viz.runs.quantities import Quantities, bonus_of, unshaped_rewards
from swarm_viz.runs.replays.replay import moves_of, same_score
from swarm_viz.runs.run_data import RunData
from swarm_viz.runs.start import Start, check_function, check_same_task
from swarm_viz.runs.stored_scores import OtherTaskError
from swarm_viz.runs.tables import trajectory_table
from swarm_viz.swarm.checks import whole_number
from swarm_viz.swarm.decisions import MAX_DECISIONS, UNEXPLAINED, Decision, Legend
from swarm_viz.swarm.moves import (
    affordable_holds,
    checked_moves,
    end_at_cap,
    possible_holds,
)
from swarm_viz.swarm.outcomes import Outcome
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.standings import Standings
from swarm_viz.swarm.states import (
    Array,
    StatesEnv,
    StatesModel,
    StatesWalkers,
    count_held_groups,
    held_nodes,
    pop_field,
)
from swarm_viz.swarm.stored import stored
from swarm_viz.swarm.tree import Tree
from swarm_viz.tasks.batched import as_playable
from swarm_viz.tasks.environment import Environment
from swarm_viz.tasks.functions.function import Function
from swarm_viz.tasks.simulators.base import action_dtype

# A function's result needs no ancestry, so it is kept only for swarms small enough to draw.
_MAX_TRACED_POINTS = 2_000
# A line whose episode is over cannot go on, so the search branches off after this share of it.
_BRANCH_AT = 0.9
_EARLIER_WALKERS = 16
_MAX_REFUSED_MOVES = 1_000


class OutOfFramesError(Exception):
    """Ends an epoch that keeps asking for moves after the budget is spent, as a rollout may."""


@stored(
    "Search",
    state="sign accumulate_rewards frames invalid futile_moves tree best legend "
    "_is_looking_ahead _best_points can_lose _whole standard_error repeats",
)
class Search(Standings):
    """Moves walkers within the limits, and keeps the books. All planners spend frames here.

    Args:
        env: The environment.
        options: The limits, the start and the tracked quantities.
        minimize: Seek low scores.
        accumulate_rewards: Compare walkers by their summed rewards, not by their last.
        earlier: An earlier stretch of this same search, whose line and frames it takes over.

    Attributes:
        origin: Where every line begins.
        frames: The frames spent so far.
        invalid: How many moves so far gave NaN or infinity.
        futile_moves: How many batches in a row spent no frame, as all left a function's domain.
        on_move: Hears each batch of moves and their merits; see `Model.learn`.
        rationed: Whether the end of the budget has cut a move short.
        branched_off: Whether the run that it goes on from had ended its episode.
        earlier_walkers: A few walkers on that run's line, before the one that `start` gives.
        serves_a_controller: Whether it is started again wherever a real env stands.
        knows_first_observation: False if the first walkers' observation only stands in for theirs.
        last_line: The moves of the best line before `start_again_at`, as the tree has them.
        has_started: Set by `start`, which tells a planner that can always begin a new line.
        tree: Every move that leads to a walker in use, or that the recorder keeps.
        recorder: Keeps the search itself, for its run.
    """

    _not_saved = frozenset(
        {"rationed", "branched_off", "has_started", "_refused_moves", "_random_model"}
    ) | {"recorder", "earlier_walkers", "serves_a_controller", "_seed"}
    rationed = branched_off = has_started = False
    knows_first_observation, serves_a_controller = True, False
    last_line: dict[str, Array]
    _root: StatesEnv | None = None
    earlier_walkers: tuple[Population, ...] = ()
    _refused_moves = 0

    def __init__(
        self,
        env: Environment,
        options: Options,
        minimize: bool,
        accumulate_rewards: bool,
        earlier: RunData | None = None,
    ) -> None:
        super().__init__(env.scoring, minimize)
        self.env, self.options = as_playable(env), options
        self.quantities = Quantities(options.track, options.shaping)
        self.accumulate_rewards = accumulate_rewards
        self.frames, self.invalid = 0 if earlier is None else earlier.frames, 0
        self.futile_moves = 0
        self.on_move: Callable[[StatesModel, Array], None] = lambda moves, merits: None
        self.tree = Tree()
        self.legend: Legend = {}
        self.recorder = Recorder(self.scoring, env.bounds if isinstance(env, Function) else None)
        self._start = options.start or Start()
        self._earlier = Start(run=earlier or self._start.run)
        self._is_looking_ahead = False
        if self._start.run is not None:
            check_same_task(self._start.run, self.env)

    @property
    def frames_left(self) -> float:
        """What remains of `max_frames`; infinity if there is no such limit."""
        budget = self.options.max_frames
        return np.inf if budget is None else max(budget - self.frames, 0)

    def bind(self, seed: int, random_state: np.random.Generator) -> None:
        """Take the seed and the generator of the search."""
        self._seed = seed
        self._find_origin()
        self.env.bind(self.origin.seed, random_state)

    def start(self, n_walkers: int = 1) -> Population:
        """Return walkers at the start: where the task or the option `start` says."""
        n, run = whole_number("n_walkers", n_walkers, 1), self._earlier.run
        self.has_started = True
        if not hasattr(self, "best"):
            self._find_origin()  # The check of the simulator may have changed its snapshots.
        if not self.scoring.path_matters:
            return self._start_at_points(n, run)
        if self._root is not None:
            return self._first_walkers(self._root.take(np.zeros(n, int)))
        if run is None:
            return self._first_walkers(self.states_at_origin(n))
        return self._follow(run).repeat(0, n)

    def start_again_at(self, root: StatesEnv, is_seen: bool) -> None:
        """Begin new books, with a new budget, for lines that start at one walker's states."""
        self.last_line = self.tree.path(int(self.best.walkers_states.nodes[0]))
        newest, self.tree, self.recorder = self.tree.newest, Tree(), Recorder(self.scoring)
        self.tree.skip_to(newest + 1)
        self._root, self.knows_first_observation, self._whole = root, is_seen, None
        self.frames = self.futile_moves = self._refused_moves = 0
        self.branched_off, self.earlier_walkers = False, ()
        self.best = self._first_walkers(root.copy())

    def states_at_origin(self, n: int) -> StatesEnv:
        """Return `n` of the environment's states where every line begins."""
        state = self.origin.snapshot(self.env.simulator)
        return self.env.reset(n) if state is None else self.env.reset_to(state, n)

    def move(self, walkers: Population, moves: Any = None, dt: Any = None) -> Population:
        """Return `walkers` after one move each, in the same order. `walkers` stay as they are.

        Holds are cut short at the episode cap and at the end of the budget. Dead walkers, and
        those for which no budget is left, come back unmoved.

        Args:
            walkers: Any walkers that this search has given.
            moves: An action per walker, or what a model predicts. By default they are random.
            dt: For how many steps to hold them: one number, or one per walker.
        """
        if not isinstance(walkers, Population):
            raise TypeError(f"move takes a Population, got {walkers!r:.80}; see Population.concat.")
        if moves is None:
            moves = self._random_model.predict(walkers) if walkers.n else walkers.model_states
        moves = checked_moves(walkers, moves, dt)
        wanted = possible_holds(self.env, walkers, moves.dt, self.options.max_episode_frames)
        granted = affordable_holds(self.env, wanted, self.frames_left)
        self.rationed |= granted is not wanted
        moves.update(dt=granted)
        if walkers.n and moves.dt.all():
            return self._play(walkers, moves)
        if not self.frames_left:
            self._refused_moves += 1
            if self._refused_moves > _MAX_REFUSED_MOVES:
                raise OutOfFramesError
        movers, others = np.flatnonzero(moves.dt), np.flatnonzero(moves.dt == 0)
        parts = [self._play(walkers.take(movers), moves.take(movers))] if len(movers) else []
        result = Population.concat([*parts, walkers.take(others)])
        result = result.take(np.argsort(np.concatenate([movers, others])))
        result.walkers_states.update(sources=np.arange(walkers.n))
        return result

    def explain(self, walkers: Population, decisions: Mapping[Decision, Array | bool]) -> None:
        """Record what the planner does with walkers that have just moved, and why.

        Args:
            walkers: As `move` returned them.
            decisions: For each decision, an `(n,)` mask of the walkers that it is made for, or
                True for all. The first that fits a walker counts. The others keep what they had.
        """
        states = walkers.walkers_states
        codes = states.decisions.copy()
        for decision, is_made in reversed(list(decisions.items())):
            mask = np.asarray(is_made)
            if mask.dtype != bool or mask.shape not in ((), codes.shape):
                raise ValueError(
                    f"{decision} needs True, or a mask of shape {codes.shape}; got {is_made!r:.80}."
                )
            codes[mask] = self._code_of(decision)
        states.update(decisions=codes)
        if "decision" in self.tree:
            self.tree["decision"][self.tree.rows(states.nodes)] = codes

    def _code_of(self, decision: Decision) -> int:
        if not isinstance(decision, Decision):
            raise TypeError(
                f'explain takes keys like sv.Decision("kept", "why"), got {decision!r}.'
            )
        if decision.code not in self.legend:
            if len(self.legend) >= MAX_DECISIONS:
                raise ValueError(
                    f"{decision} is one more than the {MAX_DECISIONS:,} different decisions that "
                    "a search may make. Keep figures out of the texts, in walkers_states."
                )
            self.legend[decision.code] = decision.what, decision.why
        return decision.code

    @contextmanager
    def looking_ahead(self) -> Iterator[None]:
        """Mark moves as imagined: if chance cannot be foreseen, their luck is no result."""
        self._is_looking_ahead = True
        try:
            yield
        finally:
            self._is_looking_ahead = False

    def prune(self, also_in_use: Callable[[], list[Array]]) -> None:
        """If the tree has grown enough, drop the moves that lead to no walker that still exists."""
        if self.tree.is_overgrown and len(self.tree) > count_held_groups():
            in_use = [*held_nodes(), *also_in_use(), *self.recorder.nodes(self.tree)]
            self.tree.prune(self.tree.known(np.concatenate(in_use)))

    def trajectory(self) -> pd.DataFrame:
        """Return the moves of the best line; for a function, its successive best points."""
        if self.scoring.path_matters:
            line = self.tree.path(int(self.best.walkers_states.nodes[0]))
            if "action" in line:
                line["action"] = self.env.as_played(line["action"])
            return trajectory_table(line)
        return self.improvements()

    # Starting.

    def _find_origin(self) -> None:
        # A controller's model is put wherever the real env stands, for each action.
        simulator = None if self.serves_a_controller else self.env.simulator
        self.origin = self._start.origin(self._seed, simulator)

    def _first_walkers(self, env_states: StatesEnv) -> Population:
        n, space = env_states.n, self.env.action_space
        frames = 0 if self.serves_a_controller else self.origin.frames(self.env.frames_at_start)
        cap, shortest = self.options.max_episode_frames, frames + self.env.frames_per_step
        if cap is not None and cap < shortest:
            raise ValueError(f"max_episode_frames must be at least {shortest} here, got {cap}.")
        moves = StatesModel(n, actions=np.zeros((n, *(space.shape or ())), action_dtype(space)))
        rewards = env_states.rewards
        states = StatesWalkers(n, scores=rewards, episode_frames=frames, sources=np.arange(n))
        self.quantities.check_functions(env_states)
        self.quantities.measure(env_states, states, rewards)
        self.frames += int(env_states.frames.sum())
        walkers = Population(env_states, moves, states)
        if not hasattr(self, "best"):  # A planner may start again, and keeps its best then.
            self.best = self.scoring.first_best(walkers)
        return walkers

    def _start_at_points(self, n: int, run: RunData | None) -> Population:
        wanted = n
        if isinstance(self.env, Function):
            is_first = run is None and not hasattr(self, "best")
            guesses = self.env.count_guesses(self._start.state) if is_first else 0
            n = self.env.size_first_batch(n, guesses, self.frames_left)
        if run is None or run.best_position is None:
            states = self.states_at_origin(n)
        else:
            check_function(run, self.env)
            states = self.env.reset_to(run.best_position, n)
            states.frames[0] -= 1  # The earlier run has paid for this point.
            if not self._best_points:
                worse = run.trajectory[
                    self.sign * (run.trajectory["score"] - states.rewards[0]) < 0
                ]
                self._best_points = list(zip(worse["action"], worse["score"], strict=True))
        self.quantities.check_keys(states)
        walkers = self._first_walkers(states)
        self.consider(
            walkers,
            self._kill_invalid(states, walkers.model_states, walkers.walkers_states.outcomes),
        )
        return self.best_among(walkers, wanted)

    def _follow(self, run: RunData) -> Population:
        """Play an earlier run's line again at no cost, and return the walker to go on from."""
        walker = branch = self._first_walkers(self.states_at_origin(1))
        line, cap = run.trajectory, self.options.max_episode_frames
        length = int(walker.walkers_states.episode_frames[0] + line["frames"].sum())
        if cap is not None and length > cap:
            raise ValueError(
                f"start is a run whose line is {length:,} frames long, but max_episode_frames is "
                f"{cap:,}. Raise that, or leave it out."
            )
        spent, passed = self.frames, []
        for row, (move, score, frames) in enumerate(
            zip(moves_of(line), line["score"], line["frames"], strict=True)
        ):
            was_alive = walker.alive[0]
            if row <= _BRANCH_AT * (len(line) - 1):
                branch = walker
                passed += [walker] * (row % (len(line) // _EARLIER_WALKERS + 1) == 0)
            if was_alive:
                moves = checked_moves(walker, [move.action], move.dt)
                walker = self._play(walker, moves.update(recorded_noise=move.noise), is_new=False)
            reached = float(walker.walkers_states.scores[0])
            if not (
                was_alive and same_score(reached, score) and walker.env_states.frames == frames
            ):
                raise OtherTaskError(
                    f"The run's moves play out differently in this {self.env.name}: move {row + 1} "
                    f"ends with the score {reached!r}, and it was {score!r} in {run.name}. Make "
                    "the task as it was for that run."
                )
        self.frames, self.branched_off = spent, not walker.alive[0]
        start = branch if self.branched_off else walker
        self.earlier_walkers = tuple(earlier for earlier in passed if earlier is not start)
        return start

    # Moving.

    @cached_property
    def _random_model(self) -> Model:
        model = as_model(None, self.env)
        model.bind(self.env, self.env.random_state)
        return model

    def _play(self, walkers: Population, moves: StatesModel, is_new: bool = True) -> Population:
        before, n = walkers.walkers_states, walkers.n
        after = self.env.step(model_states=moves, env_states=walkers.env_states)
        pop_field(moves, "recorded_noise")
        frames = int(after.frames.sum())
        self.frames += frames + n * self.env.frames_per_restore
        self.futile_moves = 0 if frames else self.futile_moves + 1
        outcomes = self.scoring.outcomes(walkers.env_states, after, self.sign)
        pop_field(after, "stated_outcomes")
        valid = self._kill_invalid(after, moves, outcomes)
        points = after.points if "points" in after else after.rewards
        states = before.copy().update(
            scores=points + self.scoring.carried(before.scores),
            episode_frames=before.episode_frames + after.frames,
            sources=np.arange(n),
            outcomes=outcomes,
            decisions=np.full(n, UNEXPLAINED, np.int32),
        )
        so_far = self.scoring.carried(unshaped_rewards(before)) if self.accumulate_rewards else 0.0
        if self.quantities.names and len(self.tree) == 1:
            self.quantities.check_keys(after)
        has_no_bonus = self.quantities.measure(after, states, after.rewards + so_far)
        if is_new:
            if has_no_bonus is not None:
                self._kill(after, has_no_bonus & ~after.oobs, outcomes)
            gains = after.rewards + bonus_of(states) - self.scoring.carried(bonus_of(before))
            self.on_move(moves, np.where(valid, self.sign * gains, -np.inf))
        capped = end_at_cap(self.env, after, states.episode_frames, self.options.max_episode_frames)
        if capped is not None:
            outcomes[capped] = Outcome.TIME_LIMIT
        is_luck = self.env._draws_noise(after)
        if self.scoring.path_matters or n <= _MAX_TRACED_POINTS:
            held = np.minimum(np.maximum(after.frames, 1), moves.dt)  # An end cuts a hold short.
            if (steps := pop_field(after, "steps_held")) is not None:  # So does a mask.
                held = np.minimum(held, steps)
            line = {
                # A function's point does not follow from its steps, which may be large arrays.
                **({"action": moves.actions} if self.scoring.path_matters else {}),
                "dt": held,
                "frames": after.frames,
                "reward": points,
                "score": states.scores,
                "episode_frames": states.episode_frames,
                "outcome": outcomes,
                "decision": states.decisions,
                **({"noise": after.noise} if is_luck else {}),
            }
            states.update(nodes=self.tree.add(before.nodes, **line))
        moved = Population(after, moves, states)
        self.recorder.coverage.add(after.observs, self.frames)
        if not self.can_lose and self.scoring.path_matters and (self.sign * points < 0).any():
            self.can_lose = True
        if not (self._is_looking_ahead and is_luck):
            self.consider(moved, valid, are_ahead=not self._is_looking_ahead)
        return moved

    def _kill_invalid(self, states: StatesEnv, moves: StatesModel, outcomes: Array) -> Array:
        """Kill and count walkers with NaN or infinite values. Return who may become the best."""
        sound = self.scoring.sound(states)
        for source in (states, moves):
            if "invalid" in source:
                sound &= ~source.invalid
        self._kill(states, ~sound, outcomes)
        return self.scoring.contenders(states, sound)

    def _kill(self, states: StatesEnv, invalid: Array, outcomes: Array) -> None:
        if count := int(np.count_nonzero(invalid)):
            self.invalid += count
            outcomes[invalid] = Outcome.INVALID
            states.update(oobs=states.oobs | invalid)
