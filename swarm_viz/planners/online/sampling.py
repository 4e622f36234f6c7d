"""What MPPI and CEM share: a plan of a few moves, which they try in many noisy variants."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Unpack

import numpy as np
from gymnasium import spaces

from swarm_viz.planners.models.efforts import EffortScale
from swarm_viz.planners.online.baseline import OnlinePlanner, OnlineTuning
from swarm_viz.planners.online.hints import Imagine, Plan
from swarm_viz.runs.options import PlannerOptions
from swarm_viz.swarm.checks import whole_number
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.states import Array, StatesModel
from swarm_viz.swarm.stored import stored


@dataclass(frozen=True)
class SamplerTuning(OnlineTuning):
    """The numbers that MPPI and CEM share.

    Attributes:
        hold: For how many steps a continuous action is held.
        loss: What a lost life costs. No gain makes up for it.
        noise: The standard deviation of a variant, where 1 is half the width of the actions' box.
    """

    horizon: int = 12
    hold: int = 2
    loss: float = 1e9
    noise: float = 0.5


@stored("PlanSampler", state="hold plan")
class PlanSampler(OnlinePlanner):
    """Improves a plan by simulating variants of it, plays its first move, and keeps the rest.

    `MPPI` lists the options.

    Attributes:
        plan: `(horizon, width)` numbers from -1 to 1. A row is an action, scaled from its box; or
            a preference for each discrete action, of which the highest is played.
    """

    tuning: SamplerTuning = SamplerTuning()
    _imagine: Imagine | None = None
    plan: Array

    def __init__(
        self,
        env: Any,
        *,
        horizon: int | None = None,
        hold: int | None = None,
        search_ratio: float | None = None,
        minimize: bool | None = None,
        **options: Unpack[PlannerOptions],
    ) -> None:
        if "model" in options:
            raise TypeError(f"{type(self).__name__} draws its own moves; leave out `model`.")
        super().__init__(
            env, horizon=horizon, search_ratio=search_ratio, minimize=minimize, **options
        )
        space = self.env.action_space
        if not isinstance(space, spaces.Box | spaces.Discrete):
            raise TypeError(
                f"{type(self).__name__} needs actions that are a Box or Discrete, but those of "
                f"{self.env.name} are {space}. Use the default planner."
            )
        if hold is not None:
            self.hold = whole_number("hold", hold, 1)
        elif self.env.usual_hold is not None:
            self.hold = self._atari_hold
        else:
            self.hold = self.tuning.hold if isinstance(space, spaces.Box) else 1

    def begin(self) -> Population:
        space = self.env.action_space
        width = int(space.n) if isinstance(space, spaces.Discrete) else np.prod(space.shape or ())
        self.plan = np.zeros((self.horizon, int(width)))
        return super().begin()

    def advise(self, hint: Plan, imagine: Imagine | None) -> Any:
        self._imagine = imagine
        self._root = self.search.best  # Nothing has moved yet.
        self._shift(1 / self.hold)
        cost = self.hold * self.env.frames_per_step + self.env.frames_per_restore
        with self.search.looking_ahead():
            best = self._improve(int(self.search.frames_left // cost))
        return self._actions(best[:1], self._root)[0]

    def _decide(self, ratio: float, hint: Plan = ()) -> list[StatesModel]:
        best = self._improve(round(ratio) - 1)  # Playing the move costs one more.
        self._shift(1)
        return [StatesModel(1, actions=self._actions(best[:1], self._root), dt=self.hold)]

    @abstractmethod
    def _improve(self, moves: int) -> Array:
        """Improve `plan` by simulating about this many moves. Return the plan to play."""

    def _shift(self, moves: float) -> None:
        """Move the plan on in time, by at most one move."""
        self.plan = shifted(self.plan, moves)

    def _returns(self, plans: Array) -> Array:
        """Play `(n, horizon, width)` plans from the root, and return what each gains."""
        if self._imagine is not None:
            actions = self._actions(plans.reshape(-1, plans.shape[2]), self._root)
            actions = actions.reshape(*plans.shape[:2], *actions.shape[1:])
            gains, is_lost = self._imagine(self._root, actions, self.hold)
        else:
            walkers = roots = self._root.repeat(0, len(plans))
            for rows in plans.swapaxes(0, 1):
                walkers = self.search.move(walkers, self._actions(rows, walkers), self.hold)
            self.population = walkers
            gains, is_lost = self._gains(roots, walkers)
        return np.asarray(gains - self.tuning.loss * is_lost)

    def _actions(self, rows: Array, walkers: Population) -> Array:
        """Return the action that each of the `(n, width)` rows of plans stands for."""
        space = self.env.action_space
        if not isinstance(space, spaces.Discrete):
            return self._scale.actions(rows)
        if "action_masks" in walkers.env_states:
            rows = np.where(walkers.env_states.action_masks, rows, -np.inf)
        # Preferences that are clipped to the same edge tie, and chance decides among them.
        preferred = (rows + 1e-9 * self.random_state.random(rows.shape)).argmax(axis=1)
        return np.asarray(preferred + space.start)

    @cached_property
    def _scale(self) -> EffortScale:
        assert isinstance(self.env.action_space, spaces.Box)
        return EffortScale(self.env.action_space)

    def _settings(self) -> dict[str, Any]:
        settings = super()._settings() | {"hold": self.hold}
        return {name: value for name, value in settings.items() if name != "model"}


def shifted(plans: Array, moves: float) -> Array:
    """Return `(..., horizon, width)` plans as they look up to one move later.

    Examples:
        >>> shifted(np.array([[0.0], [1.0], [-1.0]]), 0.5).ravel()
        array([ 0.5,  0. , -1. ])
    """
    later = np.concatenate([plans[..., 1:, :], plans[..., -1:, :]], axis=-2)
    return np.asarray(plans + min(moves, 1) * (later - plans))
