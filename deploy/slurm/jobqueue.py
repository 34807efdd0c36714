"""Runs a job file on SLURM workers that come and go with the work. From a shared folder:

python jobqueue.py study.toml

The partition, account and time limit are Dask's settings under `jobqueue.slurm`.
"""

import socket
import sys
import tempfile

from dask_jobqueue import SLURMCluster
from distributed import Client

import distgw as dg


def slurm_cluster(
    keys: str, cores: int = 16, memory: str = "64GiB", host: str | None = None
) -> SLURMCluster:
    """A cluster with TLS keys of its own, which workers read from the folder `keys`."""
    return SLURMCluster(
        cores=cores,
        memory=memory,
        processes=1,  # A node's threads share one copy of the graph.
        security=True,
        shared_temp_directory=keys,
        scheduler_options={
            "host": host or socket.gethostname(),
            "dashboard_address": "127.0.0.1:0",
        },
        worker_extra_args=["--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )


if __name__ == "__main__":
    job = dg.jobs.load(sys.argv[1])
    with (
        tempfile.TemporaryDirectory(dir=".") as keys,
        slurm_cluster(keys) as cluster,
        Client(cluster),
    ):
        cluster.adapt(minimum_jobs=1, maximum_jobs=8)
        print(dg.jobs.run(job))
