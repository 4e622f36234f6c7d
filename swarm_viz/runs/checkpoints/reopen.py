"""Going on from a checkpoint: exactly, or from its best line if a release changed the planner."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from swarm_viz.runs.archive import RunFileError, open_archive
from swarm_viz.runs.checkpoints.older import PLANNERS, fingerprint_in
from swarm_viz.runs.checkpoints.older_states import migrate
from swarm_viz.runs.checkpoints.resume import check_layout, rebuild_states
from swarm_viz.runs.checkpoints.texts import Texts
from swarm_viz.runs.file_format import members_of, read_fields
from swarm_viz.runs.fingerprint import PLANNER, RULES, TASK, Fingerprint, is_same, summary_of
from swarm_viz.runs.identity import outside_the_state
from swarm_viz.runs.paths import SEARCH_FOLDER
from swarm_viz.runs.run_data import RunData, recording_of
from swarm_viz.runs.stored_scores import OtherTaskError, check_result
from swarm_viz.runs.tables import seconds_of
from swarm_viz.swarm.reports import BUDGETS
from swarm_viz.tasks.batched import as_playable
from swarm_viz.tasks.objects.codec import Decoder
from swarm_viz.tasks.objects.digests import digest
from swarm_viz.tasks.simulated import SimulatorEnv
from swarm_viz.version import __version__

if TYPE_CHECKING:
    from swarm_viz.planners.runner import Runner

SEARCH_VERSION = 3
STATE = f"{SEARCH_FOLDER}state.json"
DATA = f"{SEARCH_FOLDER}data.bin"

_LIMITS = (*BUDGETS, "reward_limit")
_FREE = (*_LIMITS, "workers", "worker_timeout")
# These must stay the same even if a release has changed the planner, and its defaults with it.
_PROBLEM = ("env", "minimize", "max_episode_frames", "start", "shaping", "track")


class SavedSearch:
    """A checkpoint's file. Making this refuses any other work than the planner's.

    Attributes:
        fingerprint: That of the search which goes on.
    """

    def __init__(self, path: Path, runner: "Runner") -> None:
        self._path = path
        self._runner = runner
        self._planner = planner = runner.planner
        present = runner.fingerprint
        with open_archive(path) as archive:
            self._run = RunData(**read_fields(archive))
            if STATE not in archive:
                raise self._refusal("is a saved run, with no search to go on from")
            self._saved = archive.read_json(STATE)
            self._data = archive.read(DATA)
            stored = self._run.fingerprint or fingerprint_in(self._saved, present, planner.env)
            self._change = self._check_fingerprint(stored.without(_LIMITS), present)
            self._check_limits()
            self.fingerprint = present
            if self._run.fingerprint is not None and self._change is None:
                limits = {name: present.stated[name] for name in _LIMITS if name in present.stated}
                stated = stored.without(_LIMITS).stated | limits
                self.fingerprint = replace(stored, stated=stated, files=present.files)

    def resume(self, setup: list[Any], texts: Texts) -> bool:
        """Let the newly begun planner go on from the file. Return whether it does so exactly."""
        try:
            check_result(self._run, as_playable(self._planner.env))
            change = self._change or self._restore(setup, texts)
            if change is None:
                self._check_progress(setup)
            elif self._change is None and self._run.versions.get("swarm_viz") == __version__:
                raise self._refusal(f"does not fit this planner: {change}")
            else:
                self._carry_over(change)
        except OtherTaskError as error:
            raise self._refusal(f"does not fit this task: {str(error).rstrip('.')}") from error
        return change is None

    def _check_fingerprint(self, stored: Fingerprint, present: Fingerprint) -> str | None:
        """Refuse other work. Return how a release has changed the planner, if one has."""
        found = stored.differences(present.without(_LIMITS), resuming=True)
        # A part that only one side has was swapped by an option, which shows in the settings.
        rules = {key: found.pop(key) for key in list(found) if key.startswith(RULES)}
        rules = {k: text for k, text in rules.items() if k in stored.stated and k in present.stated}
        planners = self._run.planner, present.stated["planner"]
        is_replaced = planners == ("FrugalSwarm", "ControlSwarm")
        is_other = planners[0] in PLANNERS and planners[0] != planners[1] and not is_replaced
        change = summary_of(rules) or None
        if is_replaced and self._saved["version"] == 1:
            change = "ControlSwarm has replaced FrugalSwarm for continuous actions"
        if self._saved["version"] > SEARCH_VERSION:
            change = "a later version of swarm_viz saved it"
        if change is not None and not is_other:
            found = {key: text for key, text in found.items() if _outlasts_a_release(key)}
        if found:
            raise self._refusal(f"is of other work: {summary_of(found)}")
        return change

    def _check_limits(self) -> None:
        run = self._run
        options = self._planner.options
        problems = []
        if options.seed not in (None, run.seed):
            problems.append(f"seed is {run.seed} there and {options.seed} here")
        used = run.frames, len(run.history), seconds_of(run.history)
        for name, spent in zip(BUDGETS, used, strict=True):
            budget = getattr(options, name)
            before = run.settings.get(name)
            if budget is not None and budget < spent and (before is None or budget < before):
                problems.append(f"it has spent {spent:,.10g}, and {name} is {budget:,} here")
        if problems:
            raise self._refusal(f"has other settings: {'; '.join(problems)}")

    def _restore(self, setup: list[Any], texts: Texts) -> str | None:
        """Give the planner the saved state. If that does not fit it, say why."""
        planner = self._planner
        search = self._planner.search
        saved = self._saved
        try:
            if "texts" in saved:
                texts.keep_only(saved["texts"])
            listing = texts.restored(saved["planner"])
            state = Decoder(self._data, saved["layouts"], setup).decode(listing)
            migrate(state)
            check_layout(planner, state)
        except Exception as error:
            return str(error)[:200]
        fresh = planner.get_state()
        settings = self._runner.result().settings
        try:
            search.bind(state["seed"], planner.random_state)
            self._replay(state)
            first = _with_users_texts(state["_first_settings"], settings)
            limits = {name: settings[name] for name in _FREE}
            planner.set_state(state | {"_first_settings": first | limits})
            self._runner.recorder.go_on_from(recording_of(self._run), planner.epoch)
            # What is wrong inside the state should show now, before the file is written again.
            planner.reason_to_stop()
            members_of(self._runner.result())
        except OtherTaskError:
            raise
        except Exception as error:
            planner.set_state(fresh)
            return f"its state does not fit ({error!r:.200})"
        return None

    def _replay(self, state: dict[str, Any]) -> None:
        """Rebuild the walkers' snapshots. Those of a batched world are saved."""
        search = self._planner.search
        if search.env.simulator is not None:
            root = search.states_at_origin(1).states[0]
            if isinstance(search.env, SimulatorEnv):
                rebuild_states(search.env.simulator, root, state)

    def _check_progress(self, setup: list[Any]) -> None:
        """Refuse if the planner had progress that no state holds, and that it lacks now."""
        present = outside_the_state(self._planner, setup)
        stored = dict(self._saved.get("unsaved", {}))
        lost = [k for k, value in present.items() if stored.get(digest(k), value) != value]
        if lost:
            raise self._refusal(
                f"could not hold {lost[0]}, which changes as the search runs. Keep progress in "
                "the planner's or the model's own attributes, as numbers, arrays and containers"
            )

    def _carry_over(self, change: str) -> None:
        run = self._run
        self._runner.begin(earlier=run)
        warnings.warn(
            f"The planner has changed since the checkpoint {self._path} was saved: {change}. The "
            f"search goes on from its best line, which scores {run.best_reward:.10g}, with its "
            f"history and its {run.frames:,} frames spent.",
            stacklevel=2,
        )

    def _refusal(self, problem: str) -> RunFileError:
        return RunFileError(
            f"The checkpoint {self._path} {problem}. It is untouched, and sv.load opens it as the "
            "run so far. To search anew, name another file; to go on from its best line all the "
            "same, pass it as `start`."
        )


def _outlasts_a_release(key: str) -> bool:
    return key.startswith((f"{TASK}:", f"{PLANNER}:")) or key.partition(".")[0] in _PROBLEM


def _with_users_texts(stored: dict[str, Any], present: dict[str, Any]) -> dict[str, Any]:
    """Return the settings that a search began with, as objects that know a user's text."""
    same = {k: v for k, v in present.items() if k in stored and is_same(stored[k], v)}
    return stored | same
