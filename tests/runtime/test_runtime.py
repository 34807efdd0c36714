"""Jobs on threads: resuming, twins, memory and progress."""

import contextlib
import gc
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import cloudpickle
import dask
import numpy as np
import pytest

import distgw as dg
from distgw.core.errors import LimitError, StoreError
from distgw.graph import csr
from distgw.runtime import Footprint, held, worker_cache
from distgw.runtime.memory import INTERPRETER_BYTES
from distgw.runtime.runner import Threads
from tests.cases import graph_of, grid
from tests.clusters import Stop, StoppingThreads, arrays_of, run_rounds


@pytest.fixture(scope="module")
def graph():
    return graph_of(grid(8))


def resistances(graph, out, client=None):
    return dg.effective_resistance(graph, method="trees", rtol=0.02, out=out, client=client)


@pytest.fixture(scope="module")
def undisturbed(graph, tmp_path_factory):
    out, runner = tmp_path_factory.mktemp("undisturbed"), StoppingThreads()
    resistances(graph, out, runner)
    parts = [part[1:] for part in runner.written]
    assert ("edges-1", 0) in parts
    return arrays_of(out), parts


def test_a_job_stopped_after_each_part_redoes_none(graph, undisturbed, tmp_path):
    arrays, parts = undisturbed
    for part in parts[:-1]:
        with pytest.raises(Stop):
            resistances(graph, tmp_path, runner := StoppingThreads(1))
        assert runner.written == [(str(tmp_path), *part)]
        with pytest.raises(StoreError, match="unfinished"):
            dg.open(tmp_path)
    resistances(graph, tmp_path, StoppingThreads(1))
    assert arrays_of(tmp_path) == arrays
    assert not list(tmp_path.glob("*/samples-*"))


def test_parts_may_run_twice(graph, undisturbed, tmp_path):
    class Twice(Threads):
        def run(self, work, store, pieces):
            list(super().run(work, store, pieces))
            yield from super().run(work, store, pieces)

    resistances(graph, tmp_path, Twice())
    assert arrays_of(tmp_path) == undisturbed[0]


@pytest.mark.parametrize("twin_stops_after", [2, None], ids=["midway", "finished"])
def test_a_job_survives_being_overtaken_by_its_twin(graph, undisturbed, tmp_path, twin_stops_after):
    class Overtaken(Threads):
        def run(self, work, store, pieces):
            if work.name == "edges-0":
                with pytest.raises(Stop) if twin_stops_after else contextlib.nullcontext():
                    resistances(graph, tmp_path, StoppingThreads(twin_stops_after))
            return super().run(work, store, pieces)

    resistances(graph, tmp_path, Overtaken())
    assert arrays_of(tmp_path) == undisturbed[0]


def test_rival_jobs_never_get_each_others_result(graph, tmp_path):
    def attempt(out, n_trees, start):
        start.wait()
        with contextlib.suppress(StoreError):
            return len(dg.spanning_trees(graph, n_trees=n_trees, out=out))

    for trial in range(10):
        out, start = tmp_path / str(trial), threading.Barrier(2)
        with ThreadPoolExecutor(2) as pool:
            outcome = tuple(pool.map(attempt, [out] * 2, [1, 2], [start] * 2))
        assert outcome in [(1, None), (None, 2)]
        assert len(dg.open(out)) in outcome


def test_facts_are_the_same_when_made_and_when_replayed(tmp_path):
    seen = []

    def rounds(run):
        seen.append(run.once("odd", dict, {"pair": (1, 2), "sizes": {10: 1, 9: 2}}))
        run.once("last", dict, {})
        return {"gap": np.nan}

    plan = {"level": np.nan, "size": np.int64(3)}
    with pytest.raises(Stop):
        run_rounds(rounds, tmp_path, StoppingThreads(1), options=plan)
    for _ in range(2):
        result = run_rounds(rounds, tmp_path, options=plan)
    assert seen == [{"pair": [1, 2], "sizes": {"10": 1, "9": 2}}] * 2
    assert np.isnan(result.summary["gap"])


def test_a_job_too_large_is_refused_before_it_writes(graph, tmp_path):
    with dask.config.set({"distgw.memory-limit": "1 GiB"}):
        with pytest.raises(LimitError, match=r"needs about .* limit is 1.00 GiB. Give out="):
            dg.spanning_trees(graph, n_trees=10**7)
        with pytest.raises(LimitError, match="more memory"):
            run_rounds(dict, tmp_path / "out", footprint=Footprint(shared=2**30))
    assert not list(tmp_path.iterdir())


def test_fewer_tasks_run_where_all_would_not_fit():
    running, counts, pair = set(), [], threading.Barrier(2, timeout=60)

    def task(piece):
        running.add(piece)
        pair.wait()
        counts.append(len(running))
        running.remove(piece)
        return {}

    def rounds(run):
        return {"parts": len(run.round("tasks", task, range(16)))}

    room_for_two = Footprint(task=(0.8 * 2**30 - INTERPRETER_BYTES) / 2.5)
    with dask.config.set({"distgw.memory-limit": "1 GiB", "num_workers": 8}):
        run_rounds(rounds, footprint=room_for_two)
    assert max(counts) == 2


def test_a_dropped_result_frees_what_was_derived_from_it():
    graph = graph_of(grid(3))
    identity, _ = graph.store.identity, graph.csr
    assert (identity, "csr") in worker_cache._entries
    del graph
    gc.collect()
    assert (identity, "csr") not in worker_cache._entries


def test_a_job_keeps_only_what_its_estimate_counts(monkeypatch):
    def names_held():
        return {name for owner, name in worker_cache._entries if owner == graph.store.identity}

    monkeypatch.setattr(worker_cache, "SPARE_BYTES", 0)
    graph = graph_of(grid(40))
    dg.spanning_trees(graph)
    walk_graph = graph.derived("walk_graph", dict)
    bases = dg.tree_wavelets(graph, n_trees=1)
    assert graph.derived("walk_graph", dict) is walk_graph
    dg.partition(graph, 2)
    assert "csr" in names_held() and "walk_graph" not in names_held()
    dg.denoise(bases, np.zeros(graph.n_nodes))
    assert not names_held()


def test_only_a_first_compilation_is_announced(tmp_path):
    sent = cloudpickle.dumps(csr.strengths)  # As a worker gets a kernel.
    script = "import distgw as dg, numpy as n, pickle; dg.Graph; from distgw.graph import csr\n" + (
        f"pickle.loads({sent})(csr.CSR(n.zeros(2, int), n.zeros(0, 'i4'), n.zeros(0)))"
    )
    settings = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    run = [sys.executable, "-c", script]
    said = [subprocess.run(run, env=settings, capture_output=True, check=True) for _ in range(2)]
    assert [each.stderr.count(b"Compiling kernels") for each in said] == [1, 0]


@pytest.mark.parametrize(("quiet_seconds", "shown"), [(0, True), (1000, False)])
def test_progress_shows_once_a_job_has_run_a_while(quiet_seconds, shown, monkeypatch, capsys):
    monkeypatch.setattr("distgw.runtime.status.QUIET_SECONDS", quiet_seconds)
    with dask.config.set({"distgw.progress": True}):
        dg.spanning_trees([(0, 1), (1, 2)])
    assert ("SpanningTrees: trees" in capsys.readouterr().err) == shown


def test_what_a_plan_was_admitted_for_stays_in_memory():
    class Large:
        def __sizeof__(self):
            return 10 << 30

    def task(store, piece):
        held(store, "r", "graph", lambda: loads.append(piece) or Large())
        held(store, "r", piece, lambda: np.zeros(1000))
        return {}

    def rounds(run):
        return {"parts": len(run.round("r", task, range(8), run.store))}

    loads = []
    with dask.config.set({"distgw.memory-limit": "14 GiB"}):
        run_rounds(rounds, footprint=Footprint(shared=(10 << 30) + 10**5, task=1 << 20))
    assert len(loads) == 1


def test_the_limit_is_the_one_that_dask_finds():
    script = (
        "import resource; resource.setrlimit(resource.RLIMIT_RSS, (2**31, 2**31))\n"
        "from distgw.runtime.memory import process_limit; print(process_limit())"
    )
    assert int(subprocess.check_output([sys.executable, "-c", script])) == 2**31


def test_an_interrupt_does_not_wait_for_a_task():
    def task():
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        let_go.wait(60)
        return {"ended": ended.set()}

    let_go, ended = threading.Event(), threading.Event()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        run_rounds(lambda run: run.once("r", task), footprint=Footprint(task=1 << 20))
    assert not ended.is_set()
    let_go.set()
