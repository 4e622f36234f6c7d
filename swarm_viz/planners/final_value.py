"""Evaluating the best point of a function's search once more, on its own."""

import warnings

from swarm_viz.envs.function import Function
from swarm_viz.envs.objective import is_close
from swarm_viz.search.search import Search

_DRAWS = 8  # A function that fails now and then may well do so twice.


class FinalValue:
    """The last step of a function's search. Making it pays for the evaluation in advance."""

    def __init__(self, search: Search) -> None:
        env = search.env
        is_affordable = search.frames > 0 and search.frames_left > 0
        self._evaluates = isinstance(env, Function) and not env.exact and is_affordable
        search.frames += self._evaluates

    def confirm(self, search: Search) -> None:
        """Evaluate the best point alone."""
        if self._evaluates and (doubt := self._of_value(search)) is not None:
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
