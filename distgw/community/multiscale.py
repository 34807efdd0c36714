"""All of a graph's communities, at every scale."""

from typing import Any

from distgw.community.hierarchy import Communities
from distgw.community.levels import Search
from distgw.community.scanning import scan_and_nest
from distgw.community.spectral import spectral_levels
from distgw.core import checks
from distgw.core.urls import Location
from distgw.graph.convert import as_graph
from distgw.graph.labels import keep_labels
from distgw.runtime.choose import Client
from distgw.runtime.job import Job, run_job
from distgw.runtime.memory import Footprint
from distgw.storage.store import Facts


def communities(
    graph: Any,
    *,
    n_communities: int | None = None,
    method: str = "auto",
    random_seed: int = 0,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Communities:
    """Find a hierarchy of partitions, and pick the level that describes the graph most briefly.

    Args:
        n_communities: Pick a level with exactly this many communities instead.
    """
    method, random_seed = (
        checks.choice("method", method, ["auto", "spectral"]),
        checks.seed(random_seed),
    )
    graph = as_graph(graph, client=client)
    if n_communities is not None:
        n_communities = checks.whole("n_communities", n_communities, most=graph.n_nodes)

    def steps(job: Job) -> Facts:
        keep_labels(job, graph)
        search = Search(job.store, graph, n_communities, random_seed)
        return {
            "method": method,
            **(spectral_levels if method == "spectral" else scan_and_nest)(job, search),
        }

    plan = {
        "graph": graph,
        "method": method,
        "n_communities": n_communities,
        "random_seed": random_seed,
    }
    footprint = Footprint(
        shared=graph.nbytes + 8 * graph.n_nodes,
        task=40 * graph.n_edges + 120 * graph.n_nodes,
        stored=400 * graph.n_nodes,
    )
    return run_job(Communities, plan, steps, footprint, out, overwrite, client)
