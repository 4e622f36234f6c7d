"""Two ways to bring a Gymnasium env back to an earlier moment."""

import pickle
import secrets
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from swarm_viz.tasks.gym.copies import Env
from swarm_viz.tasks.gym.layers import keepers_for
from swarm_viz.tasks.gym.masks import mask_finder, masked
from swarm_viz.tasks.objects.kinds import seed_in_place
from swarm_viz.tasks.simulators.global_luck import luck_of_its_own

# A seed and the actions since, pickled so that arrays can be hashed and compared. A seed of
# -1 is unknown, and a lower one stands for the place at which an env was handed over.
History = tuple[int, tuple[bytes, ...]]

# Each walker that does not clone goes on in its own env, so this many walkers replay little.
_MAX_SPARE_ENVS = 128


class CopyingDriver:
    """Restores an env from copies of its layers' attributes."""

    def __init__(self, env: Env) -> None:
        self.env = env
        self._keepers = keepers_for(env)
        self._masks = mask_finder(env)
        self.exact = all(keeper.exact for keeper in self._keepers)
        self.plain = all(keeper.plain for keeper in self._keepers)

    def reset(self, seed: int | None) -> Any:
        return masked(self._masks, self.env.reset(seed=seed))

    @property
    def step(self) -> Callable[[Any], Any]:
        if self._masks is None:
            return self.env.step
        return lambda action: masked(self._masks, self.env.step(action))

    def reseed(self, seed: int) -> None:
        seed_in_place(self.env.np_random, seed)

    def save(self) -> Any:
        return tuple([keeper.save() for keeper in self._keepers])

    def save_beside(self, later: Env) -> Any:
        """Like `save`, without the set-up that is the same in `later`. It may hold secrets."""
        pairs = zip(self._keepers, keepers_for(later), strict=True)
        return tuple([keeper.save_beside(other) for keeper, other in pairs])

    def load(self, saved: Any) -> None:
        for keeper, part in zip(self._keepers, saved, strict=True):
            keeper.load(part)

    def close(self) -> None:
        self.env.close()


class ReplayingDriver:
    """Restores an env by playing its seed and actions again.

    Args:
        env: The env.
        make: Makes a new one. Box2D is exact only in an env that has played no other episode.
        given: The number of the place at which the env was handed over, and what makes one there.
        seeded: Which global generators its reset seeds. These are then part of its state.
    """

    exact = plain = False

    def __init__(
        self,
        env: Env,
        make: Callable[[], Env] | None,
        given: Mapping[int, Callable[[], Env]],
        seeded: Sequence[bool],
    ) -> None:
        self.env = env
        self._make = make
        self._given = given
        self._history: History = (-1, ())
        self._spares: dict[History, tuple[Env, dict[int, Any]]] = {}
        self._seeded = seeded
        self._globals: dict[int, Any] = {}  # As the present env left them.

    def reset(self, seed: int | None) -> Any:
        if self._make is not None:
            self._set_aside()
            self.env = self._make()
        self._history = (secrets.randbits(32) if seed is None else seed, ())
        with luck_of_its_own(self._seeded, self._globals):
            return masked(mask_finder(self.env), self.env.reset(seed=self._history[0]))

    def step(self, action: Any) -> Any:
        seed, actions = self._history
        self._history = (seed, (*actions, pickle.dumps(action)))
        with luck_of_its_own(self._seeded, self._globals):
            return masked(mask_finder(self.env), self.env.step(action))

    def reseed(self, seed: int) -> None:
        seed_in_place(self.env.np_random, seed)
        self._history = (-1, ())  # No seed and actions lead to this env any more.

    def save(self) -> Any:
        return self._history

    def load(self, saved: Any) -> None:
        if saved == self._history:
            return
        if saved in self._spares:
            spare = self._spares.pop(saved)
            self._set_aside()
            self.env, self._globals = spare
        else:
            self._begin(saved[0])
            with luck_of_its_own(self._seeded, self._globals):
                for action in saved[1]:
                    self.env.step(pickle.loads(action))
        self._history = saved

    def close(self) -> None:
        while self._spares:
            self._spares.popitem()[1][0].close()
        self.env.close()

    def _begin(self, seed: int) -> None:
        if seed >= -1:
            self.reset(seed)
            return
        if seed not in self._given:
            raise ValueError(
                "This state begins where an env stood that has no snapshots. Pass an env that has "
                "been reset and stepped in the same way."
            )
        self._set_aside()
        self.env = self._given[seed]()

    def _set_aside(self) -> None:
        if self._history[0] != -1:
            self._spares[self._history] = self.env, dict(self._globals)
        if len(self._spares) > _MAX_SPARE_ENVS:
            del self._spares[next(iter(self._spares))]
