"""The moves of the control swarm's walkers."""

from typing import Any

import numpy as np

from swarm_viz.planners.control.foresight import Foresight
from swarm_viz.planners.control.tuning import ControlTuning
from swarm_viz.planners.models.efforts import EffortScale
from swarm_viz.planners.models.vectors import VectorModel
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.states import Array, States, StatesEnv, StatesModel
from swarm_viz.swarm.stored import stored


@stored("GuidedNoise", state="foresight", uses=(Foresight,))
class GuidedNoise(VectorModel):
    """Plays what has done well in such a state before, with noise.

    The noise of the last walkers changes slowly, so that they keep pushing one way, as swinging
    up needs. That of the others is new at each move, as a quick gait needs.

    Each move keeps three fields for `Foresight`. Its `efforts` are the action on a scale from -1
    to 1, its `wobble` is the noise at a standard deviation of 1, and its `energy` is the squared
    size of the noise that was really played.

    Attributes:
        foresight: What the search has learnt. The planner sets it, and the next two.
        tuning: The planner's.
        profile: The planner's present one.
    """

    foresight: Foresight
    tuning = ControlTuning()
    profile = tuning.bold

    def sample(
        self, env_states: StatesEnv, batch_size: int, model_states: StatesModel, **kwargs: Any
    ) -> States:
        walkers = Population(env_states, model_states, kwargs["walkers_states"])
        learnt = self.foresight.efforts(walkers)
        wobble = self._standard_noise(learnt.shape, model_states)
        efforts = learnt + self.profile.noise * self.foresight.noise * wobble
        played_noise = efforts.clip(-1, 1) - learnt.clip(-1, 1)
        actions = EffortScale(self._space()).actions(efforts)
        moves = StatesModel(batch_size, actions=actions, dt=self._hold)
        return moves.update(efforts=efforts, wobble=wobble, energy=(played_noise**2).sum(axis=1))

    def _standard_noise(self, shape: tuple[int, ...], last: StatesModel) -> Array:
        """Return standard normal noise, which for the smooth walkers is much like their last."""
        noise = self.random_state.standard_normal(shape)
        if "wobble" in last:
            smoothness = self.tuning.smoothness
            first_smooth = round((1 - self.profile.smooth_share) * len(noise))
            fresh = np.sqrt(1 - smoothness**2) * noise[first_smooth:]
            noise[first_smooth:] = smoothness * last.wobble[first_smooth:] + fresh
        return noise

    @property
    def _hold(self) -> int:
        frames = self.env.usual_hold
        if not frames:
            tuning = self.tuning
            speed = getattr(self.env.simulator or self.env, "frames_per_second", 0)
            frames = speed / tuning.moves_per_second
            frames = min(max(frames, tuning.shortest_hold), tuning.longest_hold)
        steps: int = round(frames / self.env.frames_per_step)
        return max(steps, 1)
