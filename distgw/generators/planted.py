"""Graphs with planted communities, and power laws of degree and of community size."""

from typing import cast

import numpy as np

from distgw.core import checks
from distgw.core.arrays import Array, Ragged, batches, frozen, offsets_of
from distgw.core.options import Count, Fraction, NonNegative, Positive, Seed
from distgw.core.random import generator, stream
from distgw.generators.wiring import wire
from distgw.graph.build import assemble
from distgw.graph.build.assemble import NodeCount
from distgw.graph.build.edge_blocks import block_items, integer_block
from distgw.graph.graph import Graph
from distgw.runtime import (
    Client,
    Facts,
    Footprint,
    Location,
    Part,
    Plan,
    Run,
    Size,
    Store,
    held,
    method,
)

EDGES_PER_TASK = 1 << 20

MAX_DENSITY = 0.6
"""No node's expected neighbours are more than this share of its community."""


class PlantedPlan(Plan[Graph]):
    n_nodes: NodeCount
    mean_degree: Positive
    mixing: Fraction
    max_degree: Positive | None
    degree_exponent: NonNegative
    min_size: Count | None
    max_size: Count | None
    size_exponent: NonNegative
    random_seed: Seed

    def check(self) -> None:
        n_nodes = self.n_nodes
        degree = checks.number("mean_degree", self.mean_degree, 0, n_nodes - 1)
        smallest = self.min_size or min(
            max(int(1.5 * degree), 5), n_nodes, self.max_size or n_nodes
        )
        largest = self.max_size or max(min(int(50 * degree), n_nodes // 5), smallest)
        self.fill(
            max_degree=checks.number(
                "max_degree", self.max_degree or 25 * degree, degree, closed=True
            ),
            min_size=checks.whole("min_size", smallest, 2, n_nodes),
            max_size=checks.whole("max_size", largest, smallest),
        )

    def result_size(self, size: Size) -> Size:
        return Size(self.n_nodes, int(self.n_nodes * self.mean_degree / 2))

    def footprint(self, size: Size) -> Footprint:
        return assemble.footprint(self.result_size(size))

    def identity(self) -> Facts:
        return {"model": "planted", **vars(self)}

    def rounds(self, run: Run) -> Facts:
        n_communities = run.once("layout", _lay_out, self)["n_communities"]
        n_edges = self.n_nodes * self.mean_degree / 2
        spans = batches(n_communities, int(n_communities * EDGES_PER_TASK / n_edges) + 1)
        parts = run.round("edges", _wire_part, spans, run.store, self)
        run.once("truth", _truth, run.store)
        run.release("layout")
        return assemble.assemble(run, "edges", parts, None) | {"n_communities": n_communities}


@method(PlantedPlan)
def planted(
    n_nodes: int,
    *,
    mean_degree: float = 20,
    mixing: float = 0.3,
    max_degree: float | None = None,
    degree_exponent: float = 2.5,
    min_size: int | None = None,
    max_size: int | None = None,
    size_exponent: float = 1.5,
    random_seed: int = 0,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Graph:
    """Draw a random graph with planted communities. Node ids are shuffled.

    The parameters are those of Lancichinetti, Fortunato and Radicchi, "Benchmark Graphs for
    Testing Community Detection Algorithms", but degrees and mixing hold in expectation.

    Parameters
    ----------
    n_nodes : int
    mean_degree : float, default 20
    mixing : float, default 0.3
        The share of each node's edges that leave its community.
    max_degree : float, optional
        The largest expected degree: by default 25 times the mean.
    degree_exponent : float, default 2.5
        The exponent of the power law of the degrees.
    min_size : int, optional
        The smallest community: by default 1.5 times the mean degree.
    max_size : int, optional
        The largest community: by default 50 times the mean degree, or a fifth of the nodes.
    size_exponent : float, default 1.5
        The exponent of the power law of the communities' sizes.
    $random_seed
    $out
    $client

    Returns
    -------
    Graph
        The graph, whose `truth` holds the communities.

    Examples
    --------
    >>> graph = dg.generate.planted(1000, mixing=0.2)
    >>> sum(map(len, graph.truth))
    1000
    """
    degrees = (mean_degree, mixing, max_degree, degree_exponent)
    plan = PlantedPlan(n_nodes, *degrees, min_size, max_size, size_exponent, random_seed)
    return plan.run(out, overwrite, client)


def _power_law(quantiles: Array, low: Array | float, high: Array | float, exponent: float) -> Array:
    power = (1 - exponent) or 1e-6
    return np.asarray((low**power + quantiles * (high**power - low**power)) ** (1 / power))


def _lay_out(model: PlantedPlan) -> Part:
    """Where each community starts, the running sum of expected degrees, and each node's id."""
    random = generator(model.random_seed, "planted")
    min_size, max_size = cast(int, model.min_size), cast(int, model.max_size)
    quantiles = random.random(model.n_nodes // min_size + 1)
    sizes = _power_law(quantiles, min_size, max_size + 1, model.size_exponent)
    starts = offsets_of(sizes.astype(np.int64))
    starts = np.append(starts[starts <= model.n_nodes - min_size], model.n_nodes)
    room = MAX_DENSITY * (np.diff(starts) - 1) / max(1 - model.mixing, 1e-9)
    most = np.repeat(np.clip(room, model.mean_degree, model.max_degree), np.diff(starts))
    degrees = _degrees(random.random(model.n_nodes), most, model)
    return {
        "starts": starts,
        "volume": np.concatenate([[0], np.cumsum(degrees)]),
        "ids": random.permutation(model.n_nodes).astype(np.int32),
        "n_communities": len(starts) - 1,
    }


def _degrees(quantiles: Array, most: Array, model: PlantedPlan) -> Array:
    """Power-law degrees, whose least is found by bisection so that the mean comes out."""
    sample = slice(None, None, model.n_nodes // 50_000 + 1)
    low, high = 0.0, model.mean_degree
    for _ in range(20):
        least = (low + high) / 2
        mean = _power_law(quantiles[sample], least, most[sample], model.degree_exponent).mean()
        low, high = (least, high) if mean < model.mean_degree else (low, least)
    degrees = _power_law(quantiles, high, most, model.degree_exponent)
    return np.asarray(degrees * (model.mean_degree / degrees.mean()))


def _layout(store: Store) -> list[Array]:
    names = ("starts", "volume", "ids")
    return held(store, "layout", "all", lambda: [store.read("layout", 0, name) for name in names])


def _wire_part(store: Store, model: PlantedPlan, communities: range) -> Part:
    starts, volume, ids = _layout(store)
    own = frozen(starts[communities.start : communities.stop + 1])
    ends = wire(volume, own, model.mixing, stream(model.random_seed, "wiring"))
    return block_items([integer_block(ids[ends], lone=ids[own[0] : own[-1]])])


def _truth(store: Store) -> Part:
    starts, _, ids = _layout(store)
    truth = Ragged.grouping(Ragged(starts, ids).owners(), ids, len(starts) - 1)
    return {"offsets": truth.offsets, "members": truth.values}
