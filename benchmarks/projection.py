"""What more workers should give, from the time and the bytes of each task on two."""

import time

import pandas as pd
import psutil
from distributed import WorkerPlugin

WORKER_BYTES_PER_SECOND, STORAGE_BYTES_PER_SECOND = 1.25e9, 10e9
"""Assumed: 10 Gbit/s to each worker, and shared storage that serves eight of them at once."""


class TaskMeter(WorkerPlugin):
    """Notes the rounds' tasks. A worker has one thread, so its traffic is that of its task."""

    name = "meter"

    def setup(self, worker):
        self.worker, self.began, self.tasks = worker.address, {}, []

    def transition(self, key, start, finish, **details):
        if not isinstance(key, tuple) or "executing" not in (start, finish):
            return
        counters = psutil.Process().io_counters()
        now, moved = time.time(), counters.read_chars + counters.write_chars
        if finish == "executing":
            self.began[key] = now, moved
        else:
            then, before = self.began.pop(key)
            self.tasks.append((key[0], self.worker, then, now - then, moved - before))


def tasks_of(client):
    found = client.run(lambda dask_worker: dask_worker.plugins[TaskMeter.name].tasks)
    rows = [task for tasks in found.values() for task in tasks]
    columns = ["round", "worker", "start", "seconds", "bytes"]
    return pd.DataFrame(rows, columns=columns).sort_values("start")


def projected(tasks, seconds, n_workers, network=True):
    """The seconds of a step that took `seconds` on two workers. Time between rounds stays."""
    for _, own in tasks.groupby("round"):
        measured = (own["start"] + own["seconds"]).max() - own["start"].min()
        seconds += round_seconds(own, n_workers, network) - measured
    return seconds


def round_seconds(tasks, n_workers, network):
    """Each worker loads what tasks share, and then works through its share of them.

    The loading is what a worker's first task takes beyond the median of its later ones.
    """
    costs, is_first = tasks[["seconds", "bytes"]].astype(float), ~tasks["worker"].duplicated()
    loading = (costs[is_first].mean() - costs[~is_first].median()).clip(lower=0).fillna(0)
    costs[is_first] -= loading
    n_busy = min(n_workers, len(tasks))
    busiest = loading + costs.max().clip(lower=costs.sum() / n_busy)
    all_bytes = costs["bytes"].sum() + n_busy * loading["bytes"]
    transfer = max(busiest["bytes"] / WORKER_BYTES_PER_SECOND, all_bytes / STORAGE_BYTES_PER_SECOND)
    return busiest["seconds"] + network * transfer
