"""The methods that an evaluation can run: ours, other libraries', and the user's own."""

import random
import threading
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from typing import Any, get_args

import numpy as np

from distgw.community.evaluation.scores import membership_of
from distgw.community.multiscale.communities import CommunitiesPlan, CommunityMethod, communities
from distgw.core import checks
from distgw.core.arrays import Array
from distgw.core.errors import InputError
from distgw.graph.graph import Graph
from distgw.runtime import plan_of
from distgw.runtime.runner import Threads

Method = str | Mapping[str, Any] | Callable[[Graph, int], Any]
"""A name, options for `communities`, or a function of a graph and a random seed."""

_global_generators = threading.Lock()
"""igraph and graph-tool each have one random generator for the whole process."""


def check_method(method: Method) -> None:
    if isinstance(method, Mapping):
        known = [name for name in CommunitiesPlan.__annotations__ if name != "random_seed"]
        plan_of(communities, **{checks.choice("options", o, known): method[o] for o in method})
    elif not callable(method):
        checks.choice("methods", method, [*get_args(CommunityMethod), *BASELINES])
    if method == "nested_sbm" and not find_spec("graph_tool"):
        raise InputError("The method 'nested_sbm' needs graph-tool. Install it from conda-forge.")


def our_options(method: Method) -> Mapping[str, Any] | None:
    """The options for `communities`, if the method is one of ours."""
    if isinstance(method, str):
        return None if method in BASELINES else {"method": method}
    return None if callable(method) else method


def find(method: Method, graph: Graph, random_seed: int) -> Array:
    """In a task: the membership that a method finds."""
    if (options := our_options(method)) is not None:
        return communities(graph, **options, random_seed=random_seed, client=Threads()).membership
    if callable(method):
        return membership_of(graph, method(graph, random_seed))
    with _global_generators:
        return membership_of(graph, np.array(BASELINES[str(method)](graph, random_seed)))


def _igraph(run: Callable[[Any, str | None], Any]) -> Callable[[Graph, int], Any]:
    def baseline(graph: Graph, random_seed: int) -> Any:
        import igraph

        igraph.set_random_number_generator(random.Random(random_seed))
        try:
            return run(graph.to_igraph(), "weight" if graph.weighted else None).membership
        finally:
            igraph.set_random_number_generator(random)

    return baseline


def _nested_sbm(graph: Graph, random_seed: int) -> Any:
    """The lowest level of Peixoto's nested block model, with weights as edge covariates."""
    import graph_tool
    from graph_tool.all import minimize_nested_blockmodel_dl  # Its own module imports in a circle.

    peer, options = graph.to_graph_tool(), {}
    if graph.weighted:
        options = {"recs": [peer.ep.weight], "rec_types": ["real-exponential"]}
    graph_tool.seed_rng(random_seed + 1)  # To graph-tool, 0 means no seed.
    with graph_tool.openmp_context(nthreads=1):
        state = minimize_nested_blockmodel_dl(peer, state_args=options)
    return list(state.get_levels()[0].get_blocks())


BASELINES = {
    "leiden": _igraph(lambda peer, weights: peer.community_leiden("modularity", weights)),
    "infomap": _igraph(lambda peer, weights: peer.community_infomap(weights)),
    "nested_sbm": _nested_sbm,
}
