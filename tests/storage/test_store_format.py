"""docs/stores.md must be enough to read every kind of store without distgw."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import zarr

import distgw as dg

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stores")
    shutil.unpack_archive(ROOT / "tests/storage/old_stores/format-1.zip", folder)
    return {path.stem: path for path in folder.glob("*.zarr")}


def parts(path):
    """The arrays of each part, by `round/part`."""
    root = zarr.open_group(path, mode="r")
    header = root.attrs["distgw"]
    names = [f"{name}/{i}" for name, count in header["rounds"].items() for i in range(count)]
    return {name: {a: b[:] for a, b in root[f"{header['run']}/{name}"].arrays()} for name in names}


def test_the_page_names_every_array(stores):
    page = (ROOT / "docs/stores.md").read_text()
    names = {name for path in stores.values() for part in parts(path).values() for name in part}
    assert len(names) > 40 and [name for name in names if f"`{name}`" not in page] == []


def test_arrays_mean_what_the_page_says(stores):
    points = parts(stores["embedding"])["points/0"]
    ball = np.tanh(points["radius"] / 2)[:, None] * points["direction"]
    np.testing.assert_allclose(ball, dg.open(stores["embedding"]).coordinates)

    found = parts(stores["resistances"])
    labels, edges = found["nodes/0"]["labels"], found["edges-0/0"]
    table = dg.open(stores["resistances"]).to_frame()
    assert labels.repeat(edges["counts"]).tolist() == table["source"].tolist()
    assert labels[edges["targets"]].tolist() == table["target"].tolist()

    sweep = parts(stores["expansion"])["communities/0"]
    members = labels[sweep["nodes"][: sweep["size"][0]]]
    assert members.tolist() == dg.open(stores["expansion"])[0].tolist()

    levels = dg.open(stores["communities"])
    picked = parts(stores["communities"])[f"levels/{levels.summary['level']}"]
    assert np.array_equal(picked["membership"], levels.membership)
