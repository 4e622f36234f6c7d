"""Moving walkers, and keeping count: the frames spent, the tree of moves and the best line."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np

from swarm_viz.swarm.checks import whole_number
from swarm_viz.swarm.decisions import UNEXPLAINED, Decisions, Legend, decided
from swarm_viz.swarm.holds import affordable_holds, checked_moves, costs_of, possible_holds
from swarm_viz.swarm.limits import Limits
from swarm_viz.swarm.observer import Observer
from swarm_viz.swarm.outcomes import Outcome, points_of
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.quantities import Quantities, bonus_of, unshaped_rewards
from swarm_viz.swarm.standings import Standings
from swarm_viz.swarm.states import (
    Array,
    StatesEnv,
    StatesModel,
    StatesWalkers,
    count_held_groups,
    held_nodes,
    pop_field,
    with_fields,
)
from swarm_viz.swarm.stored import stored
from swarm_viz.swarm.tree import Tree
from swarm_viz.swarm.world import Proposer, World, action_dtype

# Moves of the dead, or out of a function's domain, cost nothing, so `max_frames` would never come.
_MAX_FUTILE_MOVES = 1_000
_MAX_REFUSED_MOVES = 1_000

# Hears a batch of moves, and their `(n,)` rewards, signed so that higher is better.
Learner = Callable[[StatesModel, Array], None]


class OutOfFramesError(Exception):
    """Ends an epoch that keeps asking for moves after the budget is spent, as a rollout may."""


@stored(
    "Search",
    state="sign accumulate_rewards frames invalid futile_moves tree best legend "
    "_is_looking_ahead can_lose _whole starts_again",
)
class Search(Standings):
    """Moves walkers within the limits. Every planner spends its frames here, and nowhere else.

    Args:
        env: The task.
        limits: The budget, and the cap on a line's length.
        random_model: Takes the task, and gives what chooses moves where a planner gives none.
        minimize: Seek low scores.
        accumulate_rewards: Compare walkers by their summed rewards, not by their last.
        quantities: What a user tracks for each walker, and shapes the rewards by.

    Attributes:
        frames: The frames spent so far.
        invalid: How many moves so far gave NaN or infinity.
        futile_moves: How many batches of moves in a row have spent no frame.
        rationed: Whether the end of the budget has cut an epoch short.
        starts_again: Whether an epoch has called `start`, so that the planner can always go on.
        has_receding_horizon: Whether the episode really goes on past the cap, which only says
            how far to look.
        tree: Every move that leads to a walker in use, or that an observer needs.
        legend: The texts of the decisions so far.
    """

    _not_saved = frozenset(
        {
            "rationed",
            "_refused_moves",
            "_node_before_move",
            "_epoch_began_at",
            "_observers",
            "_random_model",
        }
    )
    has_receding_horizon = False
    rationed = False
    starts_again = False
    _refused_moves = 0
    _epoch_began_at: tuple[int, int] | None = None
    _node_before_move = 0
    _observers: Sequence[Observer] = ()
    _learner: Learner | None = None

    def __init__(
        self,
        env: World,
        limits: Limits,
        random_model: Callable[[Any], Proposer],
        minimize: bool = False,
        accumulate_rewards: bool = True,
        quantities: Quantities | None = None,
    ) -> None:
        super().__init__(env.scoring, minimize)
        self.env = env
        self.limits = limits
        self.accumulate_rewards = accumulate_rewards
        self.quantities = quantities or Quantities(None, None)
        self.frames = 0
        self.invalid = 0
        self.futile_moves = 0
        self.tree = Tree()
        self.legend: Legend = {}
        self._make_random_model = random_model
        self._is_looking_ahead = False

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_observers": ()}  # A copy is followed by nobody.

    # What planners call.

    @property
    def frames_left(self) -> float:
        """What remains of `max_frames`; infinity if there is no such limit."""
        if self.limits.max_frames is None:
            return np.inf
        return max(self.limits.max_frames - self.frames, 0)

    def start(self, n_walkers: int = 1) -> Population:
        """Return walkers at the start: where the task or the option `start` says."""
        if self._epoch_began_at is not None:
            self.starts_again = True
        return self._start(whole_number("n_walkers", n_walkers, 1))

    def move(self, walkers: Population, moves: Any = None, dt: Any = None) -> Population:
        """Return `walkers` after one move each, in the same order. `walkers` stay as they are.

        Holds are cut short at the episode cap and at the end of the budget. Walkers whose episode
        is over, and those for which no budget is left, come back unmoved.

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

        wanted = possible_holds(self.env, walkers, moves.dt, self.limits.max_episode_frames)
        granted = wanted
        if costs_of(self.env, wanted).sum() > self.frames_left:
            granted = affordable_holds(self.env, wanted, int(self.frames_left))
            self.rationed = True
        moves.dt = granted

        self._node_before_move = self.tree.newest
        if walkers.n and np.count_nonzero(granted) == walkers.n:
            return self._play(walkers, moves)
        return self._play_some(walkers, moves)

    def explain(self, walkers: Population, decisions: Decisions) -> None:
        """Record what the planner does with walkers that have just moved, and why.

        Args:
            walkers: As `move` returned them.
            decisions: For each decision, an `(n,)` mask of the walkers that it is made for, or
                True for all. The first that fits a walker counts. The others keep what they had.
        """
        states = walkers.walkers_states
        states.decisions = decided(states.decisions, decisions, self.legend)
        if "decision" not in self.tree:
            return
        nodes = states.nodes
        codes = states.decisions
        is_older = nodes <= self._node_before_move
        if np.count_nonzero(is_older):  # What came of an earlier move is not written over.
            is_open = ~is_older | (self.tree["decision"][self.tree.rows(nodes)] == UNEXPLAINED)
            nodes = nodes[is_open]
            codes = codes[is_open]
        self.tree.write("decision", nodes, codes)

    def teach(self, learner: Learner) -> None:
        """Let a model hear how each batch of moves turns out; see `Model.learn`."""
        self._learner = learner

    def spend(self, frames: int) -> None:
        """Count frames that were spent elsewhere on this search's behalf."""
        self.frames += frames

    def note_budget_cut(self) -> None:
        """Say that this epoch would have gone otherwise with a larger budget."""
        self.rationed = True

    @contextmanager
    def looking_ahead(self) -> Iterator[None]:
        """Mark moves as imagined: if chance cannot be foreseen, their luck is no result."""
        was_looking_ahead = self._is_looking_ahead
        self._is_looking_ahead = True
        try:
            yield
        finally:
            self._is_looking_ahead = was_looking_ahead

    def best_line(self) -> dict[str, Array]:
        """Return the tree's columns for the moves that lead to the best walker."""
        return self.tree.path(int(self.best.walkers_states.nodes[0]))

    # What the loop calls.

    @contextmanager
    def observed_by(self, observers: Sequence[Observer]) -> Iterator[None]:
        """Tell these observers of every move in this block."""
        self._observers = observers
        try:
            yield
        finally:
            self._observers = ()

    def begin_epoch(self) -> None:
        """Note where an epoch begins."""
        self._epoch_began_at = self.frames, self.futile_moves

    def end_epoch(self) -> None:
        """Count an epoch without any move as a futile one, unless epochs are limited anyway."""
        was_idle = self._epoch_began_at == (self.frames, self.futile_moves)
        if was_idle and self.limits.max_epochs is None:
            self.futile_moves += 1
        self._epoch_began_at = None

    @property
    def is_futile(self) -> bool:
        """Whether it has long spent no frame, and so would never end."""
        return self.futile_moves >= _MAX_FUTILE_MOVES

    def reaches_reward_limit(self, score: float) -> bool:
        """Whether a score is good enough to end the search."""
        limit = self.limits.reward_limit
        return limit is not None and self.sign * score >= self.sign * limit

    def ends_well(self) -> bool:
        """Whether the best line ends its episode with a prize, or ends a running cost."""
        end = self.best.env_states
        if not end.terminals[0] or end.truncations[0] or "lives" in end:
            return False
        line = self.best_line()
        if len(line["id"]) < 2:
            return False
        gains = self.sign * line["reward"] / line["frames"].clip(min=1)
        highest_before = gains[:-1].max()
        return bool(gains[-1] > highest_before + 1e-9 or gains[-1] == highest_before < 0)

    def prune(self) -> None:
        """If the tree has grown enough, drop the moves that nobody needs any more."""
        if not self.tree.is_overgrown:
            return
        if len(self.tree) <= count_held_groups():
            return  # Looking through so many groups of walkers would cost more than it saves.
        needed = held_nodes()  # Those of all walkers that exist, wherever a planner keeps them.
        for observer in self._observers:
            needed += observer.nodes_to_keep(self.tree)
        self.tree.prune(self.tree.known(np.concatenate(needed)))

    # Starting.

    def _start(self, n: int) -> Population:
        return self._first_walkers(self.env.reset(n))

    def _first_walkers(self, env_states: StatesEnv, episode_frames: int = 0) -> Population:
        """Return walkers that have made no move, at these states."""
        n = env_states.n
        space = self.env.action_space
        no_actions = np.zeros((n, *(space.shape or ())), action_dtype(space))
        states = StatesWalkers(
            n, scores=env_states.rewards, episode_frames=episode_frames, sources=np.arange(n)
        )
        self.quantities.check_functions(env_states)
        self.quantities.measure(env_states, states, env_states.rewards)
        self.frames += int(env_states.frames.sum())
        walkers = Population(env_states, StatesModel(n, actions=no_actions), states)
        if not self.has_begun:  # A planner may start again, and keeps its best then.
            self.best = self.scoring.first_best(walkers)
        return walkers

    # Moving.

    @cached_property
    def _random_model(self) -> Proposer:
        return self._make_random_model(self.env)

    def _play(self, walkers: Population, moves: StatesModel) -> Population:
        """Play a move for every walker."""
        moved = self._step(walkers, moves)
        valid = self._kill_invalid(moved)
        has_no_bonus = self._add_up_rewards(walkers, moved)
        if has_no_bonus is not None:
            self._kill(moved, has_no_bonus & moved.alive)
        if self._learner is not None:
            self._learner(moves, self._merits_of_moves(walkers, moved, valid))
        self._enter(moved, valid)
        return moved

    def _play_some(self, walkers: Population, moves: StatesModel) -> Population:
        """Play the moves whose hold is not 0, and leave the other walkers as they are."""
        if not self.frames_left:
            self._refused_moves += 1
            if self._refused_moves > _MAX_REFUSED_MOVES:
                raise OutOfFramesError
        movers = np.flatnonzero(moves.dt)
        others = np.flatnonzero(moves.dt == 0)
        parts = [walkers.take(others)]
        if len(movers):
            parts.insert(0, self._play(walkers.take(movers), moves.take(movers)))
        in_order = np.argsort(np.concatenate([movers, others]))
        result = Population.concat(parts).take(in_order)
        result.walkers_states.update(sources=np.arange(walkers.n))
        return result

    def _step(self, walkers: Population, moves: StatesModel) -> Population:
        """Let the task play the moves, and pay for them."""
        n = walkers.n
        after = self.env.step(model_states=moves, env_states=walkers.env_states)
        frames = int(after.frames.sum())
        self.frames += frames + n * self.env.frames_per_restore
        self.futile_moves = 0 if frames else self.futile_moves + 1

        before = walkers.walkers_states
        states = with_fields(
            before,
            scores=points_of(after) + self.scoring.carried(before.scores),
            episode_frames=before.episode_frames + after.frames,
            sources=np.arange(n),
            outcomes=self.scoring.outcomes(walkers.env_states, after, self.sign),
            decisions=np.full(n, UNEXPLAINED, np.int32),
        )
        pop_field(after, "stated_outcomes")
        return Population(after, moves, states)

    def _kill_invalid(self, walkers: Population) -> Array:
        """Kill the walkers with NaN or infinite values. Return who may become the best."""
        sound = self.scoring.sound(walkers.env_states)
        for states in (walkers.env_states, walkers.model_states):
            if "invalid" in states:
                sound &= ~states.invalid
        self._kill(walkers, ~sound)
        return self.scoring.contenders(walkers.env_states, sound)

    def _kill(self, walkers: Population, is_invalid: Array) -> None:
        count = int(np.count_nonzero(is_invalid))
        if count:
            self.invalid += count
            walkers.env_states.oobs = walkers.env_states.oobs | is_invalid
            walkers.walkers_states.outcomes[is_invalid] = Outcome.INVALID

    def _add_up_rewards(self, walkers: Population, moved: Population) -> Array | None:
        """Set the rewards that walkers are compared by. Mark those that a shaping fails on."""
        if self.quantities.names and len(self.tree) == 1:
            self.quantities.check_keys(moved.env_states)
        so_far: Array | float = 0.0
        if self.accumulate_rewards:
            so_far = self.scoring.carried(unshaped_rewards(walkers.walkers_states))
        rewards = moved.env_states.rewards + so_far
        return self.quantities.measure(moved.env_states, moved.walkers_states, rewards)

    def _merits_of_moves(self, walkers: Population, moved: Population, valid: Array) -> Array:
        gains = moved.env_states.rewards
        if self.quantities.has_shaping:
            bonus_before = self.scoring.carried(bonus_of(walkers.walkers_states))
            gains = gains + bonus_of(moved.walkers_states) - bonus_before
        return np.where(valid, self.sign * gains, -np.inf)

    def _enter(self, moved: Population, valid: Array) -> None:
        """Put moves into the tree, and let their walkers compete for the best line."""
        self._end_at_cap(moved)
        self._add_to_tree(moved)
        for observer in self._observers:
            observer.on_move(moved)
        self.note_losses(points_of(moved.env_states))
        is_imagined_luck = self._is_looking_ahead and self.has_luck(moved)
        if not is_imagined_luck:
            self.consider(moved, valid, are_present=not self._is_looking_ahead)

    def _end_at_cap(self, moved: Population) -> None:
        """End the episodes of the walkers whose lines have no room for another step."""
        cap = self.scoring.episode_cap(self.limits.max_episode_frames)
        if cap is None:
            return
        states = moved.env_states
        room = cap - moved.walkers_states.episode_frames
        is_capped = (room < self.env.frames_per_step) & moved.alive
        if is_capped.any():
            states.oobs = states.oobs | is_capped
            states.terminals = states.terminals | is_capped
            states.truncations = states.truncations | is_capped
            if not self.has_receding_horizon:
                moved.walkers_states.outcomes[is_capped] = Outcome.TIME_LIMIT

    def _add_to_tree(self, moved: Population) -> None:
        states = moved.walkers_states
        states.nodes = self.tree.add(states.nodes, **self._columns_of(moved))

    def _columns_of(self, moved: Population) -> dict[str, Array]:
        """Return what the tree keeps of each move."""
        after = moved.env_states
        states = moved.walkers_states
        # The end of the episode cuts a hold short, and so does a mask that forbids the action.
        held = np.minimum(np.maximum(after.frames, 1), moved.model_states.dt)
        steps_allowed = pop_field(after, "steps_held")
        if steps_allowed is not None:
            held = np.minimum(held, steps_allowed)
        columns = {
            "action": moved.model_states.actions,
            "dt": held,
            "frames": after.frames,
            "reward": points_of(after),
            "score": states.scores,
            "episode_frames": states.episode_frames,
            "outcome": states.outcomes,
            "decision": states.decisions,
        }
        if self.has_luck(moved):
            columns["noise"] = after.noise
        return columns

    def has_luck(self, walkers: Population) -> bool:
        """Whether their moves met chance that cannot be foreseen, whose seeds are in `noise`."""
        return "noise" in walkers.env_states
