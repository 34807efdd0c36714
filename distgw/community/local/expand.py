"""Communities grown from seeds."""

from distgw.community.local.plan import ExpansionMethod, ExpansionPlan, HierarchyChoice
from distgw.community.local.result import Expansion
from distgw.community.multiscale.result import Communities
from distgw.core.options import GIVEN
from distgw.electrical.resistance import Resistances
from distgw.graph.types import GraphLike, NodeSetsLike
from distgw.io.convert import input_graph
from distgw.io.node_sets import as_seed_sets
from distgw.runtime import (
    Client,
    Location,
    method,
)

TELEPORT, TOLERANCE, MAX_SIZE = 0.15, 1e-5, 10_000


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
