"""The default planner for continuous actions: a swarm that learns to look ahead."""

from collections.abc import Iterator
from typing import Any, Unpack

import numpy as np
from gymnasium import spaces

from swarm_viz.planners.control import decisions
from swarm_viz.planners.control.attempts import Attempts
from swarm_viz.planners.control.foresight import Foresight
from swarm_viz.planners.control.model import GuidedNoise
from swarm_viz.planners.control.tuning import ControlTuning, RiskProfile
from swarm_viz.planners.control.walkers import ControlWalkers
from swarm_viz.planners.default.features import finite_or_zero
from swarm_viz.planners.default.nearest_better import best_first
from swarm_viz.planners.default.route import Route, time_of
from swarm_viz.planners.swarm_base import SwarmBase, SwarmOptions
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.reports import Phase
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.stored import stored

# The options of `Swarm` that it does not take, with the values that ask for nothing.
_REFUSED = {"model": None, "walkers": None, "accumulate_rewards": True}


@stored(
    "ControlSwarm",
    state="attempts route _has_fallen _caution _usual_gain",
    renamed={"_size_follows_budget": "_paced", "_best_before_attempt": "_record"},
    tuning=ControlTuning,
    uses=(Attempts, Route),
)
class ControlSwarm(SwarmBase):
    """The planner behind `plan` and `watch` when actions are continuous.

    The reward so far says little about a walker that is about to *fall* (to die), or is swinging
    back to gain speed. So this swarm trains two small networks on its own moves. One predicts a
    walker's *foresight*: the discounted reward still to come, less the expected cost of a fall.
    The other is a policy, which imitates the moves that turned out better than predicted.

    | Phase | What happens |
    | --- | --- |
    | Move | Each walker plays the policy's action plus noise, for a few steps |
    | Measure | Each gets its foresight, and its distance to the nearest more promising walker |
    | Score | The reward so far plus the foresight, and a little of the distance |
    | Clone | Walkers copy the elite. The dead always do, and the others at their own rates |
    | All die | The swarm rewinds a few moves, and becomes more cautious |

    The swarm begins *bold*, with much noise and a long *horizon*: the number of steps that
    foresight looks ahead. It turns *careful* once a walker falls in a task whose usual reward is
    positive, since staying up then pays. A fall costs a multiple of the usual reward of one
    horizon. That multiple, the *caution*, rises whenever all fall, and then fades. Near the
    episode's time limit, the cost of a fall and the foresight both fade to nothing.

    It first rehearses the episode with few walkers, to train the networks. A full attempt
    follows. Any frames that are left go into playing the end of the best line again.

    The docstrings of its parts give the details: `Foresight` learns, `GuidedNoise` chooses moves,
    `ControlWalkers` compares and copies, `Attempts` sizes the swarm, and `Route` takes it back.

    Args:
        env: An environment, a simulator or a name, or a function that makes one.
        **options: Those of `Swarm`, except `model`, `walkers` and `accumulate_rewards`. Giving or
            steering `n_walkers` fixes the size, which otherwise follows the budget.

    Attributes:
        tuning: Every number of its rules, as a frozen dataclass. Replace it before a search.
    """

    tuning = ControlTuning()
    _default_walkers = tuning.usual_walkers
    model: GuidedNoise
    walkers: ControlWalkers
    _best_before_attempt: float  # The best score when the last attempt ended.

    def __init__(self, env: Any, **options: Unpack[SwarmOptions]) -> None:
        given: dict[str, Any] = dict(options)
        for name, usual in _REFUSED.items():
            if given.pop(name, None) not in (usual, None):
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
        self._size_follows_budget = options.get("n_walkers") is None

    def begin(self) -> Population:
        self.model.tuning = self.tuning
        self.walkers.tuning = self.tuning
        start = super().begin().take([0])
        self._has_fallen = False
        self._caution = self.tuning.least_caution
        self._usual_gain = 0.0  # For each step.
        self.model.foresight = Foresight(start, self.random_state, self.tuning)
        return self._first_attempt(start)

    def begin_again(self) -> Population:
        return self._first_attempt(self.search.start(1))

    def play_epoch(self) -> Iterator[Phase]:
        foresight = self.model.foresight
        best_before = self.best_reward
        before = self._fit_to_budget(self.population)

        # 1. Every walker plays the learnt action with noise. The swarm learns from the outcome.
        swarm = self.population = self.search.move(before, self.model.predict(before))
        gains = self._gains(before, swarm)
        self._note_gains(swarm, gains)
        fell = ~swarm.alive & ~self._finished(swarm)
        self._note_falls(fell)
        foresight.remember(before, swarm, gains, fell)
        foresight.learn(self._discount, self._fall_cost, self.random_state)
        yield Phase.MOVE

        # 2. Each foresees its further reward, and measures how far it is from a better walker.
        share_present = self._share_present(swarm)
        values = share_present * foresight.values(swarm, share_present * self._fall_cost)
        swarm.walkers_states.update(foresight=np.where(swarm.alive, values, 0))
        self.walkers.measure(swarm, self.random_state)
        yield Phase.MEASURE

        # 3. Its virtual reward is high if its past and future rewards are, and it is alone.
        self.walkers.score(swarm)
        yield Phase.SCORE

        # 4. Some copy the elite. If none lives, the swarm goes back in time or begins again.
        sources = self.walkers.choose(swarm, self.random_state)
        yield Phase.CLONE
        if self.best_reward != best_before:
            self.route.keep_as_best()
        self.population = self._go_on(swarm, sources)

    def steer(self, **settings: float) -> None:
        super().steer(**settings)
        if "n_walkers" in settings:
            self._size_follows_budget = False

    def take_in(self, migrants: Population) -> None:
        """Let migrants compete for the best line only: they are at another time of the episode."""
        self.search.consider(migrants, migrants.alive)

    def _settings(self) -> dict[str, Any]:
        settings = super()._settings()
        if self._size_follows_budget:
            settings["n_walkers"] = None
        return settings

    # How far the swarm looks ahead, and what a fall costs.

    @property
    def _profile(self) -> RiskProfile:
        return self.tuning.careful if self._has_fallen else self.tuning.bold

    @property
    def _horizon(self) -> float:
        """A short episode has a shorter one. A controller's episode goes on past its search."""
        horizon = self._profile.horizon
        if self.attempts.end and not self.search.has_receding_horizon:
            horizon = min(horizon, self.attempts.end / self.tuning.horizons_per_episode)
        return max(horizon, 1)

    @property
    def _discount(self) -> float:
        return 1 - 1 / self._horizon

    @property
    def _fall_cost(self) -> float:
        return self._caution * self._horizon * max(self._usual_gain, 0)

    def _share_present(self, swarm: Population) -> float:
        """Return the share of the horizon before the cap, so that late falls are feared less."""
        if not self._has_fallen or self.attempts.cap is None or self.search.has_receding_horizon:
            return 1.0
        steps_left = max(self.attempts.cap - time_of(swarm), 0)
        return 1 - self._discount**steps_left

    # Around each move.

    def _fit_to_budget(self, swarm: Population) -> Population:
        """Set the noise that the budget affords, and return as many walkers as it does."""
        frames_left = self.search.frames_left
        size, profile = self.attempts.pace(swarm, frames_left, self._profile, self._horizon)
        self.model.profile = profile
        self.walkers.profile = profile
        if not self._size_follows_budget:
            size = self.n_walkers
        return swarm.take(np.arange(size) % swarm.n)

    def _gains(self, before: Population, swarm: Population) -> Array:
        """Return what each move gained, with any bonus, signed so that higher is better."""
        change = swarm.walkers_states.cum_rewards - before.walkers_states.cum_rewards
        return finite_or_zero(self.search.sign * change)

    def _note_gains(self, swarm: Population, gains: Array) -> None:
        steps = swarm.env_states.frames.clip(min=1)
        mean = float(np.mean(gains / steps))
        epochs = min(self.epoch + 1, self.tuning.recent_epochs)
        self._usual_gain += (mean - self._usual_gain) / epochs

    def _note_falls(self, fell: Array) -> None:
        tuning = self.tuning
        if fell.any() and self._usual_gain > 0:
            self._has_fallen = True
        # A smaller swarm has no frames to spare for more rewinds, so it stays cautious.
        if len(fell) >= tuning.usual_walkers:
            self._caution = max(tuning.caution_decay * self._caution, tuning.least_caution)

    def _finished(self, swarm: Population) -> Array:
        """Mark the walkers that have played to the cap, or won more than playing on would bring."""
        states = swarm.env_states
        still_to_come = self._horizon * max(self._usual_gain, 0)
        has_won = states.terminals & (self.search.sign * states.rewards > still_to_come)
        return np.asarray(states.truncations | has_won)

    # Going on, going back and starting over.

    def _go_on(self, swarm: Population, sources: Array) -> Population:
        """Return the next epoch's walkers; dead ones, if the search is over."""
        if self._has_played_out(swarm):
            self.search.explain(swarm, {decisions.EPISODE_OVER: True})
            if swarm.env_states.truncations.any() or self.attempts.end is None:
                self.attempts.end = time_of(swarm)
            return self._start_over_or_stop(swarm)

        if self.attempts.is_rehearsal_over(self.search):
            self.search.explain(swarm, {decisions.REHEARSAL_OVER: True})
            return self._next_attempt()

        if swarm.alive.any():
            masks = decisions.while_some_live(swarm, sources, self.walkers.elite(swarm))
            self.search.explain(swarm, masks)
            ranked = best_first(swarm, np.arange(swarm.n))
            self.route.advance(swarm.take(sources[ranked]), idle=False)
            return swarm.take(sources)

        self._caution = min(self.tuning.caution_rise * self._caution, self.tuning.most_caution)
        if self.route.can_rewind:
            self.search.explain(swarm, {decisions.REWOUND: True})
            return self.route.rewind(swarm, self.random_state)
        self.search.explain(swarm, {decisions.TOO_DEEP: True})
        return self._start_over_or_stop(swarm)

    def _has_played_out(self, swarm: Population) -> bool:
        """Whether a walker has finished the episode, and none promises more or none lives."""
        finished = self._finished(swarm)
        if not finished.any():
            return False
        merits = self.walkers.merits(swarm)
        return bool(merits[finished].max() >= np.nanmax(merits) or not swarm.alive.any())

    def _start_over_or_stop(self, swarm: Population) -> Population:
        """With a budget, another attempt follows. Without one, only as long as they improve."""
        improved = self.best_reward != self._best_before_attempt
        self._best_before_attempt = self.best_reward
        has_budget = self.progress is not None
        if self.search.frames_left > 0 and (has_budget or improved):
            return self._next_attempt()
        dead = swarm.env_states.copy().update(oobs=True)
        return Population(dead, swarm.model_states, swarm.walkers_states)

    def _first_attempt(self, start: Population) -> Population:
        self._best_before_attempt = np.nan
        self.attempts = Attempts(self.search, start, self.tuning)
        self.attempts.begin_next(self.search)
        self.route = Route([self.attempts.start], self.tuning)
        return self.attempts.start

    def _next_attempt(self) -> Population:
        """Begin anew, or play as much of the best line's end again as the budget affords."""
        tuning = self.tuning
        must_begin_anew = self.attempts.begin_next(self.search)
        if must_begin_anew:
            return self.route.branch_off(np.inf)
        self._caution = tuning.least_caution
        affordable = self._profile.planned_share * self.search.frames_left / tuning.branch_walkers
        return self.route.branch_off(max(affordable, tuning.branch_horizons * self._horizon))
