"""Turning an episode that a user's own loop played into a `Run`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from ale_py.env import AtariEnv as AleEnv

from swarm_viz.planners.base import Planner
from swarm_viz.runs.identity import fingerprint_of
from swarm_viz.runs.run import Run
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.reports import StopReason
from swarm_viz.swarm.stored import tag_of
from swarm_viz.tasks.gym.copies import Env, copier_of
from swarm_viz.tasks.gym.given import without_recorders, without_watchers
from swarm_viz.tasks.gym.simulator import GymEnvironment
from swarm_viz.tasks.mirror import Mirror
from swarm_viz.tasks.simulators.base import GivenStart, Step
from swarm_viz.tasks.simulators.differences import difference

_REMEDY = "Let the controller play the episode itself, with run()."


class Episode:
    """The actions that a controller has given. Their rewards come from a copy of the real env.

    Args:
        env: The real env, if that is a Gymnasium env.
    """

    def __init__(self, env: Env | None) -> None:
        self._moves: list[tuple[Any, int, float]] = []
        self._twin: GymEnvironment | None = None
        if env is None:
            return
        real = without_watchers(env)
        # The luck of ale-py's own env is in no state, so its episodes do not replay.
        is_exact = not isinstance(real.unwrapped, AleEnv) and without_recorders(real) is real
        if is_exact and (copier := copier_of(real)):
            twin = copier()
            if twin.unwrapped.render_mode == "human":  # Only the real env has a window.
                twin.unwrapped.render_mode = None
            self._twin = GymEnvironment(twin, snapshots="copy")
            self._mirror = Mirror(real, self._twin)
            self._first = self._last = self._present_state()
            # A run that begins at a seeded reset can be evaluated from other starts.
            seed = real.unwrapped.np_random_seed
            if seed >= 0 and not _differ(self._twin.reset(seed)[0], self._first):
                self._twin.given_start = GivenStart(seed)
                self._first = None

    def add(self, action: Any, frames: int, seconds: float) -> None:
        """Note the action for the real env's present state, and what finding it has cost."""
        if self._twin is not None:
            self._moves.append((np.array(action), frames, seconds))
            self._last = self._present_state()

    def last_info(self) -> Mapping[str, Any] | None:
        """Return the info of the real env's last step, if that was the last action given."""
        if self._twin is None or not self._moves:
            return None
        present = self._present_state()
        step = self._last_step(self._twin)
        return None if _differ(step.state, present) else step.info

    def has_ended_unseen(self) -> bool:
        """Whether the last action ended an episode, in an env whose resets no time limit shows."""
        if self._twin is None or not self._moves or self._twin.episode_limit is not None:
            return False
        step = self._last_step(self._twin)
        return step.terminated or step.truncated

    def as_run(self, controller: Planner) -> Run:
        """Play the actions again in the copy, and return that as the controller's run."""
        if self._twin is None:
            raise ValueError(
                "A run must replay, so act must get a Gymnasium env that can be copied with its "
                f"luck. {_REMEDY}"
            )
        if not self._moves:
            raise RuntimeError("This controller has no result yet; call act() or run() first.")
        options = {"start": self._first, "track": controller.options.track, "workers": 1}
        scripted = _ScriptedPlanner(
            self._twin, minimize=controller.minimize, seed=controller.seed, **options
        )
        scripted.moves = self._moves
        run = scripted.run()
        if len(run.history) < len(self._moves) or _differ(scripted.state, self._last):
            raise ValueError(
                f"The controller's actions do not lead to where {run.name} was at the last act: "
                "it was reset, changed or given other actions, or played past its end; or a "
                f"wrapper notes something like the time. Call reset() after a change. {_REMEDY}"
            )
        history = run.history.assign(seconds=np.cumsum([move[2] for move in self._moves]))
        settings = controller.settings | {"seed": controller.seed}
        return replace(
            run,
            planner=tag_of(controller),
            seed=controller.seed,
            settings=settings,
            history=history,
            fingerprint=fingerprint_of(controller),
            foresaw_luck=controller._foresaw_luck(),
        )

    def _last_step(self, twin: GymEnvironment) -> Step:
        return twin.step(self._moves[-1][0][()], self._last)

    def _present_state(self) -> Any:
        assert self._twin is not None
        self._mirror.update()
        return self._twin.get_state()


def _differ(state: Any, other: Any) -> bool:
    # The third part of a snapshot is the env's own state.
    return difference("", state[2], other[2]) is not None


class _ScriptedPlanner(Planner):
    """Plays given actions, and counts the frames that their searches spent.

    Attributes:
        moves: An action, its frames and its seconds for each step.
        state: The state before the latest action.
    """

    moves: list[tuple[Any, int, float]]
    _goes_back_to_kept_walkers = False

    def play_epoch(self) -> Population:
        action, frames, _ = self.moves[self.epoch]
        self.state = self.population.env_states.states[0]
        self.search.spend(frames)
        return self.search.move(self.population, [action], 1)

    def dead_end(self) -> StopReason | None:
        return super().dead_end() or (
            StopReason.INTERRUPTED if self.epoch == len(self.moves) else None
        )

    def _foresaw_luck(self) -> bool:
        return False
