"""A job with every kind of step, and what must hold after it was disturbed."""

import numpy as np
import pytest

import distgw as dg
from distgw.core.errors import StoreError
from distgw.runtime.runner import Threads
from tests.cases import grid, with_weights
from tests.clusters import arrays_of, receipts

STEPS = {
    "partition": "n_parts = 2",
    "spanning_trees": "n_trees = 2",
    "effective_resistance": "rtol = 0.03",
    "expand": 'seed_sets = [[0, 1], [50]]\nmethod = "germination"',
    "tree_wavelets": "n_trees = 2",
    "read_node_table": 'location = "readings.csv"',
    "detect": 'bases = "@tree_wavelets"\nsignal = "@read_node_table"\nn_draws = 99',
    "denoise": 'bases = "@tree_wavelets"\nsignal = "readings.csv"',
    "mmf": "core_size = 8",
    "communities": "",
    "propagate": 'known = "known.csv"',
    "embed": "",
}
KINDS = ["graph", *STEPS]


class Study:
    def __init__(self, folder):
        np.savetxt(folder / "edges.txt", with_weights(grid(10)), ["%d", "%d", "%.3f"])
        readings = np.c_[np.arange(100), np.random.default_rng(0).normal(size=100)]
        np.savetxt(folder / "readings.csv", readings, "%d,%.3f", header="node,level", comments="")
        (folder / "known.csv").write_text("node,class\n0,north\n99,south\n")
        steps = "".join(f"[steps.{name}]\n{options}\n" for name, options in STEPS.items())
        self.file, self.calm = folder / "study.toml", folder / "calm"
        self.file.write_text(f'out = "calm"\n[graphs.g]\nsource = "edges.txt"\nweight = 2\n{steps}')
        dg.jobs.run(self.file, client=Threads())
        self.expected = self.arrays(self.calm)

    def at(self, out):
        return dg.jobs.load(self.file, out=out)

    def arrays(self, out):
        return {kind: arrays_of(f"{out}/g/{kind}.zarr") for kind in KINDS}

    def middle_of(self, kind):
        """Where in a step to strike: its store, and after how many arrays."""
        return f"/g/{kind}.zarr", len(self.expected[kind]) // 2

    def check_unfinished(self, out, kind):
        """Returns the parts that are finished so far."""
        with pytest.raises(StoreError, match="unfinished"):
            dg.open(out / f"g/{kind}.zarr", client=Threads())
        return receipts(out)

    def check_recovered(self, out, finished_before):
        assert dg.jobs.status(out, client=Threads()).state == "finished"
        assert self.arrays(out) == self.expected
        now = receipts(out)  # Scaffolding is gone by now.
        assert [path for path, when in finished_before.items() if now.get(path, when) != when] == []
