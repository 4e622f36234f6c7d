"""What the default planner can do with a walker after its move, and why."""

import numpy as np

from swarm_viz.planners.default.setbacks import Setbacks
from swarm_viz.planners.default.walkers import FrugalWalkers
from swarm_viz.swarm.decisions import Decision
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.walkers import Walkers

# While some walkers live.
REPLACED = Decision("cloned", "it could not go on")
LOST_LIFE = Decision("killed", "it lost a life")
LOST_POINTS = Decision("killed", "it lost points, which is rare in this task")
TWIN = Decision("cloned", "a walker of higher rank was just like it")
WAITS = Decision("stayed", "it seemed to be dying, but no safer walker had more points")
SUSPECT = Decision("cloned", "it seemed to be dying")
AMONG_THE_BEST = Decision("stayed", "its virtual reward was among the highest")
AMONG_THE_WORST = Decision("cloned", "its virtual reward was among the lowest")

# When all have had a setback that some could survive.
REWOUND_FOR_POINTS = Decision("rewound", "all had a setback, which other moves may avoid")
PLAYED_ON = Decision("played on", "all had a setback, and going back would not pay")
EARLIER_TRY = Decision("dropped", "all had a setback, and an earlier try had scored more")
LEFT_BEHIND = Decision("dropped", "it could not go on")

# When the attempt cannot go on.
REWOUND = Decision("rewound", "none could go on, and other moves may play further")
STALLED = Decision("dropped", "its attempt had gained nothing for too long")
OUTSCORED = Decision("dropped", "its attempt could not catch up with the best line")
TOO_DEEP = Decision("dropped", "none could go on, and rewinds had not helped")
EPISODE_OVER = Decision(
    "dropped", "its attempt had played as far as the episode, or the horizon, goes"
)


def while_some_live(
    swarm: Population, could_go_on: Array, setbacks: Setbacks, walkers: Walkers
) -> dict[Decision, Array | bool]:
    """Return the masks for `Search.explain`, once `walkers` have chosen whom each one copies."""
    decisions: dict[Decision, Array | bool] = {
        REPLACED: ~could_go_on,
        LOST_LIFE: setbacks.lost_life,
        LOST_POINTS: setbacks.lost_points,
    }
    if not isinstance(walkers, FrugalWalkers):  # Other rules have their own reasons.
        return decisions
    states = swarm.walkers_states
    stays = states.sources == np.arange(swarm.n)
    is_suspect = ~walkers.trusted(swarm)
    return decisions | {
        TWIN: states.distances == 0,
        WAITS: is_suspect & stays,
        SUSPECT: is_suspect,
        AMONG_THE_BEST: stays,
        AMONG_THE_WORST: True,
    }
