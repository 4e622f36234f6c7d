"""The default planner: a small swarm that spends its frames on playing far."""

from collections.abc import Callable, Iterator
from typing import Any, Unpack

import numpy as np
from gymnasium import spaces

from swarm_viz.planners.default import decisions
from swarm_viz.planners.default.budget import BudgetedRoute
from swarm_viz.planners.default.memory import Memory
from swarm_viz.planners.default.model import SiblingModel
from swarm_viz.planners.default.nearest_better import best_first
from swarm_viz.planners.default.peak import Peak
from swarm_viz.planners.default.route import time_of
from swarm_viz.planners.default.setbacks import Setbacks, setbacks_of
from swarm_viz.planners.default.tuning import FrugalTuning
from swarm_viz.planners.default.walkers import FrugalWalkers
from swarm_viz.planners.models.base import Model
from swarm_viz.planners.swarm_base import SwarmBase, SwarmOptions
from swarm_viz.swarm.balance import relativize
from swarm_viz.swarm.decisions import Decision
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.reports import Phase, StopReason
from swarm_viz.swarm.scoring import Line, line_of, richest
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.stored import stored


@stored(
    "FrugalSwarm",
    version=5,
    state="memory route _peak _moves _penalties _has_gained",
    renamed={
        "_size_follows_budget": "_paced",
        "_smallest_size": "_narrowest",
        "_best_before_attempt": "_record",
    },
    tuning=FrugalTuning,
    uses=(Memory, BudgetedRoute, Peak),
)
class FrugalSwarm(SwarmBase):
    """The planner behind `plan` and `watch`: a wave that gets much more score from each frame.

    The classic wave spends its frames on many walkers that play a short way. This swarm is as
    small as it must be for the budget to last the episode, and changes each phase to suit that:

    | Phase | Classic wave | This swarm |
    | --- | --- | --- |
    | Move | A random action and hold | Copies of a walker take different actions, for one hold |
    | Death | Game over | Game over, or a *setback*: a lost life or a rare penalty |
    | Measure | Distance to a random walker | Distance to the nearest with a higher *promise* |
    | Score | Reward and distance | Promise and distance. Promise is reward and *novelty* |
    | Clone | By chance | The best stay and the others copy them. Of twins, one stays |
    | All die | The search ends | The swarm *rewinds*, accepts the setback or starts over |

    It learns two things from observations. A walker's novelty is high if its place, such as the
    player's x and y, has seldom been visited in its context, such as the room. Its *danger* is
    the odds that it is already dying, as in a death animation. Such a *suspect* does not compete.

    When all have lost points or the game, the swarm rewinds to walkers that it saved a few moves
    earlier, and further back with each failure. It never does so for a life, as the frames score
    more if they go into playing on. When an attempt at the episode is over, the frames that are
    left go into further ones, which branch off the best with more walkers.

    The docstrings of its parts give the details: `SiblingModel` chooses moves, `Memory` learns
    `Novelty` and `Danger`, `FrugalWalkers` compares and copies, `BudgetedRoute` sizes the swarm
    and takes it back, and `Peak` ends an attempt that has stalled.

    Args:
        env: An environment, a simulator or a name, or a function that makes one.
        model: Chooses the moves; or a function that takes the env and gives a model. By default
            copies of a walker take different actions, held for 12 frames in Atari games.
        **options: Those of `Swarm`. Giving or steering `n_walkers` fixes the size, which
            otherwise follows the budget.

    Attributes:
        tuning: Every number of its rules, as a frozen dataclass. Replace it before a search.
    """

    tuning = FrugalTuning()
    _default_walkers = tuning.usual_walkers
    _smallest_size: int  # The smallest that the budget has forced on this attempt.
    _best_before_attempt: float | None  # The best score when the last attempt ended.

    def __init__(
        self,
        env: Any,
        model: Model | Callable[[Any], Model] | None = None,
        **options: Unpack[SwarmOptions],
    ) -> None:
        options.setdefault("walkers", FrugalWalkers)
        super().__init__(env, model, **options)
        is_size_given = options.get("n_walkers") is not None or not callable(options["walkers"])
        self._size_follows_budget = not is_size_given
        has_simple_actions = isinstance(self.env.action_space, spaces.Discrete | spaces.Box)
        if model is None and has_simple_actions and self.env.scoring.path_matters:
            self.model = SiblingModel(self.env)

    def begin(self) -> Population:
        for part in self.model, self.walkers:
            if isinstance(part, SiblingModel | FrugalWalkers):
                part.tuning = self.tuning
        start = super().begin()
        search = self.search
        line = [*search.earlier_walkers, start]
        self.route = BudgetedRoute(line, self.options.max_episode_frames, self.tuning)
        self.memory = Memory(start.env_states.observs, self.tuning)
        self._peak = Peak(self.tuning)
        self._moves = 0
        self._penalties = 0
        self._smallest_size = self.tuning.max_walkers
        # The line of a run that this one goes on from shows whether points can be won.
        self._has_gained = bool((search.sign * search.trajectory()["reward"] > 0).any())
        self._best_before_attempt = None
        if not (search.branched_off and search.earlier_walkers):
            return start

        # The episode of the run that this one goes on from was the first attempt.
        self._best_before_attempt = self.best_reward
        lost = self._is_lost(search.best)
        return self.route.start_over(time_of(search.best), search.frames_left, lost, share=1)

    def play_epoch(self) -> Iterator[Phase]:
        before = self._spread(self.population)

        # 1. Every walker plays an action. A lost life or a rare penalty kills it.
        swarm = self.population = self.search.move(before, self.model.predict(before))
        gains = self.search.sign * swarm.env_states.rewards
        setbacks = self._setbacks(before, swarm, gains)
        had_setback = setbacks.of_any_kind
        could_go_on = swarm.alive
        if self._give_up_if_hopeless(swarm):
            could_go_on = np.zeros(swarm.n, bool)
        swarm.env_states.update(oobs=had_setback | ~could_go_on)
        yield Phase.MOVE

        # 2. Each measures how novel and how safe its place is, and how far from a better walker.
        self.memory.observe(swarm, before.walkers_states.nodes, had_setback)
        self.walkers.measure(swarm, self.random_state)
        yield Phase.MEASURE

        # 3. Its virtual reward is high if it is both promising and alone.
        self.walkers.score(swarm)
        yield Phase.SCORE

        # 4. The best stay and the others copy them. If none lives, the swarm may go back.
        sources = self.walkers.choose(swarm, self.random_state)
        yield Phase.CLONE
        if swarm.alive.any():
            masks = decisions.while_some_live(swarm, could_go_on, setbacks, self.walkers)
            self.search.explain(swarm, masks)
            self.population = swarm.take(sources)
            survivors = self.population.take(_distinct_rows(self.population))
            self.route.advance(survivors, self.memory.idle)
        elif could_go_on.any():
            self.population = self._rewind_or_accept(swarm, could_go_on, setbacks)
        else:
            self.population = self._rewind_or_start_over(swarm)
        self._teach_the_model(swarm, gains)

    def dead_end(self) -> StopReason | None:
        reason = super().dead_end()
        if reason is not None and self._is_outscored(self.population):
            return StopReason.FINISHED
        return reason

    def steer(self, **settings: float) -> None:
        super().steer(**settings)
        if "n_walkers" in settings:
            self._size_follows_budget = False

    def take_in(self, migrants: Population) -> None:
        """Follow the best migrant if it is ahead: it has scored more, and faster.

        The others are left out, as walkers are compared fairly only at equal times.
        """
        sign = self.search.sign
        self.search.consider(migrants, migrants.alive)
        if (sign * migrants.walkers_states.scores > 0).any():
            self._has_gained = True
        leader = richest(self.population, self.population.alive, sign)
        if leader is not None:
            own = line_of(self.population, leader, sign)
            if not _is_ahead(line_of(migrants, 0, sign), own):
                return
        self.population = migrants.take([0])
        self.memory.idle = False
        self.route.advance(self.population, idle=False)

    def _settings(self) -> dict[str, Any]:
        settings = super()._settings()
        if self._size_follows_budget:
            settings["n_walkers"] = None
        return settings

    # Around each move.

    def _spread(self, swarm: Population) -> Population:
        """Copy the living in turn, the best first, until the swarm has this epoch's size."""
        parents = _distinct_rows(swarm)
        size = self.n_walkers
        if self._size_follows_budget:
            now = int(swarm.walkers_states.episode_frames[parents].max())
            size = self.route.affordable_walkers(now, self.search.frames_left)
            self._smallest_size = min(self._smallest_size, size)
        if isinstance(self.walkers, FrugalWalkers):
            self.walkers.target_size = size
        if self._size_follows_budget and isinstance(self.model, SiblingModel):
            if self.memory.idle:  # Two siblings are enough to tell when actions matter again.
                size = min(size, 2 * len(parents))
            elif self.model.n_actions:  # Any more would repeat a move.
                size = min(size, self.model.n_actions * len(parents))
        return swarm.take(parents[np.arange(size) % len(parents)])

    def _setbacks(self, before: Population, swarm: Population, gains: Array) -> Setbacks:
        """Count the gains and penalties of a move, and return its setbacks."""
        if (gains > 0).any():
            self._has_gained = True
        self._moves += swarm.n
        self._penalties += int(np.count_nonzero(gains < 0))
        are_rare = self._penalties <= self.tuning.rare_penalties * self._moves
        # A function's reward is its value at a point, and no penalty.
        return setbacks_of(before, swarm, gains, are_rare and self.env.scoring.path_matters)

    def _teach_the_model(self, swarm: Population, gains: Array) -> None:
        if isinstance(self.model, SiblingModel):
            self.model.failures = self.route.failures
            self.model.losses = self.route.losses
            self.model.is_refining = self._best_before_attempt is not None
            self.model.reinforce(swarm, gains > 0)

    # When all have died.

    def _rewind_or_accept(
        self, swarm: Population, could_go_on: Array, setbacks: Setbacks
    ) -> Population:
        """Return the walkers to go on from after a setback for all, which some could survive."""
        self.memory.idle = False
        revived = swarm.take(could_go_on)
        merits = self.search.sign * revived.walkers_states.scores
        revived.env_states.update(oobs=False)
        revived.walkers_states.update(virtual_rewards=relativize(merits))
        self.route.note_setback(revived, float(merits.max()))

        # Going back for a life does not pay: the frames score more if they go into playing on.
        costs_a_life = setbacks.lost_life[could_go_on].any()
        if not costs_a_life and self.route.can_rewind_for_a_penalty:
            self.search.explain(swarm, {decisions.REWOUND_FOR_POINTS: True})
            return self.route.rewind(revived, self.random_state)

        accepted = self.route.accept_setback()
        decision = decisions.PLAYED_ON if accepted is revived else decisions.EARLIER_TRY
        self.search.explain(swarm, {decision: could_go_on, decisions.LEFT_BEHIND: True})
        return accepted

    def _rewind_or_start_over(self, dead: Population) -> Population:
        """Return the walkers to go on from when none can play on; the dead, to end the search."""
        self.memory.idle = False
        lost = self._is_lost(dead) and not self._is_outscored(dead)
        has_stalled = self._has_stalled(dead)

        # A lost game may be saved by playing its last moves differently.
        if lost and not has_stalled and self.route.can_rewind:
            self.search.explain(dead, {decisions.REWOUND: True})
            return self.route.rewind(dead, self.random_state)

        # Otherwise this attempt is over, and the next one branches off the best, further back.
        self.search.explain(dead, {self._why_attempt_ends(dead): True})
        improved = self.best_reward != self._best_before_attempt
        is_worth_another = self._is_worth_another_attempt(dead, improved, lost)
        self._best_before_attempt = self.best_reward
        self._smallest_size = self.tuning.max_walkers
        if not is_worth_another:
            return dead
        if improved:
            self.route.keep_as_best()
        share = 1.0
        if not improved and not lost:  # Playing it all again has not helped, so keep some of it.
            share = self.random_state.uniform(*self.tuning.replayed_share)
        end = self._peak.time if has_stalled else time_of(self.search.best)
        return self.route.start_over(end, self.search.frames_left, lost, share)

    def _why_attempt_ends(self, dead: Population) -> Decision:
        if self._has_stalled(dead):
            return decisions.STALLED
        if self._is_outscored(dead):
            return decisions.OUTSCORED
        if self._is_lost(dead):
            return decisions.TOO_DEEP
        return decisions.EPISODE_OVER

    def _is_lost(self, dead: Population) -> bool:
        """Whether better play might have gone on past the point where these walkers stopped."""
        states = dead.env_states
        # An Atari game without lives ends by its clock or its score, whatever the last moves.
        is_time_up = "lives" in states and not self.route.has_lives and states.terminals.any()
        return not (is_time_up or states.truncations.any())

    def _is_worth_another_attempt(self, dead: Population, improved: bool, lost: bool) -> bool:
        if self.options.max_frames is None:  # Nothing else would end the search, so ask for more.
            return improved and lost
        # If the largest swarm plays the whole episode anew and only ties, that is likely the most.
        ties = not improved and (dead.walkers_states.scores == self.best_reward).any()
        was_largest = self._smallest_size == self.tuning.max_walkers
        return not (ties and was_largest and self.route.is_from_start)

    # Giving up an attempt.

    def _give_up_if_hopeless(self, swarm: Population) -> bool:
        """Return whether this attempt ends here, although its walkers could play on."""
        merits = self.search.sign * swarm.walkers_states.scores
        self._peak.observe(float(merits.max()), time_of(swarm))
        if self._has_stalled(swarm):
            self.search.settle(swarm)  # Else any later line that lasts longer could replace it.
            return True
        return self._is_outscored(swarm)

    def _has_stalled(self, swarm: Population) -> bool:
        """Whether the swarm seems set to spend the whole budget on staying alive, with no gain."""
        has_no_end = self.route.has_lives and self.options.max_episode_frames is None
        has_budget = self.options.max_frames is not None
        return has_no_end and has_budget and self._peak.is_long_past(time_of(swarm))

    def _is_outscored(self, swarm: Population) -> bool:
        """Whether no walker can catch up with the best line any more.

        That is known if the best line has finished, every walker is already behind it, and no
        move so far has had a positive reward.
        """
        if self._has_gained or self._best_before_attempt is None:
            return False
        if not self.search.best.env_states.terminals[0]:
            return False
        sign = self.search.sign
        return bool((sign * swarm.walkers_states.scores < sign * self.best_reward).all())


def _distinct_rows(swarm: Population) -> Array:
    """Return a row for each set of copies among the living, highest virtual reward first."""
    living = np.flatnonzero(swarm.alive)
    _, firsts = np.unique(swarm.walkers_states.nodes[living], return_index=True)
    return best_first(swarm, living[firsts])


def _is_ahead(rival: Line, own: Line) -> bool:
    is_richer = rival.merit > own.merit
    is_faster = rival.merit * own.frames > own.merit * rival.frames
    # Where playing costs points, a line can be richer just because it is shorter.
    is_fair = rival.merit > 0 or rival.frames >= own.frames
    return is_richer and is_faster and is_fair
