"""Worlds that cost almost nothing, in which the package's own time shows."""

import gymnasium
import numpy as np

import swarm_viz as sv

# The constants of Barto, Sutton and Anderson (1983), as Gymnasium has them.
GRAVITY, POLE_MASS, TOTAL_MASS, HALF_POLE, FORCE, TICK = 9.8, 0.1, 1.1, 0.5, 10.0, 0.02
TRACK, TILT, STEPS = 2.4, np.radians(12), 500


class BatchedCartPole(sv.Environment):
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, batch_size=1):
        states = self.random_state.uniform(-0.05, 0.05, (batch_size, 4))
        return sv.StatesEnv(batch_size, states=states, steps=np.zeros(batch_size, int))

    def step(self, model_states, env_states):
        _, speed, angle, spin = env_states.states.T
        sin, cos, lever = np.sin(angle), np.cos(angle), POLE_MASS * HALF_POLE / TOTAL_MASS
        shove = (2 * model_states.actions - 1) * FORCE / TOTAL_MASS + lever * spin**2 * sin
        turn = (GRAVITY * sin - cos * shove) / (HALF_POLE * 4 / 3 - lever * cos**2)
        rates = np.stack([speed, shove - lever * turn * cos, spin, turn], axis=1)
        states, steps = env_states.states + TICK * rates, env_states.steps + 1
        return sv.StatesEnv(
            len(states),
            states=states,
            steps=steps,
            rewards=np.ones(len(states)),
            terminals=(np.abs(states[:, 0]) > TRACK) | (np.abs(states[:, 2]) > TILT),
            truncations=steps >= STEPS,
        )


class Walk(sv.Simulator):
    """An endless line, on which a step to the right pays 1 and one to the left costs 1."""

    action_space = gymnasium.spaces.Discrete(2)

    def restart(self, seed):
        self.place = 0
        return np.zeros(1)

    def advance(self, action):
        self.place += 2 * action - 1
        return np.array([float(self.place)]), 2.0 * action - 1, False, False, {}

    def get_state(self):
        return self.place

    def set_state(self, state):
        self.place = state

    def render(self):
        picture = np.zeros((210, 160, 3), np.uint8)
        picture[100:110, self.place % 150 :][:, :10] = 255
        return picture
