"""A search whose result is a line of play."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from swarm_viz.runs.options import Options
from swarm_viz.runs.replays.replay import moves_of, same_score
from swarm_viz.runs.run_data import RunData
from swarm_viz.runs.start import Start, check_same_task
from swarm_viz.runs.stored_scores import OtherTaskError
from swarm_viz.runs.tables import trajectory_table
from swarm_viz.swarm.decisions import Legend
from swarm_viz.swarm.holds import checked_moves
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.quantities import Quantities
from swarm_viz.swarm.search import Search
from swarm_viz.swarm.states import Array, StatesEnv, pop_field
from swarm_viz.swarm.world import Proposer
from swarm_viz.tasks.batched import as_playable
from swarm_viz.tasks.environment import Environment
from swarm_viz.tasks.simulators.batches import Move

# A line whose episode is over cannot go on, so the search branches off after this share of it.
_BRANCH_AT = 0.9
_EARLIER_WALKERS = 16


class TaskSearch(Search):
    """A search that starts where the option `start` says: at a reset, a state or a run's end.

    Args:
        env: The environment.
        options: The limits, the start and the tracked quantities.
        random_model: As for `Search`, and so are `minimize` and `accumulate_rewards`.
        earlier: An earlier stretch of this same search, whose line and frames it takes over.

    Attributes:
        origin: Where every line begins.
        branched_off: Whether the run that it goes on from had ended its episode.
        earlier_walkers: A few walkers on that run's line, before the one that `start` gives.
    """

    _not_saved = Search._not_saved | {"branched_off", "earlier_walkers", "_seed"}
    env: Environment
    limits: Options
    branched_off = False
    earlier_walkers: tuple[Population, ...] = ()

    def __init__(
        self,
        env: Environment,
        options: Options,
        random_model: Callable[[Environment], Proposer],
        minimize: bool,
        accumulate_rewards: bool,
        earlier: RunData | None = None,
    ) -> None:
        quantities = Quantities(options.track, options.shaping)
        playable = as_playable(env)
        super().__init__(playable, options, random_model, minimize, accumulate_rewards, quantities)
        if earlier is not None:
            self.frames = earlier.frames
        self._given = options.start or Start()
        self._earlier = Start(run=earlier or self._given.run)
        if self._given.run is not None:
            check_same_task(self._given.run, self.env)

    def bind(self, seed: int, random_state: np.random.Generator) -> None:
        """Take the seed and the generator of the search."""
        self._seed = seed
        self._find_origin()
        self.env.bind(self.origin.seed, random_state)

    def states_at_origin(self, n: int) -> StatesEnv:
        """Return `n` of the environment's states where every line begins."""
        state = self.origin.snapshot(self.env.simulator)
        return self.env.reset(n) if state is None else self.env.reset_to(state, n)

    def trajectory(self) -> pd.DataFrame:
        """Return the moves of the best line, as the task received them."""
        line = self.best_line()
        if "action" in line:
            line["action"] = self.env.as_played(line["action"])
        return trajectory_table(line)

    def has_luck(self, walkers: Population) -> bool:
        return self.env._draws_noise(walkers.env_states)  # A user's own field may have that name.

    # Taking in what another search has done for this one.

    def merge(self, nodes: dict[str, Array], legend: Legend, frames: int, invalid: int) -> None:
        """Take over the moves of an island, with their ids, and what they have cost."""
        self.tree.merge(nodes)
        self.legend |= legend
        self.frames += frames
        self.invalid += invalid

    def consider_islands(self, bests: list[Population], can_lose: bool) -> None:
        """Let the best walkers of islands compete. `can_lose` says if any has seen points lost."""
        if can_lose:
            # Only all islands together show whether the search has left its best line behind.
            self.can_lose = True
            bests = [Population.concat(bests)]
        for walkers in bests:
            self.consider(walkers, np.isfinite(walkers.walkers_states.scores), are_present=True)

    def graft(self, walker: Population, moves: Mapping[str, Array], legend: Legend) -> None:
        """Hang imagined moves, as a tree's columns without the root, below one walker."""
        self.tree.graft(int(walker.walkers_states.nodes[0]), moves)
        self.legend |= legend

    def limit_to(self, limits: Options) -> None:
        """Go on under other limits, as an island does after each exchange."""
        self.limits = limits

    # Starting.

    def _find_origin(self) -> None:
        self.origin = self._given.origin(self._seed, self.env.simulator)

    def _start(self, n: int) -> Population:
        if not self.has_begun:
            self._find_origin()  # The check of the simulator may have changed its snapshots.
        if self._earlier.run is None:
            return self._walkers_at_origin(n)
        return self._follow(self._earlier.run).repeat(0, n)

    def _walkers_at_origin(self, n: int) -> Population:
        states = self.states_at_origin(n)
        return self._first_walkers(states, self.origin.frames(self.env.frames_at_start))

    def _first_walkers(self, env_states: StatesEnv, episode_frames: int = 0) -> Population:
        cap = self.limits.max_episode_frames
        shortest = episode_frames + self.env.frames_per_step
        if cap is not None and cap < shortest:
            raise ValueError(f"max_episode_frames must be at least {shortest} here, got {cap}.")
        return super()._first_walkers(env_states, episode_frames)

    def _follow(self, run: RunData) -> Population:
        """Play an earlier run's line again at no cost, and return the walker to go on from."""
        walker = self._walkers_at_origin(1)
        line = run.trajectory
        self._check_length(int(walker.walkers_states.episode_frames[0] + line["frames"].sum()))
        spent = self.frames
        spacing = len(line) // _EARLIER_WALKERS + 1
        branch = walker
        passed = []
        for row, move in enumerate(moves_of(line)):
            if row <= _BRANCH_AT * (len(line) - 1):
                branch = walker
                if row % spacing == 0:
                    passed.append(walker)
            walker = self._play_again(walker, move, run, row)
        self.frames = spent
        self.branched_off = not walker.alive[0]
        start = branch if self.branched_off else walker
        self.earlier_walkers = tuple(earlier for earlier in passed if earlier is not start)
        return start

    def _check_length(self, frames: int) -> None:
        cap = self.limits.max_episode_frames
        if cap is not None and frames > cap:
            raise ValueError(
                f"start is a run whose line is {frames:,} frames long, but max_episode_frames is "
                f"{cap:,}. Raise that, or leave it out."
            )

    def _play_again(self, walker: Population, move: Move, run: RunData, row: int) -> Population:
        """Play a move of a run. It must turn out as it did there, and no model learns from it."""
        moved = walker
        if walker.alive[0]:
            moves = checked_moves(walker, [move.action], move.dt)
            moved = self._step(walker, moves.update(recorded_noise=move.noise))
            pop_field(moves, "recorded_noise")
            valid = self._kill_invalid(moved)
            self._add_up_rewards(walker, moved)
            self._enter(moved, valid)
        reached = float(moved.walkers_states.scores[0])
        score = float(run.trajectory["score"].iat[row])
        has_same_length = moved.env_states.frames[0] == run.trajectory["frames"].iat[row]
        if moved is walker or not same_score(reached, score) or not has_same_length:
            raise OtherTaskError(
                f"The run's moves play out differently in this {self.env.name}: move {row + 1} "
                f"ends with the score {reached!r}, and it was {score!r} in {run.name}. Make "
                "the task as it was for that run."
            )
        return moved
