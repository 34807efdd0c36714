"""The worked example of docs/architecture.md, as a package of its own."""

import importlib
import os
import subprocess
import sys

import pytest
from distributed import Client

import distgw as dg
from distgw.runtime.local import loopback_cluster
from tests.test_docs import ROOT, snippets

JOB = """
out = "results"
graphs.torus = { call = "generate.torus", side = 5 }
steps.degrees = { power = 2 }
"""


def test_a_method_from_another_package(tmp_path, monkeypatch):
    (tmp_path / "my_methods.py").write_text(snippets(ROOT / "docs/architecture.md")[0])
    (tmp_path / "job.toml").write_text(JOB)
    (installed := tmp_path / "my_methods-1.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: my_methods\nVersion: 1\n")
    (installed / "entry_points.txt").write_text("[distgw.methods]\nmine = my_methods\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path), str(ROOT)]))
    module = importlib.import_module("my_methods")

    with loopback_cluster(1) as cluster, Client(cluster, set_as_default=False) as client:
        assert module.degrees([(0, 1), (1, 2)], client=client).values.tolist() == [1, 2, 1]
        assert dg.jobs.plan(tmp_path / "job.toml", client=client).loc["torus/degrees", "memory"]
        assert dg.jobs.run(tmp_path / "job.toml", client=client).state == "finished"
    store = tmp_path / "results/torus/degrees.zarr"
    assert dg.open(store).to_xarray()["degree"].values.tolist() == [16] * 25

    # A new process finds it by its entry point.
    info = subprocess.check_output([sys.executable, "-m", "distgw", "info", store], text=True)
    assert info.startswith("Degrees")
    (tmp_path / "job.toml").write_text(JOB.replace("= 2", "= 0"))
    with pytest.raises(dg.DistgwError, match="power must be a whole number"):
        dg.jobs.load(tmp_path / "job.toml")
