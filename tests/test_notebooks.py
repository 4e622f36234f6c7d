"""What nbval cannot see for itself: that the committed notebooks leave it something to check."""

import subprocess
import sys

import nbformat
import pytest

from scripts.refresh_notebooks import NOTEBOOKS, PLOT_TAG


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_is_small_shows_its_pictures_and_exempts_only_plots(path):
    notebook = nbformat.read(path, 4)
    assert path.stat().st_size < 1_000_000
    assert "widgets" not in notebook.metadata
    for cell in code_cells(notebook):
        assert cell.execution_count, "nbval does not compare a cell that was never run."
        assert "NBVAL" not in cell.source
        kinds = {kind for output in cell.outputs for kind in output.get("data", ["stream"])}
        assert cell.metadata.get("tags", []) == [PLOT_TAG] * ("image/png" in kinds)
        assert kinds <= ({"image/png", "text/plain"} if "image/png" in kinds else {"stream"})
        assert "stderr" not in [output.get("name") for output in cell.outputs]
    assert code_cells(notebook)[0].metadata.tags == [PLOT_TAG], "A lesson begins with a figure."


@pytest.mark.examples
def test_a_changed_score_fails(tmp_path):
    cells = code_cells(nbformat.read(NOTEBOOKS[0], 4))
    search = nbformat.v4.new_code_cell(f"{cells[0].source}\n{cells[1].source}")
    replay = next(cell for cell in cells if "run.replay()" in cell.source)
    changed = nbformat.from_dict(replay | {"id": "changed"})
    changed.outputs[0].text = changed.outputs[0].text.replace("Replayed: ", "Replayed: 1")
    notebook = nbformat.v4.new_notebook(cells=[search, replay, changed])
    nbformat.write(notebook, tmp_path / "changed.ipynb")
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "changed.ipynb"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "1 failed, 2 passed" in result.stdout
    assert "Cell 2: Cell outputs differ" in result.stdout
