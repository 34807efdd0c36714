"""Graphs with planted communities, and power laws of degree and of community size."""

from typing import NamedTuple

import numpy as np

from distgw.core import checks
from distgw.core.arrays import Array, Ragged, batches, frozen, offsets_of
from distgw.core.random import generator, stream
from distgw.generators.wiring import wire
from distgw.graph.build import assemble
from distgw.graph.build.edge_blocks import block_items, integer_block
from distgw.graph.graph import Graph
from distgw.runtime import Client, Facts, Location, Part, Run, Store, held
from distgw.runtime.run import run_job

EDGES_PER_TASK = 1 << 20

FULLEST = 0.6
"""No node expects to be tied to more than this share of its community."""


class Model(NamedTuple):
    n_nodes: int
    mean_degree: float
    mixing: float
    max_degree: float
    degree_exponent: float
    min_size: int
    max_size: int
    size_exponent: float
    random_seed: int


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
    """A random graph whose `truth` holds its communities. Node ids are shuffled.

    The parameters are those of Lancichinetti, Fortunato and Radicchi, "Benchmark Graphs for
    Testing Community Detection Algorithms", but degrees and mixing hold in expectation.

    Args:
        mixing: The share of each node's edges that leave its community.
        max_degree: The largest expected degree: by default 25 times the mean.
        min_size: The smallest community: by default 1.5 times the mean degree.
        max_size: The largest: by default 50 times the mean degree, or a fifth of the nodes.
    """
    n_nodes = checks.whole("n_nodes", n_nodes, 2, assemble.MAX_NODES)
    mean_degree = checks.number("mean_degree", mean_degree, 0, n_nodes - 1)
    if min_size is None:
        min_size = min(max(int(1.5 * mean_degree), 5), n_nodes, max_size or n_nodes)
    min_size = checks.whole("min_size", min_size, 2, n_nodes)
    if max_size is None:
        max_size = max(min(int(50 * mean_degree), n_nodes // 5), min_size)
    model = Model(
        n_nodes,
        mean_degree,
        checks.number("mixing", mixing, 0, 1, closed=True),
        checks.number("max_degree", max_degree or 25 * mean_degree, mean_degree, closed=True),
        checks.number("degree_exponent", degree_exponent, closed=True),
        min_size,
        checks.whole("max_size", max_size, min_size),
        checks.number("size_exponent", size_exponent, closed=True),
        checks.seed(random_seed),
    )
    n_edges = n_nodes * mean_degree / 2

    def steps(run: Run) -> Facts:
        n_communities = run.once("layout", _lay_out, model)["n_communities"]
        spans = batches(n_communities, int(n_communities * EDGES_PER_TASK / n_edges) + 1)
        parts = run.round("edges", _wire_part, spans, run.store, model)
        run.once("truth", _truth, run.store)
        run.release("layout")
        return assemble.assemble(run, "edges", parts, None) | {"n_communities": n_communities}

    plan = {"model": "planted", **model._asdict()}
    return run_job(Graph, plan, steps, assemble.footprint(n_edges), out, overwrite, client)


def _power_law(quantiles: Array, low: Array | float, high: Array | float, exponent: float) -> Array:
    power = (1 - exponent) or 1e-6
    return np.asarray((low**power + quantiles * (high**power - low**power)) ** (1 / power))


def _lay_out(model: Model) -> Part:
    """Where each community starts, the running sum of expected degrees, and each node's id."""
    random = generator(model.random_seed, "planted")
    quantiles = random.random(model.n_nodes // model.min_size + 1)
    sizes = _power_law(quantiles, model.min_size, model.max_size + 1, model.size_exponent)
    starts = offsets_of(sizes.astype(np.int64))
    starts = np.append(starts[starts <= model.n_nodes - model.min_size], model.n_nodes)
    room = FULLEST * (np.diff(starts) - 1) / max(1 - model.mixing, 1e-9)
    most = np.repeat(np.clip(room, model.mean_degree, model.max_degree), np.diff(starts))
    degrees = _degrees(random.random(model.n_nodes), most, model)
    return {
        "starts": starts,
        "volume": np.concatenate([[0], np.cumsum(degrees)]),
        "ids": random.permutation(model.n_nodes).astype(np.int32),
        "n_communities": len(starts) - 1,
    }


def _degrees(quantiles: Array, most: Array, model: Model) -> Array:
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


def _wire_part(store: Store, model: Model, communities: range) -> Part:
    starts, volume, ids = _layout(store)
    own = frozen(starts[communities.start : communities.stop + 1])
    ends = wire(volume, own, model.mixing, stream(model.random_seed, "wiring"))
    return block_items([integer_block(ids[ends], lone=ids[own[0] : own[-1]])])


def _truth(store: Store) -> Part:
    starts, _, ids = _layout(store)
    truth = Ragged.grouping(Ragged(starts, ids).owners(), ids, len(starts) - 1)
    return {"offsets": truth.offsets, "members": truth.values}
