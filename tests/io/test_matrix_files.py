import numpy as np
import pytest
import scipy.io
import scipy.sparse

import distgw as dg
from distgw.io import content
from distgw.io.content import one_file
from distgw.io.formats.market import read_market
from tests.files import written

MATRIX = "%%MatrixMarket matrix coordinate"


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.coo_array])
@pytest.mark.parametrize(
    ("symmetry", "sign"), [("general", 0), ("symmetric", 1), ("skew-symmetric", -1)]
)
def test_what_scipy_writes(tmp_path, monkeypatch, form, symmetry, sign):
    monkeypatch.setattr(content, "BLOCK_BYTES", 40)
    matrix = np.random.default_rng(0).integers(-2, 3, (6, 6)) / 3
    matrix = matrix + sign * matrix.T
    scipy.io.mmwrite(tmp_path / "a.mtx", form(matrix), symmetry=symmetry)
    np.testing.assert_array_equal(read_market(one_file(tmp_path / "a.mtx")).toarray(), matrix)


@pytest.mark.parametrize("entries", ["2 2 2 / 1 1 3 / 2 1 -1", "2 2 3 / 1 1 3 / 2 1 -1 / 1 2 -1"])
def test_mmf_takes_a_banner_with_one_percent_sign(tmp_path, entries):
    factors = dg.mmf(written(tmp_path, f"{MATRIX[1:]} real symmetric / {entries}", "a.mtx"))
    np.testing.assert_allclose(factors @ np.eye(2), [[3, -1], [-1, 0]], atol=1e-6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{MATRIX} real general / 400000000 400000000 1 / 1 1 1", "can name at most 2"),
        (f"{MATRIX} real general / 4 4 {10**12} / 1 1 1", "entries and holds 1"),
        ("%%MatrixMarket matrix array real general / 1000000 1000000 / 1", "entries and holds 1"),
        (f"{MATRIX} real general / 2 2 1 / 0 1 1", "line 3: .*from 1 to 2"),
        (f"{MATRIX} real general / 2 2 1 / 1 1 x", "line 3: .*finite number"),
        (f"{MATRIX} complex hermitian / 2 2 1 / 1 1 1 0", "complex"),
    ],
)
def test_mmf_refuses_faulty_files(tmp_path, text, message):
    with pytest.raises(dg.DistgwError, match=message):
        dg.mmf(written(tmp_path, text, "a.mtx"))


def test_mmf_checks_the_size_that_a_sparse_file_declares(tmp_path):
    np.savez(tmp_path / "a.npz", format="coo", shape=[4 * 10**8] * 2, data=[1], row=[0], col=[0])
    with pytest.raises(dg.DistgwError, match="can name at most 2"):
        dg.mmf(tmp_path / "a.npz")
