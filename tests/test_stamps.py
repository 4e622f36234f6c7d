"""A published table names the rules that made it, and is marked once those are not today's."""

import json

import pandas as pd
import pytest

from benchmarks import report, rules
from benchmarks.report import Figure
from benchmarks.rules import Stamp, current_rows, stamp_of_rows, todays_rules
from swarm_viz.planners.online.uct import UCT
from swarm_viz.swarm.stored import DECLARATIONS

PAGE = "<!-- figures: speed -->\n<!-- end -->\n\n<!-- table: scores -->\n<!-- end -->\n"


@pytest.fixture
def page(tmp_path, monkeypatch):
    """A manual with one table of UCT's and one of MPPI's."""
    monkeypatch.setattr(report, "DOCS", tmp_path)
    monkeypatch.setattr(report, "RESULTS", tmp_path)
    monkeypatch.setattr(report, "STAMPS", tmp_path / "stamps.json")
    report.STAMPS.write_text("{}")
    report.record("speed", [Figure("Rate", 2, "x")], Stamp(todays_rules("MPPI"), "time it"))
    (tmp_path / "page.md").write_text(PAGE)
    table = report.markdown(["Game", "Score"], [["Pong", 21]])
    report.write_table("page.md", "scores", table, Stamp(todays_rules("UCT"), "play it"))
    return tmp_path / "page.md"


@pytest.fixture
def change_uct(monkeypatch):
    def change():
        declared = DECLARATIONS[UCT]
        monkeypatch.setitem(DECLARATIONS, UCT, declared._replace(version=declared.version + 1))
        rules._rules_of.cache_clear()

    yield change
    rules._rules_of.cache_clear()


def test_a_change_of_rules_marks_only_the_tables_of_that_planner(page, change_uct):
    assert todays_rules("UCT") in page.read_text()
    assert not report.stale_tables() and not report.outdated_pages()
    change_uct()
    assert report.stale_tables() == {"play it": ["table: scores, under earlier rules of UCT"]}
    assert list(report.outdated_pages()) == [page]
    report.update_manual()
    speed, scores = page.read_text().split("<!-- table")
    assert "Stale" not in speed and "| Rate | 2 x |" in speed
    assert "Stale: measured under earlier rules of UCT" in scores and "| Pong | 21 |" in scores
    assert not report.outdated_pages()


def test_a_table_made_again_from_old_rows_stays_stale(tmp_path, change_uct, monkeypatch):
    monkeypatch.setattr(rules, "running_command", lambda: "publish")
    file = tmp_path / "rows.csv"
    rows = {"method": ["ours", "SciPy"], "rules": [todays_rules("UCT"), ""]}
    pd.DataFrame(rows).to_csv(file, index=False)
    assert len(current_rows(file)) == 2
    change_uct()
    assert rules.changed_planners(stamp_of_rows(pd.read_csv(file)).rules) == ["UCT"]
    assert current_rows(file)["method"].tolist() == ["SciPy"]


def test_every_stamp_belongs_to_a_table_of_the_manual():
    manual = "".join(page.read_text("utf-8") for page in report.DOCS.glob("*.md"))
    for marker in json.loads(report.STAMPS.read_text()):
        assert f"<!-- {marker} -->" in manual
