"""Whatever a path holds, nothing outside it is read or changed."""

import uuid
from pathlib import PureWindowsPath

import fsspec
import hypothesis
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import distgw as dg
from distgw.core.urls import absolute
from tests.cases import grid

ODD = ["[1]", "[0-9]", "*", "**", "?", "::1", "::", "#1", " 1", "é", "%31", "{1}", "=1"]
LOOKALIKES = ["run", "run1", "run 1", "rune", "1"]


class Place:
    """A new folder, on a disk or in a bucket, that is reached without fsspec's patterns."""

    def __init__(self, system, root, scheme):
        self.system, self.root, self.url = system, root, scheme + root

    def put(self, name, content):
        self.system.pipe_file(f"{self.root}/{name}", content)

    def contents(self):
        names = self.system.find(self.root)
        return {name.removeprefix(f"{self.root}/"): self.system.cat_file(name, 0) for name in names}


@pytest.fixture(params=["disk", "s3"])
def new_place(request, tmp_path, endpoint, point_at):
    if request.param == "disk":
        disk = fsspec.filesystem("file", auto_mkdir=True)
        return lambda: Place(disk, f"{tmp_path}/{uuid.uuid4().hex}", "")
    s3 = point_at(endpoint)
    s3.makedirs("odd", exist_ok=True)
    return lambda: Place(s3, f"odd/{uuid.uuid4().hex}", "s3://")


@settings(max_examples=3, suppress_health_check=list(hypothesis.HealthCheck))
@given(pieces=st.lists(st.sampled_from(ODD), min_size=1, max_size=3))
@example(pieces=["[1]"])
@example(pieces=["::1"])
@example(pieces=["*"])
@example(pieces=["?"])
@example(pieces=["#1", " 1", "é"])
def test_every_operation_keeps_to_its_path(new_place, pieces):
    place, name, graph = new_place(), "run" + "".join(pieces), dg.as_graph(grid(2))
    dg.spanning_trees(graph, out=f"{place.url}/run1/t.zarr")
    for other in LOOKALIKES:
        place.put(f"{other}/parts/a.txt", b"100 101\n")
        place.put(f"{other}.csv", b"100,101\n")
    before, folder = place.contents(), f"{place.url}/{name}"
    hypothesis.assume(name not in LOOKALIKES)

    place.put(f"{name}/parts/a.txt", b"1 2\n")
    place.put(f"{name}/parts/{name}.txt", b"2 3\n")
    for pattern in ("parts", "parts/*.txt", "**/*.txt"):
        assert dg.read_graph(f"{folder}/{pattern}").nodes.tolist() == [1, 2, 3]
    assert dg.read_graph(f"{folder}/parts/{name}.txt").nodes.tolist() == [2, 3]
    for overwrite in (False, True):
        dg.export(graph, f"{folder}.csv", overwrite=overwrite)
        trees = dg.spanning_trees(graph, out=f"{folder}/t.zarr", overwrite=overwrite)
    assert dg.read_graph(f"{folder}.csv").fingerprint == graph.fingerprint
    assert dg.open(f"{folder}/t.zarr").to_frame().equals(trees.to_frame())
    assert graph.save(f"{folder}/t.zarr", overwrite=True).n_edges == 4
    assert dg.jobs.status(f"{folder}/t.zarr").state == "finished"
    assert dg.jobs.doctor(storage=folder).ok["storage"]

    after = place.contents()
    assert {key: after.get(key) for key in before} == before
    assert all(key.startswith((f"{name}/", f"{name}.csv")) for key in after.keys() - before.keys())


def test_an_absolute_path_is_left_to_the_workers(tmp_path):
    (tmp_path / "shared").symlink_to(tmp_path)  # As /tmp is a link on a Mac.
    assert absolute(f"{tmp_path}/shared/x.zarr") == f"{tmp_path}/shared/x.zarr"
    assert absolute(PureWindowsPath("/shared/x.zarr")) == "/shared/x.zarr"
