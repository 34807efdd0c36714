"""Runs a job's driver on the cluster itself, so that its client may leave."""

from collections.abc import Callable
from typing import Any, TypeVar

from distributed import Client, fire_and_forget, get_worker, secede

from distgw.runtime.cluster import Cluster
from distgw.runtime.tasks import Call, check_versions, versions
from distgw.storage.store import Store

T = TypeVar("T")


def detach(cluster: Cluster, key: str, driver: Callable[..., object], *args: Any) -> None:
    """Have a worker call `driver(runner, *args)`. If that worker dies, another starts it again."""
    if cluster.workers():
        cluster.call_aside(check_versions, versions())
    task = Call(_drive, (driver, cluster.scratch, args))
    fire_and_forget(cluster.client.submit(task, key=key, priority=100))


def _drive(driver: Callable[..., object], scratch: str | None, args: tuple[Any, ...]) -> None:
    worker = get_worker()
    secede()  # The driver mostly waits, so it gives up its place among the worker's threads.
    # Not `get_client`, which would become the active client of every task in this process.
    # A client of this name shows the worker's certificate.
    with Client(
        worker.scheduler.address, name="worker", security=worker.security, set_as_default=False
    ) as client:
        runner = _FromWorker(client)
        runner.scratch = scratch or runner.scratch
        driver(runner, *args)


class _FromWorker(Cluster):
    """Uses the storage directly. Asking a task to could wait on a lock that this process holds."""

    def reach(self, store: Store) -> Store:
        return store

    def call_aside(self, function: Callable[..., T], *args: Any) -> T:
        return function(*args)
