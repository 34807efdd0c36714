"""Stores as the Zarr world sees them: by ranges, through xarray and Dask, and saved afterwards."""

import shutil
from functools import partial

import numpy as np
import pytest
import xarray as xr
import zarr
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import distgw as dg
from distgw.core.errors import StoreError
from distgw.storage import chunks
from tests.cases import graph_of, grid
from tests.clusters import arrays_of, run_rounds
from tests.storage.test_old_stores import ARCHIVES, contents


@pytest.fixture(scope="module", params=ARCHIVES, ids=lambda path: path.stem)
def stores(request, tmp_path_factory):
    shutil.unpack_archive(request.param, folder := tmp_path_factory.mktemp("stores"))
    return sorted(folder.glob("*.zarr"))


@given(data=st.data(), chunk_bytes=st.integers(8, 200))
def test_any_range_of_any_chunking_is_what_zarr_and_numpy_give(tmp_path_factory, data, chunk_bytes):
    dtype = data.draw(st.sampled_from(["u1", "i4", "f8", "?"]))
    values = data.draw(
        arrays.arrays(dtype, arrays.array_shapes(max_dims=3, min_side=0, max_side=7))
    )
    spans = [slice(*sorted(data.draw(st.tuples(*[st.integers(0, 8)] * 2)))) for _ in values.shape]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chunks, "CHUNK_BYTES", chunk_bytes)
        out = tmp_path_factory.mktemp("chunks")
        store = run_rounds(lambda run: run.once("r", dict, {"a": values}), out).store
    np.testing.assert_array_equal(store.read("r", 0, "a", *spans), values[*spans], strict=True)
    np.testing.assert_array_equal(zarr.open_array(out / store.run / "r/0/a", mode="r")[...], values)


def test_a_range_reads_and_checks_only_its_own_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 100)
    graph = graph_of(grid(8))
    expected = np.asarray(dg.spanning_trees(graph, n_trees=3, out=tmp_path).parents)
    next(tmp_path.glob("*/trees/0/parents/c.2.2")).write_bytes(bytes(88))
    with xr.open_dataset(tmp_path, engine="distgw") as dataset:
        assert np.array_equal(dataset["parents"][:2], expected[:2])
        assert np.array_equal(dataset["parents"].sel(node=slice(3, 20))[2], expected[2, 3:21])
        with pytest.raises(StoreError, match="damaged"):
            dataset["parents"][2].load()


def test_parts_are_joined_into_whole_arrays(monkeypatch, tmp_path):
    monkeypatch.setattr("distgw.trees.spanning.NODES_PER_TASK", 100)
    monkeypatch.setattr("distgw.graph.build.assemble.MIN_ARCS_PER_TASK", 50)
    graph = dg.as_graph([(f"n{int(a)}", f"n{int(b)}") for a, b in grid(7)], out=tmp_path)
    trees = dg.spanning_trees(graph, n_trees=5)
    assert graph.n_parts("rows") > 1 and trees.n_parts("trees") > 1
    parents, rows, matrix = trees.to_xarray()["parents"], graph.to_xarray(), graph.to_scipy()
    assert parents.dims == ("tree", "node") and parents.chunks
    assert np.array_equal(parents, trees.parents)
    assert parents["node"].values.tolist() == graph.nodes.tolist()
    assert np.array_equal(rows["lengths"], np.diff(matrix.indptr))
    assert np.array_equal(rows["neighbors"], matrix.indices)


def test_every_kind_has_named_arrays_and_a_lazy_table(stores):
    for store in stores:
        result = dg.open(store)
        dataset = result.to_xarray().compute()
        assert dataset.equals(xr.open_dataset(store, engine="distgw"))
        assert dataset.sizes["node"] == result.summary["n_nodes"]
        assert [axis for axis in dataset.dims if axis[-1].isdigit()] == []
        if hasattr(result, "to_frame"):
            table = result.to_dask().compute(scheduler="synchronous")
            np.testing.assert_equal(*(each.to_dict("list") for each in (table, result.to_frame())))


def test_saving_a_store_again_brings_it_to_todays_format(stores, tmp_path):
    for store in stores:
        saved = dg.open(store).save(tmp_path / store.name)
        np.testing.assert_equal(contents(saved), contents(dg.open(store)))
        members = zarr.open_group(tmp_path / store.name, mode="r").members(max_depth=None)
        assert all(each.metadata.dimension_names for _, each in members if hasattr(each, "shape"))


@pytest.mark.parametrize("on_cluster", [False, True])
def test_save_writes_what_out_would_have(tmp_path, request, on_cluster):
    graph, client = graph_of(grid(6)), request.getfixturevalue("client") if on_cluster else None
    make = partial(dg.effective_resistance, graph, n_trees=16, client=client)
    make(out=tmp_path / "out")
    make().save(tmp_path / "saved", client=client)
    assert arrays_of(tmp_path / "saved") == arrays_of(tmp_path / "out")
    assert make(out=tmp_path / "saved").to_xarray().equals(make().to_xarray())
