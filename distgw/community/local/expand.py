"""Communities grown from seeds."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Literal

import numpy as np

from distgw.community.local.result import Expansion
from distgw.community.local.tasks import expand_part
from distgw.community.local.workspace import WORKSPACE_BYTES_PER_NODE, Query
from distgw.community.multiscale.communities import communities
from distgw.community.multiscale.result import Communities
from distgw.core.arrays import Ragged, batches
from distgw.core.errors import InputError, option
from distgw.core.options import GIVEN, Count, Given, Probability, Seed
from distgw.core.random import generator
from distgw.electrical.resistance import Resistances, effective_resistance
from distgw.graph.graph import Graph
from distgw.graph.labels import keep_labels
from distgw.graph.types import GraphLike, NodeSetsLike
from distgw.io.convert import input_graph
from distgw.io.node_sets import as_seed_sets
from distgw.runtime import (
    Client,
    Facts,
    Footprint,
    Location,
    Plan,
    Result,
    Run,
    Size,
    method,
    plan_of,
)

ExpansionMethod = Literal["auto", "germination", "ppr"]
HierarchyChoice = Literal["auto", "always", "never"]

TELEPORT, TOLERANCE, MAX_SIZE = 0.15, 1e-5, 10_000
MAX_SIZE_FOR_HIERARCHY = 400_000
"""Nodes and edges. Beyond this, a query must not wait for work on the whole graph."""

BYTES_PER_SWEPT, PART_BYTES = 12, 64 << 20


class ExpansionPlan(Plan[Expansion]):
    revision = 2

    method: ExpansionMethod
    teleport: Probability
    tolerance: Probability
    min_size: Count
    max_size: Count
    nested: bool
    resistances: Given | None
    hierarchy: HierarchyChoice | Given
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
        if self.hierarchy in ("always", GIVEN) and self.method != "auto":
            raise InputError(f"{option('hierarchy')} is used only by {option('method', 'auto')}.")

    def dependencies(self, size: Size) -> Mapping[str, Plan[Any]]:
        if self.method == "germination" and not self.resistances:
            return {"resistances": plan_of(effective_resistance, random_seed=self.random_seed)}
        if self._uses_hierarchy(size) and self.hierarchy != GIVEN:
            return {"hierarchy": plan_of(communities, random_seed=self.random_seed)}
        return {}

    def size(self, graph: Graph, seeds: Ragged | None = None, swept: float = 0, **_: Any) -> Size:
        """`other_bytes` are those of the sweeps, if their mean length is known."""
        n_sets = graph.n_nodes if seeds is None else seeds.n_rows
        return graph.size._replace(n_queries=n_sets, other_bytes=BYTES_PER_SWEPT * swept * n_sets)

    def footprint(self, size: Size) -> Footprint:
        workspace = WORKSPACE_BYTES_PER_NODE * size.n_nodes  # One is kept for later calls.
        prepared = 24 * size.n_edges * (self.method == "germination")
        prepared += 200 * size.n_nodes * self._uses_hierarchy(size)
        longest = self._longest_bytes(size)
        likely = (
            longest if self.nested else min(longest, BYTES_PER_SWEPT * max(2 * self.min_size, 200))
        )
        return Footprint(
            shared=size.graph_bytes + 16 * size.n_nodes + workspace + prepared,
            task=workspace + longest * min(self._batch_size(size), size.n_queries),
            result=8 * size.n_nodes
            + 32 * size.n_queries
            + (size.other_bytes or likely * size.n_queries),
        )

    def identity(self, graph: Graph, swept: float = 0, **inputs: Any) -> Facts:
        given = {name: inputs.get(name) for name in ("seeds", "resistances", "hierarchy")}
        return {"graph": graph, "method": self.method} | given | self._query()._asdict()

    def rounds(
        self,
        run: Run,
        graph: Graph,
        seeds: Ragged | None = None,
        resistances: Resistances | None = None,
        hierarchy: Communities | None = None,
        swept: float = 0,
    ) -> Facts:
        keep_labels(run, graph)
        size = self.size(graph, seeds)
        spans = batches(size.n_queries, self._batch_size(size))
        pieces = spans if seeds is None else [seeds.rows(span) for span in spans]
        shared = graph, self.method, resistances, hierarchy, self._query()
        parts = run.round("communities", expand_part, pieces, *shared)
        return {
            "n_nodes": graph.n_nodes,
            "n_communities": size.n_queries,
            "method": self.method,
            "mean_size": sum(facts["n_members"] for facts in parts) / size.n_queries,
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
        graph = inputs["graph"]
        _check_source(
            graph, "resistances", inputs.get("resistances"), Resistances, "effective_resistance"
        )
        _check_source(graph, "hierarchy", inputs.get("hierarchy"), Communities, "communities")
        for name in self.dependencies(graph.size):
            make = partial(self.make, name, graph, client)
            inputs[name] = graph.derived((name, self.random_seed), make)
        size = self.size(**inputs)
        swept = (
            min(self.max_size, graph.n_nodes)
            if size.n_queries * self._longest_bytes(size) <= PART_BYTES
            else self._sampled_length(client, inputs)
        )
        return super().run(out, overwrite, client, **inputs, swept=swept)

    def _sampled_length(self, client: Client, inputs: Facts) -> float:
        """An upper confidence bound on the mean length of a sweep, from a sample of the queries."""
        size, seeds = self.size(**inputs), inputs.get("seeds")
        n_sampled = min(
            size.n_queries // 16 + 1, max(PART_BYTES // self._longest_bytes(size), 16), 512
        )
        chosen = generator(0, "sample").choice(size.n_queries, n_sampled, replace=False)
        sample = Ragged.of(
            [each[None] if seeds is None else seeds.row(each) for each in chosen], np.int32
        )
        found = super().run(None, False, client, **inputs | {"seeds": sample})
        lengths = np.concatenate([np.diff(each) for each in found.parts("communities", "offsets")])
        return float(lengths.mean() + 3 * lengths.std() / np.sqrt(n_sampled))

    def _uses_hierarchy(self, size: Size) -> bool:
        is_cheap = size.n_nodes + size.n_edges <= MAX_SIZE_FOR_HIERARCHY
        return self.method == "auto" and (
            is_cheap if self.hierarchy == "auto" else self.hierarchy != "never"
        )

    def _longest_bytes(self, size: Size) -> int:
        return BYTES_PER_SWEPT * max(min(self.max_size, size.n_nodes), 1)

    def _batch_size(self, size: Size) -> int:
        return min(
            max(size.n_queries // 32, 16), 1024, max(PART_BYTES // self._longest_bytes(size), 1)
        )

    def _query(self) -> Query:
        return Query(self.teleport, self.tolerance, self.min_size, self.max_size, self.nested)


def _check_source(graph: Graph, name: str, given: Any, kind: type[Result], maker: str) -> None:
    if given is not None and not (
        isinstance(given, kind) and given.header.plan["graph"] == graph.fingerprint
    ):
        raise InputError(f"{option(name)} must be what {maker} gave for this very graph.")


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
    hierarchy: HierarchyChoice | Communities = "auto",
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
        "auto" gives a cohesive core if the seeds are close together, and else a larger class.
        "ppr" sweeps a personalized PageRank from the seeds. "germination" does so from a core
        that is grown along edges of low resistance.
    teleport : float, default 0.15
        The chance that the (non-lazy) walk returns to the seeds at each step.
    tolerance : float, default 1e-5
        For "ppr" and "germination": PageRank stops when no residual exceeds this times the degree.
    min_size : int, default 1
        Communities have at least this many nodes, if the seeds' components do.
    max_size : int, default 10,000
        Growth stops here, and the result's `truncated` says so.
    nested : bool, default False
        Sweep on to `max_size`, for the result's `alternatives`. The communities stay the same.
    resistances : Resistances, optional
        For "germination". By default they are estimated once and kept with the graph.
    hierarchy : {"auto", "always", "never"} or Communities, default "auto"
        For the default method: the graph's `communities`, which serve as candidates. By default
        they are found once and kept with the graph, if it has at most 400,000 nodes and edges.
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
    levels = None if isinstance(hierarchy, str) else hierarchy
    sources = (
        None if resistances is None else GIVEN,
        hierarchy if isinstance(hierarchy, str) else GIVEN,
    )
    plan = ExpansionPlan(
        method, teleport, tolerance, min_size, max_size, nested, *sources, random_seed
    )
    graph = input_graph(graph, client=client)
    seeds = None if seed_sets is None else as_seed_sets(graph, seed_sets)
    return plan.run(
        out, overwrite, client, graph=graph, seeds=seeds, resistances=resistances, hierarchy=levels
    )
