"""MMF beside the C++ pMMF's stated figures, Nystrom, and other preconditioners."""

import json
import subprocess
import sys
import tempfile
from functools import partial

import dask
import numpy as np
import pymetis
import scipy.sparse
import scipy.sparse.linalg
from scipy.spatial.distance import cdist

import distgw as dg
from benchmarks.harness import load, table, timed
from benchmarks.solver import PEERS, grounded, peer_solve
from distgw.factorization.sparse_inverse import N_PARENTS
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
            "detail, k=2": dg.mmf(graph, core_size=100, drop="detail").squared_error,
            "detail, k=6": dg.mmf(graph, core_size=100, k=6, drop="detail").squared_error,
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


def count_iterations(matrix, right_side, inverse, limit=500):
    """Of SciPy's conjugate gradients, to a residual of 1e-8."""
    steps = []
    options = {"rtol": 1e-8, "maxiter": limit, "callback": lambda _: steps.append(None)}
    scipy.sparse.linalg.cg(matrix, right_side, M=inverse, **options)
    return len(steps)


def with_log_normal_weights(graph, sigma):
    edges = graph.to_frame()
    return dg.as_graph(
        edges.assign(weight=np.random.default_rng(0).lognormal(0, sigma, len(edges)))
    )


@table
def preconditioning():
    """Iterations with the combinatorial Laplacian, up to 500. Target: at most twice PyAMG's."""
    files = {name: file for name, (file, *_) in PMMF.items()} | {"power grid": "formats/power.gt"}
    graphs = {name: dg.largest_component(load(file)) for name, file in files.items()}
    graphs["torus"] = dg.generate.torus(150)
    graphs["torus, sigma 3"] = with_log_normal_weights(graphs["torus"], 3)
    for name, graph in graphs.items():
        f = dg.mmf(graph, laplacian="combinatorial")
        free, grounded_matrix = grounded(graph)
        currents = np.random.default_rng(0).normal(size=graph.n_nodes)
        currents -= currents.mean()
        yield {
            "graph": name,
            "Jacobi": count_iterations(
                f.matrix, currents, scipy.sparse.diags_array(1 / graph.strength)
            ),
            "ours": count_iterations(f.matrix, currents, f.preconditioner()),
            "PyAMG": peer_solve("PyAMG", grounded_matrix, currents[free])[1],
        }


def solve_rows(names, target):
    def ours(graph, currents):
        return dg.mmf(graph, laplacian="combinatorial").solve(currents)

    ours(dg.generate.torus(30), np.arange(900))
    for name in names:
        graph = dg.largest_component(load(name))
        (free, matrix), currents = (
            grounded(graph),
            np.random.default_rng(0).normal(size=graph.n_nodes),
        )
        currents -= currents.mean()
        found, whole = timed(partial(ours, graph, currents))
        alone = timed(partial(dg.solve, graph, currents, laplacian="combinatorial"), 2)[1]
        assert np.linalg.norm(laplacian(graph) @ found - currents) <= 1e-8 * np.linalg.norm(
            currents
        )
        inverse = dg.mmf(graph, laplacian="combinatorial", core_size=graph.n_nodes).preconditioner()
        row = {"graph": name, "iterations": count_iterations(laplacian(graph), currents, inverse)}
        for peer in PEERS:
            (_, count), took = timed(partial(peer_solve, peer, matrix, currents[free]))
            row |= {f"{peer} iterations": count, f"{peer} s": took}
        best = min(row[f"{peer} s"] for peer in PEERS)
        ratios = {"ratio": best / whole, "ratio without rotations": best / alone, "target": target}
        yield row | {"s": whole, "s without rotations": alone} | ratios


@table
def social_solves(names=("com-DBLP", "large/out.douban.gz", "blogcatalog/edges.csv.gz")):
    """`mmf` and one `solve` beside the faster peer; and `dg.solve`, which rotates nothing."""
    return solve_rows(names, 2)


@table
def mesh_solves(
    names=("minnesota/edges.csv", "large/copter2.graph.gz", "large/mdual.graph.gz", "grid"),
):
    """The same on roads and meshes."""
    return solve_rows(names, 1)


@table
def web_solves(names=("large/cnr-2000.txt.gz",)):
    """The same on a web crawl."""
    return solve_rows(names, 1)


def pivoted_cholesky(kernel, noise, rank):
    """The inverse of a greedy low-rank factor's square plus the noise, by Woodbury's formula."""
    left, factor = kernel.diagonal().copy(), np.zeros((rank, len(kernel)))
    for row in factor:
        if left[pivot := left.argmax()] < 1e-12:
            break
        row[:] = (kernel[pivot] - factor[:, pivot] @ factor) / np.sqrt(left[pivot])
        left -= row**2
    inner = np.linalg.inv(noise * np.eye(rank) + factor @ factor.T)
    return scipy.sparse.linalg.LinearOperator(
        kernel.shape, lambda x: (x - inner @ (factor @ x) @ factor) / noise, dtype=float
    )


@table
def kernels(n_points=3000, noise=0.01):
    """Gaussian kernels in the plane, with set-up. Target: half of plain CG's iterations."""
    rng, core_size = np.random.default_rng(0), 100
    points, readings = rng.random((n_points, 2)), rng.normal(size=n_points)
    # We keep the core's columns, a sparse row with its indices, and a rotation for each point.
    rank = core_size + 3 * (N_PARENTS + 1) // 2 + 8
    dg.mmf(np.eye(200) + 1).solve(np.arange(200))
    for width in (0.02, 0.1, 0.5):
        kernel = np.exp(-cdist(points, points, "sqeuclidean") / (2 * width**2))
        count = partial(count_iterations, kernel + noise * np.eye(n_points), readings, limit=2000)
        plain = timed(partial(count, None))
        low_rank = timed(lambda k=kernel, count=count: count(pivoted_cholesky(k, noise, rank)))
        f, factorizing = timed(partial(dg.mmf, kernel, core_size=core_size))
        first, later = (timed(partial(f.solve, readings, shift=noise))[1] for _ in range(2))
        yield {
            "width": width,
            "plain": plain[0],
            "pivoted Cholesky": low_rank[0],
            "ours": count(f.preconditioner(shift=noise)),
            "plain s": plain[1],
            "pivoted Cholesky s": low_rank[1],
            "ours s": factorizing + first,
            "a further solve s": later,
        }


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
