from pathlib import Path

import nbformat
from nbclient import NotebookClient

from tests.sites import Site

EXAMPLES = Path(__file__).parent.parent / "examples"


def outputs_of(name, folder, monkeypatch):
    """What each cell shows, by media type."""
    monkeypatch.delenv("MPLBACKEND")
    notebook = nbformat.read(EXAMPLES / name, as_version=4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": folder}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    return [output.get("data", {}) for output in outputs]


def test_the_tour_shows_cards_and_plots(tmp_path, monkeypatch):
    shown = outputs_of("tour.ipynb", tmp_path, monkeypatch)
    assert any("<b>Graph</b>" in each.get("text/html", "") for each in shown)
    assert sum("image/png" in each for each in shown) == 5


def test_a_notebook_drives_a_scheduler_that_was_started_separately(tmp_path, monkeypatch):
    with Site(tmp_path) as site:
        site.start_scheduler()
        with site.connect() as remote:
            site.staff(remote, 1)
            monkeypatch.setenv("DASK_CONFIG", site.environment["DASK_CONFIG"])
            monkeypatch.setenv("DASK_SCHEDULER_ADDRESS", site.address)
            monkeypatch.setenv("RESULTS", str(tmp_path))
            shown = outputs_of("remote.ipynb", tmp_path, monkeypatch)
            (n_tasks,) = remote.run(lambda dask_worker: dask_worker.state.executed_count).values()
    assert n_tasks > 0
    assert any("<b>Resistances</b>" in each.get("text/html", "") for each in shown)
