"""Letting any callable, such as a trained network, guide the walkers."""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from swarm_viz.planners.models.base import Critic, Model
from swarm_viz.planners.models.continuous import ContinuousUniform
from swarm_viz.planners.models.discrete import DiscreteUniform, Mask, allowed_actions, draw_weighted
from swarm_viz.planners.models.vectors import VectorModel
from swarm_viz.swarm.checks import choice, describe, flag, number
from swarm_viz.swarm.states import Array, States, StatesEnv, StatesModel
from swarm_viz.swarm.stored import stored


class _Advice(NamedTuple):
    """What a policy suggests for each walker.

    Attributes:
        actions: The actions.
        invalid: True where the policy gave NaN or infinity.
        unusable: True where a random action must be played instead.
    """

    actions: Array
    invalid: Array
    unusable: Array


@stored("PolicyModel", state="mask output epsilon temperature noise batched")
class PolicyModel(VectorModel):
    """Plays what a policy suggests, with some random actions so that walkers part ways.

    A walker for which the policy gives NaN dies, and is counted as invalid.

    Args:
        policy: Takes `(n, ...)` observations, as a NumPy array. A PyTorch module is given a
            tensor, and runs without gradients.
        env: The environment to act in. A planner fills it in if it is left out.
        output: What the policy gives: "actions"; or for a Discrete space `(n, n_actions)`
            "probabilities", or "logits", which Q-values can stand for.
        epsilon: The chance that a walker plays a uniformly random action instead.
        temperature: For probabilities and logits: lower is greedier, and 0 plays the likeliest.
        noise: For a Box: the standard deviation of a normal that is added to the actions.
        batched: False for a policy that takes one observation at a time.
        mask: Which actions are allowed; see `DiscreteUniform`. In place of a forbidden action, a
            random allowed one is played.
        critic: Its score is `dt`, the number of steps for which an action is held.
    """

    def __init__(
        self,
        policy: Callable[[Any], Any],
        env: Any = None,
        *,
        output: str = "actions",
        epsilon: float = 0.1,
        temperature: float = 1.0,
        noise: float = 0.0,
        batched: bool = True,
        mask: Mask | None = None,
        critic: Critic | None = None,
    ) -> None:
        super().__init__(env, critic=critic)
        if not callable(policy):
            raise TypeError(
                f"policy, the first argument, must be a function of observations; got {policy!r}."
            )
        self.policy = policy
        self.mask = mask
        self.output = choice("output", output, ["actions", "probabilities", "logits"])
        self.epsilon = number("epsilon", epsilon, 0, 1)
        self.temperature = number("temperature", temperature, 0)
        self.noise = number("noise", noise, 0)
        self.batched = flag("batched", batched)

    def sample(
        self, env_states: StatesEnv, batch_size: int, model_states: StatesModel, **kwargs: Any
    ) -> States:
        space = self.env.action_space
        is_discrete = isinstance(space, spaces.Discrete)
        if not is_discrete and (self.output != "actions" or self.mask is not None):
            raise TypeError(f"Probabilities, logits and masks need Discrete actions, not {space}.")
        at_random = self._blind_model().sample(env_states, batch_size, model_states).actions
        allowed = None
        if is_discrete:
            allowed = allowed_actions(self.mask, env_states, int(space.n))
        explores = self.random_state.random(batch_size) < self.epsilon

        if self.output == "actions":
            actions, invalid, unusable = self._from_actions(env_states.observs, allowed, at_random)
        else:
            actions, invalid, unusable = self._from_scores(env_states.observs, allowed)
        explores |= unusable
        actions[explores] = at_random[explores]
        return StatesModel(batch_size, actions=actions, invalid=invalid)

    def _blind_model(self) -> Model:
        """Return the model that draws the random actions."""
        blind: Model
        if isinstance(self.env.action_space, spaces.Box):
            blind = ContinuousUniform(self.env)
        else:
            blind = DiscreteUniform(self.env, mask=self.mask)
        blind.random_state = self.random_state
        return blind

    def _from_actions(self, observs: Array, allowed: Array | None, at_random: Array) -> _Advice:
        n = len(at_random)
        space = self.env.action_space
        actions = self._ask(observs, at_random.shape)
        invalid = ~np.isfinite(actions).reshape(n, -1).all(axis=1)
        actions[invalid] = at_random[invalid]
        is_box = isinstance(space, spaces.Box)
        actions = self._with_noise(actions) if is_box else self._whole(actions)
        forbidden = np.zeros(n, bool)
        if allowed is not None:
            forbidden = ~allowed[np.arange(n), actions - int(space.start)]
        return _Advice(actions, np.asarray(invalid), forbidden)

    def _from_scores(self, observs: Array, allowed: Array | None) -> _Advice:
        space = self.env.action_space
        logits = self._logits(self._ask(observs, (len(observs), int(space.n))))
        invalid = (np.isnan(logits) | np.isposinf(logits)).any(axis=1)
        if allowed is not None:
            logits[~allowed] = -np.inf
        has_no_choice = invalid | np.isneginf(logits).all(axis=1)
        logits[has_no_choice] = 0
        actions = draw_weighted(self._softmax(logits), self.random_state) + int(space.start)
        return _Advice(actions, np.asarray(invalid), np.asarray(has_no_choice))

    def _ask(self, observs: Array, expected: tuple[int, ...]) -> Array:
        observs = observs.copy()  # The policy may scale them in place.
        if self.batched:
            answer = self._call(observs)
        else:
            answer = np.array([self._call(observ) for observ in observs])
        # Axes of length 1 may be missing or extra.
        if answer.squeeze().shape != tuple(length for length in expected if length != 1):
            raise ValueError(
                f"{describe(self.policy)} must give {self.output} for {len(observs)} observations: "
                f"expected shape {expected}, found {answer.shape}. Check output= and batched=."
            )
        return answer.reshape(expected)

    def _call(self, observs: Array) -> Array:
        torch = sys.modules.get("torch")
        if torch is not None and isinstance(self.policy, torch.nn.Module):
            like = next(self.policy.parameters(), torch.zeros(0))
            with torch.no_grad():
                answer = self.policy(torch.as_tensor(observs).to(like))
        else:
            answer = self.policy(observs)
        if torch is not None and isinstance(answer, torch.Tensor):
            answer = answer.detach().cpu().double().numpy()
        try:
            if answer is not None:
                return np.asarray(answer, dtype=float).copy()
        except (TypeError, ValueError):
            pass
        raise TypeError(
            f"{describe(self.policy)} must return one array of numbers, got {answer!r}."
        )

    def _with_noise(self, actions: Array) -> Array:
        return self._legal(actions + self.random_state.normal(0, self.noise, actions.shape))

    def _whole(self, actions: Array) -> Array:
        space = self.env.action_space
        first = np.asarray(getattr(space, "start", 0), np.int64)
        count = space.n if isinstance(space, spaces.Discrete) else getattr(space, "nvec", 2)
        wrong = (actions != np.rint(actions)) | (actions < first) | (actions >= first + count)
        if wrong.any():
            raise ValueError(
                f"{describe(self.policy)} gave the action {actions[wrong][0]:g}, which is not in "
                f"{space}. If it gives scores, pass output='logits'."
            )
        return actions.astype(np.int64)

    def _logits(self, answer: Array) -> Array:
        if self.output == "logits":
            return answer
        if (answer < 0).any():
            raise ValueError(
                f"{describe(self.policy)} gave the probability {np.nanmin(answer):g}. If it gives "
                "scores, pass output='logits'."
            )
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(answer))

    def _softmax(self, logits: Array) -> Array:
        gaps = logits - logits.max(axis=1, keepdims=True)
        if self.temperature == 0:
            return np.asarray(gaps == 0)
        with np.errstate(over="ignore"):
            return np.asarray(np.exp(gaps / self.temperature))
