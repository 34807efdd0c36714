"""Job files on local threads."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import dask
import numpy as np
import pandas as pd
import pytest
from dask.utils import parse_bytes
from typer.testing import CliRunner

import distgw as dg
from distgw.cli.main import app
from distgw.core.errors import InputError, StoreError
from distgw.jobs import record
from distgw.jobs.steps import TablePlan
from distgw.runtime import status as heartbeats
from distgw.runtime.runner import Threads
from distgw.storage import durable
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


def edit(job, old, new):
    assert old in job.read_text()
    job.write_text(job.read_text().replace(old, new))


def states(job):
    return dg.jobs.status(job).to_frame()["state"].to_dict()


def distgw(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_a_job_gives_what_the_calls_give_and_is_not_done_twice(job):
    first = dg.jobs.run(job)
    assert first.state == "finished"
    graph, results = dg.generate.planted(500), job.parent / "results"
    resistances = dg.effective_resistance(graph, n_trees=16)
    found = dg.expand(graph, [[0, 1], [7, 8]], method="germination", resistances=resistances)
    assert dg.open(results / "toy/expand.zarr").to_frame().equals(found.to_frame())
    scores = dg.evaluate.expansion(graph, methods=["ppr"], n_trials=5, teleport=0.2)
    assert dg.open(results / "toy/scores.zarr").to_frame().f1["ppr"] == scores.f1["ppr"]
    assert not (results / "grid/scores.zarr").exists()
    before = receipts(results)
    assert dg.jobs.run(job).to_frame().equals(first.to_frame())
    assert receipts(results) == before


def test_overwrite_replaces_only_what_changed_and_what_follows_from_it(job):
    dg.jobs.run(job)
    before = receipts(job.parent)
    edit(job, "n_trees = 16", "n_trees = 32")
    with pytest.raises(dg.DistgwError, match=r"toy/resistances: .* different result"):
        dg.jobs.run(job)
    dg.jobs.run(job, overwrite=True)
    redone = {path.parts[-5] for path, _ in receipts(job.parent).items() - before.items()}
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
        ('"@resistances"', '"resistances"', "expand.resistances cannot be .* earlier step"),
        ('["toy"]', '["toys"]', "steps.scores.graphs: .* Did you mean 'toy'"),
        ('"germination"', '"germinaton"', "steps.expand: method must be one of .*'germination'"),
        ("= 16", "= 0", "steps.resistances: n_trees must be a whole number of at least 1"),
        ("= 500", '= "many"', "graphs.toy: n_nodes must be a whole number"),
        ('"@resistances"', '"@graph"', "expand.resistances cannot take what read_graph gives"),
        ("[steps.expand]", '[steps.tree_wavelets]\ntree = "typo"\n[steps.expand]', "tree must be"),
        ("[steps.expand]", "[steps.partition]\nn_parts = 0\n[steps.expand]", "n_parts must be"),
        ("= 500", "= 500\nmixing = 2", "graphs.toy: mixing must be"),
        ('"{graph}.seeds"', "3", "expand.seed_sets cannot be 3"),
        ("= 16", "= 16 trees", "line 11"),
        ("n_nodes = 500", "", "graphs.toy lacks n_nodes"),
        ('out = "results"', "", "folder or URL for the results"),
        ("graphs.toy", 'graphs."../toy"', "'../toy' cannot be used"),
        ("graphs.toy", "graphs.Grid", "'Grid' cannot be used"),
        ("steps.scores", "steps.graph", "'graph' cannot be used"),
        ("{graph}.seeds", "none.seeds", "grid/expand: No file matches"),
    ],
)
def test_mistakes_are_named_before_anything_runs(job, old, new, message):
    edit(job, old, new)
    with pytest.raises(InputError, match=message):
        distgw("run", job)
    assert not (job.parent / "results").exists()


def test_a_file_saved_on_windows_is_the_same_job(job):
    digest = dg.jobs.load(job).digest
    job.write_text(job.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert dg.jobs.load(job).digest == digest


def test_a_dry_run_does_no_work_and_estimates_every_step(job):
    dg.read_graph(job.parent / "grid.txt", out=job.parent / "grid.zarr")
    edit(job, "grid.txt", "grid.zarr")
    plan = {
        row["step"]: row for row in json.loads(distgw("run", job, "--dry-run", "--json").stdout)
    }
    assert not (job.parent / "results").exists()
    assert [step for step, row in plan.items() if row["state"] == "stored"] == ["grid/graph"]
    assert all(row["memory"].endswith("MiB") for row in plan.values())
    assert plan["toy/expand"]["needs"] == "@graph, @resistances"
    assert json.loads(distgw("run", job, "--json").stdout)["state"] == "finished"
    assert set(dg.jobs.plan(job)["state"]) == {"stored"}


def test_a_dry_run_counts_what_a_step_makes_for_itself(job):
    edit(job, "n_nodes = 500", "n_nodes = 50_000_000")
    given = dg.jobs.plan(job).loc["toy/expand"]
    edit(job, 'resistances = "@resistances"', "")
    made = dg.jobs.plan(job).loc["toy/expand"]
    assert made["needs"] == "@graph, resistances"
    assert parse_bytes(made["disk"]) > parse_bytes(given["disk"]) + 500_000_000 * 16


def test_a_failure_holds_back_only_what_needs_it(job):
    (job.parent / "grid.txt").write_text("1 2\n3\n")
    with pytest.raises(dg.DistgwError, match="grid/graph: "):
        dg.jobs.run(job)
    assert list(states(job).values()) == ["failed", "waiting", "waiting"] + ["finished"] * 4
    shown = distgw("status", job.parent / "results").stdout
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


def test_a_running_job_can_be_watched_and_cancelled_and_keeps_others_out(job, monkeypatch):
    monkeypatch.setattr(heartbeats, "HEARTBEAT_SECONDS", 0.05)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(dg.jobs.run, job, client=(runner := Held()))
        wait_until(lambda: len(runner.arrived) == 2)  # The graphs run side by side.
        wait_until(lambda: "samples-0: 0 of 1" in distgw("status", job).stdout)
        assert dg.jobs.status(job).state == "running"
        edit(job, "n_trials = 5", "n_trials = 6")
        with pytest.raises(StoreError, match="different job is writing"):
            dg.jobs.run(job)
        distgw("cancel", job)
        assert "cancelled" in str(running.exception())
    assert dg.jobs.status(job).state == states(job)["toy/resistances"] == "cancelled"
    assert dg.jobs.run(job).state == "finished"
    with pytest.raises(StoreError, match="No job file is running"):
        dg.jobs.cancel(job)


def test_a_silent_job_is_dead(job, monkeypatch):
    with pytest.raises(StoreError, match="No job has started"):
        dg.jobs.status(job)
    record.begin(dg.jobs.load(job))
    monkeypatch.setattr(durable, "SILENCE_SECONDS", 0)
    assert dg.jobs.status(job).state == "dead"


def test_twin_jobs_both_finish(job):
    with ThreadPoolExecutor() as pool:
        list(pool.map(dg.jobs.run, [job, job]))
    assert dg.jobs.status(job).state == "finished"
    assert dg.jobs.status(job.parent / "results/toy/expand.zarr").state == "finished"


def test_submit_needs_a_cluster(job):
    with pytest.raises(dg.DistgwError, match="only to a cluster"):
        dg.jobs.submit(job)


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
    TablePlan("a call", 1).run(tmp_path, compute=lambda: frame, inputs={})
    pd.testing.assert_frame_equal(dg.open(tmp_path).to_frame(), frame)


def test_doctor_finds_what_is_wrong(job):
    healthy = distgw("doctor", job.parent / "grid.txt", "--storage", job.parent / "scratch")
    assert healthy.exit_code == 0
    assert "memory for mmf" in healthy.stdout
    assert not list((job.parent / "scratch").iterdir())
    graph = dg.read_graph(job.parent / "grid.txt")
    with dask.config.set({"distgw.memory-limit": "100 MiB"}):
        ok = dg.jobs.doctor(graph, storage=job / "below a file")["ok"]
    assert ok[["versions", "storage", "memory for mmf"]].tolist() == [True, False, False]
    assert distgw("doctor", "--storage", job / "below a file").exit_code == 1
