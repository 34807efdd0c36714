"""One job file at Orkut's size, from gzipped text, on a scheduler with two workers."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.csv
from distributed import Client
from isal import igzip

import distgw as dg
from benchmarks.harness import INPUTS, table
from benchmarks.projection import TaskMeter, projected, tasks_of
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
                edges = pa.Table.from_pandas(graph.partial_frame(partition))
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


def watched_run(job, scheduler, worker_ids):
    """Run the command. Returns its summary, each step's start, and the memory seen over time."""
    line = [sys.executable, "-m", "distgw", "run", job, "--scheduler", scheduler, "--json"]
    client = subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    processes, starts, samples = [psutil.Process(pid) for pid in (client.pid, *worker_ids)], {}, []

    def sample():
        while client.poll() is None:
            samples.append([time.time(), *(each.memory_info().rss for each in processes)])
            time.sleep(0.05)

    threading.Thread(target=sample, daemon=True).start()
    for message in client.stderr:
        starts[message.partition(":")[0].strip()] = time.time()
    summary = json.load(client.stdout)
    assert client.wait() == 0
    return summary, starts, np.array(samples)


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
        job = Path(folder, "job.toml")
        job.write_text(JOB.format(inputs=inputs))
        client.register_plugin(TaskMeter())
        worker_ids = client.run(os.getpid)
        summary, starts, samples = watched_run(job, cluster.scheduler_address, worker_ids.values())
        assert client.run(os.getpid) == worker_ids, "A worker was killed."
        assert dg.open(f"{folder}/results/orkut/detect.zarr").summary["detected"]
        tasks = tasks_of(client)
    for key, step in summary["steps"].items():
        name, start, seconds = key.rpartition("/")[2], starts[key], step["seconds"]
        own = tasks[tasks["start"].between(start, start + seconds)]
        # Until the first task, a worker still holds what the last step left.
        peaks = samples[(own["start"].min() < samples[:, 0]) & (samples[:, 0] < start + seconds)]
        yield {
            "step": name,
            "seconds": seconds,
            "target": TARGET_SECONDS.get(name) if n_nodes == N_NODES else None,
            "worker GB": peaks[:, 2:].max() / 1e9,
            "estimate GB": step["memory"] / 1e9,
            "client GB": peaks[:, 1].max() / 1e9,
            "GB moved": own["bytes"].sum() / 1e9,
            "serial s": projected(own, seconds, 1 << 20, network=False),
            **{f"{count} workers, s": projected(own, seconds, count) for count in (16, 128)},
        }


@table
def tenth():
    """A tenth of Orkut's size: 307,244 nodes and 11.7M edges."""
    yield from run_job(N_NODES // 10)


@table
def whole():
    """Orkut's size: 3,072,441 nodes and 117M edges."""
    yield from run_job(N_NODES)
