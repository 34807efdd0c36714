"""Communities of a whole graph beside those of igraph, NetworKit and graph-tool."""

from importlib.util import find_spec

import networkit as nk
import numpy as np
import pandas as pd

import distgw as dg
from benchmarks import families
from benchmarks.harness import lfr_million, load, table, timed, to_networkit
from benchmarks.labelled import CITATION, GENERATED, HELD_OUT, KNN, SMALL, labelled

PEERS = ["leiden", "infomap", *(["nested_sbm"] if find_spec("graph_tool") else [])]


def _ari_rows(names, methods, n_trials):
    """A row for each method: the mean ARI on each graph, and the largest standard error."""
    found = dg.evaluate.study({name: labelled(name) for name in names}, methods, n_trials=n_trials)
    for method, rows in found[found["score"] == "ari"].groupby("method", sort=False):
        ari = rows.set_index("dataset")["mean"]
        summary = {"mean": ari.mean(), "stderr at most": rows["stderr"].max()}
        yield {"method": method, **ari.round(3), **pd.Series(summary).round(3)}


def _beside_leiden(names, n_trials=5):
    """A row for each graph, and one for the mean."""
    ours, leiden = _ari_rows(names, ["auto", "leiden"], n_trials)
    for name in (*names, "mean"):
        yield {"graph": name, "auto": ours[name], "Leiden": leiden[name]}


@table
def held_out():
    """ARI on real graphs that played no part in choosing the default. Target, together with
    `fitted`: a mean of 0.51, and nowhere 0.15 under Leiden."""
    yield from _beside_leiden(HELD_OUT)


@table
def fitted():
    """ARI on the citation and k-NN graphs on which the default was chosen."""
    yield from _beside_leiden((*CITATION, *KNN))


@table
def generated():
    """ARI on geometric, triangle-rich, overlapping and weighted models."""
    yield from _beside_leiden(tuple(GENERATED), 3)


@table
def clarity():
    """The score that tells graphs without communities from those with them."""
    random = np.random.default_rng(1)
    graphs = {
        "random": random.integers(1000, size=(5000, 2)),
        "torus": dg.generate.torus(40),
        **{f"one blob, {d}-d": families.knn(random.normal(size=(2000, d))) for d in (2, 5, 20)},
        "one blob of 300, 2-d": families.knn(random.normal(size=(300, 2)), 10),
        "a square of points": dg.generate.knn(3000, k=8),
        **{name: labelled(name)[0] for name in (*HELD_OUT, *CITATION, *KNN, "com-DBLP")},
    }
    for name, graph in graphs.items():
        yield {"graph": name, "clarity": dg.communities(graph).clarity}


@table
def quality(methods=None, n_trials=5):
    """ARI of every method, with no count given. Target for auto: a mean of 0.72."""
    ours = {"auto": "auto", "mmf": "mmf", "spectral": "spectral"}
    ours["mmf by linkage"] = {"method": "mmf", "clustering": "linkage"}
    yield from _ari_rows(SMALL, methods or ours | {peer: peer for peer in PEERS}, n_trials)


@table
def two_levels():
    """One call on 8 blocks of 8 blocks, 16,000 nodes: the levels that are nearest to each truth."""
    graph = dg.generate.hierarchical(16_000, branching=(8, 8), mixing=0.4)
    found = dg.communities(graph)
    for truth in dg.generate.truth_levels(graph):
        index = abs(found.scores["n_communities"] - len(truth)).argmin()
        level = found.levels[index]
        yield {
            "true blocks": len(truth),
            "found": level.n_communities,
            "ARI": dg.evaluate.ari(level, truth),
            "stability": level.stability,
            "picked": index == found.level,
        }


@table
def speed(names=("com-DBLP", "LFR-1M")):
    """Against one run of NetworKit's PLM. Targets: 5 at one resolution, and 1 at all scales."""
    for options in ({}, {"resolution": 1}):
        dg.communities(dg.generate.planted(1000), **options)  # Compiles.
    for name in names:
        graph = load(name)
        truth = lfr_million()[1][graph.nodes] if name == "LFR-1M" else None
        yield {"graph": name, **_race(graph, truth)}


def _race(graph, truth):
    peer = to_networkit(graph)
    theirs, their_time = timed(lambda: nk.community.PLM(peer).run().getPartition())
    one, one_time = timed(lambda: dg.communities(graph, resolution=1), repeats=2)
    every, every_time = timed(lambda: dg.communities(graph))
    their_modularity = nk.community.Modularity().getQuality(theirs, peer)
    assert one.summary["modularity"] > their_modularity - 0.002
    return {
        "PLM s": their_time,
        "PLM's modularity": their_modularity,
        "one s": one_time,
        "modularity": one.summary["modularity"],
        "ratio": their_time / one_time,
        "all s": every_time,
        "levels": len(every.levels),
        "ARI": None if truth is None else dg.evaluate.ari(every, truth),
        "ratio of all": their_time / every_time,
    }
