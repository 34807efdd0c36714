"""Library calls on a deployed cluster."""

import gc
import signal
import socket
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor

import dask
import numpy as np
import pytest

import distgw as dg
from distgw.core.errors import ClusterError, LimitError, StoreError
from distgw.runtime import Footprint, cluster, worker_cache
from distgw.storage.access import read_status
from tests.cases import graph_of, grid, with_weights
from tests.clusters import arrays_of, run_rounds, wait_until
from tests.sites import Site, arm, disarm


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("site")) as site:
        site.start_scheduler()
        yield site


@pytest.fixture(scope="module")
def connection(site):
    with site.connect() as client:
        yield client


@pytest.fixture
def remote(site, connection):
    """A client with two workers."""
    site.staff(connection)
    yield connection
    connection.run(disarm)


@pytest.fixture(scope="module")
def graph():
    return graph_of(with_weights(grid(8)))


def task_names(dask_scheduler):
    return [str(key) for key in dask_scheduler.tasks]


def test_a_call_waits_for_the_first_worker(site, connection, graph, caplog):
    connection.retire_workers(list(connection.nthreads()), close_workers=True)
    with ThreadPoolExecutor() as pool:
        trees = pool.submit(dg.spanning_trees, graph, client=connection)
        wait_until(lambda: "Waiting for a worker" in caplog.text)
        site.start_worker()
    assert np.array_equal(trees.result().parents, dg.spanning_trees(graph).parents)


def test_a_client_without_a_certificate_is_refused(site):
    anonymous = ssl.create_default_context(cafile=site.security.tls_ca_file)
    host, port = site.address.removeprefix("tls://").split(":")
    with (
        anonymous.wrap_socket(socket.create_connection((host, port)), server_hostname=host) as link,
        pytest.raises((ssl.SSLError, ConnectionError, EOFError)),
    ):
        if not link.recv(1):  # A client that is let in gets Dask's greeting here.
            raise EOFError
    wait_until(lambda: "peer did not return a certificate" in site.log.read_text())


def test_threads_and_a_cluster_give_equal_arrays(remote, tmp_path):
    def job(name, **where):
        graph = dg.generate.planted(2000, out=tmp_path / name / "graph", **where)
        dg.effective_resistance(
            graph, method="trees", rtol=0.02, out=tmp_path / name / "edges", **where
        )
        return [arrays_of(tmp_path / name / each) for each in ("graph", "edges")]

    with dask.config.set(num_workers=1):
        expected = job("one thread")
    with dask.config.set(num_workers=2):
        assert job("two threads") == expected
    assert job("cluster", client=remote) == expected


def test_a_worker_killed_within_a_part_changes_nothing(remote, graph, tmp_path):
    dg.effective_resistance(graph, method="trees", rtol=0.02, out=tmp_path / "calm")
    remote.run(arm, tmp_path / "struck", "rough", 3, "die")
    dg.effective_resistance(graph, method="trees", rtol=0.02, out=tmp_path / "rough", client=remote)
    assert len(remote.nthreads()) == 1
    assert arrays_of(tmp_path / "rough") == arrays_of(tmp_path / "calm")


def test_an_input_is_shipped_once_and_freed_with_its_handle(remote):
    def shipped():
        return [name for name in remote.run_on_scheduler(task_names) if "input" in name]

    def is_held(identity):
        return any(owner == identity for owner, _ in worker_cache._entries)

    graph, before = graph_of(grid(9)), set(shipped())
    identity = graph.store.identity
    dg.spanning_trees(graph, client=remote)
    (first,) = set(shipped()) - before
    found = dg.effective_resistance(graph, method="trees", rtol=0.02, client=remote)
    assert np.array_equal(
        found.resistance, dg.effective_resistance(graph, method="trees", rtol=0.02).resistance
    )
    assert set(shipped()) - before == {first}
    assert any(remote.run(is_held, identity).values())
    del graph
    gc.collect()
    wait_until(lambda: first not in shipped() and not any(remote.run(is_held, identity).values()))


def test_an_input_deep_within_a_tasks_arguments_is_shipped_once(remote):
    bases, before = dg.tree_wavelets(graph_of(grid(9))), set(remote.run_on_scheduler(task_names))
    for spike in np.eye(81)[:2]:
        assert np.array_equal(dg.denoise(bases, spike, client=remote), dg.denoise(bases, spike))
    added = set(remote.run_on_scheduler(task_names)) - before
    assert len([name for name in added if "input" in name]) == 1


def test_an_interrupt_cancels_tasks_and_a_busy_job_has_a_heartbeat(site, remote, graph, tmp_path):
    def watch():
        wait_until((tmp_path / "struck").exists)
        beat = read_status(out)["heartbeat"]
        wait_until(lambda: read_status(out)["heartbeat"] > beat)
        names = remote.run_on_scheduler(task_names)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return names

    # A shell starts its background jobs with interrupts ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    out = str(tmp_path / "out")
    remote.run(arm, tmp_path / "struck", out, 0, "hang")
    with ThreadPoolExecutor() as pool, pytest.raises(KeyboardInterrupt):
        seen = pool.submit(watch)
        dg.spanning_trees(graph, out=out, client=remote)
    assert any("spanningtrees-nodes" in name for name in seen.result())
    wait_until(lambda: "spanningtrees" not in str(remote.run_on_scheduler(task_names)))
    assert read_status(out)["state"] == "failed"


def test_a_result_outlives_its_client(site, remote, graph, tmp_path):
    with site.connect() as client:
        trees = dg.spanning_trees(graph, out=tmp_path, client=client)
    assert np.array_equal(trees.parents, dg.spanning_trees(graph).parents)
    with pytest.raises(ClusterError, match="client is closed"):
        dg.spanning_trees(graph, client=client)


def test_limits_are_the_workers(remote, graph, monkeypatch):
    monkeypatch.setattr(cluster, "get_address_host", lambda address: "another machine")
    with pytest.raises(LimitError, match=r"limit is 4\.00 GiB"):
        run_rounds(dict, client=remote, footprint=Footprint(shared=4 << 30))
    with pytest.raises(LimitError, match="pass through the client"):
        dg.spanning_trees(graph, n_trees=10**7, client=remote)
    monkeypatch.setattr(cluster, "MAX_BYTES_THROUGH_CLIENT", 1000)
    with pytest.raises(LimitError, match="shipped to workers"):
        dg.spanning_trees(graph, client=remote)


def test_workers_of_another_version_are_refused(remote, graph, monkeypatch):
    monkeypatch.setattr(cluster, "versions", lambda: {"distgw": "0.0"})
    with pytest.raises(ClusterError, match="same versions"):
        dg.spanning_trees(graph, client=remote)


def test_workers_that_share_no_storage_get_a_clear_error(remote):
    def rounds(run):
        return {"parts": len(run.round("parts", dict, [{}] * 64))}

    # Each process has a store of its own behind a memory:// URL.
    with pytest.raises(StoreError, match="do not share this storage"):
        run_rounds(rounds, "memory://apart", remote)
