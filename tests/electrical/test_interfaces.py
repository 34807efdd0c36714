"""The electrical methods on a cluster, in stores, in plots and from the command line."""

from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pytest
from typer.testing import CliRunner

import distgw as dg
from distgw.cli.main import app
from tests.cases import graph_of, grid
from tests.trees.forests import log_normal

CALLS = {
    "resistance": partial(dg.effective_resistance, n_trees=16),
    "currents": partial(dg.currents, sources=[0, 1], sinks=99),
    "electrical-closeness": dg.electrical_closeness,
    "sparsify": partial(dg.sparsify, n_edges=2000),
}
FLAGS = {
    "resistance": "--n-trees 16",
    "currents": "--source 0 --source 1 --sink 99",
    "electrical-closeness": "",
    "sparsify": "--n-edges 2000",
}


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    matrix = graph_of(log_normal(grid(40), 4)).to_scipy()
    return dg.as_graph(matrix, out=tmp_path_factory.mktemp("graph"))


@pytest.mark.parametrize("name", CALLS)
def test_a_cluster_and_the_command_store_what_threads_give(name, graph, client, tmp_path):
    expected = CALLS[name](graph).to_frame()
    CALLS[name](graph, client=client, out=tmp_path / "cluster.zarr")
    words = [name, graph.url, *FLAGS[name].split(), "-o", str(tmp_path / "command.zarr")]
    assert CliRunner().invoke(app, words).exit_code == 0
    for store in ("cluster.zarr", "command.zarr"):
        opened = dg.open(tmp_path / store)
        assert opened.to_frame().equals(expected)
        assert opened.to_xarray().sizes["node"] == graph.n_nodes


@pytest.mark.parametrize("name", ["resistance", "currents", "electrical-closeness"])
def test_plots_show_a_value_for_each_edge_or_node(name, graph):
    result, points = CALLS[name](graph), np.column_stack(np.divmod(np.arange(1600), 40))
    ax = result.plot(graph, points=points)
    assert len(ax.collections[0].get_array()) == len(result.to_frame())
    plt.close(ax.figure)
    with pytest.raises(dg.DistgwError, match="another graph"):
        result.plot(graph_of(grid(40)), points=points)


STEPS = """
[steps.flow]
call = "currents"
sources = [0, 1]
sinks = 99
[steps.electrical_closeness]
[steps.sparsify]
n_edges = 2000
"""


def test_they_are_steps_of_a_job(graph, tmp_path):
    (job := tmp_path / "job.toml").write_text(
        f'out = "results"\n[graphs.g]\nsource = "{graph.url}"{STEPS}'
    )
    assert CliRunner().invoke(app, ["run", str(job), "--dry-run"]).exit_code == 0
    dg.jobs.run(job)
    steps = {
        "flow": "currents",
        "electrical_closeness": "electrical-closeness",
        "sparsify": "sparsify",
    }
    for step, name in steps.items():
        stored = dg.open(tmp_path / f"results/g/{step}.zarr")
        assert stored.to_frame().equals(CALLS[name](graph).to_frame())
