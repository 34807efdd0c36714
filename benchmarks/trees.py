"""Import, spanning trees and resistances, beside NetworKit."""

import math
import tempfile

import networkit as nk
import numpy as np

import distgw as dg
from benchmarks.harness import lfr_million, load, table, timed, to_networkit

N_TREES = 64


def peer_trees(graph, n_trees):
    """NetworKit's share of trees that hold each edge, how many it drew, and the time."""
    peer = to_networkit(graph)
    eps = math.sqrt(math.log(2 * graph.n_edges * graph.n_nodes) / (2 * n_trees))
    estimator, seconds = timed(lambda: nk.centrality.ApproxSpanningEdge(peer, eps).run())
    shares, edges = np.empty(graph.n_edges), graph.to_frame()
    shares[np.lexsort((edges["source"], edges["target"]))] = estimator.scores()  # By later end.
    assert abs(shares.sum() - (graph.n_nodes - 1)) < 1e-3 * graph.n_nodes
    return shares, round(1 / np.diff(np.unique(shares)).min()), seconds


def rms(estimate, reference):
    """The RMS relative error, less the share of it that is the reference's own."""
    gap = np.mean((estimate / reference.resistance - 1) ** 2)
    return np.sqrt(gap - reference.relative_error**2)


@table
def text_to_store():
    """LFR-1M from text to a finished store; NetworKit's SNAP reader only fills memory."""
    path = lfr_million()[0]
    load("com-DBLP")  # Loads the kernels.
    with tempfile.TemporaryDirectory() as folder:
        graph, ours = timed(lambda: dg.read_graph(path, out=f"{folder}/g.zarr", overwrite=True), 3)
    peer, theirs = timed(lambda: nk.readGraph(str(path), nk.Format.SNAP))
    assert (graph.n_nodes, graph.n_edges) == (peer.numberOfNodes(), peer.numberOfEdges())
    yield {"distgw s": ours, "NetworKit s": theirs, "ratio": theirs / ours, "target": 3}


@table
def one_tree():
    """Milliseconds a tree over 64 trees, each side's preparation of the graph included."""
    dg.spanning_trees(dg.generate.planted(1000))  # Loads the kernels.
    for name in ("com-Amazon", "com-DBLP", "LFR-1M", "grid"):
        times = []
        for graph in (load(name) for _ in range(2)):
            trees, seconds = timed(lambda g=graph: dg.spanning_trees(g, n_trees=N_TREES))
            assert all((parent == np.arange(graph.n_nodes)).sum() == 1 for parent in trees.parents)
            times.append(1e3 * seconds / N_TREES)
            del trees
        _, n_drawn, seconds = peer_trees(graph, N_TREES)
        ours, theirs = min(times), 1e3 * seconds / n_drawn
        yield {"graph": name, "distgw": ours, "NetworKit": theirs, "ratio": theirs / ours}


@table
def resistances():
    """The time to equal RMS relative error, from 64 trees on each side.

    Errors are against 192 further trees. NetworKit's falls with the root of its number of trees.
    """
    dg.effective_resistance(dg.generate.planted(1000))  # Loads the kernels.
    for name, target in {"com-Amazon": 50, "com-DBLP": 100, "LFR-1M": 300}.items():
        graph = load(name)
        found, estimating = timed(lambda g=graph: dg.effective_resistance(g, n_trees=N_TREES))
        shares, n_drawn, theirs = peer_trees(graph, N_TREES)
        reference = dg.effective_resistance(graph, n_trees=3 * N_TREES, random_seed=1)
        error, their_error = rms(found.resistance, reference), rms(shares, reference)
        assert abs(error / found.relative_error - 1) < 0.25
        odds = np.mean(1 / reference.resistance - 1)  # The relative variance of a count.
        assert abs(their_error / np.sqrt(odds / n_drawn) - 1) < 0.1
        yield {
            "graph": name,
            "resistances s": estimating,
            "RMS error": error,
            "NetworKit's": their_error,
            "ratio at equal error": theirs * (their_error / error) ** 2 / estimating,
            "target": target,
        }
