from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parent.parent / "examples").glob("*.ipynb"))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.name)
def test_notebooks_run_and_show_cards(path, client, tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND")
    if path.stem == "remote":
        monkeypatch.setenv("DASK_SCHEDULER_ADDRESS", client.scheduler.address)
        monkeypatch.setenv("RESULTS", str(tmp_path))
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("<b>Graph</b>" in output.get("data", {}).get("text/html", "") for output in outputs)
