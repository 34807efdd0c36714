"""A cluster of processes on this machine, which no other machine can reach."""

from typing import Any

from distributed import LocalCluster


def loopback_cluster(n_workers: int = 2, **options: Any) -> LocalCluster:
    """Left to itself, `LocalCluster` serves its dashboard on every interface."""
    return LocalCluster(
        n_workers=n_workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        **options,
    )
