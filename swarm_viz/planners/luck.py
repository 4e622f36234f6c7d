"""Whether the result of a search rests on luck that it could foresee."""

from swarm_viz.runs.luck import depends_on_luck, keeps_luck
from swarm_viz.search.search import Search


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
