"""Stores notice damage, never replace what is not theirs, and resume."""

import functools
import json
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import zarr

import distgw as dg
from distgw.core.errors import StoreError
from distgw.core.urls import redacted
from distgw.storage import access, chunks, durable
from distgw.trees.spanning import SpanningTreesPlan
from tests.cases import AWKWARD, graph_of, grid, with_weights
from tests.clusters import Stop, StoppingThreads, arrays_of, receipts
from tests.files import served


@pytest.fixture(scope="module")
def graph():
    return graph_of(grid(8))


@pytest.fixture
def store(graph, tmp_path):
    dg.spanning_trees(graph, n_trees=3, out=tmp_path / "trees.zarr")
    return tmp_path / "trees.zarr"


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-9])


@pytest.mark.parametrize("harm", [flip_a_bit, cut_short, lambda path: path.unlink()])
@pytest.mark.parametrize(
    "victim",
    ["*/trees/0/parents/c.*", "*/nodes/0/labels/c.*", "*/trees/0/zarr.json", "zarr.json"],
    ids=["chunk", "labels", "receipt", "header"],
)
def test_damage_is_noticed_and_overwrite_mends_it(tmp_path, victim, harm):
    graph = AWKWARD["text labels"]()
    expected = dg.spanning_trees(graph, n_trees=9, out=tmp_path).to_frame()
    harm(next(tmp_path.glob(victim)))
    with pytest.raises(StoreError, match=r"damaged.*overwrite=True"):
        dg.open(tmp_path).to_frame()
    mended = dg.spanning_trees(graph, n_trees=9, out=tmp_path, overwrite=True)
    assert mended.to_frame().equals(expected)


def test_a_later_format_is_refused(store):
    header = json.loads((store / "zarr.json").read_text())
    header["attributes"]["distgw"]["format"] = durable.FORMAT + 1
    (store / "zarr.json").write_text(json.dumps(header))
    with pytest.raises(StoreError, match=rf"format {durable.FORMAT + 1}.*Upgrade"):
        dg.open(store)


def test_plain_zarr_reads_a_store_of_many_chunks(graph, tmp_path, monkeypatch):
    expected = np.asarray(dg.spanning_trees(graph, n_trees=5).parents)
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 500)
    trees = dg.spanning_trees(graph, n_trees=5, out=tmp_path)
    root = zarr.open_group(tmp_path, mode="r")
    parents = root[root.attrs["distgw"]["run"]]["trees/0/parents"]
    assert parents.nchunks > 1
    assert np.array_equal(parents[...], expected)
    assert np.array_equal(trees.parents, expected)


def test_a_store_can_be_moved(store, tmp_path):
    expected = arrays_of(store)
    assert arrays_of(shutil.move(store, tmp_path / "elsewhere")) == expected


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("out", ["", "thesis.tex", "thesis.tex/below", "theirs.zarr"])
def test_what_is_not_ours_is_never_replaced(graph, tmp_path, out, overwrite):
    (tmp_path / "thesis.tex").write_text("years of work")
    zarr.create_array(tmp_path / "theirs.zarr", data=np.arange(3))
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    with pytest.raises(StoreError, match=r"never replaced|Not a directory"):
        dg.spanning_trees(graph, out=tmp_path / out, overwrite=overwrite)
    assert before == {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}


@pytest.mark.parametrize("out", ["graph", "link", "graph/inside"])
def test_the_input_is_never_replaced(tmp_path, out):
    graph = dg.as_graph(grid(3), out=tmp_path / "graph")
    (tmp_path / "link").symlink_to(tmp_path / "graph")
    with pytest.raises(StoreError, match="store of an input"):
        dg.spanning_trees(graph, out=tmp_path / out, overwrite=True)
    assert dg.open(tmp_path / "graph").n_edges == 12


def test_opening_nothing_creates_nothing(tmp_path):
    with pytest.raises(StoreError, match="no distgw store"):
        dg.open(tmp_path / "typo")
    assert not list(tmp_path.iterdir())


def test_a_result_is_replaced_only_on_request_and_only_by_a_whole_one(graph, store):
    (store / "notes.txt").write_text("mine")
    before = receipts(store)
    assert len(dg.spanning_trees(graph, n_trees=3, out=store)) == 3
    assert receipts(store) == before
    with pytest.raises(StoreError, match=r"different result.*overwrite=True"):
        dg.spanning_trees(graph, n_trees=4, out=store)
    with pytest.raises(Stop):
        dg.spanning_trees(graph, n_trees=4, out=store, overwrite=True, client=StoppingThreads(1))
    assert np.asarray(dg.open(store).parents).shape == (3, 64)
    assert len(dg.spanning_trees(graph, n_trees=4, out=store, overwrite=True)) == 4
    assert len(list(store.glob("run-*"))) == 1
    assert (store / "notes.txt").read_text() == "mine"


def test_damaged_intermediate_arrays_do_not_block_a_call_for_good(graph, tmp_path):
    sampled = functools.partial(dg.effective_resistance, graph, method="trees")
    with pytest.raises(Stop):
        sampled(out=tmp_path, client=StoppingThreads(2))
    flip_a_bit(next(tmp_path.glob("*/samples-0/0/*/c.*")))
    with pytest.raises(StoreError, match="damaged"):
        sampled(out=tmp_path)
    assert np.array_equal(sampled(out=tmp_path, overwrite=True).resistance, sampled().resistance)


def test_a_running_job_keeps_others_out_and_a_dead_one_does_not(graph, tmp_path, monkeypatch):
    sleeper, _ = access.claim(str(tmp_path), {"kind": "Other"}, False, {}, [])
    with pytest.raises(StoreError, match="different call is writing"):
        dg.spanning_trees(graph, out=tmp_path, overwrite=True)
    assert access.read_status(str(tmp_path))["state"] == "running"
    monkeypatch.setattr(durable, "SILENCE_SECONDS", 0)
    assert access.read_status(str(tmp_path))["state"] == "dead"
    trees = dg.spanning_trees(graph, out=tmp_path)
    with pytest.raises(StoreError, match="replaced"):
        sleeper.report({"state": "running"})
    with pytest.raises(StoreError, match="replaced"):
        sleeper.commit(trees.header)
    assert dg.open(tmp_path).to_frame().equals(trees.to_frame())


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("s3://KEY:se/cr+et@lab/g.zarr", "s3://lab/g.zarr"),
        ("https://me:p@ss@host:8443/g?token=abc", "https://host:8443/g"),
        ("zip://g.txt::ftp://token@host/a.zip", "zip://g.txt::ftp://host/a.zip"),
        ("http://host:8000/me@lab/g", "http://host:8000/me@lab/g"),
        ("/data/me@lab/g?.txt", "/data/me@lab/g?.txt"),
    ],
)
def test_redaction(url, shown):
    assert redacted(url) == shown


def test_an_input_of_an_input_is_never_replaced(tmp_path):
    dg.as_graph(grid(3), out=tmp_path)
    with pytest.raises(StoreError, match="store of an input"):
        dg.detect(tmp_path, np.arange(9), out=tmp_path, overwrite=True)
    assert dg.open(tmp_path).n_edges == 12


def test_an_older_methods_result_opens_and_is_not_passed_off_as_new(graph, store, monkeypatch):
    monkeypatch.setattr(SpanningTreesPlan, "revision", SpanningTreesPlan.revision + 1)
    with pytest.raises(StoreError, match="another release"):
        dg.spanning_trees(graph, n_trees=3, out=store)
    assert len(dg.open(store)) == 3


def test_an_older_methods_unfinished_run_is_not_resumed(graph, tmp_path, monkeypatch):
    with pytest.raises(Stop):
        dg.spanning_trees(graph, out=tmp_path, client=StoppingThreads(1))
    monkeypatch.setattr(SpanningTreesPlan, "revision", SpanningTreesPlan.revision + 1)
    dg.spanning_trees(graph, out=tmp_path, client=(runner := StoppingThreads()))
    assert [name for _, name, _ in runner.written] == ["nodes", "trees"]


def test_a_refusal_says_what_differs(graph, store):
    with pytest.raises(StoreError, match="n_trees is 3 there and 4 here"):
        dg.spanning_trees(graph, n_trees=4, out=store)
    with pytest.raises(StoreError, match="the data of graph differ"):
        dg.spanning_trees(graph_of(with_weights(grid(8))), n_trees=3, out=store)


def test_no_hard_links_are_needed(graph, tmp_path, monkeypatch):
    monkeypatch.delattr(os, "link")
    for overwrite in (False, True):
        assert len(dg.spanning_trees(graph, out=tmp_path, overwrite=overwrite)) == 1


def test_identical_calls_that_overwrite_together_all_return(graph, tmp_path):
    def attempt(delay):
        time.sleep(delay)
        return dg.spanning_trees(graph, out=tmp_path, overwrite=True)

    expected = dg.spanning_trees(graph).to_frame()
    with ThreadPoolExecutor(3) as pool:
        for delays in np.random.default_rng(0).uniform(0, 0.03, (30, 3)):
            assert all(each.to_frame().equals(expected) for each in [*pool.map(attempt, delays)])


def test_a_claim_that_an_identical_commit_sweeps_away_returns(graph, tmp_path, monkeypatch):
    def overtaken(tree, run, kind):
        monkeypatch.undo()
        dg.spanning_trees(graph, out=tmp_path, overwrite=True)
        raise StoreError("Cannot write")

    expected = dg.spanning_trees(graph, out=tmp_path).to_frame()
    monkeypatch.setattr(access, "_take_turn", overtaken)
    assert dg.spanning_trees(graph, out=tmp_path, overwrite=True).to_frame().equals(expected)


def test_a_status_that_arrives_late_does_not_undo_a_later_one(tmp_path):
    store, _ = access.claim(str(tmp_path), {"kind": "Other"}, False, {}, [])
    running, finished = (durable.numbered({"state": state}) for state in ("running", "finished"))
    store.report(finished)
    store.report(running)
    assert access.read_status(str(tmp_path))["state"] == "finished"


def test_a_store_is_read_from_a_web_server(graph, store):
    with served(store.parent) as server:
        assert dg.open(f"{server.url}/trees.zarr").to_frame().equals(dg.open(store).to_frame())
