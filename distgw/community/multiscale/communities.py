"""All of a graph's communities, at every scale."""

from typing import TYPE_CHECKING, Literal

from distgw.community.multiscale.default_method import scan_and_nest
from distgw.community.multiscale.levels import Search
from distgw.community.multiscale.one_level import one_level
from distgw.community.multiscale.resolution_scan import most_scales
from distgw.community.multiscale.result import Communities
from distgw.core import checks
from distgw.core.errors import InputError, option
from distgw.core.options import Count, Positive, Probability, Seed
from distgw.graph.graph import Graph
from distgw.graph.labels import keep_labels
from distgw.graph.types import GraphLike
from distgw.io.convert import input_graph
from distgw.runtime import Client, Facts, Footprint, Location, Plan, Run, Size, method

if TYPE_CHECKING:
    from distgw.community.multiscale.mmf_features import Ensemble

CommunityMethod = Literal["auto", "mmf", "spectral"]
MMF_OPTIONS = ("n_reps", "k", "f_drop", "t_drop", "clustering")


class CommunitiesPlan(Plan[Communities]):
    """The wavelet methods are imported only when used, so that the default starts quickly."""

    revision = 2

    n_communities: Count | None
    resolution: Positive | None
    method: CommunityMethod
    n_reps: Count | None
    k: Count | None
    f_drop: Probability | None
    t_drop: str | None
    clustering: str | None
    random_seed: Seed

    def check(self) -> None:
        if self.resolution and (self.n_communities or self.method != "auto"):
            other = option("n_communities") if self.n_communities else option("method", self.method)
            raise InputError(f"{option('resolution')} does not go with {other}. Drop one of them.")
        if self.method == "mmf":
            self.fill(**vars(self._ensemble()))
        elif given := self._mmf_options():
            raise InputError(
                f"{option(next(iter(given)))} needs {option('method', 'mmf')}, "
                f"not {option('method', self.method)}."
            )

    def footprint(self, size: Size) -> Footprint:
        n_scales = 1 if self.resolution else most_scales(size.n_nodes, 2 * size.n_edges)
        partitions = 4 * size.n_nodes * n_scales
        task = (48 if self.resolution else 64) * size.n_edges + 120 * size.n_nodes + partitions
        intermediate = (2 + size.weighted) * partitions
        if self.method == "spectral":
            from distgw.community.multiscale.spectral_features import BYTES_PER_NODE

            task += BYTES_PER_NODE * size.n_nodes
            intermediate += BYTES_PER_NODE * size.n_nodes
        elif self.method == "mmf":
            task += self._ensemble().task_bytes(size)
            intermediate += self._ensemble().stored_bytes(size)
        shared = size.graph_bytes + 16 * size.n_edges * size.weighted + 48 * size.n_nodes
        return Footprint(
            shared, task, result=partitions + 48 * size.n_nodes, intermediate=intermediate
        )

    def identity(self, graph: Graph) -> Facts:
        common = {name: value for name, value in vars(self).items() if name not in MMF_OPTIONS}
        return common | self._mmf_options() | {"graph": graph}

    def rounds(self, run: Run, graph: Graph) -> Facts:
        keep_labels(run, graph)
        search = Search(run.store, graph, self.n_communities, self.random_seed)
        return {"method": self.method, **self._find_levels(run, search)}

    def _find_levels(self, run: Run, search: Search) -> Facts:
        if self.resolution:
            return one_level(run, search, self.resolution)
        if self.method == "spectral":
            from distgw.community.multiscale.spectral_features import spectral_levels

            return spectral_levels(run, search)
        if self.method == "mmf":
            from distgw.community.multiscale.mmf_features import factorized_levels

            return factorized_levels(run, search, self._ensemble())
        return scan_and_nest(run, search)

    def _mmf_options(self) -> Facts:
        return {name: vars(self)[name] for name in MMF_OPTIONS if vars(self)[name] is not None}

    def _ensemble(self) -> "Ensemble":
        from distgw.community.multiscale.mmf_features import Ensemble

        return Ensemble(**self._mmf_options())


@method(CommunitiesPlan)
def communities(
    graph: GraphLike,
    *,
    n_communities: int | None = None,
    resolution: float | None = None,
    method: CommunityMethod = "auto",
    n_reps: int | None = None,
    k: int | None = None,
    f_drop: float | None = None,
    t_drop: Literal["loss", "frequency", "detail"] | None = None,
    clustering: Literal["louvain", "linkage"] | None = None,
    random_seed: int = 0,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Communities:
    """Find a hierarchy of partitions, from coarse to fine, and pick one of its levels.

    Parameters
    ----------
    $graph
    n_communities : int, optional
        Pick a level with exactly this many communities.
    resolution : float, optional
        Find only one level, of connected communities, by raising modularity at this resolution.
        1 is Newman's modularity, and higher values give smaller communities.
    method : {"auto", "mmf", "spectral"}, default "auto"
        "auto" scans the resolutions of modularity. "mmf" uses the wavelets of randomized
        factorizations, and "spectral" uses spectral graph wavelets.
    n_reps : int, default 8
        For "mmf": the number of factorizations.
    k : int, default 2
        For "mmf": the largest number of indices in one rotation.
    f_drop : float, default 0.5
        For "mmf": the share of a rotation's indices that retire; at least one, and never all.
    t_drop : {"loss", "frequency", "detail"}, default "loss"
        For "mmf": retire the indices of least loss, those of highest frequency, or the details
        that are orthogonal to the Laplacian's null vector.
    clustering : {"louvain", "linkage"}, default "louvain"
        For "mmf": scan the graph with its edges weighted by the wavelets, or use average linkage.
    $random_seed
    $out
    $client

    Returns
    -------
    Communities
        The picked partition, with all the `levels` and their `scores`.

    Examples
    --------
    >>> found = dg.communities([(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (3, 5), (4, 5)])
    >>> found.membership.tolist()
    [0, 0, 0, 1, 1, 1]
    """
    plan = CommunitiesPlan(
        n_communities, resolution, method, n_reps, k, f_drop, t_drop, clustering, random_seed
    )
    graph = input_graph(graph, client=client)
    checks.whole("n_communities", plan.n_communities or 1, most=graph.n_nodes)
    return plan.run(out, overwrite, client, graph=graph)
