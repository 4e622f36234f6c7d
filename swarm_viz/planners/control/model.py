"""The moves of the control swarm's walkers."""

from typing import Any

import numpy as np

from swarm_viz.planners.control.foresight import Foresight
from swarm_viz.planners.control.temper import BOLD
from swarm_viz.planners.models.efforts import EffortScale
from swarm_viz.planners.models.vectors import VectorModel
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.states import States, StatesEnv, StatesModel
from swarm_viz.swarm.stored import stored

SMOOTHNESS = 0.7  # The correlation between a smooth walker's noise in one move and the next.
SHORTEST_HOLD, LONGEST_HOLD, MOVES_A_SECOND = 2, 8, 40


@stored(
    "GuidedNoise",
    state="foresight",
    constants=lambda: (SMOOTHNESS, SHORTEST_HOLD, LONGEST_HOLD, MOVES_A_SECOND),
    uses=(Foresight,),
)
class GuidedNoise(VectorModel):
    """Plays what has done well in such a state before, with noise.

    The noise of the last walkers changes slowly, so that they keep pushing one way, as swinging
    up needs. That of the others is new at each move, as a quick gait needs.

    Attributes:
        foresight: What the search has learnt. The planner sets it.
        temper: The planner's present settings.
    """

    _not_saved = frozenset({"temper"})
    foresight: Foresight
    temper = BOLD

    def sample(
        self, env_states: StatesEnv, batch_size: int, model_states: StatesModel, **kwargs: Any
    ) -> States:
        walkers = Population(env_states, model_states, kwargs["walkers_states"])
        usual = self.foresight.efforts(walkers)
        wobble = self.random_state.standard_normal(usual.shape)
        if "wobble" in model_states:
            smooth = slice(round((1 - self.temper.smooth_share) * batch_size), None)
            fresh = np.sqrt(1 - SMOOTHNESS**2) * wobble[smooth]
            wobble[smooth] = SMOOTHNESS * model_states.wobble[smooth] + fresh
        efforts = usual + self.temper.noise * self.foresight.noise * wobble
        actions = EffortScale(self._space()).actions(efforts)
        energy = ((efforts.clip(-1, 1) - usual.clip(-1, 1)) ** 2).sum(axis=1)  # Of the noise.
        moves = StatesModel(batch_size, actions=actions, dt=self._hold)
        return moves.update(efforts=efforts, wobble=wobble, energy=energy)

    @property
    def _hold(self) -> int:
        speed = getattr(self.env.simulator or self.env, "frames_per_second", 0)
        usual = np.clip(speed / MOVES_A_SECOND, SHORTEST_HOLD, LONGEST_HOLD)
        return max(round((self.env.usual_hold or usual) / self.env.frames_per_step), 1)
