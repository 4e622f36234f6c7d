"""A small neural network in NumPy. A library for this would outweigh the whole package."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from swarm_viz.planners.control.tuning import ControlTuning
from swarm_viz.swarm.stateful import Stateful
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.stored import stored

_blas = cache(ThreadpoolController)


def on_one_thread() -> AbstractContextManager[Any]:
    """Keep BLAS to one thread, so that no result depends on the number of cores."""
    limit: AbstractContextManager[Any] = _blas().limit(limits=1, user_api="blas")
    return limit


@stored("Network", state="_weights _means _squares _steps")
class Network(Stateful):
    """Two hidden layers of rectified units beside a linear map, trained by Adam.

    It gives 0 for every input until it has been trained.
    """

    def __init__(
        self, inputs: int, outputs: int, random_state: np.random.Generator, tuning: ControlTuning
    ) -> None:
        self._tuning = tuning
        hidden = tuning.hidden_units
        normal = random_state.standard_normal
        into_first = normal((inputs, hidden)) / np.sqrt(inputs)
        first_bias = normal(hidden) / 2
        into_second = normal((hidden, hidden)) / np.sqrt(hidden)
        second_bias = np.zeros(hidden)
        into_output = np.zeros((hidden, outputs))
        linear = np.zeros((inputs, outputs))
        bias = np.zeros(outputs)
        weights = into_first, first_bias, into_second, second_bias, into_output, linear, bias
        self._weights = [array.astype(np.float32) for array in weights]
        # Adam's running means of the gradients and of their squares.
        self._means = [np.zeros_like(array) for array in self._weights]
        self._squares = [np.zeros_like(array) for array in self._weights]
        self._steps = 0

    def predict(self, inputs: Array) -> Array:
        """Return the `(n, outputs)` outputs for `(n, inputs)` floats of single precision."""
        _, _, outputs = self._layers(inputs)
        return outputs

    def train(self, inputs: Array, targets: Array, rate: float, weights: Any = 1.0) -> None:
        """Take one step down the mean of the squared errors, each times its `(n, 1)` weight."""
        _, _, into_second, _, into_output, _, _ = self._weights
        first, second, outputs = self._layers(inputs)
        errors = (weights * (outputs - targets) / len(inputs)).astype(np.float32)
        second_errors = errors @ into_output.T * (second > 0)
        first_errors = second_errors @ into_second.T * (first > 0)
        gradients = [  # In the order of the weights.
            inputs.T @ first_errors,
            first_errors.sum(axis=0),
            first.T @ second_errors,
            second_errors.sum(axis=0),
            second.T @ errors,
            inputs.T @ errors,
            errors.sum(axis=0),
        ]
        self._adam_step(gradients, rate)

    def rescale(self, factor: Array, offset: Array) -> None:
        """Make it give `factor * output + offset` from now on."""
        *_, into_output, linear, bias = self._weights
        into_output *= factor
        linear *= factor
        bias *= factor
        bias += offset

    def _layers(self, inputs: Array) -> tuple[Array, Array, Array]:
        into_first, first_bias, into_second, second_bias, into_output, linear, bias = self._weights
        first = np.maximum(inputs @ into_first + first_bias, 0)
        second = np.maximum(first @ into_second + second_bias, 0)
        outputs = second @ into_output + inputs @ linear + bias
        return first, second, outputs

    def _adam_step(self, gradients: list[Array], rate: float) -> None:
        momentum = self._tuning.momentum
        squares_momentum = self._tuning.squares_momentum
        self._steps += 1
        # The running means begin at 0, which this corrects for.
        rate *= (1 - squares_momentum**self._steps) ** 0.5 / (1 - momentum**self._steps)
        for array, mean, square, gradient in zip(
            self._weights, self._means, self._squares, gradients, strict=True
        ):
            # The tiny terms keep idle units' averages from turning subnormal, which is slow.
            mean += (1 - momentum) * (gradient - mean) + 1e-20
            square += (1 - squares_momentum) * (gradient * gradient - square) + 1e-18
            array -= rate * mean / np.sqrt(square)
