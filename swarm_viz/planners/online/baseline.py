"""What the baselines share: how they pace their budget, value a move and play."""

from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, Unpack

import numpy as np

from swarm_viz.planners.base import Planner
from swarm_viz.planners.models.base import Model
from swarm_viz.planners.models.choose import as_model
from swarm_viz.planners.warm_start import Plan, rest_of_last_line
from swarm_viz.runs.options import PlannerOptions
from swarm_viz.swarm.checks import number, whole_number
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.reports import Phase, StopReason
from swarm_viz.swarm.states import Array, StatesModel
from swarm_viz.swarm.stored import stored

ATARI_HOLD_FRAMES = 15  # As in the Rollout IW paper.
SEARCH_RATIO = 50.0
DISCOUNT = 0.99
_RETREAT = 10
_KEPT_ROOTS = 200
_TRIAL_MOVES = 32  # Enough to tell how long a model's moves are.


@stored(
    "OnlinePlanner",
    state="model search_ratio horizon _has_own_model _root _earlier_roots _retreats _ratio",
    constants=lambda: (ATARI_HOLD_FRAMES, SEARCH_RATIO, DISCOUNT, _RETREAT, _KEPT_ROOTS),
)
class OnlinePlanner(Planner):
    """Looks ahead from a root, plays what looks best, and repeats.

    To keep comparisons fair, baselines get the advantages that the default planner takes. They
    see the same observations, avoid losing a life, and are credited with the best line that they
    ever simulate. After a game over they step back and go on, so they spend their whole budget.

    Args:
        env: An environment, a simulator or a name, or a function that makes one.
        model: Proposes the moves. By default actions are uniform, held for 15 Atari frames.
        search_ratio: The moves simulated for each move played. By default 50, or more if the
            budget would otherwise outlast `max_episode_frames`, or the task's own limit.
        horizon: How many moves a rollout plays.
        minimize: Seek low scores. By default the task says.
        **options: The seed, limits and workers: see `PlannerOptions`.
    """

    _default_horizon = 10
    _goes_back_to_kept_walkers = False
    _plays_online = True

    def __init__(
        self,
        env: Any,
        model: Model | Callable[[Any], Model] | None = None,
        *,
        search_ratio: float | None = None,
        horizon: int | None = None,
        minimize: bool | None = None,
        **options: Unpack[PlannerOptions],
    ) -> None:
        super().__init__(env, minimize=minimize, **options)
        self.model, self._has_own_model = as_model(model, self.env), model is not None
        self.search_ratio = (
            None if search_ratio is None else number("search_ratio", search_ratio, 1)
        )
        self.horizon = whole_number(
            "horizon", self._default_horizon if horizon is None else horizon, 1
        )

    @abstractmethod
    def _decide(self, ratio: float, hint: Plan = ()) -> list[StatesModel]:
        """Look ahead from `self._root`, keeping `self.population` current. Return moves to play.

        Args:
            ratio: How many moves to simulate for each that is returned.
            hint: A line to try first.
        """

    def _forget(self) -> None:
        """Drop what was learnt, since the root is not where it was expected to be."""

    def begin(self) -> Population:
        self.model.bind(self.env, self.random_state)
        self.search.on_move = self.model.learn
        self._root = self.search.start(1)
        self._earlier_roots = deque([self._root], maxlen=_KEPT_ROOTS)
        self._retreats = 0
        budget, cap = self.options.max_frames, self._episode_frames()
        self._ratio = self.search_ratio or max(SEARCH_RATIO, budget / cap if budget and cap else 0)
        self._forget()
        return self._root

    def _episode_frames(self) -> int | None:
        simulator = self.search.env.simulator
        limits = (
            self.options.max_episode_frames,
            None if simulator is None else simulator.episode_limit,
        )
        return min(filter(None, limits), default=None)

    def play_epoch(self) -> Iterator[Phase]:
        with self.search.looking_ahead():
            moves = self._decide(self._ratio)
        yield Phase.MOVE
        for move in moves:
            self._root = self.search.move(self._root, move)
            if not self._root.alive[0]:
                break
            self._earlier_roots.append(self._root)
        # Chance fell otherwise than in the lookahead.
        if self.env._draws_noise(self._root.env_states):
            self._forget()
        game_over = not (self._root.alive[0] or self._root.env_states.truncations[0])
        if game_over and self.progress is not None:  # Without a budget it would never end.
            self._retreat()
        self.population = self._root

    def replan(self) -> Any:
        """Spend the whole budget on the first move."""
        self.population = self.begin()
        hold = float(self._propose(self._root.repeat(0, _TRIAL_MOVES)).dt.mean())
        cost = hold * self.env.frames_per_step + self.env.frames_per_restore
        ratio = self.search.frames_left / (cost * self._moves_per_decision)
        with self.search.looking_ahead():
            return self._decide(ratio, rest_of_last_line(self.search))[0].actions[0]

    @property
    def _moves_per_decision(self) -> int:
        return 1

    def _retreat(self) -> None:
        self._retreats += 1
        for _ in range(min(_RETREAT * self._retreats, len(self._earlier_roots) - 1)):
            self._earlier_roots.pop()
        self._root = self._earlier_roots[-1]
        self._forget()

    def dead_end(self) -> StopReason | None:
        return super().dead_end() if self.env.scoring.path_matters else None

    def _settings(self) -> dict[str, Any]:
        own = {"model": self.model, "search_ratio": self.search_ratio, "horizon": self.horizon}
        return super()._settings() | own

    def _propose(self, walkers: Population) -> StatesModel:
        moves = self.model.predict(walkers)
        if not self._has_own_model and "lives" in walkers.env_states:
            moves.update(dt=max(round(ATARI_HOLD_FRAMES / self.env.frames_per_step), 1))
        return moves

    def _gains(self, before: Population, after: Population) -> tuple[Array, Array]:
        """Return what each move gained, and whether it lost a life or killed its walker."""
        change = after.walkers_states.cum_rewards - before.walkers_states.cum_rewards
        gains = np.nan_to_num(self.search.sign * change, nan=0, posinf=0, neginf=0)
        lost = after.env_states.oobs & ~after.env_states.terminals
        if "lives" in after.env_states:
            lost |= after.env_states.lives < before.env_states.lives
        return gains, lost
