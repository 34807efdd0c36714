"""Which files a path names, and what identifies them."""

import contextlib
import shutil
import time

import pandas as pd
import pytest

import distgw as dg
from distgw.core.errors import InputError, StoreError
from distgw.io import downloads
from distgw.io.files import find_files, opened
from distgw.runtime.runner import Threads
from tests.clusters import receipts
from tests.files import Handler, served


@pytest.mark.parametrize("pattern", ["parts", "parts/*.txt", "par?s/*", "**/?.txt"])
def test_a_linked_part_is_read(tmp_path, pattern):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/a.txt").write_text("1 2\n")
    (tmp_path / "elsewhere.txt").write_text("2 3\n")
    (tmp_path / "parts/b.txt").symlink_to(tmp_path / "elsewhere.txt")
    assert dg.read_graph(tmp_path / pattern).n_edges == 2
    (tmp_path / "elsewhere.txt").unlink()
    with pytest.raises(InputError, match="Cannot read"):
        dg.read_graph(tmp_path / pattern)


def test_a_partitioned_parquet_table_is_read_whole(tmp_path):
    table = pd.DataFrame({"source": [1, 2, 3], "target": [2, 3, 4], "year": [2023, 2024, 2024]})
    table.to_parquet(tmp_path, partition_cols=["year"])
    table.assign(source=[7, 8, 9]).to_parquet(tmp_path / "late.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert dg.read_graph(tmp_path, out=tmp_path / "graph.zarr").n_edges == 6
    assert dg.read_graph(tmp_path).n_edges == 6


def test_a_subfolder_beside_files_is_neither_dropped_nor_mixed_in(tmp_path):
    (tmp_path / "old").mkdir()
    (tmp_path / "edges.txt").write_text("1 2\n")
    (tmp_path / "old/edges.txt").write_text("2 3\n")
    with pytest.raises(InputError, match="subfolder old"):
        dg.read_graph(tmp_path)
    assert [dg.read_graph(tmp_path / ending).n_edges for ending in ("*", "**")] == [1, 2]


def test_a_file_replaced_while_it_is_read_is_an_error(tmp_path):
    class Replacing(Threads):
        def run(self, work, store, pieces):
            (tmp_path / "new.txt").write_text("5 6\n7 8\n")
            shutil.copystat(tmp_path / "edges.txt", tmp_path / "new.txt")
            (tmp_path / "new.txt").replace(tmp_path / "edges.txt")
            return super().run(work, store, pieces)

    (tmp_path / "edges.txt").write_text("1 2\n3 4\n")
    with pytest.raises(InputError, match="changed while it was read"):
        dg.read_graph(tmp_path / "edges.txt", client=Replacing())


def test_a_result_outlasts_changes_to_all_but_the_content(tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "project/edges.txt").write_text("1 2\n")
    dg.read_graph(tmp_path / "project/edges.txt", out=tmp_path / "project/graph")
    moved = (tmp_path / "project").rename(tmp_path / "moved")
    (moved / "edges.txt").chmod(0o600)
    (moved / "edges.txt").touch()
    before = receipts(moved)
    dg.read_graph(moved / "edges.txt", out=moved / "graph")
    assert receipts(moved) == before
    (moved / "edges.txt").write_text("1 3\n")
    with pytest.raises(StoreError, match="the data of files differ"):
        dg.read_graph(moved / "edges.txt", out=moved / "graph")


@pytest.fixture
def trickling(tmp_path, monkeypatch):
    """A server that sends a path of `id` edges, one each tenth of a second, and no length."""

    def send(handler):
        handler.server.requests.append(handler.path)
        handler.send_response(200)
        handler.end_headers()
        with contextlib.suppress(ConnectionError):
            for node in range(int(handler.path.rpartition("=")[2])):
                time.sleep(0.1)
                handler.wfile.write(f"{node} {node + 1}\n".encode())

    monkeypatch.setattr(Handler, "do_GET", send)
    with served(tmp_path) as server:
        yield server


def test_a_download_is_one_request_and_is_known_by_its_content(trickling, tmp_path):
    runner = Threads()
    runner.scratch = str(tmp_path)
    graphs = [dg.read_graph(f"{trickling.url}/export?id={n}", client=runner) for n in (1, 2)]
    assert [graph.n_edges for graph in graphs] == [1, 2]
    assert trickling.requests == ["/export?id=1", "/export?id=2"]


def test_only_a_stalled_download_times_out(trickling, monkeypatch):
    monkeypatch.setattr(downloads, "STALL_SECONDS", 1)
    assert dg.read_graph(f"{trickling.url}/export?id=15").n_edges == 15
    monkeypatch.setattr(downloads, "STALL_SECONDS", 0.02)
    with pytest.raises(InputError, match=r"Cannot read .*Timeout"):
        dg.read_graph(f"{trickling.url}/export?id=2")


def test_another_worker_refuses_a_download_that_has_changed(tmp_path):
    (tmp_path / "edges.txt").write_text("1 2\n")
    with served(tmp_path) as server:
        (file,) = find_files([f"{server.url}/edges.txt"])
        downloads._copies.clear()
        (tmp_path / "edges.txt").write_text("1 3\n")
        with pytest.raises(InputError, match="changed while it was read"), opened(file):
            pass
