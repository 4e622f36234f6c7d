"""Playing whole plans for a controller, without a snapshot after each move.

None of these lines can become a result, so they need few of a search's books. On a quick
simulator, those would cost as much as the steps.
"""

from typing import Any

import numpy as np

from swarm_viz.runs.searches.lines import TaskSearch
from swarm_viz.swarm.decisions import UNEXPLAINED
from swarm_viz.swarm.outcomes import Outcome
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.states import Array, StatesEnv, unchecked
from swarm_viz.tasks.simulated import SimulatorEnv
from swarm_viz.tasks.simulators.batches import detached


def can_imagine(search: TaskSearch) -> bool:
    """Whether plans from the start of a new search need nothing that only `Search.move` does."""
    needs_books = "action_masks" in search.best.env_states or search.limits.shaping
    return isinstance(search.env, SimulatorEnv) and not needs_books


def imagine(search: TaskSearch, root: Population, actions: Array, dt: int) -> tuple[Array, Array]:
    """Play `(n, moves, ...)` actions from one walker, each for `dt` steps.

    Returns:
        What each plan gains, and whether it loses a life or meets NaN or infinity.
    """
    env = search.env
    assert isinstance(env, SimulatorEnv)
    n, length = actions.shape[:2]
    played = _play_plans(env, root.env_states, actions, dt)
    plans, depths, rewards, frames, lives, oobs, truncations, stated = map(
        np.array, zip(*played, strict=True)
    )
    search.spend(int(frames.sum()) + n * env.frames_per_restore)

    # The tree gets the moves all the same, so that the futures can be drawn.
    parents = np.where(depths == 0, 0, np.arange(len(played)))
    fields = {"rewards": rewards, "frames": frames}
    is_lost = np.zeros(n, bool)
    if "lives" in root.env_states:
        fields["lives"] = lives
        is_lost[plans[lives < root.env_states.lives[0]]] = True
    earlier = {k: np.append(root.env_states[k], v)[parents] for k, v in fields.items()}
    fields |= {"oobs": oobs, "truncations": truncations, "stated_outcomes": stated}
    before = unchecked(StatesEnv, len(played), earlier)
    after = unchecked(StatesEnv, len(played), fields)
    outcomes = search.scoring.outcomes(before, after, search.sign)
    outcomes[~np.isfinite(rewards)] = Outcome.INVALID

    totals = np.zeros((2, n, length))
    totals[:, plans, depths] = rewards, frames
    scores, times = totals.cumsum(axis=2)
    moves = {
        "parent": parents,
        "action": actions[plans, depths],
        "dt": frames.clip(1, dt),
        "frames": frames,
        "reward": rewards,
        "score": scores[plans, depths],
        "episode_frames": times[plans, depths].astype(int),
        "outcome": outcomes,
        "decision": np.full(len(played), UNEXPLAINED, np.int32),
    }
    search.graft(root, moves, {})

    gains = search.sign * scores[:, -1]
    return np.where(np.isfinite(gains), gains, 0), is_lost | ~np.isfinite(gains)


def _play_plans(
    env: SimulatorEnv, root: StatesEnv, actions: Array, dt: int
) -> list[tuple[Any, ...]]:
    """Play each plan until it ends the episode or loses a life.

    Returns:
        For each move: its plan, depth, reward, frames and lives, whether it ended the episode,
        whether a cap did that, and how the task says that it ended.
    """
    simulator = env.simulator
    state = root.states[0]
    has_lives = "lives" in root
    first_lives = int(root.lives[0]) if has_lives else 0
    played = []
    for index, plan in enumerate(actions.tolist() if actions.ndim == 2 else actions.copy()):
        simulator.set_state(state if simulator.exact else detached(state))
        if not simulator.clone_seeds:
            simulator.reseed(int(env.random_state.integers(2**32)))
        for depth, action in enumerate(plan):
            _, reward, terminated, truncated, info = simulator.hold(action, dt)
            lives = info["lives"] if has_lives else 0
            is_over = terminated or truncated
            stated = env.ending(info) if terminated else 0
            played.append(
                (
                    index,
                    depth,
                    reward,
                    info["frames"],
                    lives,
                    is_over,
                    is_over and not terminated,
                    stated,
                )
            )
            if is_over or lives < first_lives:
                break
    return played
