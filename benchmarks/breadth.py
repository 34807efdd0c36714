"""Every public call and command, with its defaults, on graphs of very different shapes."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import distgw as dg
from benchmarks.harness import load, table, timed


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


MODELS = ("planted", "hierarchical", "knn", "epsilon")

COMMANDS = [
    "import edges.csv -o g.zarr",
    "info g.zarr",
    "export g.zarr again.csv",
    "subgraph g.zarr -o largest.zarr",
    "partition g.zarr --n-parts 8 -o parts.zarr",
    "trees g.zarr --n-trees 8 -o trees.zarr",
    "resistance g.zarr -o resistances.zarr",
    "expand g.zarr --seeds seeds.txt",
    "communities g.zarr -o found.zarr",
    "score g.zarr --found found.zarr",
    "evaluate g.zarr --truth seeds.txt --n-seeds 1 --min-size 1 --n-trials 20",
    "study g.zarr --method auto --n-trials 1",
    "wavelets g.zarr -o bases.zarr",
    "detect bases.zarr --signal signal.csv",
    "power bases.zarr --region seeds.txt --n-trials 64",
    "denoise bases.zarr --signal signal.csv",
    "compress bases.zarr --signal signal.csv",
    "mmf g.zarr --core-size 10 -o mmf.zarr",
    "distances g.zarr --pairs pairs.txt",
    "stretch g.zarr",
    "hyperbolicity g.zarr",
    "embed g.zarr",
    "propagate g.zarr --known known.csv",
]


def inputs_for(graph):
    """200 nodes, a signal of noise, and four classes on some of those nodes."""
    random = np.random.default_rng(0)
    some, signal = random.choice(graph.nodes, 200), random.normal(size=graph.n_nodes)
    return some, signal, {node: "abcd"[i % 4] for i, node in enumerate(some[:20])}


def time_calls(make):
    times = {}

    def call(name, function, *args, **options):
        result, times[name] = timed(lambda: function(*args, **options))
        return result

    graph = call("read or convert", make)
    some, signal, known = inputs_for(graph)
    with tempfile.TemporaryDirectory() as folder:
        call("export", dg.export, graph, f"{folder}/edges.csv")
    call("subgraph, half", dg.subgraph, graph, graph.nodes[::2])
    call("largest_component", dg.largest_component, graph)
    call("partition, 8", dg.partition, graph, 8)
    call("spanning_trees, 8", dg.spanning_trees, graph, n_trees=8)
    call("effective_resistance", dg.effective_resistance, graph)
    call("  by solves, to 20%", dg.effective_resistance, graph, method="solve", rtol=0.2)
    call("expand, 200", dg.expand, graph, some[:, None])
    call("  by PageRank", dg.expand, graph, some[:, None], method="ppr")
    call("  by germination", dg.expand, graph, some[:, None], method="germination")
    bases = call("tree_wavelets", dg.tree_wavelets, graph)
    call("dendrogram_wavelets", dg.dendrogram_wavelets, graph)
    call("detect, first", dg.detect, bases, signal)
    call("detect, again", dg.detect, bases, signal)
    call("detection_power, 64 trials", dg.detection_power, bases, some[:10], n_trials=64)
    call("denoise", dg.denoise, bases, signal)
    call("compress", dg.compress, bases, signal)
    call("spectral_wavelets, a transform", lambda: dg.spectral_wavelets(graph).transform(signal))
    factors = call("mmf", dg.mmf, graph, core_size=10)
    call("  a solve", factors.solve, signal)
    call("mmf_ensemble, 2", dg.mmf_ensemble, graph, core_size=10, n_reps=2)
    found = call("communities", dg.communities, graph)
    call("  by MMF", dg.communities, graph, method="mmf")
    call("  spectral", dg.communities, graph, method="spectral")
    call("evaluate.scores", dg.evaluate.scores, graph, found, found.levels[0].membership)
    call("evaluate.expansion", dg.evaluate.expansion, graph, found.communities, min_size=1)
    call("evaluate.link_prediction, 1", dg.evaluate.link_prediction, graph, "auto", n_trials=1)
    call("propagate, 4 classes", dg.propagate, graph, known)
    call("distances, 100", dg.distances, graph, some[:100], some[100:])
    call("stretch", dg.stretch, graph)
    call("hyperbolicity", dg.hyperbolicity, graph)
    call("embed", dg.embed, graph)
    return {"nodes": graph.n_nodes, "edges": graph.n_edges, **times}


def time_commands(make):
    graph, times = make(), {}
    some, signal, known = inputs_for(graph)
    with tempfile.TemporaryDirectory() as folder:
        dg.export(graph, Path(folder, "edges.csv"))
        np.savetxt(Path(folder, "seeds.txt"), some.reshape(-1, 4), "%s")
        np.savetxt(Path(folder, "pairs.txt"), some.reshape(-1, 2), "%s")
        pd.Series(signal, graph.index, name="reading").to_csv(Path(folder, "signal.csv"))
        pd.Series(known, name="label").rename_axis("node").to_csv(Path(folder, "known.csv"))
        for words in map(str.split, ["--help", *COMMANDS]):
            line = [sys.executable, "-m", "distgw", *words]
            _, times[words[0]] = timed(lambda line=line: subprocess.check_output(line, cwd=folder))
    return times


def on_each_graph(measure, names):
    """A row for each thing timed. A first pass on the smallest graph loads the kernels."""
    measure(GRAPHS["karate"])
    columns = {name: measure(GRAPHS[name]) for name in names}
    return pd.DataFrame(columns).rename_axis("").reset_index().to_dict("records")


@table
def calls(names=GRAPHS):
    """Seconds. The target on karate is 0.05."""
    return on_each_graph(time_calls, names)


@table
def commands(names=GRAPHS):
    """Seconds from start to exit. The targets on karate are 2, and 0.3 for help."""
    return on_each_graph(time_commands, names)


@table
def without_a_graph():
    """Seconds for 100 x size generated nodes, for size series, and for size / 10 variables."""
    for n_nodes in (100, 10_000):
        series = pd.DataFrame(np.random.default_rng(0).normal(size=(256, n_nodes)))
        groups, covariance = np.arange(n_nodes) % 10, np.cov(series.iloc[:, : n_nodes // 10].T)
        work = {
            **{name: partial(getattr(dg.generate, name), 100 * n_nodes) for name in MODELS},
            "torus": partial(dg.generate.torus, round(10 * n_nodes**0.5)),
            "series_graph": partial(dg.series_graph, series),
            "least_typical": partial(dg.least_typical, series, pd.Series(groups)),
            "treelets": partial(dg.treelets, covariance, core_size=5),
        }
        yield {"size": n_nodes} | {name: timed(call, 2)[1] for name, call in work.items()}
