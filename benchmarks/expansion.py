"""Seed expansion beside NetworKit's, on the same trials."""

import networkit as nk
import numpy as np

import distgw as dg
from benchmarks.harness import table, timed, to_networkit
from benchmarks.labelled import (
    CITATION,
    FURTHER,
    GENERATED,
    HELD_OUT,
    KNN,
    NINE,
    TOP_5000,
    labelled,
)
from distgw.community.evaluation.expansion import draw_trials, score_sets

TELEPORT, TOLERANCE = 0.15, 1e-5
PEERS = {
    "LTE": nk.scd.LocalTightnessExpansion,
    "LFM": nk.scd.LFMLocal,
    "PageRankNibble": lambda graph: nk.scd.PageRankNibble(graph, 0.1, 1e-4),
}
TARGETS = {"com-Amazon": 0.92, "com-DBLP": 0.66}


def trials(name, n_trials, n_seeds=3):
    graph, truth = labelled(name)
    return graph, *draw_trials(truth, n_trials, n_seeds, 8, random_seed=0)


def by_peer(peer, graph, seed_sets):
    """A NetworKit expander's communities, and the seconds that it took to find them."""
    positions = [graph.positions(seeds).tolist() for seeds in seed_sets]
    found, seconds = timed(lambda: [peer.expandOneCommunity(seeds) for seeds in positions])
    return [graph.nodes[list(members)] for members in found], seconds


def by_us(graph, seed_sets, **options):
    """Our communities, the seconds that they took, and those of preparing the graph."""
    dg.expand(np.array([[0, 1], [1, 2], [2, 0]]), [[0]], **options)  # Loads the kernels.
    _, preparation = timed(lambda: dg.expand(graph, seed_sets[:1], **options))
    found, seconds = timed(lambda: list(dg.expand(graph, seed_sets, **options)), repeats=3)
    return found, seconds, preparation


def f1(found, wanted):
    return score_sets(found, wanted)["f1"]


@table
def pagerank(names=tuple(TOP_5000), n_trials=1000):
    """Milliseconds a seed set, at the same teleport and tolerance. The two cut the sweep apart:
    PageRankNibble at its least conductance, "ppr" at its first confirmed minimum."""
    lazy_alpha = TELEPORT / (2 - TELEPORT)
    for name in names:
        graph, wanted, seeds = trials(name, n_trials)
        ours, seconds, _ = by_us(graph, seeds, method="ppr", teleport=TELEPORT, tolerance=TOLERANCE)
        peer_graph = to_networkit(graph)
        peer = nk.scd.PageRankNibble(peer_graph, lazy_alpha, TOLERANCE)
        theirs, peer_seconds = by_peer(peer, graph, seeds)
        assert f1(ours, wanted) > f1(theirs, wanted) - 0.05 > 0
        yield {
            "graph": name,
            "distgw": 1000 * seconds / n_trials,
            "PageRankNibble": 1000 * peer_seconds / n_trials,
            "ratio": peer_seconds / seconds,
            "target": 4,
            "F1": f1(ours, wanted),
            "peer's F1": f1(theirs, wanted),
        }


@table
def default(names=NINE, n_trials=200):
    """Milliseconds a seed set, and for the one-off preparation of each graph."""
    rows = []
    for name in names:
        graph, wanted, seeds = trials(name, n_trials)
        ours, seconds, preparation = by_us(graph, seeds)
        peer_graph = to_networkit(graph)
        theirs, peer_seconds = by_peer(PEERS["LTE"](peer_graph), graph, seeds)
        assert f1(ours, wanted) > f1(theirs, wanted) - 0.05 > 0
        times = {"distgw": 1000 * seconds / n_trials, "LTE": 1000 * peer_seconds / n_trials}
        rows.append({"preparation": 1000 * preparation, **times})
        yield {"graph": name, **rows[-1], "ratio": peer_seconds / seconds}
    total = {column: sum(row[column] for row in rows) for column in rows[0]}
    yield {"graph": "total", **total, "ratio": total["LTE"] / total["distgw"], "target": 10}


def scores(name, n_trials, n_seeds, peers):
    """Each method's mean F1. The SNAP graphs' queries are cheap, so they get ten times as many."""
    n_trials = 15 if name == "BlogCatalog" else n_trials * (10 if name in TOP_5000 else 1)
    graph, wanted, seeds = trials(name, n_trials, n_seeds)
    peer_graph = to_networkit(graph)
    found = {m: dg.expand(graph, seeds, method=m) for m in ("auto", "ppr", "germination")}
    found |= {peer: by_peer(PEERS[peer](peer_graph), graph, seeds)[0] for peer in peers}
    return {method: f1(sets, wanted) for method, sets in found.items()}


def compare(names, n_trials, n_seeds, peers, mean_target=None):
    rows = []
    for name in names:
        rows.append(scores(name, n_trials, n_seeds, peers))
        target = {"target": max(TARGETS.get(name, 0), rows[-1]["LTE"] - 0.02)}
        yield {"graph": name, "seeds": n_seeds, **rows[-1], **(target if mean_target else {})}
    means = {method: np.mean([row[method] for row in rows]) for method in rows[0]}
    yield {"graph": "mean", "seeds": n_seeds, **means, "target": mean_target}


def with_weights(graph):
    """The graph for NetworKit, in units of the mean weight, on which its tolerance depends."""
    if not graph.weighted:
        return to_networkit(graph)
    ends, weights = graph.edges()
    peer = nk.Graph(graph.n_nodes, weighted=True)
    peer.addEdges((weights / weights.mean(), tuple(np.array(ends.T, np.uint64, order="C"))))
    return peer


def beside_pagerank(names, n_trials=100):
    rows = []
    for name in names:
        graph, wanted, seeds = trials(name, n_trials)
        peer_graph = with_weights(graph)
        peer = PEERS["PageRankNibble"](peer_graph)
        found = {
            "auto": dg.expand(graph, seeds),
            "without a hierarchy": dg.expand(graph, seeds, hierarchy="never"),
            "ppr": dg.expand(graph, seeds, method="ppr"),
            "PageRankNibble": by_peer(peer, graph, seeds)[0],
        }
        rows.append({method: f1(sets, wanted) for method, sets in found.items()})
        yield {"graph": name, **rows[-1]}
    yield {"graph": "mean", **{key: np.mean([row[key] for row in rows]) for key in rows[0]}}


@table
def held_out():
    """Mean F1 on real graphs that played no part in choosing the default. Target, together with
    `fitted`: a mean of 0.62, and nowhere 0.10 under PageRankNibble."""
    yield from beside_pagerank(HELD_OUT)


@table
def fitted():
    """Mean F1 on the citation and k-NN graphs on which the default was chosen."""
    yield from beside_pagerank((*CITATION, *KNN))


@table
def generated():
    """Mean F1 on geometric, triangle-rich, overlapping and weighted models."""
    yield from beside_pagerank(GENERATED)


@table
def quality(names=NINE, n_trials=200):
    """Mean F1 from random seeds of a random true community, whose size is not given."""
    yield from compare(names, n_trials, 3, PEERS, mean_target=0.72)
    yield from compare(names, n_trials, 1, ["LTE"])


@table
def further_quality(names=FURTHER, n_trials=100):
    """The same on other graphs. BlogCatalog, where LTE is slow, gets 15 trials."""
    for n_seeds in (3, 1):
        yield from compare(names, n_trials, n_seeds, ["LTE"])
