"""Studies, their baselines, and link prediction."""

import json
from importlib.util import find_spec

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import distgw as dg
from distgw import evaluate
from distgw.cli.main import app
from tests.cases import AWKWARD, TWO_TRIANGLES, graph_of, path, with_weights


@pytest.fixture(scope="module")
def blocks():
    return dg.generate.hierarchical(200, branching=[4], mean_degree=14, mixing=0.1)


def means(table):
    return table.set_index(list(table.columns[:-3]))["mean"]


def test_a_study_is_the_mean_and_standard_error_of_its_trials():
    graph = dg.generate.planted(300, mean_degree=8, mixing=0.5)
    table = evaluate.study({"faint": graph}, {"five": {"n_communities": 5}}, n_trials=3)
    trials = (dg.communities(graph, n_communities=5, random_seed=seed) for seed in range(3))
    expected = pd.DataFrame([evaluate.scores(graph, found) for found in trials])
    assert table["score"].tolist() == list(expected)
    np.testing.assert_allclose(table[["mean", "stderr"]].T, expected.agg(["mean", "sem"]))
    assert table["stderr"].max() > 0


def test_workers_give_the_same_table(blocks, client):
    datasets = {"blocks": blocks, "triangles": (graph_of(TWO_TRIANGLES), [[0, 1, 2], [3, 4, 5]])}
    methods = ["auto", "leiden", "infomap"]
    table = evaluate.study(datasets, methods, n_trials=2, client=client)
    pd.testing.assert_frame_equal(table, evaluate.study(datasets, methods, n_trials=2))
    assert (means(table)[:, :, "ari"] == 1).tolist() == [True] * 6


def test_the_nested_block_model_runs_or_asks_for_graph_tool(blocks):
    weighted = graph_of(with_weights(blocks.to_frame().to_numpy()))
    datasets = {"plain": blocks, "weighted": (weighted, blocks.truth)}
    if find_spec("graph_tool"):
        table = evaluate.study(datasets, "nested_sbm", n_trials=1)
        assert (means(table)[:, "nested_sbm", "ari"] > 0.9).all()
    else:
        with pytest.raises(dg.DistgwError, match="needs graph-tool"):
            evaluate.study(datasets, "nested_sbm")


def test_link_scores_expose_overfitting_and_underfitting(blocks):
    methods = {
        "auto": "auto",
        "one": lambda graph, _: [graph.nodes],
        "singletons": lambda graph, _: graph.nodes,
    }
    areas = means(evaluate.link_prediction(blocks, methods, n_trials=2)).unstack()
    areas = areas[["link_prediction", "link_description"]]
    assert areas.loc["one"].tolist() == [0.5, 0.5]
    assert areas.loc["singletons"].tolist() == [0.5, 1]
    # 90% of the edges and about 20% of the other pairs lie inside blocks.
    np.testing.assert_allclose(areas.loc["auto"], 0.5 + (0.9 - 0.2) / 2, atol=0.03)


@pytest.mark.parametrize("name", ["text labels", "weighted grid", "pieces", "gaps"])
def test_a_method_sees_all_nodes_and_only_the_observed_edges(name):
    graph = AWKWARD[name]() if name in AWKWARD else dg.as_graph(7 * path(11) - 20)
    shown = []

    def method(part, _):
        shown.append(part)
        return part.nodes

    evaluate.link_prediction(graph, {"mine": method}, observed=0.5, n_trials=1)
    np.testing.assert_array_equal(shown[0].nodes, graph.nodes)
    assert (
        len(shown[0].to_frame().merge(graph.to_frame())) == shown[0].n_edges == graph.n_edges // 2
    )


def test_the_command_takes_files(tmp_path):
    np.savetxt(tmp_path / "edges.txt", TWO_TRIANGLES, "%d")
    (tmp_path / "truth.txt").write_text("0 1 2\n3 4 5\n")
    arguments = [str(tmp_path / "edges.txt"), "--truth", str(tmp_path / "truth.txt")]
    printed = CliRunner().invoke(app, ["study", *arguments, "--n-trials", "2", "--json"]).output
    assert [row["mean"] for row in json.loads(printed) if row["score"] == "ari"] == [1, 1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda graph: evaluate.study([graph]), "datasets by name"),
        (lambda graph: evaluate.study({"g": graph}, ["louvain"]), "must be one of"),
        (lambda graph: evaluate.link_prediction(graph), "needs at least 2"),
        (lambda graph: evaluate.link_prediction(graph, observed=1), "observed must be"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(dg.DistgwError, match=message):
        call(AWKWARD["one edge"]())


def test_link_prediction_follows_the_order_of_another_library_s_nodes(blocks):
    peer = nx.Graph()
    peer.add_nodes_from(blocks.nodes[::-1].tolist())
    peer.add_edges_from(blocks.to_frame().to_numpy().tolist())
    assert (evaluate.link_prediction(peer, n_trials=1)["mean"] > 0.8).all()


@pytest.mark.parametrize("name", AWKWARD)
def test_the_baselines_take_awkward_graphs(name):
    table = evaluate.study({name: AWKWARD[name]()}, ["leiden", "infomap"], n_trials=1)
    assert (means(table)[:, :, "n_communities"] >= 1).all()
