"""Communities of a whole graph beside igraph's and, where it is installed, graph-tool's."""

from importlib.util import find_spec

import igraph
import numpy as np
import pandas as pd

import distgw as dg
from benchmarks.harness import lfr_million, load, table, timed
from benchmarks.labelled import SMALL, labelled
from distgw.community.multiscale.levels import network_of
from distgw.community.multiscale.louvain import louvain
from distgw.community.multiscale.quality import Fit
from distgw.community.multiscale.resolution_scan import ResolutionScan, best_level
from distgw.core.random import generator

PEERS = ["leiden", "infomap", *(["nested_sbm"] if find_spec("graph_tool") else [])]
HELD_OUT = ("Pubmed", "LFR 0.5, small groups", "LFR 0.4, sparse", "planted 0.3")


def _ari_rows(names, methods, n_trials):
    """A row for each method: the mean ARI on each graph, and the largest standard error."""
    found = dg.evaluate.study({name: labelled(name) for name in names}, methods, n_trials=n_trials)
    for method, rows in found[found["score"] == "ari"].groupby("method", sort=False):
        ari = rows.set_index("dataset")["mean"]
        summary = {"mean": ari.mean(), "stderr at most": rows["stderr"].max()}
        yield {"method": method, **ari.round(3), **pd.Series(summary).round(3)}


@table
def quality(methods=None, n_trials=5):
    """ARI, with no count given. Target for auto: a mean of 0.67, nowhere 0.03 under Leiden."""
    ours = {"auto": "auto", "mmf": "mmf", "spectral": "spectral"}
    ours["mmf by linkage"] = {"method": "mmf", "clustering": "linkage"}
    yield from _ari_rows(SMALL, methods or ours | {peer: peer for peer in PEERS}, n_trials)


@table
def held_out():
    """ARI on graphs that are not in the table above."""
    yield from _ari_rows(HELD_OUT, ["auto", "leiden"], 5)


@table
def parts():
    """What each part of the default adds to the ARI."""
    methods = {
        "one Louvain run": _one_run,
        "the scan, picked by modularity": lambda *trial: _scanned(*trial, _most_modular),
        "the scan, picked by description length": lambda *trial: _scanned(*trial, best_level),
        "and improved by rivals: auto": "auto",
    }
    yield from _ari_rows(SMALL, methods, 5)


def _one_run(graph, random_seed):
    return louvain(network_of(graph), 1 / graph.strength.sum(), generator(random_seed), 24)


def _most_modular(savings, modularities):
    return np.argmax(modularities)


def _scanned(graph, random_seed, pick):
    network = network_of(graph)
    levels = list(ResolutionScan(network, generator(random_seed, "communities", "scan")).scan())
    fits = [Fit.of(network, level) for level in levels]
    return levels[pick([fit.saving for fit in fits], [fit.modularity for fit in fits])]


@table
def two_levels():
    """One call on 8 blocks of 8 blocks, 16,000 nodes: the levels that are nearest to each truth."""
    graph = dg.generate.hierarchical(16_000, branching=(8, 8), mixing=0.4)
    found = dg.communities(graph)
    for truth in dg.generate.truth_levels(graph):
        ari = [dg.evaluate.ari(level, truth) for level in found.levels]
        level = found.levels[np.argmax(ari)]
        yield {
            "true blocks": len(truth),
            "found": level.n_communities,
            "ARI": max(ari),
            "stability": level.stability,
            "picked": np.argmax(ari) == found.level,
        }


@table
def speed(names=("LFR-1M", "com-Amazon", "com-DBLP", "grid")):
    """All scales against one run of igraph's Leiden. Target on LFR-1M: ratio 0.5, ARI 0.95."""
    dg.communities(dg.generate.planted(1000))  # Compiles.
    for name in names:
        graph = load(name)
        truth = lfr_million()[1][graph.nodes] if name == "LFR-1M" else None
        yield {"graph": name, **_race(graph, truth), "target": 0.5 if name == "LFR-1M" else None}


def _race(graph, truth):
    peer = igraph.Graph(graph.n_nodes, graph.edges()[0])
    theirs, their_time = timed(lambda: peer.community_leiden("modularity").membership)
    ours, our_time = timed(lambda: dg.communities(graph))
    assert np.isclose(ours.summary["modularity"], peer.modularity(ours.membership.tolist()))
    return {
        "distgw s": our_time,
        "levels": len(ours.levels),
        "best modularity": ours.scores["modularity"].max(),
        "ARI": None if truth is None else dg.evaluate.ari(ours, truth),
        "Leiden s": their_time,
        "Leiden modularity": peer.modularity(theirs),
        "Leiden ARI": None if truth is None else dg.evaluate.ari(theirs, truth),
        "ratio": their_time / our_time,
    }
