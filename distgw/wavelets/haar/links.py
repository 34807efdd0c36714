"""Bases do not keep their graph, so the edges of their trees stand in for it."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from distgw.core.arrays import Array
from distgw.wavelets.basis import Basis
from distgw.wavelets.haar.bases import HaarBasis

T = TypeVar("T")


def from_trees(bases: Sequence[Basis], build: Callable[[Array], T], n_trees: int) -> T | None:
    """What `build` makes from a column of parents for each of the first trees, if there are any."""
    haar = [basis for basis in bases if isinstance(basis, HaarBasis)][:n_trees]
    if not (trees := [basis for basis in haar if basis.parent is not None]):
        return None
    owners = {owner: owner.fingerprint for owner in {tree.labelled for tree in trees}}
    name = (build.__name__, *((owners[tree.labelled], tree.which) for tree in trees))
    return trees[0].labelled.derived(
        name, lambda: build(np.column_stack([np.asarray(tree.parent) for tree in trees]))
    )


def edge_counts(parents: Array) -> Any:
    """How many of the trees have each edge, as a sparse matrix. A root has an edge to itself."""
    import scipy.sparse

    n_nodes, n_trees = parents.shape
    offsets = np.arange(n_nodes + 1, dtype=np.int32 if parents.size < 2**30 else np.int64) * n_trees
    rows = (np.ones(parents.size, np.float32), parents.ravel(), offsets)
    upward = scipy.sparse.csr_array(rows, (n_nodes, n_nodes))
    upward.sum_duplicates()
    return upward + upward.T


def tree_links(parents: Array) -> Any:
    """`edge_counts` with rows that sum to 1."""
    links = edge_counts(parents)
    links.data /= np.repeat(links.sum(axis=1), np.diff(links.indptr))
    return links
