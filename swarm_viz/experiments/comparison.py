"""Making and playing the planners of a comparison, in whichever process."""

import copy
import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import product
from typing import Any

from swarm_viz.experiments.folder import Case
from swarm_viz.experiments.grid import checked_grid, fixes, refused_option
from swarm_viz.experiments.obedience import check_obeys, check_one_task
from swarm_viz.experiments.table import Entry, Label
from swarm_viz.planners.base import Planner
from swarm_viz.planners.choose import as_planner
from swarm_viz.runs.identity import fingerprint_of
from swarm_viz.runs.run import Run
from swarm_viz.runs.run_data import portable
from swarm_viz.tasks.batched import as_playable
from swarm_viz.tasks.environment import Environment
from swarm_viz.tasks.registry import as_environment, as_portable, copy_environment, is_factory
from swarm_viz.tasks.simulators.base import Simulator
from swarm_viz.tasks.simulators.batches import borrowed
from swarm_viz.tasks.simulators.validation import (
    LEAST_STEPS,
    adopt_findings,
    check_snapshots,
    findings_of,
)
from swarm_viz.tasks.workers.heartbeat import heartbeat

MAX_RUNS = 1_000_000


class Comparison:
    """Makes the planners of a comparison. Each process loads a game once."""

    def __init__(
        self, planners: dict[str, Any], games: dict[str, Any], grid: Any, options: dict[str, Any]
    ) -> None:
        self._planners = planners
        # A plain Gymnasium env may lose its state and settings on its way to a worker.
        self._games = {label: as_portable(game) for label, game in games.items()}
        self._options = options
        self._grid = checked_grid(grid, planners, options)
        # By planner and game, the options of the grid that the planner does not have.
        self._lacking: dict[tuple[str, str], set[str]] = {}
        # By game, what the checks of its simulator have found.
        self._findings: dict[str, dict[str, Any]] = {}
        # The `minimize` of the cases whose planner would seek the other direction by itself.
        self._directions: dict[Entry, bool] = {}
        self.envs: dict[str, Environment] = {}

    def most_seeds(self) -> int:
        """Return how many seeds the comparison has room for."""
        n_settings = math.prod(len(values) for values in self._grid.values())
        n_cases = len(self._planners) * n_settings * len(self._games)
        if self._grid and n_cases > MAX_RUNS:
            raise ValueError(
                f"grid has {n_settings:,} combinations, and a comparison holds at most "
                f"{MAX_RUNS:,} runs; sweep fewer values."
            )
        return MAX_RUNS // n_cases

    def cases(self) -> list[Entry]:
        """Return each planner's settings on each game. It has none of an option that it lacks."""
        if self._grid:
            self._find_lacking_options()
        combinations = product(*self._grid.values())
        cases = [
            self._case(planner, labels, game)
            for planner, labels, game in product(self._planners, combinations, self._games)
        ]
        return list(dict.fromkeys(cases))

    def _case(self, planner: str, labels: tuple[Label, ...], game: str) -> Entry:
        setting = dict(zip(self._grid, labels, strict=True))
        for name in self._lacking.get((planner, game), ()):
            setting[name] = None
        return Entry(planner, tuple(setting.items()), game, 0)

    def _find_lacking_options(self) -> None:
        first_refusals: dict[str, Exception] = {}
        for planner, game in product(self._planners, self._games):
            refusals = self._refused_options(planner, game)
            self._lacking[planner, game] = set(refusals)
            first_refusals = refusals | first_refusals
        for name, error in first_refusals.items():
            if all(name in lacking for lacking in self._lacking.values()):
                raise TypeError(f"No planner takes {name!r}, which is in grid. {error}") from None

    def _refused_options(self, planner: str, game: str) -> dict[str, Exception]:
        """Find the grid's options that a planner lacks. A function tells only when it is called."""
        swept = {name: next(iter(values.values())) for name, values in self._grid.items()}
        refused: dict[str, Exception] = {}
        while True:
            try:
                self._make(Entry(planner, (), game, 0), swept)
            except TypeError as error:
                name = refused_option(error)
                if name is None or name not in swept:
                    raise
                refused[name] = error
                del swept[name]
            else:
                return refused

    def swept(self, entry: Entry) -> dict[str, Any]:
        """Return the options that the grid gives to an entry's planner."""
        lacking = self._lacking.get((entry.planner, entry.game), ())
        return {
            name: self._grid[name][label] for name, label in entry.setting if name not in lacking
        }

    def planner(self, entry: Entry) -> Planner:
        """Return a new planner that searches in this process alone."""
        more = self.swept(entry)
        if entry.case in self._directions:
            more["minimize"] = self._directions[entry.case]
        made = self._make(entry, more)
        given = self._options | self.swept(entry) | {"seed": entry.seed}
        check_obeys(entry.planner, self._planners[entry.planner], made, given)
        return made

    def _make(self, entry: Entry, more: dict[str, Any]) -> Planner:
        if entry.game not in self.envs:
            self.envs[entry.game] = as_environment(self._games[entry.game])
            adopt_findings(self.simulator(entry.game), self._findings.get(entry.game, {}))
        options = self._options | more | {"seed": entry.seed, "workers": 1}
        made = as_planner(self.envs[entry.game], self._planners[entry.planner], **options)
        if not isinstance(made, Planner):
            raise TypeError(f"The function for {entry.planner!r} gave {made!r}, not a planner.")
        return made

    def examples(self, cases: list[Entry], seeds: list[int]) -> dict[Entry, Case]:
        """Make a planner for each case, having refused a comparison that would not be fair."""
        made = {case: self.planner(case._replace(seed=seeds[0])) for case in cases}
        for game in self._games:
            rivals = {case: planner for case, planner in made.items() if case.game == game}
            direction = self._direction(game, rivals)
            for case, planner in rivals.items():
                if planner.minimize != direction:
                    made[case] = self._redirected(case._replace(seed=seeds[0]), direction)
            check_one_task(game, {case: made[case] for case in rivals})
        for case in cases:  # A seed of a planner's own may happen to be the first.
            self.planner(case._replace(seed=seeds[-1]))
        return {
            case: Case(planner, fingerprint_of(planner), self.swept(case))
            for case, planner in made.items()
        }

    def _direction(self, game: str, rivals: dict[Entry, Planner]) -> bool:
        """Return whether a game is to be minimised."""
        env = self.envs[game]
        if (told := self._options.get("minimize")) is not None:
            return bool(told)
        directions = {planner.minimize for planner in rivals.values()}
        are_told = [fixes(self._planners[case.planner], "minimize") for case in rivals]
        if all(are_told) and len(directions) == 1:
            return directions.pop()
        if env.minimize is not None:
            return env.minimize
        if env.scoring.path_matters:
            return directions == {True}
        if True not in directions and not any(are_told):
            raise ValueError(
                f"Nothing says whether {game} is to be minimised or maximised. Pass minimize=True "
                "or minimize=False, to compare or to the Function."
            )
        return True in directions

    def _redirected(self, entry: Entry, direction: bool) -> Planner:
        """Give a planner its task's direction, unless its user has chosen the other one."""
        if not fixes(self._planners[entry.planner], "minimize"):
            self._directions[entry.case] = direction
            with suppress(TypeError):  # The user's function passes `minimize` itself.
                if (made := self.planner(entry)).minimize == direction:
                    return made
        verbs = {True: "minimise", False: "maximise"}
        raise ValueError(
            f"{entry.planner} would {verbs[not direction]} {entry.game}, which this comparison "
            f"{verbs[direction]}s. Pass minimize= to compare itself, and let each planner take it."
        )

    def fix_starts(self, entries: list[Entry]) -> None:
        """Find the seeds that a simulator ignores, so that all workers use one start for each."""
        for game, seed in dict.fromkeys((entry.game, entry.seed) for entry in entries):
            simulator = self.simulator(game)
            if simulator is not None and not simulator.exact:
                with borrowed(simulator):
                    check_snapshots(simulator, LEAST_STEPS, seed)
                self._findings[game] = findings_of(simulator)

    def for_worker(self) -> Callable[[], "Comparison"]:
        """Return a function that gives this comparison before it has loaded any game."""
        blank = copy.copy(self)
        blank.envs = {}
        # A function may give an env that the user holds, whose pickle would lose where it stands.
        blank._games = dict(self._games)
        for game, env in self.envs.items():
            if getattr(self.simulator(game), "given_start", None):
                blank._games[game] = env
        return lambda: blank

    def simulator(self, game: str) -> Simulator | None:
        """Return the simulator of a game that has been loaded; None for a function."""
        return as_playable(self.envs[game]).simulator

    def roms(self) -> list[str]:
        """Return the Atari games that a worker must have."""
        simulators = [self.simulator(game) for game in self._games]
        return [rom for simulator in simulators if simulator is not None for rom in simulator.roms]

    def play(self, entry: Entry) -> Run:
        """Return an entry's Run, without what only this process can use."""
        planner = self.planner(entry)
        try:
            for _ in planner:  # Not `run`, which would pass an interrupted search off as a result.
                heartbeat()
        except Exception as error:
            if isinstance(run := vars(error).get("run"), Run):
                vars(error).update(run=portable(run), entry=entry)
            error.add_note(f"It came from {entry.planner} on {entry.game}, with seed {entry.seed}.")
            raise
        return portable(planner.result())

    def replayable(self, run: Run, entry: Entry) -> Run:
        """Return `run` with a way to make its game, if it carries no description of that."""
        if run.task.has_env:
            return run
        game = self._games[entry.game]
        factory = game if is_factory(game) else None
        return portable(run, partial(copy_environment, self.envs[entry.game], factory))
