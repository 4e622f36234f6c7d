"""Going on from a checkpoint: exactly if the planner is the same, or else from its best line."""

import json
import warnings
from pathlib import Path
from typing import Any

from swarm_viz.checkpoints.planner import Resumable
from swarm_viz.checkpoints.resume import check_layout, rebuild_states
from swarm_viz.checkpoints.rules import USERS_PART, Rules, changed_parts, rules_of
from swarm_viz.checkpoints.version_1 import PLANNERS, upgraded
from swarm_viz.core.codec import Decoder
from swarm_viz.core.settings import differences, flattened
from swarm_viz.core.stored import tag_of
from swarm_viz.envs.function import Function
from swarm_viz.envs.simulated import SimulatorEnv
from swarm_viz.runs.archive import SEARCH_FOLDER, RunFileError, open_archive
from swarm_viz.runs.file_format import members_of, read_fields
from swarm_viz.runs.record import Record, recording_of
from swarm_viz.runs.tables import seconds_of
from swarm_viz.search.identity import MARKS, Marks, OtherTaskError, check_task
from swarm_viz.search.options import BUDGETS
from swarm_viz.simulators.specs import with_id_caps

SEARCH_VERSION = 2
STATE, DATA = f"{SEARCH_FOLDER}state.json", f"{SEARCH_FOLDER}data.bin"

_FREE = (*BUDGETS, "reward_limit", "workers", "worker_timeout")
# These settings make up the problem. All others belong to the planner that works on it.
_PROBLEM = ("env", "minimize", "max_episode_frames", "start")


def identity_of(planner: Resumable, settings: dict[str, Any]) -> dict[str, Any]:
    """Return all that must be the same for a search to go on, by dotted names."""
    env = planner.env
    world = env.spec() or {"actions": str(env.action_space)}
    if isinstance(env, Function):
        world = world | {"bounds": repr(env.bounds)}
    fixed = {name: value for name, value in settings.items() if name not in (*_FREE, "seed")}
    return flattened(json.loads(json.dumps({"planner": tag_of(planner), "env": world, **fixed})))


class SavedSearch:
    """A checkpoint's file, read for a planner that has just started its search.

    Attributes:
        identity: The settings with which the search began.
    """

    def __init__(
        self, path: Path, planner: Resumable, identity: dict[str, Any], marks: Marks
    ) -> None:
        self._path, self._planner, self.identity, self._here = path, planner, identity, marks
        with open_archive(path) as archive:
            self._run = Record(**read_fields(archive))
            if STATE not in archive:
                raise self._refusal("is a saved run, with no search to go on from")
            self._saved, self._data = archive.read_json(STATE), archive.read(DATA)
            self._marks = archive.read_json(MARKS) if MARKS in archive else {}
            self._rules = rules_of(planner)
            if self._saved["version"] == 1:
                self._saved = upgraded(self._saved, identity, self._rules)
            self._changed = self._what_changed()
            self._check_settings()

    def resume(self, setup: list[Any]) -> bool:
        """Let the planner go on from the file. Return whether it does so exactly."""
        try:
            self._check_task()
            change = self._changed or self._restore(setup)
            if change is not None:
                self._carry_over(change)
        except OtherTaskError as error:
            raise self._refusal(f"does not fit this task: {str(error).rstrip('.')}") from error
        return change is None

    def _check_task(self) -> None:
        env = self._planner.search.env
        if edits := check_task(self._run, self._marks, env, self._here):
            warnings.warn(
                f"{env.name} has changed since the checkpoint {self._path} was saved: "
                f"{', '.join(edits[:4])}. It acts the same wherever it was tried, so the search "
                "goes on. If it is another task now, name another file.",
                stacklevel=2,
            )

    @property
    def _is_superseded(self) -> bool:
        return (self._run.planner, self.identity["planner"]) == ("FrugalSwarm", "ControlSwarm")

    def _what_changed(self) -> str | None:
        if self._saved["version"] != SEARCH_VERSION:
            return "another version of swarm_viz saved it"
        if self._is_superseded:
            return "ControlSwarm has replaced FrugalSwarm for continuous actions"
        saved: Rules = self._saved["rules"]
        # A part that only one side has was swapped by an option, or is a user's renamed class.
        parts = changed_parts(saved, self._rules)
        is_renamed = all(any(tag in side for tag in _users(parts)) for side in (saved, self._rules))
        if not (is_renamed or any(tag in saved and tag in self._rules for tag in parts)):
            return None
        return f"the rules of {', '.join(parts[:4])} differ"

    def _check_settings(self) -> None:
        run, options, mine = self._run, self._planner.options, self.identity
        # Older files name a user's task, but only what it does counts.
        theirs = {k: v for k, v in self._saved["identity"].items() if k != "env.name" or k in mine}
        steered = self._saved.get("present", {})
        found = {
            k: v
            for k, v in differences(with_id_caps(theirs, mine), mine).items()
            if mine.get(k) != steered.get(k)
        }
        is_other_planner = run.planner in PLANNERS and run.planner != mine["planner"]
        if self._changed and (self._is_superseded or not is_other_planner):
            found = {k: v for k, v in found.items() if k.partition(".")[0] in _PROBLEM}
        problems = list(found.values())
        if options.seed not in (None, run.seed):
            problems.insert(0, f"seed is {run.seed} there and {options.seed} here")
        used = run.frames, len(run.history), seconds_of(run.history)
        for name, spent in zip(BUDGETS, used, strict=True):
            budget, before = getattr(options, name), run.settings.get(name)
            if budget is not None and budget < spent and (before is None or budget < before):
                problems.append(f"it has spent {spent:,.10g}, and {name} is {budget:,} here")
        if problems:
            raise self._refusal(f"has other settings: {'; '.join(problems[:8])}")

    def _restore(self, setup: list[Any]) -> str | None:
        """Give the planner the saved state. If that does not fit it, say why."""
        planner, search, saved = self._planner, self._planner.search, self._saved
        if saved["rules"] != self._rules:
            return "it is made of other parts"
        try:
            state = Decoder(self._data, saved["layouts"], setup).decode(saved["planner"])
            for key in saved.get("obsolete", ()):
                state.pop(key, None)
            check_layout(planner, state)
        except Exception as error:
            return str(error)[:200]
        fresh, settings = planner.get_state(), planner.result().settings
        try:
            search.bind(state["seed"], planner.random_state)
            self._replay(state)
            limits = {name: settings[name] for name in _FREE}
            planner.set_state(state | {"_first_settings": state["_first_settings"] | limits})
            search.recorder.go_on_from(recording_of(self._run), planner.epoch, search.frames)
            # What is wrong inside the state should show now, before the file is written again.
            planner.reason_to_stop()
            members_of(planner.result())
        except OtherTaskError:
            raise
        except Exception as error:
            planner.set_state(fresh)
            return f"its state does not fit ({error!r:.200})"
        self.identity = saved["identity"]
        return None

    def _replay(self, state: dict[str, Any]) -> None:
        """Rebuild the walkers' snapshots. Those of a batched world are saved."""
        search = self._planner.search
        if search.env.simulator is not None:
            root = search.states_at_origin(1).states[0]
            if isinstance(search.env, SimulatorEnv):
                rebuild_states(search.env.simulator, root, state)

    def _carry_over(self, change: str) -> None:
        run = self._run
        self._planner.start_search(earlier=run)
        warnings.warn(
            f"The planner has changed since the checkpoint {self._path} was saved: {change}. The "
            f"search goes on from its best line, which scores {run.best_reward:.10g}, with its "
            f"history and its {run.frames:,} frames spent.",
            stacklevel=2,
        )

    def _refusal(self, problem: str) -> RunFileError:
        return RunFileError(
            f"The checkpoint {self._path} {problem}. It is untouched, and sv.load opens it as the "
            "run so far. To search anew, name another file; to go on from its best line under "
            "other settings, pass it as `start`."
        )


def _users(tags: list[str]) -> list[str]:
    return [tag for tag in tags if tag.startswith(USERS_PART)]
