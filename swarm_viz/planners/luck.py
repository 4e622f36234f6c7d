"""Whether the result of a search rests on luck that it could foresee."""

from swarm_viz.runs.replays.luck import rests_on_luck
from swarm_viz.swarm.search import Search


def has_foreseen_luck(search: Search, plays_online: bool) -> bool:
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
