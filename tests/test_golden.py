"""The golden file knows today's rules, and takes no new result under old ones."""

import pytest

from scripts.record_golden import record
from tests.support import golden


def entry(rules, score):
    return {"fresh/game": {"rules": rules, "result": {"best_reward": score}}}


@pytest.fixture
def file_with_one_result(tmp_path, monkeypatch):
    monkeypatch.setattr(golden, "FILE", tmp_path / "golden.json")
    golden.FILE.write_text("{}")
    record(entry("aaaaaa", 1))


def test_the_file_has_every_search_and_no_other():
    assert list(golden.recorded()) == golden.KEYS, "Run `make golden`."


def test_the_file_has_todays_rules():
    """Old rules in the file would excuse the next result that changes."""
    pytest.importorskip("mujoco")
    pytest.importorskip("minigrid")
    for name, search in golden.SEARCHES["fresh"].items():
        rules = golden.rules_digest(search(seed=1, workers=1, max_frames=200).fingerprint)
        assert rules == golden.recorded()[f"fresh/{name}"]["rules"], f"{name}: {golden.REMEDY}"


def test_a_new_result_needs_new_rules(file_with_one_result, capsys):
    with pytest.raises(SystemExit, match="fresh/game\nIf you meant that, raise the `version`"):
        record(entry("aaaaaa", 2))
    assert golden.recorded() == entry("aaaaaa", 1)
    record(entry("bbbbbb", 2))
    assert golden.recorded() == entry("bbbbbb", 2)
    assert capsys.readouterr().out.endswith("New results: fresh/game\n")


def test_a_new_result_can_be_forced(file_with_one_result):
    record(entry("aaaaaa", 2), force=True)
    assert golden.recorded() == entry("aaaaaa", 2)


def test_a_failure_names_the_command(file_with_one_result):
    with pytest.raises(AssertionError, match="make golden"):
        golden.assert_golden("fresh/game", entry("aaaaaa", 2)["fresh/game"])
