"""Import, spanning trees, resistances and closeness, beside NetworKit; and sparsifiers."""

import math
import tempfile

import networkit as nk
import numpy as np
import scipy.io
import scipy.linalg
import scipy.sparse

import distgw as dg
from benchmarks.harness import data, lfr_million, load, table, timed, to_networkit
from distgw.linalg.dense import resistance_matrix
from tests.cases import dense_laplacian, graph_of, grid, ring
from tests.electrical.networks import HARD
from tests.trees.forests import barbell, clique, gaussian_neighbours, log_normal, strip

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
    """Milliseconds a tree over 64 trees, each side's preparation of the graph included.

    The targets are a ratio of 12 in the geometric mean of the first four, and 4 on cnr-2000.
    """
    dg.spanning_trees(dg.generate.planted(1000))  # Loads the kernels.
    for name in ("com-Amazon", "com-DBLP", "LFR-1M", "grid", "large/cnr-2000.txt.gz"):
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


def log_uniform(edges, decades):
    weights = 10 ** np.random.default_rng(0).uniform(-decades, decades, len(edges))
    return np.column_stack([edges, weights])


def first_trees(cases, target):
    dg.spanning_trees(graph_of(log_uniform(grid(20), 12)))  # Loads the kernels.
    for name, edges in cases.items():
        graph = graph_of(edges())
        trees, seconds = timed(lambda g=graph: dg.spanning_trees(g))
        assert (trees.parents[0] == np.arange(graph.n_nodes)).sum() < 10
        yield {
            "graph": name,
            "edges": graph.n_edges,
            "law": trees.summary["law"],
            "s per million edges": 1e6 * seconds / graph.n_edges,
            "the next": 1e6
            * timed(lambda g=graph: dg.spanning_trees(g, random_seed=1))[1]
            / graph.n_edges,
            "target": target,
        }


@table
def trapped_walks():
    """The first tree, preparation included, and the next, where plain walks are trapped."""
    cases = {
        "Gaussian 10-NN": lambda: gaussian_neighbours(20_000),
        "300 x 300 grid, sigma 4": lambda: log_normal(grid(300), 4),
        "com-DBLP, sigma 4": lambda: log_normal(load("com-DBLP").edges()[0], 4),
        "ring": lambda: ring(10**6),
        "ladder": lambda: strip(2, 300_000),
        "strip, 10 wide": lambda: strip(10, 50_000),
        "barbell": lambda: barbell(300, 1000),
    }
    yield from first_trees(cases, target=2)


@table
def any_weights():
    """The same with weights from 1e-12 to 1e12, and with a trap too large to eliminate."""
    half = dg.generate.planted(10_000).edges()[0]
    halves = np.vstack([half, half + 10_000, [(0, 10_000), (1, 10_001)]])
    cases = {
        "300 x 300 grid": lambda: log_uniform(grid(300), 12),
        "com-DBLP": lambda: log_uniform(load("com-DBLP").edges()[0], 12),
        "two halves": lambda: np.column_stack([halves, [1] * (len(halves) - 2) + [1e-12] * 2]),
    }
    yield from first_trees(cases, target=60)


def closeness_beside_peer(name):
    """Its least accurate setting; then ours, asked for the error that it reached."""
    dg.electrical_closeness(dg.generate.planted(7000))  # Loads the kernels.
    graph = dg.largest_component(load(name))
    peer = to_networkit(graph)
    estimator, theirs = timed(lambda: nk.centrality.ApproxElectricalCloseness(peer, 0.99).run())
    reference = dg.electrical_closeness(graph, rtol=0.005, random_seed=1)

    def error(closeness):
        gap = np.mean((closeness / reference.closeness - 1) ** 2)
        return np.sqrt(gap - reference.relative_error**2)

    rtol, graph = error(np.array(estimator.scores())), dg.largest_component(graph)
    found, ours = timed(lambda: dg.electrical_closeness(graph, rtol=rtol))
    assert error(found.closeness) < 1.25 * rtol
    return {
        "graph": name,
        "RMS error": rtol,
        "distgw s": ours,
        "NetworKit s": theirs,
        "ratio": theirs / ours,
        "target": 20,
    }


@table
def closeness():
    """Electrical closeness beside NetworKit's `ApproxElectricalCloseness`, at equal RMS error."""
    yield from map(
        closeness_beside_peer, ["citation/pubmed.edges.csv.gz", "labelled/lastfm.edges.csv.gz"]
    )


@table
def closeness_on_dblp():
    """The same on com-DBLP, where NetworKit takes many minutes."""
    yield closeness_beside_peer("com-DBLP")


def amherst():
    return dg.as_graph(scipy.io.loadmat(data("facebook100/Amherst41.mat"))["A"])


@table
def honest_errors():
    """Resistances by trees at `rtol=0.05` against exact ones: the worst of three seeds."""
    graphs = {name: graph_of(edges()) for name, edges in HARD.items()} | {"Amherst41": amherst()}
    for name, graph in graphs.items():
        exact = resistance_matrix(graph.csr)[*graph.edges()[0].T]
        runs = [
            dg.effective_resistance(graph, method="trees", random_seed=seed) for seed in (1, 2, 3)
        ]
        misses = [(np.abs(run.resistance / exact - 1), run.stderr / exact) for run in runs]
        yield {
            "graph": name,
            "trees": max(run.summary["n_trees"] for run in runs),
            "true RMS error": max(np.sqrt(np.mean(miss**2)) for miss, _ in misses),
            "within 2 stderr": min(np.mean(miss <= 2 * stderr + 1e-9) for miss, stderr in misses),
        }


def sampled(graph, scores, n_edges):
    """Each edge on its own, with a chance in proportion to its score, and reweighted."""
    (ends, weights), chances = graph.edges(), scores * n_edges / scores.sum()
    for _ in range(30):
        chances = np.minimum(chances * n_edges / chances.sum(), 1)
    kept = np.random.default_rng(0).random(len(ends)) < chances
    weights = (1 if weights is None else weights) / chances
    return graph_of(np.column_stack([ends, weights])[kept], graph.n_nodes)


@table
def sparsifiers():
    """The extreme generalized eigenvalues of a sparsifier's Laplacian against the graph's."""
    graphs = {
        "news-dense": load("labelled/news-dense.edges.csv.gz"),
        "barbell": graph_of(barbell(200, 5)),
        "clique, sigma 3": graph_of(log_normal(clique(400), 3)),
    }
    for name, graph in graphs.items():
        leverage = dg.effective_resistance(graph, method="solve").to_frame()["leverage"].to_numpy()
        for per_node in (2, 4, 8, 16):
            n_edges, row = per_node * graph.n_nodes, {"graph": name, "edges a node": per_node}
            for way, sparse in {
                "sparsify": dg.sparsify(graph, n_edges=n_edges),
                "by leverage": sampled(graph, leverage, n_edges),
                "uniform": sampled(graph, np.ones(graph.n_edges), n_edges),
            }.items():
                ratios = scipy.linalg.eigvalsh(
                    *(dense_laplacian(each)[1:, 1:] for each in (sparse, graph))
                )
                row[way] = f"{abs(ratios[0]):.2f} to {ratios[-1]:.2f}"
            yield row


def after_sparsifying(graph):
    """Time, and quality as measured on the whole graph."""
    adjacency, vectors = graph.to_scipy(), np.random.default_rng(0).normal(size=(graph.n_nodes, 8))
    scale = 1 / np.sqrt(graph.strength)[:, None]
    exact = vectors - scale * (adjacency @ (scale * vectors))
    for per_node in (None, 32, 8):
        sparse, sparsifying = timed(
            lambda k=per_node: dg.sparsify(graph, n_edges=k * graph.n_nodes) if k else graph
        )
        factorization, factorizing = timed(lambda g=sparse: dg.mmf(g))
        found, clustering = timed(lambda g=sparse: dg.communities(g))
        yield {
            "edges": sparse.n_edges,
            "sparsify s": sparsifying,
            "mmf s": factorizing,
            "mmf error": np.linalg.norm(factorization.approximation @ vectors - exact)
            / np.linalg.norm(exact),
            "communities s": clustering,
            "ARI": dg.evaluate.scores(graph, found, graph.truth)["ari"],
        }


@table
def sparsify_first():
    """`mmf` and `communities` on a planted graph of mean degree 200, whole and sparsified."""
    list(after_sparsifying(dg.generate.planted(600, mean_degree=40)))  # Loads the kernels.
    yield from after_sparsifying(dg.generate.planted(4000, mean_degree=200, mixing=0.5))
