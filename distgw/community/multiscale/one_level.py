"""One partition, at a given resolution of modularity."""

from distgw.community.multiscale.levels import Draft, Search, network_of, publish
from distgw.community.multiscale.louvain import louvain
from distgw.core.random import generator
from distgw.graph.quotient import count
from distgw.runtime import Facts, Part, Run

N_SWEEPS = 2


def one_level(run: Run, search: Search, resolution: float) -> Facts:
    n_communities = run.once("pick", _partition_part, search, resolution)["n_communities"]
    draft = Draft(("pick", 0, "membership"), n_communities, None, resolution)
    summary = publish(run, search.graph, [draft], draft)
    run.release("pick")
    return summary


def _partition_part(search: Search, resolution: float) -> Part:
    network, random = network_of(search.graph), generator(search.random_seed, "communities")
    penalty = resolution / (network.volume.sum() or 1)
    # Splitting a community that has come apart can only raise modularity.
    membership = network.connected(louvain(network, penalty, random, N_SWEEPS))
    return {"membership": membership, "n_communities": count(membership)}
