"""Clusters as they come: with no settings, with small or frozen workers, and on NFS."""

import asyncio
import gc
import os
import signal
from pathlib import Path

import numpy as np
import pytest
from distributed import Client

import distgw as dg
from distgw.core.digest import digest_array
from distgw.core.errors import ClusterError
from distgw.runtime import Footprint, cluster, workers
from distgw.storage.access import is_store, open_store
from tests.cases import graph_of, grid
from tests.clusters import run_rounds, wait_until
from tests.sites import Site


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("site")) as site:
        site.start_scheduler()
        site.workers = [
            site.start_worker("--nthreads=4", f"--memory-limit={limit}")
            for limit in ("2GiB", "2GiB", "700MiB")
        ]
        yield site


@pytest.fixture
def remote(site):
    with site.connect() as client:
        client.wait_for_workers(3)
        yield client


def process_of(*_):
    return {"process": os.getpid()}


def processes_of(n_parts, remote, *shared, footprint=Footprint()):  # noqa: B008
    def rounds(run):
        return {
            "found": [f["process"] for f in run.round("r", process_of, range(n_parts), *shared)]
        }

    return run_rounds(rounds, client=remote, footprint=footprint).summary["found"]


@pytest.mark.parametrize("n_parts", [1, 6, 60])
def test_parts_go_to_workers_that_can_hold_them(site, remote, n_parts):
    found = processes_of(n_parts, remote, footprint=Footprint(shared=500 << 20))
    assert site.workers[2].pid not in found


def test_a_small_worker_that_joins_in_mid_round_hands_its_parts_back(site, remote, monkeypatch):
    def too_hopeful(indices, present, needed):
        monkeypatch.undo()
        return [
            workers.Placement(indices, [min(present, key=lambda w: w.memory_limit).address], True)
        ]

    monkeypatch.setattr(cluster, "placements", too_hopeful)
    assert site.workers[2].pid not in processes_of(3, remote, footprint=Footprint(shared=500 << 20))


def test_a_small_round_is_spread_at_once(site, remote):
    found = processes_of(12, remote, graph_of(grid(3)))
    assert sorted(found) == sorted(4 * [each.pid for each in site.workers])


def test_a_frozen_worker_holds_up_nothing(site, remote, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "FROZEN_SECONDS", 2)
    graph = dg.generate.torus(5, out=tmp_path / "graph", client=remote)
    (first, *_), processes = cluster.Cluster(remote).workers(), remote.run(os.getpid)
    os.kill(processes[first.address], signal.SIGSTOP)
    try:
        assert dg.jobs.status(tmp_path / "graph", client=remote).state == "finished"
        assert processes[first.address] not in processes_of(12, remote)
        trees = dg.spanning_trees(graph, out=tmp_path / "trees", client=remote)
        assert trees.to_frame().equals(dg.spanning_trees(dg.generate.torus(5)).to_frame())
    finally:
        os.kill(processes[first.address], signal.SIGCONT)
    wait_until(lambda: not any(each.is_frozen for each in cluster.Cluster(remote).workers()))


def remember_absences(is_on):
    """As on NFS, an absent path stays so until this process lists or writes its folder."""
    if not is_on:
        Path.read_bytes, Path.iterdir, Path.mkdir = vars(Path)["usual"]
        return
    absent = set()
    read_bytes, iterdir, mkdir = Path.usual = Path.read_bytes, Path.iterdir, Path.mkdir

    def look_up(path):
        for each in (*reversed(path.parents), path):
            if each in absent or not each.exists():
                absent.add(each)
                raise FileNotFoundError(each)

    def listed(path):
        look_up(path := Path(os.path.normpath(path)))
        absent.difference_update([each for each in [*absent] if each.parent == path])
        return iterdir(path)

    def made(path, *args, **options):
        absent.difference_update([path, *path.parents, path / "zarr.json"])
        return mkdir(path, *args, **options)

    Path.read_bytes = lambda path: look_up(path) or read_bytes(path)
    Path.iterdir, Path.mkdir = listed, made


def test_workers_that_remember_what_was_absent(remote, tmp_path):
    np.savetxt(tmp_path / "edges.txt", grid(6), "%d")
    remote.run(dg.__getattr__, "read_graph")
    remote.run(remember_absences, True)
    try:
        for trial in range(3):
            out = tmp_path / str(trial)
            remote.run(is_store, str(out))  # Each has looked too early.
            graph = dg.read_graph(tmp_path / "edges.txt", out=out, client=remote)
            assert np.array_equal(graph.to_frame(), dg.as_graph(grid(6)).to_frame())
            assert all(
                remote.run(lambda url: open_store(url)[1].summary["n_edges"], str(out)).values()
            )
    finally:
        remote.run(remember_absences, False)


def test_intermediate_arrays_stay_on_the_workers(remote, monkeypatch):
    def total(store):
        return {"total": np.array([sum(store.read("large", i, "values").sum() for i in range(4))])}

    def rounds(run):
        run.round("large", lambda i: {"values": np.full(100_000, i)}, range(4))
        run.once("sum", total, run.store)
        assert run.store.nbytes == 0
        run.release("large")
        return {}

    monkeypatch.setattr(cluster, "get_address_host", lambda address: "another machine")
    monkeypatch.setattr(cluster, "MAX_BYTES_THROUGH_CLIENT", 1000)
    result = run_rounds(rounds, client=remote, footprint=Footprint(result=8, intermediate=4e6))
    assert result.url is None and result.store.read("sum", 0, "total").tolist() == [600_000]


def test_a_large_result_on_one_machine_needs_no_setting_and_leaves_nothing(remote, monkeypatch):
    monkeypatch.setattr(cluster, "MAX_BYTES_THROUGH_CLIENT", 10_000)
    trees = dg.spanning_trees(grid(6), n_trees=500, client=remote)
    assert np.array_equal(trees.parents, dg.spanning_trees(grid(6), n_trees=500).parents)
    folder = Path(trees.url)
    del trees
    gc.collect()
    assert not folder.exists()


def test_a_notebook_user_goes_from_text_to_germination(client, data):
    def communities(**where):
        graph = dg.read_graph(data / "com-dblp/com-dblp.ungraph.txt.gz", **where)
        resistances = dg.effective_resistance(graph, **where)
        seeds = graph.nodes[:60].reshape(20, 3)
        found = dg.expand(graph, seeds, method="germination", resistances=resistances, **where)
        return digest_array(resistances.resistance), found.to_frame().to_dict("list")

    assert communities(client=client) == communities()


def test_errors_give_their_cause(remote):
    with pytest.raises(ZeroDivisionError):
        cluster.Cluster(remote).call_aside(divmod, 1, 0)

    async def use():
        async with Client(
            remote.scheduler.address,
            security=remote.security,
            asynchronous=True,
            set_as_default=False,
        ) as client:
            dg.spanning_trees(grid(2), client=client)

    with pytest.raises(ClusterError, match="asynchronous client"):
        asyncio.run(use())


def test_the_client_hears_that_workers_compile(remote, monkeypatch):
    def compile_something():
        import numba

        function = lambda: 1  # noqa: E731
        function.__module__ = "distgw.new"
        return numba.njit(function)()

    heard = []
    monkeypatch.setattr(cluster, "announce_compiling", lambda: heard.append(True))
    cluster.Cluster(remote).call(compile_something)
    wait_until(lambda: heard)
