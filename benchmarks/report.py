"""Recording a benchmark's figures. `python -m benchmarks.report` writes them into the manual."""

import json
import math
import re
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

RESULTS = Path(__file__).parent / "results"
PAGE = Path(__file__).parent.parent / "docs" / "benchmarks.md"


@dataclass
class Figure:
    """One measured number, with its target if it has one."""

    what: str
    value: float
    unit: str = ""
    at_least: float | None = None
    at_most: float | None = None


def _row(figure):
    target = verdict = ""
    if figure.at_least is not None:
        target, met = f"≥ {figure.at_least:,g}", figure.value >= figure.at_least
    if figure.at_most is not None:
        target, met = f"≤ {figure.at_most:,g}", figure.value <= figure.at_most
    if target:
        verdict = "met" if met else "**missed**"
    value = f"{figure.value:,.0f}" if abs(figure.value) >= 100 else f"{figure.value:.3g}"
    return f"| {figure.what} | {f'{value} {figure.unit}'.strip()} | {target} | {verdict} |"


def table(figures):
    head = ["| Measure | Measured | Target | |", "| --- | --- | --- | --- |"]
    return "\n".join([*head, *map(_row, figures)])


def markdown(head, rows):
    """Return a table whose numbers are rounded, and whose NaNs are left empty."""

    def cell(value):
        if isinstance(value, str):
            return value
        if math.isnan(value):
            return ""
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"

    lines = [head, ["---", *["---:"] * (len(head) - 1)], *rows]
    return "\n".join(f"| {' | '.join(map(cell, line))} |" for line in lines)


def write_table(page_name, name, text):
    """Put a table between its two markers in a page of the manual."""
    print(text, end="\n\n")
    page = PAGE.with_name(page_name)
    before, marker, rest = page.read_text("utf-8").partition(f"<!-- table: {name} -->")
    after = rest[rest.index("<!-- end -->") :]
    page.write_text(f"{before}{marker}\n\n{text}\n\n{after}", "utf-8")


def record(name, figures):
    """Print a benchmark's figures, and keep them in `results/NAME.json`."""
    print(table(figures))
    RESULTS.mkdir(exist_ok=True)
    plain = [asdict(figure) | {"value": float(figure.value)} for figure in figures]
    (RESULTS / f"{name}.json").write_text(json.dumps(plain, indent=1) + "\n")


def _slot(match):
    saved = json.loads((RESULTS / f"{match[1]}.json").read_text())
    return f"<!-- figures: {match[1]} -->\n\n{table([Figure(**f) for f in saved])}\n\n<!-- end -->"


def filled(page):
    """Return the text of a page with the recorded figures between each pair of markers."""
    return re.sub(r"<!-- figures: (\w+) -->.*?<!-- end -->", _slot, page, flags=re.DOTALL)


if __name__ == "__main__":
    page = PAGE.read_text("utf-8")
    if sys.argv[1:] != ["--check"]:
        PAGE.write_text(filled(page), "utf-8")
    elif filled(page) != page:
        sys.exit("The manual's figures are not the recorded ones: run python -m benchmarks.report")
