"""MMF beside the C++ pMMF's stated figures, Nystrom, and other preconditioners."""

import json
import subprocess
import sys
import tempfile

import dask
import numpy as np
import pyamg
import pymetis
import scipy.sparse
import scipy.sparse.linalg

import distgw as dg
from benchmarks.harness import load, table, timed
from distgw.linalg.laplacian import laplacian

# The C++ pMMF is not packaged. These are stated figures from a machine of this kind, not reruns:
# its squared error at the best of three settings, and its seconds on one thread.
PMMF = {
    "Cora": ("citation/cora.edges.csv", 348, None, 150),
    "Minnesota": ("minnesota/edges.csv", 606, None, 365),
    "ego-Facebook": ("ego-facebook/facebook_combined.txt.gz", 94, None, 63),
    "ca-GrQc": ("ca-grqc/ca-GrQc.txt.gz", 794, 1.1, 145),
    "Pubmed": ("citation/pubmed.edges.csv.gz", 2053, 11, 560),
}

MEASURE_PEAK = """
import json, sys, time
import dask, distgw as dg
dask.config.set(num_workers=int(sys.argv[3]))
dg.mmf(dg.generate.planted(300), partition=dg.partition(dg.generate.planted(300), 2))
start = time.perf_counter()
f = dg.mmf(sys.argv[1], core_size=1000, out=sys.argv[2])
seconds = time.perf_counter() - start
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(json.dumps({"seconds": seconds, "peak GB": int(peak.split()[1]) / 1e6, "error": f.error}))
"""


def normalized_laplacian(graph):
    scale = scipy.sparse.diags_array(np.where(graph.strength > 0, graph.strength, 1) ** -0.5)
    return (scale @ laplacian(graph) @ scale).tocsr()


def check_error(f, matrix):
    """Random probes give the squared error by another route."""
    probes = np.random.default_rng(0).choice([-1.0, 1.0], size=(f.n_nodes, 64))
    probed = ((matrix @ probes - f @ probes) ** 2).sum() / 64
    assert abs(probed - f.squared_error) < 0.05 * f.squared_error + 1e-9


@table
def error_and_speed():
    """Squared Frobenius error of the normalized Laplacian, with a core of 100."""
    for name, (file, their_error, their_seconds, target) in PMMF.items():
        graph = load(file)
        f, seconds = timed(lambda g=graph: dg.mmf(g, core_size=100), 3)
        wide, wide_seconds = timed(lambda g=graph: dg.mmf(g, core_size=100, k=6))
        for each in (f, wide):
            check_error(each, normalized_laplacian(graph))
        yield {
            "graph": name,
            "k=2": f.squared_error,
            "target": target,
            "k=6": wide.squared_error,
            "pMMF (stated)": their_error,
            "k=2 s": seconds,
            "k=6 s": wide_seconds,
            "ratio to pMMF (stated)": their_seconds and their_seconds / seconds,
        }


@table
def scale():
    """To a core of 1,000, from store to store, each in a process of its own."""
    star = np.column_stack([np.zeros(100_000, int), np.arange(1, 100_001)])
    for name in ("star", "com-DBLP", "large/cnr-2000.txt.gz", "LFR-1M"):
        with tempfile.TemporaryDirectory() as folder:
            edges = star if name == "star" else load(name).to_scipy()
            graph = dg.as_graph(edges, out=f"{folder}/g.zarr")
            arguments = [graph.url, f"{folder}/f.zarr", str(dask.config.get("num_workers"))]
            printed = subprocess.check_output([sys.executable, "-c", MEASURE_PEAK, *arguments])
            check_error(dg.open(arguments[1]), normalized_laplacian(graph))
        yield {"graph": name, "edges": graph.n_edges, **json.loads(printed)}


@table
def beside_nystrom():
    """Relative error on a Gaussian kernel matrix and a Laplacian, at an equal count of numbers."""
    points = np.random.default_rng(0).random((2000, 2))
    distances = ((points[:, None] - points) ** 2).sum(axis=2)
    matrices = {f"kernel, width {w}": np.exp(-distances / (2 * w**2)) for w in (0.02, 0.2)}
    matrices["Cora's Laplacian"] = normalized_laplacian(load(PMMF["Cora"][0])).toarray()
    for name, matrix in matrices.items():
        for core_size in (30, 100, 300):
            f, size = dg.mmf(matrix, core_size=core_size), len(matrix)
            # A retired index takes an angle, two indices and a diagonal entry.
            rank = (4 * (size - core_size) + core_size * (core_size + 1) // 2) // size
            columns = np.random.default_rng(0).choice(size, rank, replace=False)
            sample = matrix[:, columns]
            nystrom = sample @ np.linalg.pinv(sample[columns], hermitian=True) @ sample.T
            theirs = np.linalg.norm(matrix - nystrom) / np.linalg.norm(matrix)
            yield {
                "matrix": name,
                "core": core_size,
                "MMF": f.error,
                "rank": rank,
                "Nystrom": theirs,
            }


@table
def preconditioning():
    """Conjugate-gradient iterations to 1e-8 with the combinatorial Laplacian; a core of 100."""
    for name in ("Cora", "Minnesota", "ego-Facebook", "Pubmed"):
        graph = dg.largest_component(load(PMMF[name][0]))
        matrix = laplacian(graph)
        right_side = matrix @ np.random.default_rng(0).normal(size=graph.n_nodes)
        preconditioners = {
            "Jacobi": scipy.sparse.diags_array(1 / graph.strength),
            "MMF, k=2": dg.mmf(graph, laplacian="combinatorial").preconditioner(),
            "MMF, k=4": dg.mmf(graph, laplacian="combinatorial", k=4).preconditioner(),
            "PyAMG": pyamg.smoothed_aggregation_solver(matrix).aspreconditioner(),
        }
        row = {"graph": name}
        for label, inverse in preconditioners.items():
            steps = []
            _, failed = scipy.sparse.linalg.cg(
                matrix, right_side, rtol=1e-8, M=inverse, callback=lambda _, s=steps: s.append(1)
            )
            assert not failed
            row[label] = len(steps)
        yield row


@table
def partitions():
    """16 parts, beside METIS on the whole graph."""
    dg.partition(dg.generate.planted(100_000), 2)  # Loads the kernels.
    for name in ("com-DBLP", "grid", "LFR-1M"):
        graph = load(name)
        parts, ours = timed(lambda g=graph: dg.partition(g, 16))
        adjacency = pymetis.CSRAdjacency(graph.csr.offsets.copy(), graph.csr.neighbors.astype(int))
        peer, theirs = timed(lambda a=adjacency: pymetis.part_graph(16, a))
        assert parts.balance <= 1.031
        yield {"graph": name, "s": ours, "METIS s": theirs, "cut": parts.cut, "METIS cut": peer[0]}
