"""Object storage, on an S3 server on loopback. Only the workers hold its credentials."""

import socket
import traceback

import fsspec
import pytest

import distgw as dg
from distgw.core.errors import StoreError
from tests.cases import graph_of, grid
from tests.clusters import wait_until
from tests.sites import Site
from tests.storage.conftest import SECRET, settings

ENDS = ("finished", "failed")
JOB = """
out = "s3://lab/study"
[graphs.grid]
source = "s3://lab/edges.txt"
[steps.effective_resistance]
rtol = 0.03
[steps.expand]
seed_sets = [[0, 1]]
method = "germination"
"""


@pytest.fixture
def nowhere():
    """An address of our own at which nothing answers."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield "http://{}:{}".format(*reserved.getsockname())


def test_a_whole_job_for_a_client_that_cannot_see_the_storage(
    endpoint, nowhere, point_at, tmp_path
):
    s3 = point_at(endpoint)
    s3.mkdir("lab")
    s3.pipe("lab/edges.txt", "".join(f"{a} {b}\n" for a, b in grid(6)).encode())
    (tmp_path / "job.toml").write_text(JOB)
    point_at(nowhere)
    with Site(tmp_path, **settings(endpoint)) as site:
        site.start_scheduler()
        with site.connect() as client:
            dg.jobs.submit(tmp_path / "job.toml", client=client)  # Before there is a worker.
            # As dask-jobqueue does it: a worker's certificate only, and no configuration.
            files = {"ca-file": "ca.pem", "cert": "cert.pem", "key": "key.pem"}
            flags = [f"--tls-{flag}={tmp_path}/tls/{name}" for flag, name in files.items()]
            site.start_worker(*flags, DASK_CONFIG=str(tmp_path / "none"))
            wait_until(lambda: s3.exists("lab/study/_job/zarr.json"))
            wait_until(lambda: dg.jobs.status("s3://lab/study", client=client).state in ENDS)
            assert dg.jobs.status("s3://lab/study", client=client).state == "finished"
            found = dg.open("s3://lab/study/grid/effective_resistance.zarr", client=client)
            assert found.to_frame().equals(dg.effective_resistance(grid(6), rtol=0.03).to_frame())
            dg.jobs.report(tmp_path / "job.toml", tmp_path / "report.html", client=client)
            assert dg.jobs.doctor(storage="s3://lab/scratch", client=client)["ok"].all()
            with pytest.raises(StoreError) as refusal:
                dg.spanning_trees(grid(2), out=f"s3://key:{SECRET}@lab/trees", client=client)
            story = client.run_on_scheduler(
                lambda dask_scheduler: str(dask_scheduler.transition_log)
            )
    assert not s3.glob("lab/study/**/samples-*")
    texts = [site.log.read_text(), (tmp_path / "report.html").read_text("utf-8"), story]
    assert "hunter2" not in str([*texts, refusal.value, s3.cat(s3.find("lab"))])


@pytest.mark.parametrize("out", ["s3://mine", "s3://mine/thesis.tex"])
def test_objects_that_are_not_ours_are_kept(endpoint, point_at, out):
    s3 = point_at(endpoint)
    s3.makedirs("mine", exist_ok=True)
    s3.pipe("mine/thesis.tex", b"years of work")
    with pytest.raises(StoreError, match="never replaced"):
        dg.spanning_trees(grid(2), out=out, overwrite=True)
    assert s3.find("mine") == ["mine/thesis.tex"]


def test_faults_of_the_service_are_explained(endpoint, nowhere, point_at, monkeypatch):
    graph = graph_of(grid(2))
    point_at(endpoint).mkdir("locked")
    with pytest.raises(StoreError, match=r"s3://absent/trees.*bucket does not exist"):
        dg.spanning_trees(graph, out="s3://absent/trees")
    with monkeypatch.context() as patch:  # The server now checks keys, and knows none.
        patch.setattr("moto.settings.INITIAL_NO_AUTH_ACTION_COUNT", 0)
        with pytest.raises(StoreError, match=r"s3://locked/trees.*(Access Key|Forbidden)"):
            dg.spanning_trees(graph, out="s3://locked/trees")
    point_at(nowhere)
    with pytest.raises(StoreError, match="Could not connect"):
        dg.open("s3://locked/trees")
    with pytest.raises(StoreError, match="Protocol not known"):
        dg.open("s4://locked/trees")


def test_credentials_in_a_url_reach_no_store_or_message(tmp_path):
    with fsspec.open("memory://me:hunter2@edges.txt", "w") as stream:
        stream.write("1 2\n")
    job = tmp_path / "job.toml"
    job.write_text(
        'out = "out"\n[graphs.good]\nsource = "memory://me:hunter2@edges.txt"\n'
        '[graphs.bad]\nsource = "memory://me:hunter2@absent.txt?token=hunter2"'
    )
    with pytest.raises(dg.DistgwError, match="bad/graph") as refusal:
        dg.jobs.run(job)
    assert dg.open(tmp_path / "out/good/graph.zarr").n_edges == 1
    stored = [path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file()]
    assert "hunter2" not in str([stored, traceback.format_exception(refusal.value)])


def test_a_folder_marker_is_an_empty_folder(endpoint, point_at):
    s3 = point_at(endpoint)
    s3.makedirs("marked", exist_ok=True)
    s3.call_s3("put_object", Bucket="marked", Key="out/", Body=b"")
    assert len(dg.spanning_trees(grid(2), out="s3://marked/out")) == 1


def test_an_object_added_after_the_users_own_listing_is_read(endpoint, point_at):
    s3 = point_at(endpoint)
    s3.makedirs("late", exist_ok=True)
    s3.pipe("late/other.txt", b"1 2\n")
    fsspec.filesystem("s3").ls("late")
    s3.pipe("late/edges.txt", b"1 2\n2 3\n")
    assert dg.read_graph("s3://late/edges.txt").n_edges == 2
