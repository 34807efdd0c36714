"""Job files on local threads."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import dask
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import distgw as dg
from distgw.cli.main import app
from distgw.core.errors import InputError, StoreError
from distgw.jobs import record
from distgw.jobs.driver import run
from distgw.runtime import Footprint
from distgw.runtime import status as heartbeats
from distgw.runtime.run import run_job
from distgw.runtime.runner import Threads
from distgw.runtime.table import Table, keep_table
from distgw.storage import access
from tests.cases import grid
from tests.clusters import receipts, wait_until

GRAPHS = """
out = "results"
[graphs.grid]
source = "grid.txt"
[graphs.toy]
call = "generate.planted"
n_nodes = 500
"""
STEPS = """
[steps.resistances]
call = "effective_resistance"
n_trees = 16
[steps.expand]
seed_sets = "{graph}.seeds"
method = "germination"
resistances = "@resistances"
[steps.scores]
call = "evaluate.expansion"
graphs = ["toy"]
methods = ["ppr"]
n_trials = 5
teleport = 0.2
"""


@pytest.fixture
def job(tmp_path):
    np.savetxt(tmp_path / "grid.txt", grid(6), "%d")
    for graph in ("grid", "toy"):
        (tmp_path / f"{graph}.seeds").write_text("0 1\n7 8\n")
    (tmp_path / "study.toml").write_text(GRAPHS + STEPS)
    return tmp_path / "study.toml"


def edit(run, old, new):
    assert old in run.read_text()
    run.write_text(run.read_text().replace(old, new))


def states(run):
    return dg.jobs.status(run).to_frame()["state"].to_dict()


def distgw(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_a_job_gives_what_the_calls_give_and_is_not_done_twice(run):
    first = dg.jobs.run(run)
    assert first.state == "finished"
    graph, results = dg.generate.planted(500), run.parent / "results"
    resistances = dg.effective_resistance(graph, n_trees=16)
    found = dg.expand(graph, [[0, 1], [7, 8]], method="germination", resistances=resistances)
    assert dg.open(results / "toy/expand.zarr").to_frame().equals(found.to_frame())
    scores = dg.evaluate.expansion(graph, methods=["ppr"], n_trials=5, teleport=0.2)
    assert dg.open(results / "toy/scores.zarr").to_frame().f1["ppr"] == scores.f1["ppr"]
    assert not (results / "grid/scores.zarr").exists()
    before = receipts(results)
    assert dg.jobs.run(run).to_frame().equals(first.to_frame())
    assert receipts(results) == before


def test_overwrite_replaces_only_what_changed_and_what_follows_from_it(run):
    dg.jobs.run(run)
    before = receipts(run.parent)
    edit(run, "n_trees = 16", "n_trees = 32")
    with pytest.raises(dg.DistgwError, match=r"toy/resistances: .* different result"):
        dg.jobs.run(run)
    dg.jobs.run(run, overwrite=True)
    redone = {path.parts[-5] for path, _ in receipts(run.parent).items() - before.items()}
    assert redone == {"resistances.zarr", "expand.zarr"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("n_trees", "ntrees", "steps.resistances: 'ntrees' is not known. Did you mean 'n_trees'"),
        ("teleport", "teleprot", "steps.scores: 'teleprot' .* Did you mean 'teleport'"),
        ('"effective_resistance"', '"resistance"', "resistances.call: .* 'effective_resistance'"),
        ("[steps.expand]", "[step.expand]", "'step' is not known. Did you mean 'steps'"),
        ("[steps.expand]", "[[steps.expand]]", r"table of its own, as in \[steps.name\]"),
        ('"@resistances"', '"@resistance"', "expand.resistances.* Did you mean '@resistances'"),
        ('"@resistances"', '"resistances"', "expand.resistances takes an earlier step"),
        ('["toy"]', '["toys"]', "steps.scores.graphs: .* Did you mean 'toy'"),
        ('"germination"', '"germinaton"', "steps.expand.method must be one of .*'germination'"),
        ("= 16", "= 0", "steps.resistances.n_trees must be a whole number of at least 1"),
        ("= 500", '= "many"', "graphs.toy.n_nodes: Input should be a valid integer"),
        ("= 16", "= 16 trees", "line 11"),
        ("n_nodes = 500", "", "graphs.toy lacks n_nodes"),
        ('out = "results"', "", "folder or URL for the results"),
        ("graphs.toy", 'graphs."../toy"', "'../toy' cannot be used"),
        ("graphs.toy", "graphs.Grid", "'Grid' cannot be used"),
        ("steps.scores", "steps.graph", "'graph' cannot be used"),
        ("{graph}.seeds", "none.seeds", "grid/expand: No file matches"),
    ],
)
def test_mistakes_are_named_before_anything_runs(run, old, new, message):
    edit(run, old, new)
    with pytest.raises(InputError, match=message):
        distgw("run", job)
    assert not (run.parent / "results").exists()


def test_a_file_saved_on_windows_is_the_same_job(run):
    digest = dg.jobs.load(run).digest
    run.write_text(run.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert dg.jobs.load(run).digest == digest


def test_the_plan_does_no_work_and_estimates_what_it_can(run):
    dg.read_graph(run.parent / "grid.txt", out=run.parent / "grid.zarr")
    edit(run, "grid.txt", "grid.zarr")
    plan = {
        row["step"]: row for row in json.loads(distgw("run", job, "--dry-run", "--json").stdout)
    }
    assert not (run.parent / "results").exists()
    assert [step for step, row in plan.items() if row["state"] == "stored"] == ["grid/graph"]
    estimated = [step for step, row in plan.items() if row["memory"].endswith("MiB")]
    assert estimated == ["grid/resistances", "toy/graph"]
    assert json.loads(distgw("run", job, "--json").stdout)["state"] == "finished"
    assert set(dg.jobs.plan(run)["state"]) == {"stored"}


def test_a_failure_holds_back_only_what_needs_it(run):
    (run.parent / "grid.txt").write_text("1 2\n3\n")
    with pytest.raises(dg.DistgwError, match="grid/graph: "):
        dg.jobs.run(run)
    assert list(states(run).values()) == ["failed", "waiting", "waiting"] + ["finished"] * 4
    shown = distgw("status", run.parent / "results").stdout
    assert "results: failed" in shown
    assert "line 2" in shown.lower()


class Held(Threads):
    """Holds each graph's first draw until it is let go."""

    def __init__(self):
        self.arrived, self.let_go = [], threading.Event()

    def run(self, work, store, pieces):
        if work.name == "samples-0":
            self.arrived.append(store.url)
            wait_until(lambda: self.let_go.is_set() or self.cancelled)
        return super().run(work, store, pieces)


def test_a_running_job_can_be_watched_and_cancelled_and_keeps_others_out(run, monkeypatch):
    monkeypatch.setattr(heartbeats, "HEARTBEAT_SECONDS", 0.05)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(dg.jobs.run, job, client=(runner := Held()))
        wait_until(lambda: len(runner.arrived) == 2)  # The graphs run side by side.
        wait_until(lambda: "samples-0: 0 of 1" in distgw("status", job).stdout)
        assert dg.jobs.status(run).state == "running"
        edit(run, "n_trials = 5", "n_trials = 6")
        with pytest.raises(StoreError, match="different job is writing"):
            dg.jobs.run(run)
        distgw("cancel", job)
        assert "cancelled" in str(running.exception())
    assert dg.jobs.status(run).state == states(run)["toy/resistances"] == "cancelled"
    assert dg.jobs.run(run).state == "finished"
    with pytest.raises(StoreError, match="No job file is running"):
        dg.jobs.cancel(run)


def test_a_silent_job_is_dead(run, monkeypatch):
    with pytest.raises(StoreError, match="No job has started"):
        dg.jobs.status(run)
    record.begin(dg.jobs.load(run))
    monkeypatch.setattr(access, "SILENCE_SECONDS", 0)
    assert dg.jobs.status(run).state == "dead"


def test_twin_jobs_both_finish(run):
    with ThreadPoolExecutor() as pool:
        list(pool.map(dg.jobs.run, [run, job]))
    assert dg.jobs.status(run).state == "finished"
    assert dg.jobs.status(run.parent / "results/toy/expand.zarr").state == "finished"


def test_submit_needs_a_cluster(run):
    with pytest.raises(dg.DistgwError, match="only to a cluster"):
        dg.jobs.submit(run)


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(
            {"a/b": [1.5, np.nan], 0: ["é", None], "ok": True}, pd.Index([7, 9], name="n")
        ),
        pd.DataFrame({"node": ["NA", "nan"], "size": [1, 2]}).set_index("node"),
        pd.DataFrame({"size": np.zeros(0)}),
    ],
)
def test_tables_come_back_as_they_were(frame, tmp_path):
    run_job(Table, {}, lambda job: keep_table(run, frame), Footprint(), tmp_path, False, None)
    pd.testing.assert_frame_equal(dg.open(tmp_path).to_frame(), frame)


def test_doctor_finds_what_is_wrong(run):
    healthy = distgw("doctor", run.parent / "grid.txt", "--storage", run.parent / "scratch")
    assert healthy.exit_code == 0
    assert "memory for mmf" in healthy.stdout
    assert not list((run.parent / "scratch").iterdir())
    graph = dg.read_graph(run.parent / "grid.txt")
    with dask.config.set({"distgw.memory-limit": "100 MiB"}):
        ok = dg.jobs.doctor(graph, storage=job / "below a file")["ok"]
    assert ok[["versions", "storage", "memory for mmf"]].tolist() == [True, False, False]
    assert distgw("doctor", "--storage", job / "below a file").exit_code == 1
