"""The user's node labels, and the positions that stand for them everywhere else."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, overload

import numpy as np
import pandas as pd
import pyarrow as pa

from distgw.core.arrays import Array, Ragged, frozen
from distgw.core.errors import InputError, name_some
from distgw.core.labels import (
    Labels,
    as_numpy,
    as_text,
    as_vector,
    is_text,
    refuse_rounded,
    spelled,
)
from distgw.graph.dictionary import Spans, TextDictionary
from distgw.runtime import Part, Result, Run, Store


class NodeResult(Result):
    """A result that speaks of a graph's nodes, and carries their labels so as to stand alone."""

    @property
    def nodes(self) -> Array:
        """The node labels, in the order that every per-node array follows."""
        return self.derived("nodes", lambda: frozen(as_numpy(self.node_labels)))

    @property
    def n_nodes(self) -> int:
        return int(self.summary["n_nodes"])

    @property
    def index(self) -> pd.Index:
        """The node labels as a pandas index."""
        return self.derived("index", lambda: index_of(self.nodes))

    @property
    def node_labels(self) -> Labels:
        """As `nodes`, but text stays an Arrow array, which takes far less memory."""
        return self.derived("node_labels", lambda: read_labels(self.store))

    @property
    def has_text_labels(self) -> bool:
        return is_text(self.node_labels)

    def labels_at(self, positions: Array) -> Array:
        """`nodes[positions]`, without a Python object for any other node."""
        places = np.asarray(positions)
        if not self.has_text_labels or places.size > self.n_nodes:
            return np.asarray(self.nodes[places])
        return as_numpy(self.node_labels.take(places.reshape(-1))).reshape(places.shape)

    def has_nodes_of(self, other: "NodeResult") -> bool:
        """Whether both have the same labels in the same order."""
        ours, theirs = self.node_labels, other.node_labels
        if is_text(ours) or is_text(theirs):
            return is_text(ours) and is_text(theirs) and bool(ours.equals(theirs))
        return np.array_equal(ours, theirs)

    def is_label(self, value: Any) -> bool:
        """Whether a value stands for one node, and not for several. A tuple may be either."""
        return (
            bool(self.find([value])[0] >= 0) if type(value) is tuple else not is_collection(value)
        )

    def find(self, labels: Iterable[Any]) -> Array:
        """The place of each label in `nodes`, or -1. Labels are converted as the graph's were."""
        if self.has_text_labels:
            dictionary = self.derived("dictionary", lambda: _dictionary_of(self.node_labels))
            return dictionary.find(Spans.of(_as_keys(labels)))
        wanted = as_vector(as_numpy(labels))
        refuse_rounded(wanted)
        found = self.index.get_indexer(pd.Index(wanted, tupleize_cols=False))
        return np.asarray(found.astype(np.int32))

    def positions(self, labels: Iterable[Any], what: str = "nodes", remedy: str = "") -> Array:
        """The place of each label in `nodes`. `what` names them if some are not in the graph."""
        wanted = (
            labels if isinstance(labels, pd.Index | pd.Series | pa.Array) else as_vector(labels)
        )
        found = self.find(wanted)
        if (found < 0).any():
            unknown = name_some(pd.unique(as_vector(as_numpy(wanted))[found < 0]).tolist())
            kind = "text" if self.has_text_labels else "integers"
            raise InputError(
                f"These {what} are not in the graph: {unknown}. Its labels are {kind}, such as "
                f"{name_some(as_numpy(self.node_labels[:3]).tolist())}.{remedy}"
            )
        return frozen(found)

    def position_sets(self, sets: Iterable[Iterable[Any]], what: str) -> Ragged:
        """Sets of labels as sets of positions, each sorted and without repeats."""
        rows: list[Any] = list(sets) if is_collection(sets) else [sets]
        if not all(map(is_collection, rows)) or any(map(self.is_label, rows[:1])):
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
    """Copy the labels of an input into the result's own store."""
    run.once("nodes", _copy_labels, source.store)


def read_labels(store: Store) -> Labels:
    """The labels in a store, without a Python object for each."""
    is_stored_text = store.describe("nodes", 1)[0]["labels"]["dtype"] == "string"
    return (store.read_text if is_stored_text else store.read)("nodes", 0, "labels")


def index_of(labels: Array) -> pd.Index:
    """An index of distinct labels, ready for several threads to search."""
    is_range = labels.dtype == np.int64 and int(labels[-1]) - int(labels[0]) == len(labels) - 1
    if is_range and (labels[1:] > labels[:-1]).all():
        return pd.RangeIndex(labels[0], int(labels[-1]) + 1, name="node")
    index = pd.Index(labels, dtype=labels.dtype, name="node")
    index.get_indexer(labels[:1])  # Builds the hash table, which threads must not race to do.
    return index


def _dictionary_of(texts: pa.Array) -> TextDictionary:
    dictionary = TextDictionary()
    dictionary.add(Spans.of(texts))
    return dictionary


def _as_keys(labels: Any) -> pa.Array:
    if not isinstance(labels, pa.Array) and not isinstance(
        getattr(labels, "dtype", 0), pd.StringDtype
    ):
        labels = as_vector(labels)
        if (
            labels.dtype.kind not in "iu"
            and pd.api.types.infer_dtype(labels, skipna=False) != "string"
        ):
            labels = [*map(spelled, labels)]
    return as_text(labels)


def _copy_labels(source: Store) -> Part:
    return {"labels": read_labels(source)}


def is_collection(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)
