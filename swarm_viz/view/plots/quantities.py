"""The per-walker quantities that plots can show."""

from dataclasses import dataclass

import numpy as np

from swarm_viz.planners.control.planner import ControlSwarm
from swarm_viz.planners.default.planner import FrugalSwarm
from swarm_viz.runs.recording import figures_in
from swarm_viz.runs.run import Run
from swarm_viz.swarm.checks import choice, spelling
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.stored import is_built_in
from swarm_viz.view.plots.sources import checked, recording_in, tracked_by
from swarm_viz.view.streams.feed import Feed

# Fields of `StatesWalkers` whose names in plots are singular, or shorter.
_NAMES = {
    **{"cum_rewards": "reward", "scores": "score", "distances": "distance"},
    **{"virtual_rewards": "virtual_reward", "promises": "promise"},
}
_OF_EVERY_PLANNER = ("cum_rewards", "distances", "virtual_rewards", "scores", "episode_frames")
OF_THE_DEFAULT_PLANNER = ("novelty", "danger", "promises")


@dataclass(frozen=True)
class Quantity:
    """A field of the walkers' `StatesWalkers`."""

    field: str

    @property
    def words(self) -> str:
        """What labels call it."""
        return _NAMES.get(self.field, self.field).replace("_", " ")

    def of(self, walkers: Population) -> Array:
        """Return its `(n,)` values. They are NaN until the planner has first worked them out."""
        states = walkers.walkers_states
        return (
            states[self.field].astype(float) if self.field in states else np.full(walkers.n, np.nan)
        )


def quantities_of(source: Feed | Run) -> dict[str, Quantity]:
    """Return by name the quantities that a source is known to have."""
    found = checked(source)
    if isinstance(found, Run):
        own = [name for table in recording_in(found).walkers.values() for name in table]
    else:
        swarm = getattr(found.planner, "_example", found.planner)
        own = list(OF_THE_DEFAULT_PLANNER) if isinstance(swarm, FrugalSwarm) else []
        own += ["foresight", "promises"] * isinstance(swarm, ControlSwarm)
        own += ["island"] * (swarm is not found.planner)
    fields = figures_in([*_OF_EVERY_PLANNER, *own])
    named = {_NAMES.get(field, field): Quantity(field) for field in fields}
    return named | {name: Quantity(name) for name in tracked_by(found)}


def quantity_of(source: Feed | Run, name: str, what: str = "quantity") -> Quantity:
    """Return the quantity with a name. `what` is the argument that gave it."""
    known = quantities_of(source)
    is_unknown = isinstance(name, str) and spelling(name) not in map(spelling, known)
    if is_unknown and isinstance(source, Feed) and _has_users_parts(source):
        return _FieldOfAUser(name.strip())
    return known[choice(what, name, known)]


class _FieldOfAUser(Quantity):
    """A user's planner may set any field, which shows only once it runs."""

    def of(self, walkers: Population) -> Array:
        choice("quantity", self.field, [*_NAMES.values(), *figures_in(walkers.walkers_states)])
        return super().of(walkers)


def _has_users_parts(feed: Feed) -> bool:
    swarm = getattr(feed.planner, "_example", feed.planner)
    return not all(is_built_in(type(part)) for part in (swarm, getattr(swarm, "walkers", swarm)))
