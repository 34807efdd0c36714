"""A first row of words above text labels, which only the whole graph can show to be a header."""

import numpy as np
import pyarrow as pa

from distgw.core.errors import InputError, option
from distgw.io.text.headers import Row
from distgw.io.text.spelling import as_meant
from distgw.runtime import Facts, Store


def check_first_row(store: Store, summary: Facts, file_name: str, ends: Row) -> None:
    """Refuse a first edge that touches no other, in a graph whose other edges mostly do."""
    n_other_nodes, n_other_edges = summary["n_nodes"] - 2, summary["n_edges"] - 1
    # A connected graph has at most one node more than it has edges; separate pairs have more.
    if n_other_edges < 3 or n_other_nodes > 1.1 * n_other_edges + 1:
        return
    labels, bounds = (store.read("nodes", 0, name) for name in ("labels", "bounds"))
    degrees = [np.diff(store.read("rows", part, "offsets")) for part in range(len(bounds) - 1)]
    nodes = np.searchsorted(labels, as_meant(pa.array(ends)).to_numpy(zero_copy_only=False))
    if (np.concatenate(degrees)[nodes] == 1).all():
        raise InputError(
            f"{file_name} begins with {ends}, which may be a header or an edge, since no other "
            f"edge has either label. Pass {option('header', True)} or {option('header', False)}."
        )
