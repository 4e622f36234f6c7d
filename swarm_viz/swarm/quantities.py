"""Users' own quantities: measuring them for each walker, and shaping the search by them."""

from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from swarm_viz.swarm.checks import did_you_mean
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.reports import columns_of
from swarm_viz.swarm.states import Array, States, StatesEnv, StatesWalkers, pop_field
from swarm_viz.swarm.walkers import one_per_walker

Source: TypeAlias = str | Callable[[Array], Any]
Shaping: TypeAlias = Callable[[States], Any]


class Quantities:
    """Measures the tracked quantities, and turns them into a bonus if there is a shaping.

    Attributes:
        names: The quantities, each of which is a field of `walkers_states`.
        has_shaping: Whether they earn a bonus.
    """

    def __init__(self, track: Mapping[str, Source] | None, shaping: Shaping | None) -> None:
        self._sources = track or {}
        self._shaping = shaping
        self.names = list(self._sources)
        self.has_shaping = shaping is not None

    def check_functions(self, start: StatesEnv) -> None:
        """Try the functions on one walker, which shows up any that do not expect a batch."""
        for name, source in self._sources.items():
            if callable(source):
                _of_observations(name, source, start.observs[:1])

    def check_keys(self, states: StatesEnv) -> None:
        """Raise a ValueError for a key that a first move has not given."""
        infos = states.step_infos if "step_infos" in states else ()
        keys = {*states, *(key for info in infos for key in info)}
        given = sorted(
            map(str, keys - {*StatesEnv(1), "states", "observs", "step_seed", "step_infos"})
        )
        for source in self._sources.values():
            if isinstance(source, str) and source not in keys:
                raise ValueError(
                    f"Cannot track {source!r}, which the first step does not give."
                    f"{did_you_mean(source, given)} It gives: {', '.join(given) or 'no info'}. "
                    "To track a function of the observations, pass track={name: function}."
                )

    def measure(self, states: StatesEnv, walkers: StatesWalkers, rewards: Array) -> Array | None:
        """Set the walkers' quantities, and their `cum_rewards`: `rewards` plus the shaping's bonus.

        The bonus depends on where a walker is now and is not summed, so going round in circles
        earns nothing. A key that a step leaves out is NaN.

        Returns:
            A mask of the walkers whose bonus is NaN or infinite; None if there is no shaping.
        """
        infos = pop_field(states, "step_infos")
        walkers.cum_rewards = rewards
        if not self._sources and self._shaping is None:
            return None
        measured = {
            name: _of_observations(name, source, states.observs)
            if callable(source)
            else _of_info(source, states, infos)
            for name, source in self._sources.items()
        }
        walkers.update(**measured)
        if self._shaping is None:
            return None
        fields = {name: values.copy() for name, values in measured.items()}
        seen = States(states.n).update(observs=states.observs.copy(), **fields)
        bonus = one_per_walker("shaping", self._shaping(seen), states.n)
        has_no_bonus: Array = ~np.isfinite(bonus)
        shaped = rewards + np.where(has_no_bonus, 0.0, bonus)
        walkers.update(cum_rewards=shaped, unshaped_rewards=rewards)
        return has_no_bonus

    def summary(self, best: Population, walkers: Population) -> dict[str, float]:
        """Return the quantities' part of a row of the history."""
        row: dict[str, float] = {}
        for name in self.names:
            values = walkers.walkers_states[name]
            known = values[np.isfinite(values)]
            spread = (known.mean(), known.min(), known.max()) if len(known) else [np.nan] * 3
            figures = map(float, (best.walkers_states[name][0], *spread))
            row.update(zip(columns_of(name), figures, strict=True))
        return row


def unshaped_rewards(walkers: StatesWalkers) -> Array:
    """Return the walkers' `cum_rewards` without the shaping's bonus."""
    return walkers.unshaped_rewards if "unshaped_rewards" in walkers else walkers.cum_rewards


def bonus_of(walkers: StatesWalkers) -> Array | float:
    """Return the shaping's part in the walkers' `cum_rewards`."""
    return walkers.cum_rewards - walkers.unshaped_rewards if "unshaped_rewards" in walkers else 0.0


def _of_observations(name: str, function: Callable[[Array], Any], observs: Array) -> Array:
    try:
        return one_per_walker(f"The function for {name!r}", function(observs.copy()), len(observs))
    except (ValueError, IndexError, TypeError) as error:
        error.add_note(
            f"The function for {name!r} gets all walkers' observations at once, here of shape "
            f"{observs.shape}. Write it like `lambda observs: observs[:, 0]`."
        )
        raise


def _of_info(key: str, states: StatesEnv, infos: Array | None) -> Array:
    if infos is not None and key not in states:
        values = [info.get(key) for info in infos]
    else:
        values = states[key].tolist() if key in states else [None] * states.n
    return np.array([_as_number(key, value) for value in values], float)


def _as_number(key: str, value: Any) -> float:
    if value is None:
        return np.nan
    if isinstance(value, Real):
        return float(value)
    array = np.asarray(value)
    if array.size != 1 or array.dtype.kind not in "biuf":
        raise TypeError(
            f"Cannot track {key!r}, which is {value!r:.80}. A quantity is one number per walker; "
            "have the environment give each number under a key of its own."
        )
    return float(array.item())
