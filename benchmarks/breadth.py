"""Every kind of call, with its defaults, on graphs of very different shapes."""

import subprocess
import sys

import numpy as np
import pandas as pd

import distgw as dg
from benchmarks.harness import data, load, table, timed


def with_text_labels(graph):
    edges = graph.to_frame()
    return dg.as_graph(pd.DataFrame({name: "n" + edges[name].astype(str) for name in edges}))


def with_weights(graph):
    weights = np.random.default_rng(0).lognormal(size=graph.n_edges)
    return dg.as_graph(graph.to_frame().assign(weight=weights))


GRAPHS = {
    "karate": lambda: load("classic/karate.gml"),
    "roads": lambda: load("minnesota/edges.csv"),
    "mesh": lambda: load("large/copter2.graph.gz"),
    "cnr-2000": lambda: load("large/cnr-2000.txt.gz"),
    "Panama": lambda: load("large/panama.txt.gz"),
    "weighted": lambda: with_weights(load("large/out.wordnet-words.gz")),
    "text": lambda: with_text_labels(load("large/out.douban.gz")),
    "star": lambda: dg.as_graph(np.column_stack([np.zeros(10**5, int), np.arange(1, 10**5 + 1)])),
    "path": lambda: dg.as_graph(np.column_stack([np.arange(10**6 - 1), np.arange(1, 10**6)])),
}


def measure(make):
    """The seconds of each call on one graph."""
    times = {}

    def call(name, function, *args, **options):
        result, times[name] = timed(lambda: function(*args, **options))
        return result

    graph, random = call("read or convert", make), np.random.default_rng(0)
    some, signal = random.choice(graph.nodes, 200), random.normal(size=graph.n_nodes)
    call("partition, 8", dg.partition, graph, 8)
    call("spanning_trees, 8", dg.spanning_trees, graph, n_trees=8)
    call("effective_resistance", dg.effective_resistance, graph)
    call("expand, 200", dg.expand, graph, some[:, None])
    bases = call("tree_wavelets", dg.tree_wavelets, graph)
    call("detect, first", dg.detect, bases, signal)
    call("detect, again", dg.detect, bases, signal[::-1])
    call("denoise", dg.denoise, bases, signal)
    call("mmf", dg.mmf, graph, core_size=10)
    call("communities", dg.communities, graph)
    call(
        "propagate, 4 classes",
        dg.propagate,
        graph,
        {node: "abcd"[i % 4] for i, node in enumerate(some[:20])},
    )
    call("distances, 100", dg.distances, graph, some[:100], some[100:])
    call("embed", dg.embed, graph)
    return {"nodes": graph.n_nodes, "edges": graph.n_edges, **times}


@table
def calls():
    """Seconds, with the kernels loaded."""
    measure(GRAPHS["karate"])
    columns = {}
    for name, make in GRAPHS.items():
        columns[name] = measure(make)
        print(name, {call: round(time, 3) for call, time in columns[name].items()}, file=sys.stderr)
    yield from pd.DataFrame(columns).rename_axis("call").reset_index().to_dict("records")


@table
def commands():
    """Seconds for a whole command on karate, kernels cached. Targets: 2, and 0.3 for help."""
    karate = str(data("formats/karate.graph"))
    names = ["import", "trees", "resistance", "wavelets", "mmf", "communities", "embed"]
    for words in [["--help"], *([name, karate] for name in names)]:
        line = [sys.executable, "-m", "distgw", *words]
        _, seconds = timed(lambda line=line: subprocess.check_output(line), 3)
        yield {"command": words[0], "seconds": seconds}
