"""Model-predictive control with any planner."""

import math
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from swarm_viz.planners.base import Planner
from swarm_viz.planners.choose import as_planner, planner_class
from swarm_viz.planners.controller.episode import Episode
from swarm_viz.planners.controller.replanner import Replanner, hide_luck, mask_info
from swarm_viz.planners.controller.value_iteration import SampledValueIteration, is_tabular
from swarm_viz.planners.default.planner import FrugalSwarm
from swarm_viz.planners.online.base import Choice, Online
from swarm_viz.planners.online.sampling import PlanSampler
from swarm_viz.planners.runner import best_so_far
from swarm_viz.planners.swarm import Swarm
from swarm_viz.runs.observers.final_check import attach_run
from swarm_viz.runs.options import Options
from swarm_viz.runs.run import Run
from swarm_viz.swarm.checks import known_keywords, spelling, whole_number
from swarm_viz.swarm.decisions import Decision
from swarm_viz.swarm.holds import checked_moves
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.reports import Phase, StopReason
from swarm_viz.swarm.stored import stored, tag_of
from swarm_viz.tasks.batched import as_playable
from swarm_viz.tasks.environment import Environment
from swarm_viz.tasks.gym.masks import mask_finder, with_mask
from swarm_viz.tasks.objects.settings import keywords_of
from swarm_viz.tasks.registry import as_environment, copy_environment, is_factory
from swarm_viz.tasks.simulated import SimulatorEnv
from swarm_viz.tasks.simulators.actions import flat_space
from swarm_viz.tasks.simulators.base import Simulator

PLAYED = Decision("played", "the search from the real state chose this action")


@dataclass(frozen=True)
class ControllerTuning:
    """How a controller divides the budget of an action, unless it is given a `horizon`.

    Attributes:
        lines: The horizon is as long as lets the budget pay for this many lines.
        max_horizon: In moves. More frames then go into more lines.
        plan_moves: The moves of a sampled plan. They are few, as each costs a snapshot.
    """

    lines: int = 12
    max_horizon: int = 60
    plan_moves: int = 5


@stored("Controller", tuning=ControllerTuning)
class Controller(Online):
    """Plans, acts in the real env, and plans again, as model-predictive control does.

    Call `act` in your own loop. Or let it play an episode itself: it is a planner whose epoch is
    one action, so `run`, `watch` and `Dashboard` take it.

    Args:
        env: The model to plan on: a name, a Gymnasium env, a simulator or a batched `Environment`.
        frames_per_action: The budget of each search.
        planner: A planner's name or class. By default "mppi" for continuous actions, value
            iteration for a small world of chance, and otherwise the default planner.
        horizon: How many steps to look ahead; by default a twelfth of the budget.
        real_env: The env in which `run` and `watch` play; by default one like the model.
        **options: The seed and limits of the episode (see `PlannerOptions`), and the planner's
            own options.

    Attributes:
        planner: The planner behind each action.
        foresees_luck: Whether the state that it reads may hold luck that a player cannot see,
            such as a shuffled deck. Its runs then have `foresaw_luck`.

    Examples:
        >>> env = gymnasium.make("CartPole-v1")
        >>> _ = env.reset(seed=0)
        >>> controller = Controller("CartPole-v1", frames_per_action=100, seed=0)
        >>> for _ in range(20):
        ...     _ = env.step(controller.act(env))
        >>> controller.result().best_reward
        20.0
    """

    tuning = ControllerTuning()

    def __init__(
        self,
        env: Any,
        *,
        frames_per_action: float = 300,
        planner: str | Callable[..., Planner] | None = None,
        horizon: int | None = None,
        real_env: Any = None,
        **options: Any,
    ) -> None:
        own = {name: options.pop(name) for name in Options.names() if name in options}
        given = as_environment(env)
        is_minimizing = options.get("minimize", given.minimize)
        world = real_env if real_env is not None else env if is_factory(env) else given
        super().__init__(world, minimize=is_minimizing, **own)
        model = self._own_copy(given, env if is_factory(env) else None)
        simulator = as_playable(model).simulator
        if simulator is None or not self.env.scoring.path_matters:
            raise TypeError(f"{model.name} is a function, with no actions to play; use minimize.")
        if self.env.action_space != model.action_space:
            raise ValueError(
                f"real_env has the actions {self.env.action_space}, and the model has "
                f"{model.action_space}. Make them alike."
            )
        least = 2 * model.frames_per_step
        self.frames_per_action = whole_number("frames_per_action", frames_per_action, least)
        self.horizon = self._checked_horizon(horizon, model)
        is_batched = not isinstance(model, SimulatorEnv)
        self._model_steps_observations = is_batched and isinstance(self.env, SimulatorEnv)
        self.foresees_luck = not self._model_steps_observations and not hide_luck(simulator)
        self.planner = self._make_planner(model, simulator, planner, options)
        self._replanner = Replanner(self.planner, simulator)
        self._episode: Episode | None = None

    def act(self, env: Any, observation: Any = None, info: Mapping[str, Any] | None = None) -> Any:
        """Search from the present state, and return the action to play. `env` is not moved.

        Args:
            env: The real Gymnasium env or simulator; or a state of the model.
            observation: What the env last gave. Gymnasium cannot be asked for it, and planners
                that learn do better with it.
            info: The env's last info, for its `action_mask`. Without it the mask is worked out,
                and `act` raises an error where that cannot be done.
        """
        try:
            return self._replanner.model.own_action(self._act(env, observation, info))
        except BaseException as error:
            attach_run(error, None if self._episode is None else best_so_far(self))
            raise

    def _act(self, env: Any, observation: Any, info: Mapping[str, Any] | None) -> Any:
        replanner = self._replanner
        started = time.perf_counter()
        mirror = replanner.mirror_of(env) if isinstance(env, gymnasium.Env) else None
        is_at_a_start = mirror is not None and mirror.is_at_a_start
        if self._episode is None or is_at_a_start or self._episode.has_ended_unseen():
            self.seed = self._choose_seed(None)
            replanner.begin(self.seed)
            self._episode = Episode(None if mirror is None else mirror.real)
        seen, own_info = replanner.read(env) or (None, None)
        is_told = info is not None or own_info is not None
        if mirror is not None and (finder := mask_finder(env)) is not None:
            info = with_mask(finder, observation, info or {})
            is_told = "action_mask" in info
        if not is_told and replanner.needs_masks:
            info = self._episode.last_info() or mask_info(env, self.env.name)
        observation = seen if observation is None else observation
        action = replanner.decide(observation, {**(own_info or {}), **(info or {})})
        self._episode.add(action, self.planner.frames, time.perf_counter() - started)
        return action

    def reset(self) -> None:
        """Begin a new episode at the next `act`. The end of an episode does that too."""
        self._episode = None

    def result(self) -> Run:
        """Return the last episode, or as much of it as has been played, by `act` or by `run`."""
        return super().result() if self._episode is None else self._episode.as_run(self)

    def begin(self) -> Population:
        if self.options.checkpoint is not None:
            raise ValueError("A Controller keeps no checkpoint; leave it out, and save its run.")
        self._episode = None
        self._replanner.begin(self.seed)
        return self.search.start(1)

    def play_epoch(self) -> Iterator[Phase]:
        yield from super().play_epoch()
        yield Phase.MOVE  # Its report shows the real walker after its step.

    def _look_ahead(self) -> Generator[Phase, None, Choice]:
        """Plan from the real state, in the model. Only the plan's first step is played."""
        here = self.population
        real = self._real
        real.set_state(real.state_of(here.env_states, 0))
        state = here.env_states.observs[0] if self._model_steps_observations else real
        observation, info = self._replanner.read(state) or (None, {})
        if "action_masks" in here.env_states:
            info = {**info, "action_mask": here.env_states.action_masks[0]}
        action = self._replanner.decide(observation, info)
        self.search.spend(self.planner.frames)
        self._show_futures(here)
        yield from ()  # The model's walkers are not this search's, so it shows no phase of theirs.
        return Choice(here, [checked_moves(here, [action], 1)], PLAYED)

    def dead_end(self) -> StopReason | None:
        cost = self.frames_per_action + self.env.frames_per_step + self.env.frames_per_restore
        return super().dead_end() or (
            StopReason.MAX_FRAMES if self.search.frames_left < cost else None
        )

    @property
    def progress(self) -> float | None:
        limit = self.options.max_episode_frames or getattr(self.env.simulator, "episode_limit", 0)
        played = self.population.walkers_states.episode_frames[0] if self.epoch else 0
        return max(super().progress or 0, played / limit) if limit else super().progress

    @property
    def _real(self) -> Simulator:
        assert self.search.env.simulator is not None
        return self.search.env.simulator

    def _foresaw_luck(self) -> bool:
        return self.foresees_luck

    def _show_futures(self, here: Population) -> None:
        """Hang the lines that were imagined on the real line, so that views can draw them."""
        lines = self.planner.search.tree
        states = here.walkers_states
        if len(lines) == 1:
            return
        moves = {name: column[1:] for name, column in lines.columns.items()}
        moves["score"] = moves["score"] + states.scores[0]
        moves["episode_frames"] = moves["episode_frames"] + states.episode_frames[0]
        # Views play them in the real env, where they need not gain what they did in the model.
        moves["reward"] = np.full(len(lines) - 1, np.nan)
        noise = moves.pop("noise", np.zeros(len(lines) - 1, int))
        if not self._real.clone_seeds:
            moves["noise"] = noise
        self.search.graft(here, moves, self.planner.search.legend)

    def _checked_horizon(self, given: int | None, model: Environment) -> int:
        step = model.frames_per_step
        if given is None:
            hold = max((model.usual_hold or 1) // step, 1)
            affordable = self.frames_per_action // (self.tuning.lines * step)
            given = int(np.clip(affordable, 1, self.tuning.max_horizon * hold))
        horizon = whole_number("horizon", given, 1)
        if horizon * step > self.frames_per_action // 2:
            raise ValueError(
                f"horizon={horizon} needs at least {2 * horizon * step:,} frames_per_action, got "
                f"{self.frames_per_action:,}. Shorten it, or raise those."
            )
        return horizon

    def _own_copy(self, env: Environment, factory: Callable[[], Any] | None) -> Environment:
        """Return the model. A batched one keeps no state, and its user may go on training it."""
        if not isinstance(env, SimulatorEnv):
            return env
        if (copy := copy_environment(env, factory)) is env:
            raise TypeError(
                f"{env.name} cannot be copied, so planning would move the real env. Pass a "
                "function that makes one, as in sv.Controller(lambda: ...)."
            )
        return copy

    def _make_planner(
        self, model: Environment, simulator: Simulator, planner: Any, options: dict[str, Any]
    ) -> Planner:
        if planner is None:
            planner = _default_planner(simulator)
        is_named = isinstance(planner, str) and spelling(planner) != "default"
        kind = planner_class(planner) if is_named else planner
        if isinstance(kind, type | str):
            theirs = keywords_of(kind if isinstance(kind, type) else FrugalSwarm)
            known_keywords(
                "Controller", options, {*keywords_of(Controller), *theirs, *Options.names()}
            )
        options |= {"track": self.options.track, "shaping": self.options.shaping}
        options["max_frames"] = self.frames_per_action
        if isinstance(kind, type) and issubclass(kind, PlanSampler):
            needs_holds = isinstance(model.action_space, spaces.Box) or model.usual_hold
            longest = math.ceil(self.horizon / self.tuning.plan_moves)
            hold = options.setdefault("hold", longest if needs_holds else 1)
            options["horizon"] = max(self.horizon // whole_number("hold", hold, 1), 1)
        elif kind is not SampledValueIteration:
            options["max_episode_frames"] = self.horizon * model.frames_per_step
        # A classic swarm of the usual size would spend the budget on the first few steps.
        if isinstance(kind, type) and issubclass(kind, Swarm):
            options.setdefault("n_walkers", self.frames_per_action // options["max_episode_frames"])
        made = as_planner(model, kind, **options)
        if hasattr(made, "island_history"):
            raise TypeError("A Controller's searches are too short for islands; pass one swarm.")
        return made

    def _settings(self) -> dict[str, Any]:
        own = {"frames_per_action": self.frames_per_action, "horizon": self.horizon}
        inner = self.planner.settings
        kept = {f"planner.{k}": v for k, v in inner.items() if k not in Options.names()}
        return super()._settings() | own | {"planner": tag_of(self.planner)} | kept

    def _start_workers(self) -> None:
        self.planner.configure(workers=self.options.workers)._start_workers()

    def _stop_workers(self) -> None:
        self.planner._stop_workers()


def _default_planner(model: Simulator) -> str | type[Planner]:
    actions = flat_space(model.action_space)
    if isinstance(actions, spaces.Box):
        return "mppi"
    is_small = is_tabular(model.observation_space) and isinstance(actions, spaces.Discrete)
    return SampledValueIteration if is_small and not model.clone_seeds else "default"
