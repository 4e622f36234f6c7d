"""The README's and the manual's examples, run as they are written."""

import re
import shlex
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import swarm_viz as sv
from swarm_viz.cli.app import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NEEDS_A_NOTEBOOK = re.compile(r"display\(|\.start\(|\.serve\(")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def pages_with(language):
    pages = [page for page in PAGES if blocks(page, language)]
    marked = [pytest.param(page, id=page.name, marks=pytest.mark.examples) for page in pages]
    return pytest.mark.parametrize("page", marked)


@pages_with("(?:py|python)")
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = blocks(page, "(?:py|python)")
    if any(map(NEEDS_A_NOTEBOOK.search, examples)):
        cells = [nbformat.v4.new_code_cell(example) for example in examples]
        NotebookClient(nbformat.v4.new_notebook(cells=cells), timeout=300).execute()
    else:
        exec("\n".join(examples), {"__name__": "__main__"})


@pages_with("console")
def test_commands_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in "".join(blocks(page, "console")).splitlines():
        assert main(shlex.split(line.removeprefix("$ swarm-viz "))) == 0, line


def test_the_reference_has_every_export_and_no_other():
    listed = re.findall(r"^::: swarm_viz\.(\w+)", (ROOT / "docs/api.md").read_text("utf-8"), re.M)
    assert set(listed) == set(sv.__all__)
