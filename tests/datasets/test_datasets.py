import gzip
import json
import zipfile

import dask
import pytest
from typer.testing import CliRunner

import distgw as dg
from distgw.cli.graphs import app
from tests.files import served, size

EDGES = "email-Eu-core.txt"


@pytest.fixture
def mirror(data, tmp_path):
    """A loopback server with two datasets, packed as their publishers pack them."""
    folder = tmp_path / "mirror"
    folder.mkdir()
    for path in (data / "email-eu-core").iterdir():
        (folder / f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes()))
    with zipfile.ZipFile(folder / "polblogs.zip", "w") as archive:
        archive.writestr("polblogs.txt", "Notes")
        archive.writestr(
            "polblogs.gml", gzip.decompress((data / "polblogs/polblogs.gml.gz").read_bytes())
        )
    with served(folder) as server:
        settings = {"mirror": server.url, "cache": str(tmp_path / "cache")}
        with dask.config.set({"distgw.datasets": settings}):
            yield server


def test_files_are_downloaded_once(mirror):
    for _ in range(2):
        graph = dg.datasets.load("email-Eu-core")
    assert (*size(graph), len(graph.truth), len(mirror.requests)) == (1005, 16064, 42, 2)
    assert graph.summary["citation"] == dg.datasets.citation("email-eu-core")


def test_on_workers_into_a_store(mirror, client, tmp_path):
    dg.datasets.load("polblogs", out=tmp_path / "store", client=client)
    graph = dg.open(tmp_path / "store")
    assert [len(side) for side in graph.truth] == [758, 732]
    assert "dailykos.com" in graph.truth[0]
    assert dg.largest_component(graph).n_nodes == 1222


def test_a_broken_download_is_not_kept(mirror, tmp_path):
    mirror.share_sent = 0.5
    with pytest.raises(dg.DistgwError, match="Cannot download"):
        dg.datasets.load("email-eu-core")
    assert not list((tmp_path / "cache").iterdir())
    mirror.share_sent = 1
    assert dg.datasets.load("email-eu-core").n_nodes == 1005


def test_other_counts_are_refused(mirror, data, tmp_path):
    lines = (data / "email-eu-core" / EDGES).read_bytes().splitlines(keepends=True)
    (tmp_path / f"mirror/{EDGES}.gz").write_bytes(gzip.compress(b"".join(lines[1:])))
    with pytest.raises(dg.DistgwError, match=r"25,570 edges.* 25,571\. The download is discarded"):
        dg.datasets.load("email-eu-core", out=tmp_path / "store")
    assert not list((tmp_path / "cache").iterdir())
    with pytest.raises(dg.DistgwError):
        dg.open(tmp_path / "store")
    with pytest.raises(dg.DistgwError, match="25,570 edges"):
        dg.datasets.load("email-eu-core", mirror=tmp_path / "mirror")
    assert (tmp_path / f"mirror/{EDGES}.gz").exists()


def test_what_is_missing_is_named(mirror, tmp_path):
    with pytest.raises(dg.DistgwError, match="com-orkut"):
        dg.datasets.load("orkut")
    with pytest.raises(dg.DistgwError, match=r"lacks com-lj\.ungraph\.txt\.gz"):
        dg.datasets.load("com-LiveJournal", mirror=tmp_path)
    with pytest.raises(dg.DistgwError, match="404") as caught:
        dg.datasets.load("com-orkut", mirror=mirror.url.replace("//", "//user:secret@"))
    assert "secret" not in str(caught.value)


def test_a_folder_as_the_mirror(data):
    words = ["import", "dataset:com-DBLP", "--mirror", str(data), "--json"]
    summary = json.loads(CliRunner().invoke(app, words).stdout)
    assert (summary["n_edges"], summary["n_communities"]) == (1_049_866, 5000)
