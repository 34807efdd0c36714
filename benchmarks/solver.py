"""One Laplacian solve with its set-up, beside PyAMG and approx-chol."""

from functools import partial

import approx_chol
import numpy as np
import pyamg
import scipy.sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import cg

import distgw as dg
from benchmarks.harness import load, table, timed
from distgw.linalg.dense import resistance_matrix
from distgw.linalg.laplacian import LaplacianSolver, laplacian

MAX_PEER_ITERATIONS = 500
PEERS = {
    "approx-chol": lambda matrix: approx_chol.factorize(matrix, approx_chol.Config(seed=0)),
    "PyAMG": lambda matrix: pyamg.smoothed_aggregation_solver(matrix).aspreconditioner(),
    "Ruge-Stuben": lambda matrix: pyamg.ruge_stuben_solver(matrix).aspreconditioner(),
}


def grounded(graph):
    """All nodes but the strongest of each component, and their Laplacian."""
    order = np.argsort(-graph.strength, kind="stable")
    component = connected_components(graph.to_scipy())[1]
    free = np.sort(np.delete(order, np.unique(component[order], return_index=True)[1]))
    return free, scipy.sparse.csr_matrix(laplacian(graph)[free][:, free])


def peer_solve(peer, matrix, currents):
    """SciPy's conjugate gradients to a residual of 1e-8: the solution, and the iterations."""
    steps, limits = [], {"rtol": 1e-8, "maxiter": MAX_PEER_ITERATIONS}
    found = cg(matrix, currents, M=PEERS[peer](matrix), callback=steps.append, **limits)[0]
    return found, len(steps)


def our_solve(graph, currents):
    found = LaplacianSolver(graph.csr).solve(currents[:, None])
    return found.values[:, 0], found.n_iterations


def speed_rows(names, peers, target):
    our_solve(dg.generate.torus(5), np.ones(25))
    for name in names:
        graph = load(name)
        (free, matrix), currents = (
            grounded(graph),
            np.random.default_rng(0).normal(size=graph.n_nodes),
        )
        (ours, n_iterations), seconds = timed(partial(our_solve, graph, currents), 2)
        row = {"graph": name, "iterations": n_iterations, "seconds": seconds}
        for peer in peers:
            (theirs, count), took = timed(partial(peer_solve, peer, matrix, currents[free]))
            error = np.abs(theirs - ours[free]).max() / np.abs(ours).max()
            assert error < 1e-5 or count == MAX_PEER_ITERATIONS
            row |= {f"{peer} iterations": count, f"{peer} seconds": took}
        ratio = min(row[f"{peer} seconds"] for peer in peers) / seconds
        yield row | {"ratio": ratio, "target": target}


@table
def social(names=("com-DBLP", "large/out.douban.gz", "blogcatalog/edges.csv.gz")):
    """Random currents on social graphs, beside the faster peer."""
    return speed_rows(names, ["approx-chol", "PyAMG"], 2)


@table
def meshes(names=("minnesota/edges.csv", "large/copter2.graph.gz", "large/mdual.graph.gz", "grid")):
    """Random currents on roads and meshes, beside the fastest peer. Ruge-Stuben is PyAMG's too."""
    return speed_rows(names, PEERS, 1)


@table
def web(names=("large/cnr-2000.txt.gz",)):
    """Random currents on a web crawl. PyAMG does not finish within minutes, and is left out."""
    return speed_rows(names, ["approx-chol"], 1)


@table
def hard_weights(orders=(0, 10, 20, 30), side=40):
    """The worst relative error of 8 resistances on a torus with log-uniform weights."""
    edges, rng = dg.generate.torus(side).to_frame(), np.random.default_rng(0)
    for span in orders:
        graph = dg.as_graph(edges.assign(weight=10 ** rng.uniform(0, span, len(edges))))
        sources, targets = rng.choice(graph.n_nodes, (2, 8), replace=False)
        exact, (free, matrix) = resistance_matrix(graph.csr)[sources, targets], grounded(graph)
        found = {"ours": LaplacianSolver(graph.csr).resistances(sources, targets)}
        currents = 1.0 * (free == sources[:, None]) - (free == targets[:, None])
        for peer in ("approx-chol", "PyAMG"):
            found[peer] = [each @ peer_solve(peer, matrix, each)[0] for each in currents]
        errors = {name: np.abs(values / exact - 1).max() for name, values in found.items()}
        yield {"orders of magnitude": span, **errors}
