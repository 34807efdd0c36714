"""The user's node labels, and the positions that stand for them everywhere else."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, overload

import numpy as np
import pandas as pd

from distgw.core.arrays import Array, Ragged, frozen
from distgw.core.errors import InputError, name_some
from distgw.runtime import Part, Result, Run, Store


class NodeResult(Result):
    """A result that speaks of a graph's nodes, and carries their labels so as to stand alone."""

    @property
    def nodes(self) -> Array:
        """The node labels in sorted order, which every per-node array follows."""
        return self.derived("nodes", lambda: self.store.read("nodes", 0, "labels"), basic=True)

    @property
    def n_nodes(self) -> int:
        return int(self.summary["n_nodes"])

    @property
    def index(self) -> pd.Index:
        """The node labels as a pandas index."""
        return self.derived("index", lambda: index_of(self.nodes), basic=True)

    def positions(self, labels: Iterable[Any], what: str = "nodes") -> Array:
        """The place of each label in `nodes`. `what` names them if some are not in the graph."""
        wanted = labels if isinstance(labels, np.ndarray | pd.Index | pd.Series) else list(labels)
        # As objects, since NumPy would turn a mix of large and small integers into floats.
        wanted = pd.Index(wanted, dtype=object if isinstance(wanted, list) else None)
        found = self.index.get_indexer(wanted)
        if (found < 0).any():
            unknown = name_some(wanted[found < 0].unique().tolist())
            kind = "text" if self.nodes.dtype == object else "integers"
            raise InputError(
                f"These {what} are not in the graph: {unknown}. "
                f"Its labels are {kind}, such as {name_some(self.nodes[:3].tolist())}."
            )
        return frozen(found.astype(np.int32))

    def position_sets(self, sets: Iterable[Iterable[Any]], what: str) -> Ragged:
        """Sets of labels as sets of positions, each sorted and without repeats."""
        rows: list[Any] = list(sets) if _is_collection(sets) else [sets]
        if not all(map(_is_collection, rows)):
            raise InputError(f"Give the {what} as a list of lists of nodes, such as [[1, 2], [3]].")
        rows = [row.tolist() if isinstance(row, np.ndarray) else list(row) for row in rows]
        found = self.positions([label for row in rows for label in row], what)
        owners = np.repeat(np.arange(len(rows)), np.array([len(row) for row in rows], np.int64))
        return Ragged.grouping(owners, found, len(rows))


class NodeSets(Sequence[Array]):
    """Sets of nodes, such as communities: `sets[i]` holds the labels of set i."""

    def __init__(self, nodes: Array, positions: Ragged) -> None:
        self.nodes, self.positions = nodes, positions

    def __len__(self) -> int:
        return self.positions.n_rows

    @overload
    def __getitem__(self, which: int) -> Array: ...
    @overload
    def __getitem__(self, which: slice) -> list[Array]: ...
    def __getitem__(self, which: int | slice) -> Array | list[Array]:
        if isinstance(which, slice):
            return [self[i] for i in range(len(self))[which]]
        return self.nodes[self.positions.row(range(len(self))[which])]

    def __iter__(self) -> Iterator[Array]:
        return map(self.__getitem__, range(len(self)))

    @property
    def membership(self) -> Array:
        """For each node, the last set that holds it, or -1."""
        membership = np.full(len(self.nodes), -1)
        membership[self.positions.values] = self.positions.owners()
        return membership

    def to_frame(self) -> pd.DataFrame:
        """One row for each member of each set."""
        members = self.nodes[self.positions.values]
        return pd.DataFrame({"community": self.positions.owners(), "node": members})

    def __repr__(self) -> str:
        return f"NodeSets({len(self):,} sets, {len(self.positions.values):,} members)"


def keep_labels(run: Run, source: NodeResult) -> None:
    """Copy the labels of an input into the job's own store."""
    run.once("nodes", _copy_labels, source.store)


def index_of(labels: Array) -> pd.Index:
    """An index of sorted, distinct labels, ready for several threads to search."""
    if labels.dtype == np.int64 and int(labels[-1]) - int(labels[0]) == len(labels) - 1:
        return pd.RangeIndex(labels[0], int(labels[-1]) + 1, name="node")
    index = pd.Index(labels, dtype=labels.dtype, name="node")
    index.get_indexer(labels[:1])  # Builds the hash table, which threads must not race to do.
    return index


def _copy_labels(source: Store) -> Part:
    return {"labels": source.read("nodes", 0, "labels")}


def _is_collection(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)
