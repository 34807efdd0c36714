"""The plan of `expand`: what its queries depend on, and the memory that they take."""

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
from distgw.runtime import Client, Facts, Footprint, Location, Plan, Result, Run, Size, plan_of

ExpansionMethod = Literal["auto", "germination", "ppr"]
HierarchyChoice = Literal["auto", "always", "never"]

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
        guess = longest if self.nested else BYTES_PER_SWEPT * max(2 * self.min_size, 200)
        sweeps = size.other_bytes or min(guess, longest) * size.n_queries
        return Footprint(
            shared=size.graph_bytes + 16 * size.n_nodes + workspace + prepared,
            task=workspace + longest * min(self._batch_size(size), size.n_queries),
            result=8 * size.n_nodes + 32 * size.n_queries + sweeps,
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
        swept = self._mean_length(client, inputs)
        return super().run(out, overwrite, client, **inputs, swept=swept)

    def _mean_length(self, client: Client, inputs: Facts) -> float:
        """An upper bound on the mean length of a sweep. For a large batch, a sample gives it."""
        size, seeds = self.size(**inputs), inputs.get("seeds")
        n_that_fit = max(PART_BYTES // self._longest_bytes(size), 16)
        if size.n_queries <= n_that_fit:
            return min(self.max_size, size.n_nodes)
        n_sampled = min(size.n_queries // 16 + 1, n_that_fit, 512)
        chosen = generator(0, "sample").choice(size.n_queries, n_sampled, replace=False)
        rows = [each[None] if seeds is None else seeds.row(each) for each in chosen]
        found = super().run(None, False, client, **inputs | {"seeds": Ragged.of(rows, np.int32)})
        lengths = np.concatenate([np.diff(each) for each in found.parts("communities", "offsets")])
        return float(lengths.mean() + 3 * lengths.std() / np.sqrt(n_sampled))

    def _uses_hierarchy(self, size: Size) -> bool:
        if self.method != "auto" or self.hierarchy == "never":
            return False
        return self.hierarchy != "auto" or size.n_nodes + size.n_edges <= MAX_SIZE_FOR_HIERARCHY

    def _longest_bytes(self, size: Size) -> int:
        return BYTES_PER_SWEPT * max(min(self.max_size, size.n_nodes), 1)

    def _batch_size(self, size: Size) -> int:
        n_that_fit = max(PART_BYTES // self._longest_bytes(size), 1)
        return min(max(size.n_queries // 32, 16), 1024, n_that_fit)

    def _query(self) -> Query:
        return Query(self.teleport, self.tolerance, self.min_size, self.max_size, self.nested)


def _check_source(graph: Graph, name: str, given: Any, kind: type[Result], maker: str) -> None:
    if given is not None and not (
        isinstance(given, kind) and given.header.plan["graph"] == graph.fingerprint
    ):
        raise InputError(f"{option(name)} must be what {maker} gave for this very graph.")
