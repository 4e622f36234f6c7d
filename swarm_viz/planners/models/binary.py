"""Models for vectors of bits: a function's points, or a simulator's MultiBinary actions."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from swarm_viz.planners.models.base import Critic
from swarm_viz.planners.models.discrete import as_bits
from swarm_viz.planners.models.vectors import VectorModel
from swarm_viz.swarm.checks import describe, whole_number
from swarm_viz.swarm.states import Array, States, StatesEnv, StatesModel
from swarm_viz.swarm.stored import stored
from swarm_viz.swarm.walkers import one_per_walker
from swarm_viz.tasks.functions.bounds import Bounds

MAX_BITS = 1_000_000


class BinaryModel(VectorModel):
    """A model of bits. On a function it also draws the first points, so that they are legal."""

    def bind(self, env: Any, random_state: np.random.Generator) -> None:
        super().bind(env, random_state)
        self._space()
        if self._on_function:
            env.sampler = self._draw

    @abstractmethod
    def _draw(self, n: int) -> Array:
        """Return `n` random legal vectors."""

    def _space(self) -> Any:
        space = getattr(self.env, "action_space", None)
        box = self.env.bounds if self._on_function else space
        if isinstance(box, Bounds | spaces.Box) and np.isin([box.low, box.high], (0, 1)).all():
            return space
        if isinstance(space, spaces.MultiBinary):
            return space
        raise TypeError(
            f"{describe(self)} needs MultiBinary actions, or a Function on "
            f"Bounds(high=1, low=0, shape=n_bits, dtype=int); got {box}."
        )

    def _edges(self) -> tuple[Array, Array]:
        space = self._space()
        if isinstance(space, spaces.MultiBinary):
            return np.zeros(space.shape), np.ones(space.shape)
        return super()._edges()


@stored("BinarySwap", state="n_swaps")
class BinarySwap(BinaryModel):
    """Flips some bits of each walker's point, or of its last action.

    Args:
        env: The environment to act in. A planner fills it in if it is left out.
        n_swaps: How many different bits to flip.
        critic: Its score is `dt`, the number of steps for which an action is held.
    """

    def __init__(self, env: Any = None, *, n_swaps: int = 1, critic: Critic | None = None) -> None:
        super().__init__(env, critic=critic)
        self.n_swaps = whole_number("n_swaps", n_swaps, 1, MAX_BITS)

    def sample(
        self, env_states: StatesEnv, batch_size: int, model_states: StatesModel, **kwargs: Any
    ) -> States:
        low, high = self._edges()
        free = np.flatnonzero(low < high)
        if self.n_swaps > len(free):
            raise ValueError(
                f"n_swaps must be at most {len(free)}, the bits that are free; got {self.n_swaps}."
            )
        bits = self._vectors(env_states, model_states).reshape(batch_size, -1)
        # Each free bit draws a lot, and those with the lowest are flipped.
        lots = self.random_state.random((batch_size, len(free)))
        lowest = np.argpartition(lots, self.n_swaps - 1, axis=1)[:, : self.n_swaps]
        chosen = free[lowest]
        rows = np.arange(batch_size)[:, None]
        bits[rows, chosen] = 1 - bits[rows, chosen]
        return self._aim(bits.reshape(batch_size, *low.shape), env_states)

    def _draw(self, n: int) -> Array:
        low, high = (edge.astype(int) for edge in self._edges())
        return self.random_state.integers(low, high, (n, *low.shape), endpoint=True)


@dataclass(frozen=True)
class OneHotTuning:
    """How long `OneHotGroups` looks for a vector that its constraint allows."""

    redraws: int = 100
    """For one move. Then the walker stays."""
    first_draws: int = 100_000
    """For the first vectors. Then it gives up."""


@stored("OneHotGroups", state="constraint forced _sizes _starts _free", tuning=OneHotTuning)
class OneHotGroups(BinaryModel):
    """For a vector made of named groups with one set bit each: redraws one group per move.

    Args:
        groups: In the vector's order, each group's name and its size, or its options' labels.
        env: The environment to act in. A planner fills it in if it is left out.
        forced: `(n_bits,)` booleans: the bits that are always set. Their groups never change.
        constraint: Takes `(n, n_bits)` vectors and gives `(n,)` booleans: true for those that
            are allowed. A refused move is drawn again, up to 100 times; then the walker stays.
        critic: Its score is `dt`, the number of steps for which an action is held.

    Attributes:
        bounds: The box of these vectors, for a `Function`.

    Examples:
        >>> model = OneHotGroups({"colour": ["red", "blue"], "layers": 3})
        >>> model.decode([0, 1, 0, 0, 1])
        {'colour': 'blue', 'layers': 2}
    """

    tuning = OneHotTuning()
    _not_saved = frozenset({"groups"})  # Labels can be any object.

    def __init__(
        self,
        groups: Mapping[str, int | Sequence[Any]],
        env: Any = None,
        *,
        forced: ArrayLike | None = None,
        constraint: Callable[[Array], ArrayLike] | None = None,
        critic: Critic | None = None,
    ) -> None:
        super().__init__(env, critic=critic)
        if not isinstance(groups, Mapping) or not groups:
            raise TypeError(f"groups must be like {{'colour': 3, 'size': 2}}, got {groups!r}.")
        if constraint is not None and not callable(constraint):
            raise TypeError(f"constraint must be a function, got {constraint!r}.")
        self.groups = {name: _labels(name, options) for name, options in groups.items()}
        self._sizes = np.array([len(labels) for labels in self.groups.values()])
        self._starts = np.cumsum(self._sizes) - self._sizes
        n_bits = int(self._sizes.sum())
        self.bounds = Bounds(high=1, low=0, shape=n_bits, dtype=np.int64)
        self.constraint = constraint
        self.forced = np.zeros(n_bits, bool) if forced is None else as_bits("forced", forced)
        self._check_shape("forced", self.forced.shape)
        counts = self._per_group(self.forced)
        if counts.max() > 1:
            raise ValueError(
                f"forced sets {counts.max()} bits of the group {list(groups)[counts.argmax()]!r}; "
                "set at most one."
            )
        self._free = np.flatnonzero((counts == 0) & (self._sizes > 1))

    def bind(self, env: Any, random_state: np.random.Generator) -> None:
        super().bind(env, random_state)
        self._check_shape(env.name, self._space().shape)

    def decode(self, vector: ArrayLike) -> dict[str, Any]:
        """Return the option that a vector picks in each group: its label, or its index."""
        bits = as_bits("The vector", vector)
        self._check_shape("The vector", bits.shape)
        if (self._per_group(bits) != 1).any():
            raise ValueError(f"The vector must have one set bit in each group, got {vector!r}.")
        picks = zip(self.groups.items(), self._picks(bits), strict=True)
        return {name: labels[pick] for (name, labels), pick in picks}

    def sample(
        self, env_states: StatesEnv, batch_size: int, model_states: StatesModel, **kwargs: Any
    ) -> States:
        bits = self._vectors(env_states, model_states).astype(np.int64)
        # A simulator's walkers begin without a last action.
        is_one_hot = (self._per_group(bits) == 1).all(axis=1)
        has_forced_bits = (bits >= self.forced).all(axis=1)
        unset = ~(is_one_hot & has_forced_bits)
        if unset.any():
            bits[unset] = self._draw(int(unset.sum()))
        waiting = np.flatnonzero(~unset)
        for _ in range(self.tuning.redraws):
            if len(waiting) == 0 or len(self._free) == 0:
                break
            tried = self._one_group_redrawn(bits[waiting])
            allowed = self._allowed(tried)
            bits[waiting[allowed]] = tried[allowed]
            waiting = waiting[~allowed]
        return self._aim(bits, env_states)

    def _one_group_redrawn(self, bits: Array) -> Array:
        picks = self._picks(bits)
        rows = np.arange(len(bits))
        group = self.random_state.choice(self._free, len(bits))
        size = self._sizes[group]
        picks[rows, group] = (picks[rows, group] + self.random_state.integers(1, size)) % size
        return self._bits(picks)

    def _draw(self, n: int) -> Array:
        fixed = self._picks(self.forced)
        first_draws = self.tuning.first_draws
        size = max(n, self.tuning.redraws)
        for _ in range(max(first_draws // size, 1)):
            picks = np.tile(fixed, (size, 1))
            picks[:, self._free] = self.random_state.integers(
                self._sizes[self._free], size=(size, len(self._free))
            )
            bits = self._bits(picks)
            legal = bits[self._allowed(bits)]
            if len(legal):
                return np.asarray(legal[np.arange(n) % len(legal)])
        raise ValueError(
            f"constraint refused about {first_draws:,} random vectors in a row. Loosen it, or "
            "fix some choices with `forced`."
        )

    def _allowed(self, bits: Array) -> Array:
        if self.constraint is None:
            return np.ones(len(bits), bool)
        return one_per_walker("constraint", self.constraint(bits.copy()), len(bits)) > 0

    def _per_group(self, values: Array) -> Array:
        return np.asarray(np.add.reduceat(values, self._starts, axis=-1, dtype=np.int64))

    def _picks(self, bits: Array) -> Array:
        """Return the place of the set bit within each group."""
        places = np.arange(len(self.forced)) - np.repeat(self._starts, self._sizes)
        return self._per_group(bits * places)

    def _bits(self, picks: Array) -> Array:
        bits = np.zeros((len(picks), len(self.forced)), np.int64)
        np.put_along_axis(bits, picks + self._starts, 1, axis=1)
        return bits

    def _check_shape(self, owner: str, shape: tuple[int, ...]) -> None:
        if shape != self.bounds.shape:
            raise ValueError(
                f"{owner} needs a bit for each option of each group: expected shape "
                f"{self.bounds.shape}, found {shape}."
            )


def _labels(name: str, options: Any) -> Sequence[Any]:
    if isinstance(options, list | tuple | range) or np.ndim(options) == 1:
        whole_number(f"The size of the group {name!r}", len(options), 1, MAX_BITS)
        return list(options)
    return range(whole_number(f"The size of the group {name!r}", options, 1, MAX_BITS))
