"""The working tree against a commit: are seeded results the same, and is any search slower?

    python -m benchmarks.against main              # about three minutes
    python -m benchmarks.against HEAD~3 wave uct   # the searches with these words in their names

Each version runs the searches of `searches.py` in a process of its own, with one worker. Both run
at once on one core, so that they take turns every few milliseconds and a busy machine slows them
alike. The times are the best of several rounds, and the ratio is the median of the rounds' own.
Nothing is stored. The exit status is 1 if a result differs or a search fails.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from contextlib import closing

from benchmarks.revisions import ROOT, checked_out, running_in
from benchmarks.searches import SEARCHES, SIZE

# A thread that waits for work would count as processor time.
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


class Version:
    """A process that runs searches with the package in one folder."""

    def __init__(self, folder):
        self._process = subprocess.Popen(
            [sys.executable, "-m", "benchmarks.searches"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            **running_in(folder, PYTHONHASHSEED="0", **ONE_THREAD),
        )
        if hasattr(os, "sched_setaffinity"):  # Elsewhere the two run on a core each.
            os.sched_setaffinity(self._process.pid, [max(os.sched_getaffinity(0))])

    def begin(self, name):
        print(name, file=self._process.stdin, flush=True)

    def answer(self):
        line = self._process.stdout.readline()
        if not line:
            sys.exit("The process of one version has ended.")
        return json.loads(line)

    def close(self):
        self._process.communicate()


def race(name, then, now):
    """Run a search in both versions at once, and return their answers."""
    then.begin(name)
    now.begin(name)
    return then.answer(), now.answer()


def compare(names, then, now, repeats):
    """Print a line for each search. Return whether all results are the same."""
    print(f"{'Search':<26}{'Then, s':>9}{'Now, s':>9}{'Now / then':>12}  Result")
    ratios = []
    n_same = 0
    for name in names:
        rounds = [race(name, then, now) for _ in range(repeats)]
        old, new = zip(*rounds, strict=True)
        if errors := [answer["error"] for answer in old + new if "error" in answer]:
            print(f"{name:<26}FAILED: {errors[0]}", flush=True)
            continue
        before = min(answer["seconds"] for answer in old)
        after = min(answer["seconds"] for answer in new)
        ratios.append(statistics.median(b["seconds"] / a["seconds"] for a, b in rounds))
        others = [answer["result"] for answer in old + new if answer["result"] != old[0]["result"]]
        if others:
            verdict = f"DIFFERS: {old[0]['result']}, and {others[0]}"
        else:
            verdict = "same"
            n_same += 1
        print(f"{name:<26}{before:>9.3f}{after:>9.3f}{ratios[-1]:>12.3f}  {verdict}", flush=True)
    print(f"\n{n_same} of {len(names)} results are the same.")
    if ratios:
        mean = statistics.geometric_mean(ratios)
        print(f"Time now / then: {mean:.3f} as a geometric mean, and {max(ratios):.3f} at most.")
    return n_same == len(names)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("revision", help="a commit, branch or tag")
    parser.add_argument("words", nargs="*", help="run only the searches that have one of these")
    parser.add_argument("--repeats", type=int, default=7, help="runs of each search and version")
    asked = parser.parse_args()
    words = [word.lower() for word in asked.words] or [""]
    names = [name for name in SEARCHES if any(word in name.lower() for word in words)]
    if not names:
        parser.error(f"No search has such a name. There are: {'; '.join(SEARCHES)}.")
    if asked.repeats < 3:
        parser.error("--repeats must be 3 or more, as a first run also loads modules.")
    with checked_out(asked.revision, "swarm_viz") as folder:
        for helpers in ("benchmarks", "tests"):  # Both versions run today's searches.
            (folder / helpers).symlink_to(ROOT / helpers)
        with closing(Version(folder)) as then, closing(Version(ROOT)) as now:
            are_same = compare(names, then, now, asked.repeats)
            size_then, size_now = race(SIZE, then, now)
    for what, count in size_then.items():
        print(f"{what}: {count:,} then, {size_now[what]:,} now.")
    sys.exit(0 if are_same else 1)


if __name__ == "__main__":
    main()
