"""Run notebooks and keep their outputs: `python -m scripts.refresh_notebooks [PATH...]`.

nbval compares every output with what this stores, apart from the cells that it tags as plots.
So a lesson prints no score of the default planner, unless that is its subject, as in lesson 5.
"""

import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

NOTEBOOKS = sorted(
    path
    for path in (Path(__file__).parent.parent / "notebooks").rglob("*.ipynb")
    if ".ipynb_checkpoints" not in path.parts
)
PLOT_TAG = "nbval-ignore-output"
# A dashboard that waits for the reader leaves its picture only once it ends.
END_DASHBOARDS = """
import swarm_viz as sv, asyncio
for dashboard in [value for value in globals().values() if isinstance(value, sv.Dashboard)]:
    await asyncio.sleep(1)
    dashboard.stop()
"""


def keep_pictures_only(cell):
    """Drop the scripts and widgets of a cell's plots, which GitHub would not show."""
    pictures = [output for output in cell.outputs if "image/png" in output.get("data", {})]
    cell.metadata = {"tags": [PLOT_TAG]} if pictures else {}
    if pictures:
        for output in pictures:
            output.data = {"image/png": output.data["image/png"], "text/plain": "A plot"}
            output.metadata = {"image/png": {"width": 900}}
        cell.outputs = [out for out in cell.outputs if out in pictures or "data" not in out]


def refresh(path):
    notebook = nbformat.read(path, 4)
    notebook.cells.append(nbformat.v4.new_code_cell(END_DASHBOARDS))
    options = {"store_widget_state": False, "coalesce_streams": True}
    NotebookClient(notebook, resources={"metadata": {"path": path.parent}}, **options).execute()
    notebook.cells.pop()
    for cell in notebook.cells:
        if cell.cell_type == "code":
            keep_pictures_only(cell)
    notebook.metadata = {"kernelspec": notebook.metadata.kernelspec}
    nbformat.write(nbformat.from_dict(notebook), path)


if __name__ == "__main__":
    for name in sys.argv[1:] or NOTEBOOKS:
        print(name, flush=True)
        refresh(Path(name))
