"""Keeps the benchmarks' results, and writes them into the manual with the rules that made them.

With no option, it brings the manual's figures, and its marks on stale tables, up to date.
"""

import argparse
import json
import math
import re
import subprocess
import sys
from collections import defaultdict
from dataclasses import asdict, dataclass

from benchmarks.revisions import ROOT, checked_out, running_in
from benchmarks.rules import Stamp, changed_planners, todays_rules

RESULTS = ROOT / "benchmarks" / "results"
# By the marker of each table in the manual, such as "figures: swarm", its stamp.
STAMPS = RESULTS / "stamps.json"
DOCS = ROOT / "docs"

# A table stands between two markers. Those of figures are made from `results/NAME.json`.
_SLOT = re.compile(r"<!-- (?P<marker>(?:figures|table): \w+) -->(?P<text>.*?)<!-- end -->", re.S)
_RULES_LINK = "[Rules](benchmarks.md#rules-and-stale-tables)"


@dataclass
class Figure:
    """One measured number."""

    what: str
    value: float
    unit: str = ""


def record(name, figures, stamp):
    """Print a benchmark's figures, and keep them in `results/NAME.json` and in the manual."""
    print(_table_of(figures))
    plain = [asdict(figure) | {"value": float(figure.value)} for figure in figures]
    _write_json(RESULTS / f"{name}.json", plain)
    _keep_stamp(f"figures: {name}", stamp)
    update_manual()


def write_table(page_name, name, text, stamp):
    """Print a table, and put it between its two markers in a page of the manual."""
    print(text, end="\n\n")
    page = DOCS / page_name
    before, marker, rest = page.read_text("utf-8").partition(f"<!-- table: {name} -->")
    after = rest[rest.index("<!-- end -->") :]
    page.write_text(f"{before}{marker}\n\n{text}\n\n{after}", "utf-8")
    _keep_stamp(f"table: {name}", stamp)
    update_manual()


def markdown(head, rows):
    """Return a table whose numbers are rounded, and whose NaNs are left empty."""
    lines = [head, ["---", *["---:"] * (len(head) - 1)], *rows]
    return "\n".join(f"| {' | '.join(map(_cell, line))} |" for line in lines)


def _cell(value):
    if isinstance(value, str):
        return value
    if math.isnan(value):
        return ""
    if abs(value) >= 100:
        return f"{value:,.0f}"
    return f"{value:.3g}"


def _table_of(figures):
    rows = [[figure.what, f"{_cell(figure.value)} {figure.unit}".strip()] for figure in figures]
    return markdown(["Measure", "Measured"], rows)


def _write_json(file, data):
    file.write_text(json.dumps(data, indent=1) + "\n")


# Stamps.


def stamps():
    return {marker: Stamp(**fields) for marker, fields in json.loads(STAMPS.read_text()).items()}


def _keep_stamp(marker, stamp):
    kept = stamps() | {marker: stamp}
    _write_json(STAMPS, {marker: kept[marker]._asdict() for marker in sorted(kept)})


def stale_tables():
    """Return, by the command that measures them again, a line on each stale table."""
    found = defaultdict(list)
    for marker, stamp in stamps().items():
        if changed := changed_planners(stamp.rules):
            found[stamp.command].append(f"{marker}, under earlier rules of {', '.join(changed)}")
    return found


def restamp(revision):
    """Give today's digests to the results that were current in a commit. Stale ones stay so."""
    with checked_out(revision, "swarm_viz", "benchmarks", "tests/support") as folder:
        command = [sys.executable, "-m", "benchmarks.rules"]
        rules_then = subprocess.check_output(command, text=True, **running_in(folder))
    for file in [STAMPS, *RESULTS.glob("*.csv")]:
        text = file.read_text()
        for old in rules_then.split():
            text = text.replace(old, todays_rules(old.partition(":")[0]))
        file.write_text(text)


# The manual.


def outdated_pages():
    """Return the text that each page should have, where that is not the one that it has."""
    pages = {}
    for page in sorted(DOCS.glob("*.md")):
        text = page.read_text("utf-8")
        filled = _SLOT.sub(_filled_slot, text)
        if filled != text:
            pages[page] = filled
    return pages


def update_manual():
    for page, text in outdated_pages().items():
        page.write_text(text, "utf-8")


def _filled_slot(slot):
    marker = slot["marker"]
    kind, name = marker.split(": ")
    if kind == "figures":
        saved = json.loads((RESULTS / f"{name}.json").read_text())
        table = _table_of([Figure(**fields) for fields in saved])
    else:
        table = "\n".join(line for line in slot["text"].splitlines() if line.startswith("|"))
    caption = _caption(stamps()[marker].rules)
    return f"<!-- {marker} -->\n\n{caption}\n\n{table}\n\n<!-- end -->"


def _caption(rules):
    digests = ", ".join(f"`{each}`" for each in rules.split())
    caption = f"{_RULES_LINK}: {digests}."
    if changed := changed_planners(rules):
        return f"**Stale: measured under earlier rules of {', '.join(changed)}.** {caption}"
    return caption


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    actions = parser.add_mutually_exclusive_group()
    actions.add_argument("--check", action="store_true", help="fail if the manual is not updated")
    actions.add_argument("--stale", action="store_true", help="list what to measure again, and how")
    actions.add_argument(
        "--restamp",
        metavar="REVISION",
        help="declare that since this commit the rules are only written otherwise, and play alike",
    )
    asked = parser.parse_args()
    if asked.check:
        if names := [page.name for page in outdated_pages()]:
            sys.exit(f"Run python -m benchmarks.report, to update {', '.join(names)}.")
    elif asked.stale:
        for command, lines in stale_tables().items():
            print(command, *lines, sep="\n    ")
    else:
        if asked.restamp:
            restamp(asked.restamp)
        update_manual()


if __name__ == "__main__":
    main()
