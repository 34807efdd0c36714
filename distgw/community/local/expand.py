"""Communities grown from seeds."""

from typing import Any

import numpy as np

from distgw.community.local.batch import METHODS, expand_batch
from distgw.community.local.result import Expansion
from distgw.community.local.workspace import WORKSPACE_BYTES_PER_NODE, Query, Workspace
from distgw.core import checks
from distgw.core.arrays import Array, Ragged, batches, frozen
from distgw.core.errors import InputError, option
from distgw.electrical.resistance import Resistances, effective_resistance
from distgw.graph.csr import on_both_arcs
from distgw.graph.graph import Graph
from distgw.graph.labels import keep_labels
from distgw.io.convert import as_graph
from distgw.io.node_sets import as_seed_sets
from distgw.runtime import Client, Facts, Footprint, Location, Part, Run
from distgw.runtime.run import run_job


def expand(
    graph: Any,
    seed_sets: Any = None,
    *,
    method: str = "auto",
    teleport: float = 0.15,
    tolerance: float = 1e-5,
    min_size: int = 1,
    max_size: int = 10_000,
    nested: bool = False,
    resistances: Resistances | None = None,
    random_seed: int = 0,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Expansion:
    """Grow one community from each set of seeds. The seeds always stay in it.

    Args:
        seed_sets: A list of lists of node labels, or a file with a set on each line. Without it,
            every node is a seed set, in the order of `graph.nodes`.
        method: "auto" grows a cohesive core, and widens it by PageRank where that cuts far better.
            "ppr" sweeps a personalized PageRank from the seeds. "germination" does so from a core
            grown along edges of low resistance.
        teleport: The chance that the (non-lazy) walk returns to the seeds at each step.
        tolerance: PageRank stops when no residual exceeds this times the node's degree.
            Around a small core, "auto" stops sooner.
        min_size: Communities have at least this many nodes, if the seeds' components do.
        max_size: Growth stops here, and the result's `truncated` says so.
        nested: Sweep on to `max_size`, for the result's `alternatives`. The communities stay as
            they are.
        resistances: For germination. By default they are estimated once and kept with the graph.
    """
    method, random_seed = checks.choice("method", method, METHODS), checks.seed(random_seed)
    settings = Query(
        checks.number("teleport", teleport, 0, 1),
        checks.number("tolerance", tolerance, 0, 1),
        checks.whole("min_size", min_size),
        checks.whole("max_size", max_size),
        bool(nested),
    )
    if min_size > max_size:
        raise InputError(f"min_size is {min_size:,}, above max_size of {max_size:,}. Raise that.")
    graph = as_graph(graph, client=client)
    seeds = None if seed_sets is None else as_seed_sets(graph, seed_sets)
    n_sets = graph.n_nodes if seeds is None else seeds.n_rows
    if method == "germination":
        resistances = _resistances(graph, resistances, random_seed, client)
    elif resistances is not None:
        raise InputError(
            f"{option('resistances')} is used only by {option('method', 'germination')}."
        )

    def steps(run: Run) -> Facts:
        keep_labels(run, graph)
        spans = batches(n_sets, min(max(n_sets // 32, 16), 1024))
        pieces = spans if seeds is None else [seeds.rows(span) for span in spans]
        parts = run.round("communities", _expand_part, pieces, graph, method, resistances, settings)
        return {
            "n_nodes": graph.n_nodes,
            "n_communities": n_sets,
            "method": method,
            "mean_size": sum(facts["n_members"] for facts in parts) / n_sets,
            "truncated": sum(facts["n_truncated"] for facts in parts),
        }

    plan = {"graph": graph, "seeds": seeds, "method": method, "resistances": resistances}
    workspace = WORKSPACE_BYTES_PER_NODE * graph.n_nodes  # One is kept for later calls.
    likely_sweep = max_size if nested else min(max_size, max(2 * min_size, 200))
    footprint = Footprint(
        shared=graph.nbytes
        + 16 * graph.n_nodes
        + workspace
        + 24 * graph.n_edges * (resistances is not None),
        task=workspace,
        result=8 * graph.n_nodes + 12 * min(graph.n_nodes, likely_sweep) * n_sets,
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
        raise InputError(
            f"{option('resistances')} must be what effective_resistance gave for this very graph."
        )
    return given


def _expand_part(
    graph: Graph,
    method: str,
    resistances: Resistances | None,
    settings: Query,
    seeds: Ragged | range,
) -> Part:
    if isinstance(seeds, range):
        seeds = Ragged(np.arange(len(seeds) + 1), np.array(seeds, np.int32))
    # In units of the mean weight, so that scaling all weights changes nothing.
    mean_weight = graph.derived("mean weight", lambda: _mean_weight(graph))
    settings = settings._replace(tolerance=settings.tolerance / mean_weight)
    idle = graph.derived("idle workspaces", lambda: [Workspace.empty(graph.strength)])
    try:
        space = idle.pop()
    except IndexError:
        space = Workspace.empty(graph.strength)
    by_arc, seeds = _by_arc(graph, resistances, mean_weight), Ragged(*map(frozen, seeds))
    found = expand_batch(graph.csr, METHODS.index(method), by_arc, space, settings, seeds)
    idle.append(space)
    totals = {"n_members": found.size.sum(), "n_truncated": found.truncated.sum()}
    return found._asdict() | totals | {"n_seeds": np.diff(seeds.offsets)}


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
