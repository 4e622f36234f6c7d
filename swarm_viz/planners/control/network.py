"""A small neural network in NumPy. A library for this would outweigh the whole package."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from swarm_viz.swarm.stateful import Stateful
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.stored import stored

HIDDEN = 64
MOMENTUM, SQUARES_MOMENTUM = 0.9, 0.99

_blas = cache(ThreadpoolController)


def on_one_thread() -> AbstractContextManager[Any]:
    """Keep BLAS to one thread, so that no result depends on the number of cores."""
    limit: AbstractContextManager[Any] = _blas().limit(limits=1, user_api="blas")
    return limit


@stored(
    "Network",
    state="_weights _means _squares _steps",
    constants=lambda: (HIDDEN, MOMENTUM, SQUARES_MOMENTUM),
)
class Network(Stateful):
    """Two hidden layers of rectified units beside a linear map, trained by Adam.

    It gives 0 for every input until it has been trained.
    """

    def __init__(self, inputs: int, outputs: int, random_state: np.random.Generator) -> None:
        normal = random_state.standard_normal
        first = [normal((inputs, HIDDEN)) / np.sqrt(inputs), normal(HIDDEN) / 2]
        second = [normal((HIDDEN, HIDDEN)) / np.sqrt(HIDDEN), np.zeros(HIDDEN)]
        last = [np.zeros((HIDDEN, outputs)), np.zeros((inputs, outputs)), np.zeros(outputs)]
        self._weights = [array.astype(np.float32) for array in (*first, *second, *last)]
        self._means = [np.zeros_like(array) for array in self._weights]
        self._squares = [np.zeros_like(array) for array in self._weights]
        self._steps = 0

    def predict(self, inputs: Array) -> Array:
        """Return the `(n, outputs)` outputs for `(n, inputs)` floats of single precision."""
        return self._layers(inputs)[-1]

    def train(self, inputs: Array, targets: Array, rate: float, weights: Any = 1.0) -> None:
        """Take one step down the mean of the squared errors, each times its `(n, 1)` weight."""
        first, second, outputs = self._layers(inputs)
        errors = (weights * (outputs - targets) / len(inputs)).astype(np.float32)
        second_errors = errors @ self._weights[4].T * (second > 0)
        first_errors = second_errors @ self._weights[2].T * (first > 0)
        gradients = [
            *(inputs.T @ first_errors, first_errors.sum(axis=0)),
            *(first.T @ second_errors, second_errors.sum(axis=0)),
            *(second.T @ errors, inputs.T @ errors, errors.sum(axis=0)),
        ]
        self._steps += 1
        rate *= (1 - SQUARES_MOMENTUM**self._steps) ** 0.5 / (1 - MOMENTUM**self._steps)
        for array, mean, square, gradient in zip(
            self._weights, self._means, self._squares, gradients, strict=True
        ):
            # The tiny terms keep idle units' averages from turning subnormal, which is slow.
            mean += (1 - MOMENTUM) * (gradient - mean) + 1e-20
            square += (1 - SQUARES_MOMENTUM) * (gradient * gradient - square) + 1e-18
            array -= rate * mean / np.sqrt(square)

    def rescale(self, factor: Array, offset: Array) -> None:
        """Make it give `factor * output + offset` from now on."""
        for array in self._weights[4:]:
            array *= factor
        self._weights[6] += offset

    def _layers(self, inputs: Array) -> tuple[Array, Array, Array]:
        into_first, first_bias, into_second, second_bias, out, linear, bias = self._weights
        first = np.maximum(inputs @ into_first + first_bias, 0)
        second = np.maximum(first @ into_second + second_bias, 0)
        return first, second, second @ out + inputs @ linear + bias
