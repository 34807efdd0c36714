"""Matrices in NumPy's, SciPy's and MATLAB's files."""

import io
import zipfile
from typing import Any

import numpy as np

from distgw.core.errors import InputError, name_some
from distgw.io.content import check_fits, whole
from distgw.io.files import File, explained
from distgw.io.limits import check_declared_nodes

USUAL_NAMES = ("A", "W", "network", "adjacency", "adj")


def read_numpy(file: File) -> Any:
    """A sparse matrix as SciPy saves it, or a lone array."""
    import scipy.sparse

    content = whole(file)
    # What NumPy and SciPy raise for a damaged file is not documented, and is of many types.
    with explained(file.name, also=(Exception,)):
        if content.startswith(np.lib.format.MAGIC_PREFIX):
            return np.load(io.BytesIO(content))
        members = zipfile.ZipFile(io.BytesIO(content)).filelist
        check_fits(file, sum(member.file_size for member in members))
        if len(members) == 1:
            return np.asarray(np.load(io.BytesIO(content))[members[0].filename])
        return _checked(file, scipy.sparse.load_npz(io.BytesIO(content)))


def read_mat(file: File) -> Any:
    import scipy.io

    content = io.BytesIO(whole(file))
    with explained(file.name, also=(Exception,)):
        if scipy.io.matlab.matfile_version(content)[0] == 2:
            raise InputError(f"{file.name} is in MATLAB's HDF5 format. Save it again with -v7.")
        variables = scipy.io.loadmat(content, simplify_cells=True, spmatrix=False)
    for fields in [value for value in variables.values() if isinstance(value, dict)]:
        variables = fields | variables  # SuiteSparse keeps its matrix in a structure.
    square = [name for name, value in variables.items() if _is_square(value)]
    names = [name for name in square if name in USUAL_NAMES] or square
    if len(names) != 1:
        raise InputError(
            f"{file.name} holds {len(names)} square matrices ({name_some(names)}), and one is "
            "needed. Choose it with as_graph(scipy.io.loadmat(path)[name])."
        )
    return _checked(file, variables[names[0]])


def _is_square(value: Any) -> bool:
    shape: Any = getattr(value, "shape", ())
    return len(shape) == 2 and shape[0] == shape[1] > 0 and value.dtype.kind in "biufc"


def _checked(file: File, matrix: Any) -> Any:
    n_entries = matrix.size if isinstance(matrix, np.ndarray) else matrix.data.size
    check_declared_nodes(file.name, max(matrix.shape), 2 * n_entries)
    if hasattr(matrix, "check_format"):  # SciPy's own loops trust the indices.
        with explained(file.name, also=(ValueError,)):
            if (np.diff(matrix.indptr) < 0).any():
                raise ValueError("its row offsets fall.")
            matrix.check_format(full_check=True)
    return matrix
