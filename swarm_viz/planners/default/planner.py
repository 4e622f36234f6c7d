"""The default planner: a small swarm that spends its frames on playing far."""

from collections.abc import Callable, Iterator
from typing import Any, Unpack

import numpy as np
from gymnasium import spaces

from swarm_viz.planners.default.danger import Danger
from swarm_viz.planners.default.memory import Memory
from swarm_viz.planners.default.model import SiblingModel
from swarm_viz.planners.default.novelty import Novelty
from swarm_viz.planners.default.peak import Peak
from swarm_viz.planners.default.route import MAX_WALKERS, USUAL_WALKERS, Route, time_of
from swarm_viz.planners.default.walkers import FrugalWalkers
from swarm_viz.planners.models.base import Model
from swarm_viz.planners.swarm_base import SwarmBase, SwarmOptions
from swarm_viz.swarm.balance import relativize
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.reports import Phase, StopReason
from swarm_viz.swarm.scoring import line_of, richest
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.stored import stored

# How many moves back the swarm may go at one obstacle, before it accepts the outcome.
DEPTH_FOR_A_PENALTY = 40
DEPTH_FOR_THE_GAME = 160
RARE_PENALTIES = 0.2  # Penalties count as setbacks while at most this share of moves has one.


@stored(
    "FrugalSwarm",
    version=5,
    state="memory route _peak _paced _moves _penalties _narrowest _has_gained _record",
    constants=lambda: (DEPTH_FOR_A_PENALTY, DEPTH_FOR_THE_GAME, RARE_PENALTIES),
    uses=(Memory, Novelty, Danger, Route, Peak),
)
class FrugalSwarm(SwarmBase):
    """The planner behind `plan` and `watch`: a wave that gets much more score from each frame.

    It is as small as it must be for the budget to last the episode. A lost life kills a walker,
    and when all lose the game, the swarm goes back in time and tries again. Frames that are left
    at the end go into further attempts, which branch off the best one.

    Args:
        env: An environment, a simulator or a name, or a function that makes one.
        model: Chooses the moves; or a function that takes the env and gives a model. By default
            copies of a walker take different actions, held for 12 frames in Atari games.
        **options: Those of `Swarm`. Giving or steering `n_walkers` fixes the size, which
            otherwise follows the budget.
    """

    _default_walkers = USUAL_WALKERS
    _narrowest: int  # The smallest size that the budget has forced on this attempt.
    _record: float | None  # The best score when the last attempt ended.

    def __init__(
        self,
        env: Any,
        model: Model | Callable[[Any], Model] | None = None,
        **options: Unpack[SwarmOptions],
    ) -> None:
        options.setdefault("walkers", FrugalWalkers)
        super().__init__(env, model, **options)
        self._paced = options.get("n_walkers") is None and callable(options["walkers"])
        has_simple_actions = isinstance(self.env.action_space, spaces.Discrete | spaces.Box)
        if model is None and has_simple_actions and self.env.scoring.path_matters:
            self.model = SiblingModel(self.env)

    def steer(self, **settings: float) -> None:
        super().steer(**settings)
        self._paced &= "n_walkers" not in settings

    def take_in(self, migrants: Population) -> None:
        """Follow the best migrant if it is ahead: it has scored more, and faster.

        The others are left out, as walkers are compared fairly only at equal times.
        """
        self.search.consider(migrants, migrants.alive)
        sign, swarm = self.search.sign, self.population
        self._has_gained |= bool((sign * migrants.walkers_states.scores > 0).any())
        if (leader := richest(swarm, swarm.alive, sign)) is not None:
            rival, own = line_of(migrants, 0, sign), line_of(swarm, leader, sign)
            is_faster = rival.merit * own.frames > own.merit * rival.frames
            # Where playing costs points, a line can be richer just because it is shorter.
            is_fair = rival.merit > 0 or rival.frames >= own.frames
            if not (rival.merit > own.merit and is_faster and is_fair):
                return
        self.population, self.memory.idle = migrants.take([0]), False
        self.route.advance(self.population, idle=False)

    def play_epoch(self) -> Iterator[Phase]:
        walkers, random_state = self.walkers, self.random_state
        before = self._spread(_distinct(self.population))

        # 1. Every walker plays an action. A lost life or a rare penalty kills it.
        swarm = self.population = self.search.move(before, self.model.predict(before))
        gains = self.search.sign * swarm.env_states.rewards
        hurt = self._setbacks(before, swarm, gains)
        could_go_on = swarm.alive & (not self._give_up_if_hopeless(swarm))
        swarm.env_states.update(oobs=hurt | ~could_go_on)
        yield Phase.MOVE

        # 2. Each measures how novel and how safe its place is, and how far from a better walker.
        self.memory.observe(swarm, before.walkers_states.nodes, hurt)
        walkers.measure(swarm, random_state)
        yield Phase.MEASURE

        # 3. Its virtual reward is high if it is both promising and alone.
        walkers.score(swarm)
        yield Phase.SCORE

        # 4. The best stay and the others copy them. If none lives, the swarm may go back.
        sources = walkers.choose(swarm, random_state)
        yield Phase.CLONE
        if swarm.alive.any():
            self.population = swarm.take(sources)
            self.route.advance(_distinct(self.population), self.memory.idle)
        elif could_go_on.any():
            self.population = self._retry_or_accept(before, swarm, could_go_on)
        else:
            self.population = self._go_back(swarm)
        self._teach_the_model(swarm, gains)

    def _teach_the_model(self, swarm: Population, gains: Array) -> None:
        if isinstance(self.model, SiblingModel):
            self.model.failures, self.model.losses = self.route.failures, self.route.losses
            self.model.is_refining = self._record is not None
            self.model.reinforce(swarm, gains > 0)

    def _spread(self, parents: Population) -> Population:
        """Copy the parents in turn, the best first, until the swarm has this epoch's size."""
        size = self.n_walkers
        if self._paced:
            size = self.route.affordable_walkers(parents, self.search.frames_left)
            self._narrowest = min(self._narrowest, size)
        if isinstance(self.walkers, FrugalWalkers):
            self.walkers.room = size
        if self._paced and isinstance(self.model, SiblingModel):
            moves_each = 2 if self.memory.idle else self.model.n_actions or size
            size = min(size, parents.n * moves_each)
        return parents.take(np.arange(size) % parents.n)

    def _setbacks(self, before: Population, swarm: Population, gains: Array) -> Array:
        """Mark the walkers that have just lost a life, the game, or points that are seldom lost."""
        states = swarm.env_states
        hurt = gains < 0
        self._has_gained |= bool((gains > 0).any())
        self._moves += swarm.n
        self._penalties += int(np.count_nonzero(hurt))
        # A penalty that comes all the time is a running cost, such as -1 a step, and no setback.
        if self._penalties > RARE_PENALTIES * self._moves or not self.env.scoring.path_matters:
            hurt[:] = False
        else:  # An episode that ends without an extra reward was lost, not won.
            hurt |= states.terminals & ~states.truncations & (gains <= np.median(gains))
        if "lives" in states:
            hurt |= states.lives < before.env_states.lives
        return hurt

    def _retry_or_accept(self, before: Population, swarm: Population, rows: Array) -> Population:
        """Return the walkers to go on from after a setback for all, which `rows` could survive."""
        self.memory.idle = False
        route, hurt = self.route, swarm.take(rows)
        states, merits = hurt.env_states, self.search.sign * hurt.walkers_states.scores
        states.update(oobs=False)
        hurt.walkers_states.update(virtual_rewards=relativize(merits))
        route.note_setback(hurt, float(merits.max()))
        costs_a_life = "lives" in states and (states.lives < before.env_states.lives[rows]).any()
        # Going back for a life does not pay: the frames score more if they go into playing on.
        is_worth_a_rewind = not costs_a_life and route.next_rewind <= DEPTH_FOR_A_PENALTY
        if is_worth_a_rewind and route.can_afford_rewind:
            return route.rewind(hurt, self.random_state)
        return route.accept_setback()

    def _go_back(self, swarm: Population) -> Population:
        """Return the walkers to go on from after all have died; the dead, if the search is over."""
        self.memory.idle = False
        lost = self._is_lost(swarm) and not self._is_outscored(swarm)
        is_stranded = self._is_stranded(swarm)

        # A lost game may be saved by playing its last moves differently.
        if lost and not is_stranded and self.route.next_rewind <= DEPTH_FOR_THE_GAME:
            return self.route.rewind(swarm, self.random_state)

        # Otherwise this attempt is over, and the next one branches off the best, further back.
        improved = self.best_reward != self._record
        worth_another = self._is_worth_another_attempt(swarm, improved, lost)
        self._record, self._narrowest = self.best_reward, MAX_WALKERS
        if not worth_another:
            return swarm
        if improved:
            self.route.keep_as_best()
        # If playing it all again has not helped, try keeping some of its beginning.
        share = 1.0 if improved or lost else self.random_state.uniform(0, 1.25)
        end = self._peak.time if is_stranded else time_of(self.search.best)
        return self.route.start_over(end, self.search.frames_left, lost, share)

    def _is_lost(self, dead: Population) -> bool:
        """Whether better play might have gone on past the point where these walkers stopped."""
        states = dead.env_states
        # An Atari game without lives ends by its clock or its score, whatever the last moves.
        is_time_up = "lives" in states and not self.route.has_lives and states.terminals.any()
        return not (is_time_up or states.truncations.any())

    def _is_worth_another_attempt(self, swarm: Population, improved: bool, lost: bool) -> bool:
        if self.options.max_frames is None:  # Nothing else would end the search, so ask for more.
            return improved and lost
        # If the largest swarm plays the whole episode anew and only ties, that is likely the most.
        ties = not improved and (swarm.walkers_states.scores == self.best_reward).any()
        return not (ties and self.route.is_from_start and self._narrowest == MAX_WALKERS)

    def _give_up_if_hopeless(self, swarm: Population) -> bool:
        """Return whether this attempt ends here, although its walkers could play on."""
        merits = self.search.sign * swarm.walkers_states.scores
        self._peak.observe(float(merits.max()), time_of(swarm))
        if is_stranded := self._is_stranded(swarm):
            self.search.settle(swarm)  # Else any later line that lasts longer could replace it.
        return is_stranded or self._is_outscored(swarm)

    def _is_stranded(self, swarm: Population) -> bool:
        """Whether the swarm seems set to spend the whole budget on staying alive, with no gain."""
        has_no_end = self.route.has_lives and self.options.max_episode_frames is None
        has_budget = self.options.max_frames is not None
        return has_no_end and has_budget and self._peak.is_long_past(time_of(swarm))

    def _is_outscored(self, swarm: Population) -> bool:
        """Whether no walker can catch up with the best line any more.

        That is known if the best line has finished, every walker is already behind it, and no
        move so far has had a positive reward.
        """
        best, sign = self.search.best, self.search.sign
        if self._has_gained or self._record is None or not best.env_states.terminals[0]:
            return False
        return bool((sign * swarm.walkers_states.scores < sign * self.best_reward).all())

    def begin(self) -> Population:
        start = super().begin()
        self.memory = Memory(start.env_states.observs)
        self.route = Route([*self.search.earlier_walkers, start], self.options.max_episode_frames)
        self._peak = Peak()
        self._moves = self._penalties = 0
        self._narrowest = MAX_WALKERS
        # The line of a run that this one goes on from shows whether points can be won.
        self._has_gained = bool((self.search.sign * self.search.trajectory()["reward"] > 0).any())
        self._record = None
        if not (self.search.branched_off and self.search.earlier_walkers):
            return start
        # The episode of the run that this one goes on from was the first attempt.
        best, self._record = self.search.best, self.best_reward
        return self.route.start_over(time_of(best), self.search.frames_left, self._is_lost(best), 1)

    def dead_end(self) -> StopReason | None:
        reason = super().dead_end()
        return StopReason.FINISHED if reason and self._is_outscored(self.population) else reason

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | ({"n_walkers": None} if self._paced else {})


def _distinct(swarm: Population) -> Population:
    """Return one of each set of copies among the living, highest virtual reward first."""
    states, living = swarm.walkers_states, np.flatnonzero(swarm.alive)
    rows = living[np.unique(states.nodes[living], return_index=True)[1]]
    return swarm.take(rows[np.argsort(-states.virtual_rewards[rows], kind="stable")])
