import shutil
from pathlib import Path

import nbclient
import nbformat

DOCS = Path(__file__).parents[2] / "docs"


def test_the_notebook_is_stored_without_outputs_and_runs(tmp_path):
    notebook = nbformat.read(DOCS / "tutorial.ipynb", as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    shutil.copytree(DOCS / "examples", tmp_path / "examples")
    nbclient.execute(notebook, cwd=str(tmp_path))
    shown = [
        output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])
    ]
    assert any("course-rewrites" in output.get("text/html", "") for output in shown)
    assert (tmp_path / "synthcore-runs" / "tutorial" / "report.html").is_file()
