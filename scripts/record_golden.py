"""Record what the seeded searches of the tests give, in `tests/golden.json`: `make golden`.

It refuses if a result has changed under the same rules, since stored checkpoints and published
tables would then pass for work of the present planner.
"""

import argparse
import json
import sys
import tempfile

from tests.support import golden

REFUSAL = """Nothing was recorded. These results have changed, but their planners' rules have not:
  {keys}
If you meant that, raise the `version` in the `@stored` of the part that you changed. If the cause
lies outside the planners, as with a new emulator or an edited search, pass --force."""


def changed(before, now, field):
    """Return the keys whose "rules" or "result" differ. A new search has nothing to differ from."""
    return [key for key in now if key in before and now[key][field] != before[key][field]]


def changed_under_the_same_rules(before, now):
    with_new_rules = changed(before, now, "rules")
    return [key for key in changed(before, now, "result") if key not in with_new_rules]


def record(now, force=False):
    before = golden.recorded()
    unexplained = changed_under_the_same_rules(before, now)
    if unexplained and not force:
        sys.exit(REFUSAL.format(keys="\n  ".join(unexplained)))
    # A line for each search, so that a diff shows which have changed.
    lines = [f" {json.dumps(key)}: {json.dumps(entry)}" for key, entry in now.items()]
    golden.FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    print(f"Of {len(now)} searches, {len(changed(before, now, 'rules'))} have new rules.")
    print("New results:", ", ".join(changed(before, now, "result")) or "none")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--force", action="store_true", help="record although the rules are equal")
    force = parser.parse_args().force
    now = {}
    for key in golden.KEYS:
        with tempfile.TemporaryDirectory() as folder:
            now[key] = golden.play(key, folder).entry
    record(now, force)


if __name__ == "__main__":
    main()
