"""What the baselines share: how they pace their budget, value a move and play."""

from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any, ClassVar, Unpack

import numpy as np

from swarm_viz.planners.models.base import Model
from swarm_viz.planners.models.choose import as_model
from swarm_viz.planners.online.base import Choice, Online
from swarm_viz.planners.online.hints import Imagine, Plan
from swarm_viz.runs.options import PlannerOptions
from swarm_viz.swarm.checks import number, whole_number
from swarm_viz.swarm.decisions import Decision
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.reports import Phase, StopReason
from swarm_viz.swarm.states import Array, StatesModel
from swarm_viz.swarm.stored import stored

_TRIAL_MOVES = 32  # Enough to tell how long a model's moves are.


@dataclass(frozen=True)
class OnlineTuning:
    """The numbers that all baselines share.

    Attributes:
        atari_hold_frames: For how long an action is held, as in the Rollout IW paper.
        search_ratio: The fewest moves to simulate for each one that is played.
        discount: How much less a reward counts for each move that it lies ahead.
        retreat: How many moves further to step back after each game over.
        kept_roots: How many moves it can step back at most.
        horizon: How many moves a rollout plays.
    """

    atari_hold_frames: int = 15
    search_ratio: float = 50.0
    discount: float = 0.99
    retreat: int = 10
    kept_roots: int = 200
    horizon: int = 10


@stored(
    "OnlinePlanner",
    state="model search_ratio horizon _has_own_model _root _earlier_roots _retreats _ratio",
)
class OnlinePlanner(Online):
    """Looks ahead from a root, plays what looks best, and repeats.

    To keep comparisons fair, baselines get the advantages that the default planner takes. They
    see the same observations, avoid losing a life, and are credited with the best line that they
    ever simulate. After a game over they step back and go on, so they spend their whole budget.
    `RandomShooting` lists their options.
    """

    tuning = OnlineTuning()
    _played: ClassVar[Decision]  # Why it plays the moves that it does.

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
        self.model = as_model(model, self.env)
        self._has_own_model = model is not None
        self.search_ratio = None
        if search_ratio is not None:
            self.search_ratio = number("search_ratio", search_ratio, 1)
        if horizon is None:
            horizon = self.tuning.horizon
        self.horizon = whole_number("horizon", horizon, 1)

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
        self.search.teach(self.model.learn)
        self._root = self.search.start(1)
        self._earlier_roots = deque([self._root], maxlen=self.tuning.kept_roots)
        self._retreats = 0
        self._ratio = self.search_ratio or self._usual_ratio()
        self._forget()
        return self._root

    def _usual_ratio(self) -> float:
        """Return the tuning's ratio, or the higher one at which the budget lasts one episode."""
        simulator = self.search.env.simulator
        caps = [self.options.max_episode_frames, getattr(simulator, "episode_limit", None)]
        cap = min(filter(None, caps), default=None)
        if cap is None or self.options.max_frames is None:
            return self.tuning.search_ratio
        return max(self.tuning.search_ratio, self.options.max_frames / cap)

    def _look_ahead(self) -> Generator[Phase, None, Choice]:
        moves = self._decide(self._ratio)
        yield Phase.MOVE
        return Choice(self._root, moves, self._played)

    def _go_on_from(self, line: list[Population]) -> Population:
        self._root = line[-1]
        self._earlier_roots.extend(walker for walker in line[1:] if walker.alive[0])
        if self.search.has_luck(self._root):  # Chance fell otherwise than in the lookahead.
            self._forget()
        is_game_over = not (self._root.alive[0] or self._root.env_states.truncations[0])
        if is_game_over and self.progress is not None:  # Without a budget it would never end.
            self._retreat()
        return self._root

    def advise(self, hint: Plan, imagine: Imagine | None) -> Any:
        """Spend the search's whole budget on its first move, and return that action.

        Args:
            hint: A line to try first.
            imagine: A quick way to play whole plans, if there is one.
        """
        self.population = self.begin()
        hold = float(self._propose(self._root.repeat(0, _TRIAL_MOVES)).dt.mean())
        cost = hold * self.env.frames_per_step + self.env.frames_per_restore
        ratio = self.search.frames_left / (cost * self._moves_per_decision)
        with self.search.looking_ahead():
            return self._decide(ratio, hint)[0].actions[0]

    @property
    def _moves_per_decision(self) -> int:
        return 1

    def _retreat(self) -> None:
        self._retreats += 1
        for _ in range(min(self.tuning.retreat * self._retreats, len(self._earlier_roots) - 1)):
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
            moves.update(dt=self._atari_hold)
        return moves

    @property
    def _atari_hold(self) -> int:
        return max(round(self.tuning.atari_hold_frames / self.env.frames_per_step), 1)

    def _gains(self, before: Population, after: Population) -> tuple[Array, Array]:
        """Return what each move gained, and whether it lost a life or killed its walker."""
        change = after.walkers_states.cum_rewards - before.walkers_states.cum_rewards
        gains = np.nan_to_num(self.search.sign * change, nan=0, posinf=0, neginf=0)
        lost = after.env_states.oobs & ~after.env_states.terminals
        if "lives" in after.env_states:
            lost |= after.env_states.lives < before.env_states.lives
        return gains, lost
