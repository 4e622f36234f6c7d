"""What the control swarm can do with a walker after its move, and why."""

import numpy as np

from swarm_viz.swarm.decisions import Decision
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.states import Array

# While the attempt goes on.
REPLACED = Decision("cloned", "it could not go on")
CLONED = Decision("cloned", "it was not among the elite")
ELITE = Decision("stayed", "it was among the elite, whose virtual rewards are the highest")
SCOUT = Decision("stayed", "it was a scout, and chance spared it")

# For all walkers at once.
REWOUND = Decision("rewound", "all fell, which other moves may avoid")
TOO_DEEP = Decision("dropped", "all fell, and rewinds had not helped")
EPISODE_OVER = Decision(
    "dropped", "its attempt had played as far as the episode, or the horizon, goes"
)
REHEARSAL_OVER = Decision("dropped", "its rehearsal had spent its frames")


def while_some_live(
    swarm: Population, sources: Array, elite: Array
) -> dict[Decision, Array | bool]:
    """Return the masks for `Search.explain`, given the rows that walkers copy and the elite's."""
    is_elite = np.zeros(swarm.n, bool)
    is_elite[elite] = True
    return {
        REPLACED: ~swarm.alive,
        CLONED: sources != np.arange(swarm.n),
        ELITE: is_elite,
        SCOUT: True,
    }
