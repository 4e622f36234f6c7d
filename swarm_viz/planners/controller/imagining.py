"""Playing whole plans for a controller, without a snapshot after each move.

None of these lines can become a result, so they need few of a search's books. On a quick
simulator, those would cost as much as the steps.
"""

import numpy as np

from swarm_viz.swarm.population import Population
from swarm_viz.swarm.search import Search
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.tree import DIED, GOES_ON
from swarm_viz.tasks.simulated import SimulatorEnv
from swarm_viz.tasks.simulators.batches import detached


def can_imagine(search: Search, root: Population) -> bool:
    """Whether plans from `root` need nothing that only `Search.move` does."""
    needs_books = "action_masks" in root.env_states or search.options.shaping
    return isinstance(search.env, SimulatorEnv) and search.serves_a_controller and not needs_books


def imagine(search: Search, root: Population, actions: Array, dt: int) -> tuple[Array, Array]:
    """Play `(n, moves, ...)` actions from one walker, each for `dt` steps.

    Returns:
        What each plan gains, and whether it loses a life or meets NaN or infinity.
    """
    simulator, (n, length) = search.env.simulator, actions.shape[:2]
    assert simulator is not None
    state = root.env_states.states[0]
    lives = root.env_states.lives[0] if "lives" in root.env_states else None
    rows: list[tuple[int, int, float, int, int]] = []
    is_lost = np.zeros(n, bool)
    for lane, plan in enumerate(actions.tolist() if actions.ndim == 2 else actions.copy()):
        simulator.set_state(state if simulator.exact else detached(state))
        if not simulator.clone_seeds:
            simulator.reseed(int(search.env.random_state.integers(2**32)))
        for depth, action in enumerate(plan):
            _, reward, terminated, truncated, info = simulator.hold(action, dt)
            has_lost = lives is not None and info["lives"] < lives
            ending = DIED if terminated or has_lost else GOES_ON
            rows.append((lane, depth, reward, info["frames"], ending))
            if ending or truncated:
                is_lost[lane] = has_lost
                break
    lanes, depths, rewards, frames, endings = map(np.array, zip(*rows, strict=True))
    search.frames += int(frames.sum()) + n * simulator.frames_per_restore

    # The tree gets the moves all the same, so that the futures can be drawn.
    totals = np.zeros((2, n, length))
    totals[:, lanes, depths] = rewards, frames
    scores, times = totals.cumsum(axis=2)
    moves = {
        "parent": np.where(depths == 0, 0, np.arange(len(rows))),
        "action": actions[lanes, depths],
        "dt": frames.clip(1, dt),
        "frames": frames,
        "reward": rewards,
        "score": scores[lanes, depths],
        "episode_frames": times[lanes, depths].astype(int),
        "ending": endings.astype(np.int8),
    }
    search.tree.graft_tree(int(root.walkers_states.nodes[0]), moves)

    gains = search.sign * scores[:, -1]
    return np.where(np.isfinite(gains), gains, 0), is_lost | ~np.isfinite(gains)
