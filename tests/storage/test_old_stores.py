"""Stores of every format version must keep opening.

`python -m tests.storage.test_old_stores FILE.zip` writes one of each kind in today's format,
each beside what it holds.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

import distgw as dg
from distgw.runtime import Result
from distgw.storage.durable import FORMAT
from tests.cases import grid, with_weights

ARCHIVES = sorted(Path(__file__).with_name("old_stores").glob("*.zip"))


def write_stores(folder):
    def store(name, make, *args, **options):
        result = make(*args, **options, out=folder / f"{name}.zarr")
        (folder / f"{name}.json").write_text(json.dumps(contents(result)))
        return result

    edges = [(f"n{int(a)}", f"n{int(b)}", weight) for a, b, weight in with_weights(grid(3))]
    graph = store("graph", dg.as_graph, edges, weight=2)
    bases = store("bases", dg.tree_wavelets, graph, n_trees=2)
    store("trees", dg.spanning_trees, graph, n_trees=2)
    store("resistances", dg.effective_resistance, graph, n_trees=8)
    store("currents", dg.currents, graph, "n0", "n8")
    store("closeness", dg.electrical_closeness, graph)
    store("partition", dg.partition, graph, 2)
    store("expansion", dg.expand, graph, [["n0"]])
    store("communities", dg.communities, graph)
    store("detection", dg.detect, bases, 9 * np.eye(9)[0], sigma=1, baseline=0)
    store("factorization", dg.mmf, graph, core_size=2)
    store("embedding", dg.embed, graph)
    store("propagation", dg.propagate, graph, {"n0": "a", "n8": "b"})
    store("distances", dg.distances, graph, ["n0"], ["n8"])
    store("hyperbolicity", dg.hyperbolicity, graph)


def contents(result):
    """What a user can read from a result, in words that JSON keeps."""
    found = {"summary": dict(result.summary), "nodes": result.nodes.tolist()}
    if hasattr(result, "to_frame"):
        found["table"] = result.to_frame().round(9).to_dict("list")
    if isinstance(result, dg.Bases | dg.Factorization):
        basis = result[0] if isinstance(result, dg.Bases) else result
        found["wavelets"] = basis.transform(np.eye(result.n_nodes)).round(9).tolist()
    return found


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.stem)
def test_old_stores_open_whole(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path)
    for store in tmp_path.glob("*.zarr"):
        expected = json.loads(store.with_suffix(".json").read_text())
        found = contents(dg.open(store))
        if "table" in expected:  # A table may have gained columns since.
            found["table"] = {name: found["table"][name] for name in expected["table"]}
        np.testing.assert_equal(found, expected)  # Holds NaN equal to NaN.


def test_todays_format_has_a_store_of_every_kind(tmp_path):
    shutil.unpack_archive(ARCHIVES[0].with_name(f"format-{FORMAT}.zip"), tmp_path)
    public = [getattr(dg, name) for name in dg.__all__]
    kinds = {each for each in public if isinstance(each, type) and issubclass(each, Result)}
    assert kinds <= {type(dg.open(store)) for store in tmp_path.glob("*.zarr")}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_stores(Path(scratch))
        shutil.make_archive(sys.argv[1].removesuffix(".zip"), "zip", scratch)
