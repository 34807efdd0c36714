"""All of a graph's communities, at every scale."""

from collections.abc import Callable
from functools import partial
from typing import Any

from distgw.community.multiscale.default_method import scan_and_nest
from distgw.community.multiscale.levels import Search
from distgw.community.multiscale.result import Communities
from distgw.core import checks
from distgw.core.errors import InputError, option
from distgw.graph.graph import Graph
from distgw.graph.labels import keep_labels
from distgw.io.convert import as_graph
from distgw.runtime import Client, Facts, Footprint, Location, Run
from distgw.runtime.run import run_job

METHODS = ("auto", "mmf", "spectral")


def communities(
    graph: Any,
    *,
    n_communities: int | None = None,
    method: str = "auto",
    n_reps: int | None = None,
    k: int | None = None,
    f_drop: float | None = None,
    t_drop: str | None = None,
    clustering: str | None = None,
    random_seed: int = 0,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Communities:
    """Find a hierarchy of partitions, and pick the level that describes the graph most briefly.

    Args:
        n_communities: Pick a level with exactly this many communities instead.
        method: "auto" scans the resolutions of modularity. "mmf" uses the wavelets of randomized
            factorizations, and "spectral" spectral graph wavelets.
        n_reps: For "mmf", as are the next four: the number of factorizations, by default 8.
        k: The most indices that one rotation takes in, by default 2.
        f_drop: The share of them that it retires, by default half; at least one, and never all.
        t_drop: Which it retires: those of least "loss" (the default), or highest "frequency".
        clustering: "louvain" (the default) on edges weighted by the wavelets, or average "linkage".
    """
    method, random_seed = checks.choice("method", method, METHODS), checks.seed(random_seed)
    options = {
        "n_reps": n_reps,
        "k": k,
        "f_drop": f_drop,
        "t_drop": t_drop,
        "clustering": clustering,
    }
    given = {name: value for name, value in options.items() if value is not None}
    if given and method != "mmf":
        raise InputError(
            f"{option(next(iter(given)))} needs {option('method', 'mmf')}, "
            f"not {option('method', method)}."
        )
    graph = as_graph(graph, client=client)
    if n_communities is not None:
        n_communities = checks.whole("n_communities", n_communities, most=graph.n_nodes)
    find, settings, footprint = _prepare(graph, method, given)

    def steps(run: Run) -> Facts:
        keep_labels(run, graph)
        return {"method": method, **find(run, Search(run.store, graph, n_communities, random_seed))}

    plan = {
        "graph": graph,
        "method": method,
        "n_communities": n_communities,
        "random_seed": random_seed,
        **settings,
    }
    return run_job(Communities, plan, steps, footprint, out, overwrite, client)


def _prepare(
    graph: Graph, method: str, given: Facts
) -> tuple[Callable[[Run, Search], Facts], Facts, Footprint]:
    """A method's driver, settings and memory. The wavelet methods are imported only when used."""
    n_nodes, n_edges = graph.n_nodes, graph.n_edges
    shared, task, stored = graph.nbytes + 32 * n_nodes, 48 * n_edges + 120 * n_nodes, 400 * n_nodes
    if method == "auto":
        return scan_and_nest, {}, Footprint(shared, task, stored)
    if method == "spectral":
        from distgw.community.multiscale.spectral_features import BYTES_PER_NODE, spectral_levels

        features = BYTES_PER_NODE * n_nodes
        return spectral_levels, {}, Footprint(shared, task + features, stored + features)
    from distgw.community.multiscale.mmf_features import Ensemble, factorized_levels

    ensemble = Ensemble(**given).checked()
    footprint = Footprint(
        shared, task + ensemble.task_bytes(graph), stored + ensemble.stored_bytes(graph)
    )
    return partial(factorized_levels, ensemble=ensemble), ensemble._asdict(), footprint
