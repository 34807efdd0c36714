import numpy as np
import pandas as pd
import pytest
import scipy.linalg

import distgw as dg
from tests.cases import dense_laplacian, graph_of, grid, with_weights
from tests.cli.test_cli import run

JOB = """
out = "out"
graphs = { mesh = { source = "edges.csv" } }

[steps]
mmf = { laplacian = "combinatorial", drop = "detail", guide = "tree", core_size = 4 }
solve = { matrix = "@mmf", signal = "signals.csv", shift = 0.5 }
diffuse = { signal = "signals.csv", time = 2, laplacian = "combinatorial" }
logdet = { matrix = "@mmf", shift = 0.5 }
"""


@pytest.fixture
def answers(tmp_path, monkeypatch):
    """Writes a graph and two signals, and returns their solution, diffusion and log-determinant."""
    monkeypatch.chdir(tmp_path)
    graph = graph_of(with_weights(grid(6)))
    signals = pd.DataFrame(np.random.default_rng(0).normal(size=(36, 2)), graph.index, ["a", "b"])
    dg.export(graph, "edges.csv")
    signals[::-1].to_csv("signals.csv")
    laplacian = dense_laplacian(graph)
    shifted = laplacian + np.eye(36) / 2
    return (
        np.linalg.solve(shifted, signals),
        scipy.linalg.expm(-2 * laplacian) @ signals.to_numpy(),
        np.linalg.slogdet(shifted)[1],
    )


def test_the_commands(answers):
    run("mmf edges.csv --laplacian combinatorial --drop detail --core-size 4 -o f.zarr")
    solved = pd.DataFrame(run("solve f.zarr --signal signals.csv --shift 0.5"))
    np.testing.assert_allclose(solved[["a", "b"]], answers[0], atol=1e-7)
    diffused = pd.DataFrame(
        run("diffuse edges.csv --signal signals.csv --time 2 --laplacian combinatorial")
    )
    np.testing.assert_allclose(diffused[["a", "b"]], answers[1], atol=1e-7)
    assert run("logdet f.zarr --shift 0.5") == {"logdet": pytest.approx(answers[2]), "stderr": 0}
    with pytest.raises(dg.DistgwError, match="combinatorial Laplacian"):
        run("logdet f.zarr --laplacian normalized")


def test_the_steps_of_a_job_on_a_cluster(answers, tmp_path, client):
    (tmp_path / "job.toml").write_text(JOB)
    assert dg.jobs.plan("job.toml").loc["mesh/mmf", "needs"].endswith("guide")
    dg.jobs.run("job.toml", client=client)
    solved, diffused, logdet = (
        dg.open(f"out/mesh/{step}.zarr").to_frame() for step in ("solve", "diffuse", "logdet")
    )
    np.testing.assert_allclose(solved, answers[0], atol=1e-7)
    np.testing.assert_allclose(diffused, answers[1], atol=1e-7)
    assert logdet.to_dict("records") == [{"logdet": pytest.approx(answers[2]), "stderr": 0}]
