"""Communities grown from seeds."""

from typing import Any

import numpy as np

from distgw.community.expansion import Expansion
from distgw.community.local.batch import WORKSPACE_BYTES_A_NODE, Settings, Workspace, expand_batch
from distgw.core import checks
from distgw.core.arrays import Array, Ragged, batches, frozen
from distgw.core.errors import InputError
from distgw.core.urls import Location
from distgw.graph.convert import as_graph
from distgw.graph.csr import on_both_arcs
from distgw.graph.graph import Graph
from distgw.graph.io.sets import as_seed_sets
from distgw.graph.labels import keep_labels
from distgw.runtime.choose import Client
from distgw.runtime.job import Job, run_job
from distgw.runtime.memory import Footprint
from distgw.storage.store import Facts, Part
from distgw.trees.resistance import Resistances, effective_resistance

METHODS = ("auto", "germination", "ppr")


def expand(
    graph: Any,
    seed_sets: Any,
    *,
    method: str = "auto",
    teleport: float = 0.15,
    tolerance: float = 1e-5,
    max_size: int = 10_000,
    resistances: Resistances | None = None,
    random_seed: int = 0,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Expansion:
    """Grow one community from each set of seeds. The seeds always stay in it.

    Args:
        seed_sets: A list of lists of node labels, or a file with a set on each line.
        method: "ppr" sweeps a personalized PageRank. "germination" first grows a core along edges
            of low resistance. "auto" is "ppr", which scores better on most graphs.
        teleport: The chance that the (non-lazy) walk returns to the seeds at each step.
        tolerance: PageRank stops when no residual exceeds this times the node's degree.
        max_size: Growth stops here, and the result's `truncated` says so.
        resistances: For germination. By default they are estimated once and kept with the graph.
    """
    method, random_seed = checks.choice("method", method, METHODS), checks.seed(random_seed)
    settings = Settings(
        checks.number("teleport", teleport, 0, 1),
        checks.number("tolerance", tolerance, 0, 1),
        checks.whole("max_size", max_size),
    )
    graph = as_graph(graph, client=client)
    seeds = as_seed_sets(graph, seed_sets)
    if method == "germination":
        resistances = _resistances(graph, resistances, random_seed, client)
    elif resistances is not None:
        raise InputError("resistances= is used only by method='germination'.")

    def steps(job: Job) -> Facts:
        keep_labels(job, graph)
        spans = batches(seeds.n_rows, min(max(seeds.n_rows // 32, 16), 1024))
        pieces = [seeds.rows(span) for span in spans]
        parts = job.run("communities", _expand_part, pieces, graph, resistances, settings)
        return {
            "n_nodes": graph.n_nodes,
            "n_communities": seeds.n_rows,
            "method": method,
            "mean_size": sum(facts["n_members"] for facts in parts) / seeds.n_rows,
            "truncated": sum(facts["n_truncated"] for facts in parts),
        }

    plan = {"graph": graph, "seeds": seeds, "method": method, "resistances": resistances}
    footprint = Footprint(
        shared=graph.nbytes + 16 * graph.n_nodes + 24 * graph.n_edges * (resistances is not None),
        task=WORKSPACE_BYTES_A_NODE * graph.n_nodes,
        stored=8 * graph.n_nodes + 12 * min(graph.n_nodes, max_size, 500) * seeds.n_rows,
    )
    return run_job(Expansion, plan | settings._asdict(), steps, footprint, out, overwrite, client)


def default_resistances(graph: Graph, random_seed: int, client: Client) -> Resistances:
    """The resistances that germination uses unless given others, estimated once for each graph."""
    return graph.derived(
        ("resistances", random_seed),
        lambda: effective_resistance(graph, random_seed=random_seed, client=client),
    )


def _resistances(graph: Graph, given: Any, random_seed: int, client: Client) -> Resistances:
    if given is None:
        return default_resistances(graph, random_seed, client)
    if not isinstance(given, Resistances) or given.header.plan["graph"] != graph.fingerprint:
        raise InputError("resistances= must be what effective_resistance gave for this very graph.")
    return given


def _expand_part(
    graph: Graph, resistances: Resistances | None, settings: Settings, seeds: Ragged
) -> Part:
    # In units of the mean weight, so that scaling all weights changes nothing.
    mean_weight = graph.derived("mean weight", lambda: _mean_weight(graph))
    settings = settings._replace(tolerance=settings.tolerance / mean_weight)
    idle: list[Workspace] = graph.derived("idle workspaces", list)
    try:
        space = idle.pop()
    except IndexError:
        space = Workspace.empty(graph.strength)
    by_arc = _by_arc(graph, resistances, mean_weight)
    found = expand_batch(graph.csr, by_arc, space, settings, Ragged(*map(frozen, seeds)))
    idle.append(space)
    return found._asdict() | {"n_members": found.size.sum(), "n_truncated": found.truncated.sum()}


def _mean_weight(graph: Graph) -> float:
    return float(graph.csr.weights.mean()) if len(graph.csr.weights) else 1.0


def _by_arc(graph: Graph, resistances: Resistances | None, mean_weight: float) -> Array:
    if resistances is None:
        return frozen(np.empty(0, np.float32))

    def spread() -> Array:
        # In single precision, resistances that differ only by rounding tie, as they should.
        by_edge = (resistances.resistance * mean_weight).astype(np.float32)
        return frozen(on_both_arcs(graph.csr, by_edge))

    return resistances.derived("by arc", spread)
