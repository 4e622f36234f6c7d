"""The golden results: what each seeded search gives today, and under which rules.

`make golden` records them in `tests/golden.json`. A key is "fresh/NAME" for a new search, and
"release_1/NAME" or "release_2/NAME" for one that goes on from a checkpoint of that release.
"""

import json
import re
import shutil
import warnings
from pathlib import Path
from typing import NamedTuple

import swarm_viz as sv
from swarm_viz.runs.fingerprint import RULES
from swarm_viz.tasks.objects.digests import digest
from tests.support.seeded import FIXTURES, OTHERS, SAVED, SAVED_BY_RELEASE_2, outcome

FILE = Path(__file__).parent.parent / "golden.json"
REMEDY = "If you meant to change a planner's rules, run `make golden`."

# Release 1's default planners have changed since. Their checkpoints have a test of their own.
BY_THE_DEFAULT_PLANNER = ["atari", "atari_deepmind", "hopper", "rastrigin"]
SEARCHES = {
    "fresh": SAVED | OTHERS,
    "release_1": {name: SAVED[name] for name in SAVED if name not in BY_THE_DEFAULT_PLANNER},
    "release_2": SAVED_BY_RELEASE_2,
}
# These round otherwise on other processors, so only their rules are pinned.
UNPINNED = ["fresh/hopper", "release_2/hopper", "release_2/rosenbrock"]
KEYS = [f"{kind}/{name}" for kind, searches in SEARCHES.items() for name in searches]

_CHANGED_RULES = "planner has changed|branches off"


class Played(NamedTuple):
    """A golden search's run, and its entry for the golden file."""

    run: sv.Run
    entry: dict


def rules_digest(*fingerprints):
    """Return a short digest of the version and tuning of each built-in part of some searches."""
    rules = {}
    for fingerprint in fingerprints:
        rules |= {k: v for k, v in fingerprint.stated.items() if k.startswith(RULES)}
    return digest(json.dumps(rules, sort_keys=True))[:6]


def play(key, folder):
    """Run a golden search. One that goes on from a checkpoint leaves that in `folder`."""
    kind, name = key.split("/")
    search = SEARCHES[kind][name]
    result = {}
    if kind == "fresh":
        run = search(seed=1, workers=1)
    else:
        checkpoint = shutil.copy(FIXTURES / kind / f"{name}.checkpoint.swarm", folder)
        run, result["resumes_exactly"] = _resume(search, checkpoint)
    if key not in UNPINNED:
        result |= outcome(run)
    return Played(run, {"rules": rules_digest(run.fingerprint), "result": result})


def _resume(search, checkpoint):
    """Under other rules than it was saved with, a search warns, and goes on from its best line."""
    budget = sv.load(checkpoint).frames * 3 // 2
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", f".*({_CHANGED_RULES})")
        run = search(seed=1, workers=1, checkpoint=checkpoint, max_frames=budget)
    is_exact = not any(re.search(_CHANGED_RULES, str(each.message)) for each in caught)
    return run, is_exact


def recorded():
    return json.loads(FILE.read_text())


def assert_golden(key, entry):
    expected = recorded().get(key, {}).get("result")
    assert entry["result"] == expected, f"{key} gives {entry['result']}, not {expected}. {REMEDY}"
