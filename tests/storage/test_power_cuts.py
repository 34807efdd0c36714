"""A model of a power cut, in which all that was not flushed may be lost."""

import os
import shutil
import threading
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import distgw as dg
from distgw.core.errors import StoreError
from tests.cases import graph_of, grid
from tests.clusters import Stop, StoppingThreads


class Disk:
    """Takes a picture of a folder after each change, and notes what has been flushed."""

    def __init__(self, root, monkeypatch):
        self.root, self.pictures, self.lock = root, [], threading.RLock()
        self.flushed = {path.stat().st_ino: self.content(path) for path in [root, *root.rglob("*")]}
        for module, name in ((os, "replace"), (shutil, "rmtree"), (os, "fsync")):
            monkeypatch.setattr(module, name, partial(self.change, name, getattr(module, name)))

    def content(self, path):
        if path.is_dir():
            return {child.name: child.stat().st_ino for child in path.iterdir()}
        return path.read_bytes()

    def change(self, name, function, target, *args, **options):
        with self.lock:
            function(target, *args, **options)
            paths = {path.stat().st_ino: path for path in [self.root, *self.root.rglob("*")]}
            if name == "fsync" and (inode := os.fstat(target).st_ino) in paths:
                self.flushed[inode] = self.content(paths[inode])
            cached = {inode: self.content(path) for inode, path in paths.items()}
            for inode in self.flushed.keys() - cached.keys():  # The number may be used again.
                del self.flushed[inode]
            self.pictures.append(self.survivors(cached, keep_names=True))
            self.pictures.append(self.survivors(cached, keep_names=False))

    def survivors(self, cached, keep_names):
        """Unflushed files are empty. Unflushed names stay or go, but the top folder's all stay."""

        def walk(prefix, inode):
            if not isinstance(cached[inode], dict):
                yield prefix, self.flushed.get(inode, b"")
                return
            for name, child in cached[inode].items():
                if keep_names or not prefix or name in self.flushed.get(inode, {}):
                    yield from walk(f"{prefix}/{name}", child)

        return frozenset(walk("", self.root.stat().st_ino))


def restore(picture, folder):
    for name, content in picture:
        Path(f"{folder}{name}").parent.mkdir(parents=True, exist_ok=True)
        Path(f"{folder}{name}").write_bytes(content)
    return folder


@pytest.mark.parametrize("n_trees", [2, 3], ids=["the same plan", "another plan"])
def test_the_old_result_or_the_new_one_opens_whole(tmp_path, monkeypatch, n_trees):
    graph, out = graph_of(grid(4)), tmp_path / "out"
    wholes = [dg.spanning_trees(graph, n_trees=n).to_frame() for n in (2, n_trees)]
    dg.spanning_trees(graph, n_trees=2, out=out)
    with monkeypatch.context() as patch:
        disk = Disk(out, patch)
        dg.spanning_trees(graph, n_trees=n_trees, out=out, overwrite=True)
    runs = set()
    for number, picture in enumerate(set(disk.pictures)):
        found = dg.open(restore(picture, tmp_path / str(number)))
        assert any(map(found.to_frame().equals, wholes))
        runs.add(found.store.run)
    assert len(runs) == 2


def test_a_resumed_run_commits_no_part_that_lost_its_data(tmp_path):
    graph = graph_of(grid(4))
    with pytest.raises(Stop):
        dg.spanning_trees(graph, out=tmp_path, client=StoppingThreads(1))
    next(tmp_path.glob("*/nodes/0/labels/c.*")).write_bytes(b"")
    with pytest.raises(StoreError, match="damaged"):
        dg.spanning_trees(graph, out=tmp_path)
    assert np.array_equal(dg.spanning_trees(graph, out=tmp_path, overwrite=True).nodes, graph.nodes)
