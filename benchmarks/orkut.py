"""One job file at Orkut's size, from gzipped text, on a scheduler with two workers."""

import logging
import os
import tempfile
import threading
from collections import defaultdict
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.csv
from distributed import Client, get_task_stream
from isal import igzip

import distgw as dg
from benchmarks.harness import INPUTS, table
from distgw.runtime.local import loopback_cluster
from distgw.runtime.runner import Threads

N_NODES, MEAN_DEGREE = 3_072_441, 76.3
WORKER_MEMORY = "10GB"
TARGET_SECONDS = {"graph": 90, "resistances": 60, "bases": 40, "expand": 60, "mmf": 600}

JOB = """
out = "results"
graphs.orkut.source = "{inputs}/edges.txt.gz"

[steps]
partition = {{ n_parts = 32 }}
resistances = {{ call = "effective_resistance", n_trees = 32 }}
bases = {{ call = "tree_wavelets", n_trees = 32 }}
detect = {{ bases = "@bases", signal = "{inputs}/signal.parquet" }}
expand = {{ seed_sets = "{inputs}/seeds.txt" }}
mmf = {{ core_size = 1000, partition = "@partition" }}
"""


def write_inputs(folder, n_nodes):
    """A planted graph as SNAP would ship it, 5,000 seed sets, and a signal on one community."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        graph = dg.generate.planted(n_nodes, mean_degree=MEAN_DEGREE, out=scratch, client=Threads())
        options = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t")
        with igzip.open(folder / "edges.txt.gz", "wb") as stream:
            for partition in range(len(graph.partitions)):
                edges = pa.Table.from_pandas(graph.partition_frame(partition))
                pyarrow.csv.write_csv(edges, stream, options)
        truth, random = graph.truth, np.random.default_rng(0)
    signal = random.normal(size=n_nodes)
    signal[truth[0]] += 3
    pa.table({"node": np.arange(n_nodes), "reading": signal}).to_pandas().to_parquet(
        folder / "signal.parquet"
    )
    seeds = [
        random.choice(truth[i], 3, replace=False) for i in random.integers(len(truth), size=5000)
    ]
    np.savetxt(folder / "seeds.txt", seeds, "%d")


class Watch(logging.Handler):
    """Samples memory, and files it under the step that the job last announced."""

    def __init__(self, worker_ids):
        super().__init__()
        self.workers, self.step = [psutil.Process(pid) for pid in worker_ids], None
        self.peaks, self.client_peak, self.starts = defaultdict(int), 0, {}
        self.ended = threading.Event()

    def emit(self, record):
        self.step = str(record.args[0]).rpartition("/")[2]
        self.starts[self.step] = record.created

    def sample(self):
        while not self.ended.wait(0.05):
            largest = max(worker.memory_info().rss for worker in self.workers)
            self.peaks[self.step] = max(self.peaks[self.step], largest)
            self.client_peak = max(self.client_peak, psutil.Process().memory_info().rss)


def projected(tasks, seconds, n_workers):
    """Each round lasts as long as its longest task or its share of the work; the rest is serial."""
    rounds = defaultdict(list)
    for task in tasks:
        name = task["key"][0] if isinstance(task["key"], tuple) else task["key"]
        rounds[name].append(sum(span["stop"] - span["start"] for span in task["startstops"]))

    def in_rounds(count):
        return sum(max(max(times), sum(times) / count) for times in rounds.values())

    return seconds - in_rounds(2) + in_rounds(n_workers)


def run_job(n_nodes):
    inputs = INPUTS.resolve() / f"planted-{n_nodes}"
    if not (inputs / "seeds.txt").exists():
        with loopback_cluster(1) as cluster, Client(cluster) as client:
            client.submit(write_inputs, inputs, n_nodes).result()
    with (
        tempfile.TemporaryDirectory() as folder,
        loopback_cluster(memory_limit=WORKER_MEMORY) as cluster,
        Client(cluster) as client,
    ):
        job, log = Path(folder, "job.toml"), logging.getLogger("distgw.jobs")
        job.write_text(JOB.format(inputs=inputs))
        worker_ids = client.run(os.getpid)
        watch = Watch(worker_ids.values())
        log.setLevel(logging.INFO)
        log.addHandler(watch)
        threading.Thread(target=watch.sample, daemon=True).start()
        with get_task_stream() as stream:
            steps = dg.jobs.run(job).summary["steps"]
        watch.ended.set()
        log.removeHandler(watch)
        assert client.run(os.getpid) == worker_ids, "A worker was killed."
        assert dg.open(f"{folder}/results/orkut/detect.zarr").summary["detected"]
    for key, step in steps.items():
        name, seconds = key.rpartition("/")[2], step["seconds"]
        start = watch.starts[name]
        tasks = [t for t in stream.data if start <= t["startstops"][0]["start"] < start + seconds]
        yield {
            "step": name,
            "seconds": seconds,
            "target": TARGET_SECONDS.get(name) if n_nodes == N_NODES else None,
            "worker peak GB": watch.peaks[name] / 1e9,
            "estimate GB": step["memory"] / 1e9,
            "client and scheduler GB": watch.client_peak / 1e9,
            **{
                f"{count} workers, projected s": projected(tasks, seconds, count)
                for count in (16, 128)
            },
        }


@table
def tenth():
    """A tenth of Orkut's size: 307,244 nodes and 11.7M edges."""
    yield from run_job(N_NODES // 10)


@table
def whole():
    """Orkut's size: 3,072,441 nodes and 117M edges."""
    yield from run_job(N_NODES)
