"""Asking a planner for one action after another, each from the real world's present state."""

from collections import deque
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from functools import partial
from typing import Any

import gymnasium
import numpy as np

from swarm_viz.planners.base import Planner
from swarm_viz.planners.controller.imagining import can_imagine, imagine
from swarm_viz.planners.controller.search import RecedingSearch
from swarm_viz.planners.controller.value_iteration import SampledValueIteration
from swarm_viz.planners.online.baseline import OnlinePlanner
from swarm_viz.planners.online.hints import Plan, is_allowed
from swarm_viz.runs.observers.recorder import MOVES_OF_A_MOMENT
from swarm_viz.runs.replays.luck import has_luck, steps_draw
from swarm_viz.swarm.observer import LatestMoves
from swarm_viz.swarm.states import Array
from swarm_viz.tasks.atari.game import AtariEnvironment
from swarm_viz.tasks.chance.draws import can_reseed
from swarm_viz.tasks.gym.given import skip_idle_wrappers, without_watchers
from swarm_viz.tasks.gym.layers import has_unknown_wrapper
from swarm_viz.tasks.gym.simulator import GymEnvironment
from swarm_viz.tasks.mirror import Mirror
from swarm_viz.tasks.simulators.base import Simulator
from swarm_viz.tasks.simulators.batched import BatchedSimulator
from swarm_viz.tasks.simulators.batches import detached, start_episode
from swarm_viz.tasks.simulators.validation import check_state, gives_masks


def hide_luck(model: Simulator) -> bool:
    """If a model has chance, give each of its moves new luck. Return whether none is foreseen."""
    if isinstance(model, GymEnvironment) and model.snapshots == "replay":
        raise ValueError(
            f"{model.name} is restored by playing its episode again, so a controller can neither "
            "read its state nor hide its luck. Use sv.plan, or give it get_state and set_state."
        )
    if not (can_reseed(model) and steps_draw(model)):
        return not has_luck(model, is_reseeded=False)
    if not isinstance(model, BatchedSimulator):  # Each search reseeds that, to keep its batches.
        model.clone_seeds = model.unwrapped.clone_seeds = False
        model._hides_all_luck = True
    return not has_luck(model, is_reseeded=True)


def mask_info(env: Any, name: str) -> Mapping[str, Any]:
    """Return an info with the action mask of an env where it stands, or ask its user for one."""
    if isinstance(env, gymnasium.Env):
        with suppress(TypeError, ValueError):
            copy = GymEnvironment(without_watchers(env))
            start = copy.given_start
            seen = copy.observation_and_info()
            if start is not None and start.refusal is None and seen is not None:
                return seen[1]
    raise ValueError(
        f"{name} masks its actions, and which of them are allowed now cannot be told from its "
        "state. Pass its last info, as in controller.act(env, info=info)."
    )


class Replanner:
    """Puts a planner's model into the real state, and gets the next action from its search.

    Attributes:
        planner: The planner. Its limits are those of one action's search.
        model: The simulator that it plans on.
        search: The search behind the last action.
    """

    def __init__(self, planner: Planner, model: Simulator) -> None:
        self.planner = planner
        self.model = model
        self._has_checked_a_state = False
        # With known layers alone, the model's wrappers need not match the real env's.
        if isinstance(model, GymEnvironment) and not has_unknown_wrapper(model.env):
            skip_idle_wrappers(model.env)
        self._mirror: Mirror | None = None
        self._stand_in: Any = None

    def begin(self, seed: int) -> None:
        """Forget earlier searches."""
        # With the real env's seed, the model could draw the very luck that awaits the real env.
        seed = int(np.random.SeedSequence(seed).generate_state(1)[0])
        search = self.planner.configure(seed=seed).new_search(RecedingSearch)
        assert isinstance(search, RecedingSearch)
        self.search = search
        self.planner.begin_search()
        # Planners compare walkers only after a move, so any observation will do at the root.
        self._stand_in = detached(start_episode(self.model, seed)[1])
        self._has_checked_a_state = False

    def mirror_of(self, real: gymnasium.Env[Any, Any]) -> Mirror:
        """Return what copies a real env's state into the model."""
        if self._mirror is None or self._mirror.real is not real:
            self._mirror = Mirror(real, self.model)
        return self._mirror

    def read(self, real: Any) -> tuple[Any, Mapping[str, Any]] | None:
        """Put the model into the state of an env or a simulator, or into a given state.

        Returns:
            The observation and the info there, if they are known.
        """
        if isinstance(real, gymnasium.Env):
            self.mirror_of(real).update()
            is_game = isinstance(self.model, AtariEnvironment)  # It is seen in its state.
            return self.model.observation_and_info() if is_game else None
        if isinstance(real, GymEnvironment):
            self.mirror_of(real.env).update()
            return real.observation_and_info()
        state = real.get_state() if isinstance(real, Simulator) else real
        if not (self._has_checked_a_state or isinstance(self.model, BatchedSimulator)):
            check_state(self.model, state)
            self._has_checked_a_state = True
        self.model.set_state(detached(state))
        return self.model.observation_and_info()

    @property
    def needs_masks(self) -> bool:
        """Whether the model masks its actions, and its states do not hold the masks."""
        return gives_masks(self.model) and not isinstance(self.model, BatchedSimulator)

    def decide(self, observation: Any, info: Mapping[str, Any]) -> Any:
        """Search from the model's present state, and return the action to play there."""
        model = self.model
        if info.get("episode_over"):
            raise ValueError(f"The episode of {model.name} is over; reset it before acting.")
        # The state that was read may hold the real world's generator.
        if model.clone_seeds and can_reseed(model):
            model._reseed_fully(int(self.planner.random_state.integers(2**32)))
        seen = self._stand_in if observation is None else observation
        hint = self.search.rest_of_best_line()
        self.search.start_again(seen, info, is_seen=observation is not None)
        chosen = np.asarray(self._first_action(hint))
        action: Array = self.search.env.as_played(chosen[None])[0]
        return action.item() if action.ndim == 0 else action

    def _first_action(self, hint: Plan) -> Any:
        """Ask a planner that can choose a single action. Let any other search for a whole line."""
        planner = self.planner
        search = self.search
        if isinstance(planner, SampledValueIteration):
            return planner.best_action()
        if isinstance(planner, OnlinePlanner):
            return planner.advise(hint, partial(imagine, search) if can_imagine(search) else None)

        # The rest of the last best line competes with the new search.
        with search.looking_ahead() if planner._plays_online else nullcontext():
            self._play(hint)
        planner.epoch = 0
        planner.population = planner.begin_again()
        planner.history.clear()
        observers = [*planner._own_observers(), LatestMoves(MOVES_OF_A_MOMENT)]
        deque(planner.continue_search(observers), maxlen=0)
        return search.first_action()

    def _play(self, hint: Plan) -> None:
        """Play a line as far as it is allowed, and then one step at random."""
        walker = self.search.start(1)
        for action, dt in hint:
            if not is_allowed(self.search, walker, action):
                break
            walker = self.search.move(walker, [action], dt)
        self.search.move(walker, dt=1)
