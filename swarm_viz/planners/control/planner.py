"""The default planner for continuous actions: a swarm that learns to look ahead."""

from collections.abc import Iterator
from typing import Any, Unpack

import numpy as np
from gymnasium import spaces

from swarm_viz.planners.control.attempts import USUAL_WALKERS, Attempts
from swarm_viz.planners.control.foresight import Foresight
from swarm_viz.planners.control.model import GuidedNoise
from swarm_viz.planners.control.temper import BOLD, CAREFUL, Temper
from swarm_viz.planners.control.walkers import ControlWalkers
from swarm_viz.planners.default.route import Route, time_of
from swarm_viz.planners.swarm_base import SwarmBase, SwarmOptions
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.reports import Phase
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.stored import stored

DEEPEST_REWIND = 160  # In moves.
# A fall costs this many horizons of the usual reward. Each time that all fall, the cost rises.
LEAST_CAUTION, MOST_CAUTION, CAUTION_RISE, CAUTION_DECAY = 0.3, 20.0, 1.4, 0.99
HORIZONS = 5  # An episode lasts at least this many.
# A branch off the best line is as long as so many walkers can afford, and at least this long.
BRANCH_WALKERS, BRANCH_HORIZONS = 60, 2.25
RECENT_EPOCHS = 100  # About how many the usual reward is averaged over.


@stored(
    "ControlSwarm",
    state="attempts route _paced _has_fallen _caution _usual_gain _record",
    constants=lambda: (
        *(DEEPEST_REWIND, LEAST_CAUTION, MOST_CAUTION, CAUTION_RISE, CAUTION_DECAY),
        *(HORIZONS, BRANCH_WALKERS, BRANCH_HORIZONS, RECENT_EPOCHS, *BOLD, *CAREFUL),
    ),
    uses=(Attempts, Route),
)
class ControlSwarm(SwarmBase):
    """The planner behind `plan` and `watch` when actions are continuous.

    The reward so far says little about a walker that is about to fall, or is swinging back to
    gain speed. So this swarm learns from its own moves what reward is still to come, and which
    actions have done well. It rehearses the episode with few walkers, then plays it with many.

    Args:
        env: An environment, a simulator or a name, or a function that makes one.
        **options: Those of `Swarm`, except `model`, `walkers` and `accumulate_rewards`. Giving or
            steering `n_walkers` fixes the size, which otherwise follows the budget.
    """

    _default_walkers = USUAL_WALKERS
    model: GuidedNoise
    walkers: ControlWalkers
    _record: float  # The best score when the last attempt ended.

    def __init__(self, env: Any, **options: Unpack[SwarmOptions]) -> None:
        given: dict[str, Any] = dict(options)
        for name, usual in (("model", None), ("walkers", None), ("accumulate_rewards", True)):
            if given.pop(name, usual) not in (usual, None):
                raise TypeError(
                    f"ControlSwarm, the default for continuous actions, takes no `{name}`. Leave "
                    'that out; or pass planner="FrugalSwarm" or planner="swarm", which take it, '
                    "but do not learn, and are much weaker at control."
                )
        super().__init__(env, GuidedNoise, walkers=ControlWalkers, **given)
        if not (isinstance(self.env.action_space, spaces.Box) and self.env.scoring.path_matters):
            raise TypeError(
                f"ControlSwarm needs a simulator whose actions are a Box, and {self.env.name} is "
                "none. Leave out `planner`, and a suitable one is chosen."
            )
        self._paced = options.get("n_walkers") is None

    def play_epoch(self) -> Iterator[Phase]:
        walkers, foresight, random_state = self.walkers, self.model.foresight, self.random_state
        before, best_before = self._paced_walkers(), self.best_reward

        # 1. Every walker plays the learnt action with noise. The swarm learns from the outcome.
        swarm = self.population = self.search.move(before, self.model.predict(before))
        foresight.remember(before, swarm, *self._outcomes(before, swarm))
        foresight.learn(1 - 1 / self._horizon, self._fall_cost, random_state)
        yield Phase.MOVE

        # 2. Each foresees its further reward, and measures how far it is from a better walker.
        ahead = self._share_ahead(swarm)
        values = ahead * foresight.values(swarm, ahead * self._fall_cost)
        swarm.walkers_states.update(foresight=values * swarm.alive)
        walkers.measure(swarm, random_state)
        yield Phase.MEASURE

        # 3. Its virtual reward is high if its past and future rewards are, and it is alone.
        walkers.score(swarm)
        yield Phase.SCORE

        # 4. Some copy the elite. If none lives, the swarm goes back in time or begins again.
        sources = walkers.choose(swarm, random_state)
        yield Phase.CLONE
        if self.best_reward != best_before:
            self.route.keep_as_best()
        self.population = self._go_on(swarm, sources)

    def begin(self) -> Population:
        start = super().begin().take([0])
        self._has_fallen, self._caution, self._usual_gain = False, LEAST_CAUTION, 0.0
        self.model.foresight = Foresight(start, self.random_state)
        return self._first_attempt(start)

    def begin_again(self) -> Population:
        return self._first_attempt(self.search.start(1))

    def steer(self, **settings: float) -> None:
        super().steer(**settings)
        self._paced &= "n_walkers" not in settings

    def take_in(self, migrants: Population) -> None:
        """Let migrants compete for the best line only: they are at another time of the episode."""
        self.search.consider(migrants, migrants.alive)

    @property
    def _temper(self) -> Temper:
        return CAREFUL if self._has_fallen else BOLD

    @property
    def _horizon(self) -> float:
        """A short episode has a shorter one. A controller's episode goes on past its search."""
        end = np.inf if self.search.serves_a_controller else self.attempts.end or np.inf
        return max(min(self._temper.horizon, end / HORIZONS), 1)

    @property
    def _fall_cost(self) -> float:
        return self._caution * self._horizon * max(self._usual_gain, 0)

    def _share_ahead(self, swarm: Population) -> float:
        """Return the share of the horizon before the cap, so that late falls are feared less."""
        if not self._has_fallen or self.attempts.cap is None or self.search.serves_a_controller:
            return 1.0
        return float(1 - (1 - 1 / self._horizon) ** max(self.attempts.cap - time_of(swarm), 0))

    def _paced_walkers(self) -> Population:
        """Fit the temper to the budget, and return as many walkers as it affords."""
        swarm = self.population
        size, temper = self.attempts.pace(
            swarm, self.search.frames_left, self._temper, self._horizon
        )
        self.walkers.temper = self.model.temper = temper
        return swarm.take(np.arange(size if self._paced else self.n_walkers) % swarm.n)

    def _outcomes(self, before: Population, swarm: Population) -> tuple[Array, Array]:
        """Return what each move gained, and whether it ended an episode that was paying."""
        change = swarm.walkers_states.cum_rewards - before.walkers_states.cum_rewards
        gains = np.nan_to_num(self.search.sign * change, posinf=0, neginf=0)
        mean = float(np.mean(gains / swarm.env_states.frames.clip(min=1)))
        self._usual_gain += (mean - self._usual_gain) / min(self.epoch + 1, RECENT_EPOCHS)
        died = ~swarm.alive & ~self._finished(swarm)
        self._has_fallen |= bool(died.any()) and self._usual_gain > 0
        if swarm.n >= USUAL_WALKERS:  # A smaller swarm has no frames to spare for more rewinds.
            self._caution = max(CAUTION_DECAY * self._caution, LEAST_CAUTION)
        return gains, died

    def _finished(self, swarm: Population) -> Array:
        """Mark the walkers that have played to the cap, or won more than playing on would bring."""
        states, still_to_come = swarm.env_states, self._horizon * max(self._usual_gain, 0)
        has_won = states.terminals & (self.search.sign * states.rewards > still_to_come)
        return np.asarray(states.truncations | has_won)

    def _go_on(self, swarm: Population, sources: Array) -> Population:
        """Return the next epoch's walkers; dead ones, if the search is over."""
        states, merits = swarm.env_states, self.walkers.merits(swarm)
        finished = self._finished(swarm)
        is_ahead = finished.any() and merits[finished].max() >= np.nanmax(merits)
        if is_ahead or (finished.any() and not swarm.alive.any()):
            if states.truncations.any() or self.attempts.end is None:
                self.attempts.end = time_of(swarm)
            return self._next_attempt() if self._is_worth_another_attempt() else _stopped(swarm)
        if self.attempts.is_rehearsal_over(self.search):
            return self._next_attempt()
        if swarm.alive.any():
            ranks = np.argsort(-swarm.walkers_states.virtual_rewards, kind="stable")
            self.route.advance(swarm.take(sources[ranks]), idle=False)
            return swarm.take(sources)
        self._caution = min(CAUTION_RISE * self._caution, MOST_CAUTION)
        if self.route.next_rewind <= DEEPEST_REWIND:
            return self.route.rewind(swarm, self.random_state)
        return self._next_attempt() if self._is_worth_another_attempt() else swarm

    def _is_worth_another_attempt(self) -> bool:
        """With a budget, always. Without one, only as long as attempts improve."""
        improved, self._record = self.best_reward != self._record, self.best_reward
        return self.search.frames_left > 0 and (self.progress is not None or improved)

    def _first_attempt(self, start: Population) -> Population:
        self.attempts, self._record = Attempts(self.search, start), np.nan
        self.attempts.begin_next(self.search)
        self.route = Route([self.attempts.start], None)
        return self.attempts.start

    def _next_attempt(self) -> Population:
        """Begin anew, or play as much of the best line's end again as the budget affords."""
        if self.attempts.begin_next(self.search):
            return self.route.branch_off(np.inf)
        self._caution = LEAST_CAUTION
        reach = self._temper.planned_share * self.search.frames_left / BRANCH_WALKERS
        return self.route.branch_off(max(reach, BRANCH_HORIZONS * self._horizon))

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | ({"n_walkers": None} if self._paced else {})


def _stopped(swarm: Population) -> Population:
    """Return the walkers as dead, which ends the search."""
    return Population(
        swarm.env_states.copy().update(oobs=True), swarm.model_states, swarm.walkers_states
    )
