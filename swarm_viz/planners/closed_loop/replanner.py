"""Asking a planner for one action after another, each from the real world's present state."""

import warnings
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
import pandas as pd

from swarm_viz.core.states import Array
from swarm_viz.planners.base import Planner
from swarm_viz.runs.luck import can_reseed, depends_on_luck, keeps_luck
from swarm_viz.runs.origin import Origin
from swarm_viz.simulators.atari.game import AtariEnvironment
from swarm_viz.simulators.base import Simulator, mask_of
from swarm_viz.simulators.batched import BatchedSimulator
from swarm_viz.simulators.batches import detached, start_episode
from swarm_viz.simulators.gym.given import skip_idle_wrappers
from swarm_viz.simulators.gym.layers import has_unknown_wrapper
from swarm_viz.simulators.gym.simulator import GymEnvironment
from swarm_viz.simulators.mirror import Mirror
from swarm_viz.simulators.validation import SnapshotCheck, check_state

_PROBE_STEPS, _PROBE_EPISODES = 50, 3


def hide_luck(model: Simulator) -> bool:
    """If a model has chance, give each of its moves new luck. Return whether none is foreseen."""
    if isinstance(model, GymEnvironment) and model.snapshots == "replay":
        raise ValueError(
            f"{model.name} is restored by playing its episode again, so a controller can neither "
            "read its state nor hide its luck. Use sv.plan, or give it get_state and set_state."
        )
    probes = [_random_line(model, seed) for seed in range(_PROBE_EPISODES)]
    if not any(depends_on_luck(model, *probe) for probe in probes):
        return True
    if isinstance(model, BatchedSimulator):  # Each search reseeds it, which renews only its draws.
        if model.draws:
            return True
        problem = "keeps its chance in its States. Draw from self.random_state in step"
    elif can_reseed(model):
        model.clone_seeds = model.unwrapped.clone_seeds = False
        model._hides_all_luck = True
        if not any(keeps_luck(model, line, origin, model.reseed) for line, origin, _ in probes):
            return True
        problem = "draws luck that its observations hide. Draw it in step, from self.np_random"
        if not isinstance(model, GymEnvironment):
            problem = "draws luck that reseed(seed) leaves as it is. Draw it anew there"
    else:
        problem = "has chance in its state and no method reseed(seed). Write that method"
    warnings.warn(
        f"{model.name} {problem}; or else the controller foresees the real world's luck.",
        stacklevel=3,
    )
    return False


def _random_line(model: Simulator, seed: int) -> tuple[pd.DataFrame, Origin, Array]:
    """Return a stretch of random play, where it begins, and its last observation."""
    dice, origin = SnapshotCheck(model, seed), Origin(seed)
    origin.enter(model)
    info: Mapping[str, Any] = model.start_info
    actions: list[Any] = []
    points, is_over = [], False
    while len(actions) < _PROBE_STEPS and not is_over:
        actions.append(dice.draw_action(mask_of(model.action_space, info)))
        seen, _, terminated, truncated, info = model.hold(detached(actions[-1]), 1)
        points.append(info["points"])
        is_over = terminated or truncated
    line = pd.DataFrame({"action": actions, "dt": 1, "reward": points})
    return line, origin, np.array(model.encode(seen))


class Replanner:
    """Puts a planner's model into the real state, and gets the next action from its search.

    Attributes:
        planner: The planner. Its limits are those of one action's search.
        model: The simulator that it plans on.
    """

    def __init__(self, planner: Planner, model: Simulator) -> None:
        self.planner, self.model, self._has_checked_a_state = planner, model, False
        # With known layers alone, the model's wrappers need not match the real env's.
        if isinstance(model, GymEnvironment) and not has_unknown_wrapper(model.env):
            skip_idle_wrappers(model.env)
        self._mirror: Mirror | None = None
        self._stand_in: Any = None

    def begin(self, seed: int) -> None:
        """Forget earlier searches."""
        # With the real env's seed, the model could draw the very luck that awaits the real env.
        seed = int(np.random.SeedSequence(seed).generate_state(1)[0])
        self.planner.configure(seed=seed).start_search(for_a_controller=True)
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

    def decide(self, observation: Any, info: Mapping[str, Any]) -> Any:
        """Search from the model's present state, and return the action to play there."""
        planner, model = self.planner, self.model
        if info.get("episode_over"):
            raise ValueError(f"The episode of {model.name} is over; reset it before acting.")
        # The state that was read may hold the real world's generator.
        if model.clone_seeds and can_reseed(model):
            model._reseed_fully(int(planner.random_state.integers(2**32)))
        seen = self._stand_in if observation is None else observation
        root = planner.search.env._walker_here(seen, info)
        planner.search.start_again_at(root, is_seen=observation is not None)
        action: Array = planner.search.env.as_played(np.asarray(planner.replan())[None])[0]
        return action.item() if action.ndim == 0 else action
