"""Checking the result of a search on its own. A doubt is a warning, so that nothing is lost."""

import warnings

from swarm_viz.core.stored import is_built_in
from swarm_viz.planners.final_value import FinalValue
from swarm_viz.runs.replay import replay_line, same_score
from swarm_viz.search.search import Search
from swarm_viz.simulators.gym.simulator import GymEnvironment


class Proof:
    """The last step of a search."""

    def __init__(self, search: Search, planner: type) -> None:
        self._planner, self._value = planner, FinalValue(search)

    def check(self, search: Search) -> None:
        """Evaluate the best point alone, or replay the best line."""
        self._value.confirm(search)
        if (doubt := self._of_line(search)) is not None:
            warnings.warn(doubt, stacklevel=2)

    def _of_line(self, search: Search) -> str | None:
        """Catch the faults that lie beyond the reach of the random play that checks a simulator."""
        simulator, is_ours = search.env.simulator, is_built_in(self._planner)
        # Gymnasium's envs are exact only as long as a new version keeps their attributes.
        is_sure = simulator and simulator.exact and not isinstance(simulator, GymEnvironment)
        if simulator is None or (is_sure and is_ours):
            return None
        score, is_over = replay_line(simulator, search.trajectory(), search.origin)
        end, cap = search.best.env_states, search.options.max_episode_frames
        if not same_score(score, search.best_reward):
            problem = f"it scores {score!r} in {search.env.name}, not {search.best_reward!r}"
        elif is_over != end.terminals[0] and not (cap and end.truncations[0]):
            problem = f"its episode in {search.env.name} {'ends' if is_over else 'does not end'}"
        else:
            return None
        causes = [
            "The simulator's state leaves something out; check_simulator(env, steps=10_000) may "
            "say what."
        ] * (is_ours or not simulator.exact)
        if not is_ours:
            causes.append(
                f"Check that {self._planner.__name__} changes no walker's state or score itself."
            )
        return f"This plan does not replay: {problem}. {' '.join(causes)}"
