"""Confirming the score of a line by playing it again, and looking for the luck in it."""

import numpy as np

from swarm_viz.runs.observers.final_check import FinalCheck
from swarm_viz.runs.replays.luck import rests_on_luck
from swarm_viz.runs.replays.replay import ReplayError, moves_of, same_score
from swarm_viz.runs.searches.lines import TaskSearch
from swarm_viz.swarm.stored import is_built_in
from swarm_viz.tasks.simulators.base import Simulator
from swarm_viz.tasks.simulators.playing import play_line


class FinalReplay(FinalCheck):
    """Plays the best line from its start. If it turns out otherwise, the run holds the replay."""

    def confirm(self, is_interrupted: bool) -> None:
        planner = self._runner.planner
        simulator = planner.search.env.simulator
        assert simulator is not None
        problem = self._replay(planner.search, simulator)
        self._runner.findings["confirmed"] = True
        self._runner.findings["foresaw_luck"] = planner._foresaw_luck()
        if problem is not None:
            causes = _causes(type(planner), simulator)
            raise ReplayError(f"This plan does not replay: {problem}. {causes}")

    def _replay(self, search: TaskSearch, simulator: Simulator) -> str | None:
        """Play the best line. If it turns out otherwise, note how, and say so."""
        line = search.trajectory()
        search.origin.enter(simulator)
        points = []
        frames = []
        terminated = truncated = False
        for played in play_line(simulator, moves_of(line)):
            points.append(played.points)
            frames.append(played.info["frames"])
            terminated = played.terminated
            truncated = played.truncated

        score = float(sum(points))
        is_over = terminated or truncated
        end = search.best.env_states
        is_capped = bool(search.limits.max_episode_frames and end.truncations[0])
        name = search.env.name
        if not same_score(score, search.best_reward):
            problem = f"it scores {score!r} in {name}, not {search.best_reward!r}"
        elif len(points) < len(line) or (is_over != end.terminals[0] and not is_capped):
            problem = f"its episode in {name} {'ends' if is_over else 'does not end'}"
        else:
            return None

        replayed = line.head(len(points))
        self._runner.findings.update(
            best_reward=score,
            trajectory=replayed.assign(frames=frames, reward=points, score=np.cumsum(points)),
            terminated=terminated,
            truncated=not terminated and (truncated or is_capped),
        )
        return problem


def _causes(planner: type, simulator: Simulator) -> str:
    causes = []
    if is_built_in(planner) or not simulator.exact:
        causes.append(
            "The simulator's state leaves something out; check_simulator(env, steps=10_000) may "
            "say what."
        )
    if not is_built_in(planner):
        causes.append(f"Check that {planner.__name__} changes no walker's state or score itself.")
    return " ".join(causes)


def has_foreseen_luck(search: TaskSearch, plays_online: bool) -> bool:
    """Return False only if it is shown that the best line rests on no luck that the search saw."""
    simulator = search.env.simulator
    if simulator is None:
        return False
    # A swarm keeps its luckiest line, even if it cannot foresee the luck of a move.
    is_reseeded = plays_online and not simulator.clone_seeds
    try:
        return rests_on_luck(simulator, search.trajectory(), search.origin, is_reseeded)
    except Exception:  # Under other luck, the env may refuse an action that was allowed.
        return True
