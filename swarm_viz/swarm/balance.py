"""The maths of Fractal Monte Carlo (Hernández Cerezo and Duran Ballester, arXiv 1803.05049)."""

import numpy as np

from swarm_viz.swarm.states import Array
from swarm_viz.swarm.stored import stored


def relativize(values: Array) -> Array:
    """Reshape `(n,)` values into positive numbers around 1, keeping their order.

    With z the z-score, this is `exp(z)` for z <= 0 and `1 + ln(1 + z)` above. Equal values give
    ones. Values that are not finite take no part and get 0.

    Examples:
        >>> relativize(np.array([0.0, 10.0])).round(3)
        array([0.368, 1.693])
    """
    values = np.asarray(values, dtype=float)
    finite = np.isfinite(values)
    if not finite.all():
        result = np.zeros(values.shape)
        result[finite] = relativize(values[finite])
        return result
    if values.size == 0 or (low := values.min()) == (high := values.max()):
        return np.ones(values.shape)
    z = values / max(abs(low), abs(high))  # So that squares neither overflow nor vanish.
    z -= z.sum() / z.size
    z /= np.sqrt(np.square(z).sum() / z.size)
    return np.asarray(np.exp(np.minimum(z, 0)) + np.log1p(np.maximum(z, 0)))


@stored("l2_distance")
def l2_distance(observs: Array, others: Array) -> Array:
    """Return the `(n,)` Euclidean distances between two `(n, ...)` batches, row by row."""
    # Bytes would wrap around when subtracted.
    dtype = np.result_type(observs.dtype, np.float32)
    gaps = np.subtract(observs, others, dtype=dtype).reshape(len(observs), -1)
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", gaps, gaps)), dtype=float)


def draw_companions(alive: Array, random_state: np.random.Generator) -> Array:
    """Draw a living walker for each of the `(n,)` walkers; any walker, if none lives."""
    living = np.flatnonzero(alive)
    if len(living) in (0, len(alive)):
        return random_state.integers(len(alive), size=len(alive))
    return living[random_state.integers(len(living), size=len(alive))]


def clone_probability(virtual_rewards: Array, companions: Array) -> Array:
    """Return `(v_c - v) / v` for each walker, limited to [0, 1]."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        ratio = (virtual_rewards[companions] - virtual_rewards) / virtual_rewards
    return np.asarray(np.fmin(np.fmax(ratio, 0), 1))  # fmax turns 0/0 into 0.


def draw_sources(
    virtual_rewards: Array, alive: Array, leader: int, random_state: np.random.Generator
) -> Array:
    """Decide who copies whom: `(n,)` indices, in which a walker that stays names itself.

    Dead walkers always copy, and the `leader` never does. If none lives, all stay.
    """
    themselves = np.arange(len(alive))
    if not alive.any():
        return themselves
    companions = draw_companions(alive, random_state)
    copies = random_state.random(len(alive)) < clone_probability(virtual_rewards, companions)
    copies[leader] = False
    return np.where(copies | ~alive, companions, themselves)
