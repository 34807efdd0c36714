"""Where each dataset is published, with the counts that its publisher gives."""

from typing import NamedTuple

from distgw.core import checks


class Dataset(NamedTuple):
    graph: str
    truth: str
    n_nodes: int
    n_records: int
    """Edges as the file lists them, with any loops and repeats."""
    n_communities: int | None
    citation: str
    attribute: str | None = None
    """The node attribute that holds the classes, if the truth is within the graph's file."""


_SNAP = "https://snap.stanford.edu/data"
_BLOGS = "https://websites.umich.edu/~mejn/netdata/polblogs.zip"
_YANG = (
    'Yang and Leskovec, "Defining and Evaluating Network Communities based on Ground-truth", 2012'
)
_YIN = 'Yin, Benson, Leskovec and Gleich, "Local Higher-Order Graph Clustering", 2017'
_ADAMIC = 'Adamic and Glance, "The Political Blogosphere and the 2004 U.S. Election", 2005'


def _snap_communities(stem: str, n_nodes: int, n_edges: int) -> Dataset:
    url = f"{_SNAP}/bigdata/communities/com-{stem}"
    graph, truth = f"{url}.ungraph.txt.gz", f"{url}.top5000.cmty.txt.gz"
    return Dataset(graph, truth, n_nodes, n_edges, 5000, _YANG)


CATALOG = {
    "polblogs": Dataset(_BLOGS, _BLOGS, 1_490, 19_090, 2, _ADAMIC, attribute="value"),
    "email-eu-core": Dataset(
        f"{_SNAP}/email-Eu-core.txt.gz",
        f"{_SNAP}/email-Eu-core-department-labels.txt.gz",
        1_005,
        25_571,
        42,
        _YIN,
    ),
    "com-amazon": _snap_communities("amazon", 334_863, 925_872),
    "com-dblp": _snap_communities("dblp", 317_080, 1_049_866),
    "com-youtube": _snap_communities("youtube", 1_134_890, 2_987_624),
    "com-livejournal": _snap_communities("lj", 3_997_962, 34_681_189),
    "com-orkut": _snap_communities("orkut", 3_072_441, 117_185_083),
    "wiki-topcats": Dataset(
        f"{_SNAP}/wiki-topcats.txt.gz",
        f"{_SNAP}/wiki-topcats-categories.txt.gz",
        1_791_489,
        28_511_807,
        None,
        _YIN,
    ),
}


def names() -> list[str]:
    """List the datasets.

    Returns
    -------
    list of str
        The names that `load` takes, in any letter case.

    Examples
    --------
    >>> dg.datasets.names()[:2]
    ['polblogs', 'email-eu-core']
    """
    return list(CATALOG)


def citation(name: str) -> str:
    """Name the paper to cite for a dataset.

    Parameters
    ----------
    name : str
        One of `names()`.

    Returns
    -------
    str

    Examples
    --------
    >>> dg.datasets.citation("polblogs")[:17]
    'Adamic and Glance'
    """
    return lookup(name).citation


def lookup(name: str) -> Dataset:
    return CATALOG[checks.choice("The dataset", str(name).lower(), CATALOG)]
