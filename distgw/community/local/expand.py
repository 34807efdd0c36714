"""Communities grown from seeds."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from distgw.community.local.batch import METHODS, ExpansionMethod, expand_batch
from distgw.community.local.result import Expansion
from distgw.community.local.workspace import WORKSPACE_BYTES_PER_NODE, Query, Workspace
from distgw.core.arrays import Array, Ragged, batches, frozen
from distgw.core.errors import InputError, option
from distgw.core.options import GIVEN, Count, Given, Probability, Seed
from distgw.electrical.resistance import Resistances, effective_resistance
from distgw.graph.csr import on_both_arcs
from distgw.graph.graph import Graph
from distgw.graph.labels import keep_labels
from distgw.graph.types import GraphLike, NodeSetsLike
from distgw.io.convert import as_graph
from distgw.io.node_sets import as_seed_sets
from distgw.runtime import (
    Client,
    Facts,
    Footprint,
    Location,
    Part,
    Plan,
    Run,
    Size,
    method,
    plan_of,
)

TELEPORT, TOLERANCE, MAX_SIZE = 0.15, 1e-5, 10_000


class ExpansionPlan(Plan[Expansion]):
    method: ExpansionMethod
    teleport: Probability
    tolerance: Probability
    min_size: Count
    max_size: Count
    nested: bool
    resistances: Given | None
    random_seed: Seed

    def check(self) -> None:
        if self.min_size > self.max_size:
            raise InputError(
                f"min_size is {self.min_size:,}, above max_size of {self.max_size:,}. "
                f"Raise {option('max_size')}."
            )
        if self.resistances and self.method != "germination":
            raise InputError(
                f"{option('resistances')} is used only by {option('method', 'germination')}."
            )

    def dependencies(self, size: Size) -> Mapping[str, Plan[Any]]:
        if self.method != "germination" or self.resistances:
            return {}
        return {"resistances": plan_of(effective_resistance, random_seed=self.random_seed)}

    def size(self, graph: Graph, seeds: Ragged | None = None, **_: Any) -> Size:
        return graph.size._replace(n_queries=graph.n_nodes if seeds is None else seeds.n_rows)

    def footprint(self, size: Size) -> Footprint:
        workspace = WORKSPACE_BYTES_PER_NODE * size.n_nodes  # One is kept for later calls.
        by_arc = 24 * size.n_edges * (self.method == "germination")
        swept = self.max_size if self.nested else min(self.max_size, max(2 * self.min_size, 200))
        return Footprint(
            shared=size.graph_bytes + 16 * size.n_nodes + workspace + by_arc,
            task=workspace,
            result=8 * size.n_nodes + 12 * min(size.n_nodes, swept) * size.n_queries,
        )

    def identity(
        self, graph: Graph, seeds: Ragged | None = None, resistances: Resistances | None = None
    ) -> Facts:
        inputs = {"graph": graph, "seeds": seeds, "resistances": resistances}
        return inputs | {"method": self.method} | self._query()._asdict()

    def rounds(
        self,
        run: Run,
        graph: Graph,
        seeds: Ragged | None = None,
        resistances: Resistances | None = None,
    ) -> Facts:
        keep_labels(run, graph)
        n_sets = self.size(graph, seeds).n_queries
        spans = batches(n_sets, min(max(n_sets // 32, 16), 1024))
        pieces = spans if seeds is None else [seeds.rows(span) for span in spans]
        shared = graph, self.method, resistances, self._query()
        parts = run.round("communities", _expand_part, pieces, *shared)
        return {
            "n_nodes": graph.n_nodes,
            "n_communities": n_sets,
            "method": self.method,
            "mean_size": sum(facts["n_members"] for facts in parts) / n_sets,
            "truncated": sum(facts["n_truncated"] for facts in parts),
        }

    def run(
        self,
        out: Location | None = None,
        overwrite: bool = False,
        client: Client = None,
        **inputs: Any,
    ) -> Expansion:
        """What the queries depend on is made once for each graph, and kept with it."""
        graph, given = inputs["graph"], inputs.get("resistances")
        if given is not None and not (
            isinstance(given, Resistances) and given.header.plan["graph"] == graph.fingerprint
        ):
            raise InputError(
                f"{option('resistances')} must be effective_resistance of this very graph."
            )
        for name in self.dependencies(graph.size):
            make = partial(self.make, name, graph, client)
            inputs[name] = graph.derived((name, self.random_seed), make)
        return super().run(out, overwrite, client, **inputs)

    def _query(self) -> Query:
        return Query(self.teleport, self.tolerance, self.min_size, self.max_size, self.nested)


@method(ExpansionPlan)
def expand(
    graph: GraphLike,
    seed_sets: NodeSetsLike | None = None,
    *,
    method: ExpansionMethod = "auto",
    teleport: float = TELEPORT,
    tolerance: float = TOLERANCE,
    min_size: int = 1,
    max_size: int = MAX_SIZE,
    nested: bool = False,
    resistances: Resistances | None = None,
    random_seed: int = 0,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Expansion:
    """Grow one community from each set of seeds. The seeds always stay in it.

    Parameters
    ----------
    $graph
    seed_sets : list of lists of labels, or path, optional
        A file has a set on each line. By default every node is a seed set, in the order of `nodes`.
    method : {"auto", "germination", "ppr"}, default "auto"
        "auto" grows a cohesive core, and widens it by PageRank where that cuts far better.
        "ppr" sweeps a personalized PageRank from the seeds. "germination" does so from a core
        that is grown along edges of low resistance.
    teleport : float, default 0.15
        The chance that the (non-lazy) walk returns to the seeds at each step.
    tolerance : float, default 1e-5
        PageRank stops when no residual exceeds this times the node's degree. Around a small core,
        "auto" stops sooner.
    min_size : int, default 1
        Communities have at least this many nodes, if the seeds' components do.
    max_size : int, default 10,000
        Growth stops here, and the result's `truncated` says so.
    nested : bool, default False
        Sweep on to `max_size`, for the result's `alternatives`. The communities stay the same.
    resistances : Resistances, optional
        For "germination". By default they are estimated once and kept with the graph.
    $random_seed
    $out
    $client

    Returns
    -------
    Expansion
        A community for each seed set.

    Examples
    --------
    >>> found = dg.expand([(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (3, 5), (4, 5)], [[5]])
    >>> sorted(found[0].tolist())
    [3, 4, 5]
    """
    given = None if resistances is None else GIVEN
    plan = ExpansionPlan(
        method, teleport, tolerance, min_size, max_size, nested, given, random_seed
    )
    graph = as_graph(graph, client=client)
    seeds = None if seed_sets is None else as_seed_sets(graph, seed_sets)
    return plan.run(out, overwrite, client, graph=graph, seeds=seeds, resistances=resistances)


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
