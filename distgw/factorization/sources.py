"""What `mmf` accepts: a graph, a matrix in memory, or a matrix in a file that a worker reads."""

import functools
import os
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from distgw.core.arrays import Array
from distgw.core.labels import distinct_labels
from distgw.core.urls import absolute, redacted
from distgw.factorization.matrix import Matrix, laplacian_of, symmetric_matrix
from distgw.graph.graph import Graph
from distgw.io.content import one_file
from distgw.io.convert import input_graph
from distgw.io.files import File, find_files
from distgw.io.formats.market import read_market
from distgw.io.formats.matrices import read_numpy
from distgw.runtime import Client, Size, choose_runner
from distgw.storage.access import is_store
from distgw.storage.foreign import open_numbers

_MATRIX_FILE = re.compile(r"\.(mtx|npz|npy)(\.(gz|bz2|xz))?$", re.IGNORECASE)


class Source(NamedTuple):
    load: Callable[[], Matrix]
    """Called in a task."""
    identity: Any
    """What stands for the matrix in a plan."""
    size: Size
    """That of the graph whose edges are the entries. `other_bytes` is what reading a file takes."""
    graph: Graph | None = None
    labels: Array | None = None
    laplacian: str | None = None


def as_source(source: Any, laplacian: str, client: Client) -> Source:
    import scipy.sparse

    if isinstance(source, str | os.PathLike):
        if found := choose_runner(client).call(_stored_matrix, absolute(source)):
            return found
    elif isinstance(source, pd.DataFrame):
        if len(source) == source.shape[1] and set(source.index) == set(source.columns):
            return _labelled(source)
    elif scipy.sparse.issparse(source):
        return _in_memory(source)
    elif hasattr(source, "dtype") and not _is_edge_array(source.shape):
        return _in_memory(np.asarray(source))
    graph = input_graph(source, client=client)
    load = functools.partial(laplacian_of, graph, laplacian)
    return Source(load, graph, graph.size, graph, laplacian=laplacian)


def _is_edge_array(shape: tuple[int, ...]) -> bool:
    return len(shape) == 2 and shape[1] in (2, 3) and shape[0] != shape[1]


def _in_memory(values: Any, labels: Array | None = None) -> Source:
    matrix = symmetric_matrix(values)
    size = Size(len(matrix.diagonal), len(matrix.pattern.neighbors) // 2, weighted=True)
    identity = [matrix.pattern, matrix.diagonal, labels]
    return Source(functools.partial(Matrix, *matrix), identity, size, labels=labels)


def _labelled(frame: pd.DataFrame) -> Source:
    """A matrix whose rows and columns have labels, in the order of its rows."""
    return _in_memory(frame.loc[:, frame.index].to_numpy(), distinct_labels(frame.index))


def _stored_matrix(url: str) -> Source | None:
    if _MATRIX_FILE.search(redacted(url)):
        file = one_file(url)
        n_entries = file.size / (2 if file.compression or file.suffix == ".npz" else 6)
        return Source(functools.partial(_read_file, file), file.version, _guessed_size(n_entries))
    if ".zarr" in url.lower() and not is_store(url):
        n_entries = open_numbers(url).size
        versions = [file.version for file in find_files([f"{url}/**"])]
        return Source(functools.partial(_read_zarr, url), versions, _guessed_size(n_entries))
    return None


def _guessed_size(n_entries: float) -> Size:
    """The size of a matrix that has not been read yet."""
    return Size(int(n_entries**0.8), int(n_entries // 2), True, other_bytes=68 * n_entries)


def _read_zarr(url: str) -> Matrix:
    return symmetric_matrix(open_numbers(url)[...])


def _read_file(file: File) -> Matrix:
    return symmetric_matrix(read_market(file) if file.suffix == ".mtx" else read_numpy(file))
