"""Checking the result of a search on its own. A doubt is a warning, so that nothing is lost."""

import warnings

from swarm_viz.core.stored import is_built_in
from swarm_viz.envs.function import Function
from swarm_viz.envs.objective import is_close
from swarm_viz.runs.luck import depends_on_luck, keeps_luck
from swarm_viz.runs.replay import replay_line, same_score
from swarm_viz.search.search import Search
from swarm_viz.simulators.gym.simulator import GymEnvironment

_DRAWS = 8  # A function that fails now and then may well do so twice.


def has_foreseen_luck(search: Search, plays_online: bool) -> bool:
    """Whether the best line would turn out otherwise under luck that the search did not see."""
    simulator = search.env.simulator
    if simulator is None:
        return False
    last_seen = search.best.env_states.observs[0]
    try:
        if plays_online and not simulator.clone_seeds:
            return keeps_luck(simulator, search.trajectory(), search.origin, simulator.reseed)
        return depends_on_luck(simulator, search.trajectory(), search.origin, last_seen)
    except Exception:  # Under other luck, the env may refuse an action that was allowed.
        return True


class Proof:
    """The last step of a search. Making it pays in advance for the evaluation that it needs."""

    def __init__(self, search: Search, planner: type) -> None:
        env, self._planner = search.env, planner
        is_affordable = search.frames > 0 and search.frames_left > 0
        self._evaluates = isinstance(env, Function) and not env.exact and is_affordable
        search.frames += self._evaluates

    def check(self, search: Search) -> None:
        """Evaluate the best point alone, or replay the best line."""
        doubt = self._of_value(search) if self._evaluates else self._of_line(search)
        if doubt is not None:
            warnings.warn(doubt, stacklevel=2)

    def _of_value(self, search: Search) -> str | None:
        function, point = search.env, search.scoring.position(search.best)
        if point is None or not isinstance(function, Function):
            return None
        found, own = search.best_reward, function.value_at(point)
        if own == found:
            return None
        problem = f"{function.name} gave {found!r} at the best point, and now gives {own!r} there."
        if is_close(own, found, search.trajectory()["score"].to_numpy()):
            search.correct_best(own)
            return None
        draws = (function.value_at(point) for _ in range(_DRAWS))
        if not function.gets_batches or any(draw != own for draw in draws):
            return f"{problem} It is noisy, so the result is its luckiest value. Average it."
        search.correct_best(own)
        return (
            f"{problem} The run reports the second value, and the search was misled. Each value "
            "must depend on its own point only, and not on the others in a batch."
        )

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
