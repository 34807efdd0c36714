import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import distgw as dg
from distgw.cli.main import app
from distgw.core.errors import option, spelling
from tests.cases import TWO_TRIANGLES


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "edges.txt").write_text("10 20\n10 30\n20 30\n30 40\n40 50\n40 60\n50 60\n")
    (tmp_path / "seeds.txt").write_text("10\n60 50\n")
    (tmp_path / "truth.txt").write_text("10 20 30\n40 50 60\n")
    return tmp_path


def run(line):
    result = CliRunner().invoke(app, [*line.split(), "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout or "null")


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True)


def test_from_a_file_to_scored_communities():
    assert run("import edges.txt -o g.zarr")["n_edges"] == run("info g.zarr")["n_edges"] == 7
    assert run("trees g.zarr --n-trees 5 --threads 1")["n_trees"] == 5
    run("resistance g.zarr --method solve -o r.zarr")
    run("export r.zarr r.parquet")
    assert pd.read_parquet("r.parquet")["resistance"].sum() == pytest.approx(5)
    members = run("expand g.zarr --seeds seeds.txt --method germination --resistances r.zarr")
    found = pd.DataFrame(members).groupby("community")["node"].apply(set)
    assert found.tolist() == [{10, 20, 30}, {40, 50, 60}]
    scores = run("evaluate edges.txt --truth truth.txt --method ppr --min-size 3 --n-seeds 2")
    assert scores[0]["f1"] == 1


def test_partition_and_factorize():
    run("generate planted --n-nodes 300 --mean-degree 8 -o g.zarr")
    assert run("partition g.zarr --n-parts 3 -o p.zarr")["balance"] <= 1.03
    printed = run("mmf g.zarr --core-size 20 -k 3 --partition p.zarr -o f.zarr")
    expected = dg.mmf("g.zarr", core_size=20, k=3, partition=dg.open("p.zarr"))
    assert printed["error"] == expected.error == dg.open("f.zarr").error


def test_a_command_runs_on_a_scheduler(client):
    line = f"-m distgw resistance edges.txt --json --scheduler {client.scheduler.address}"
    remote = python(*line.split())
    assert json.loads(remote.stdout) == run("resistance edges.txt")


def test_a_mistake_gets_one_message_with_the_options_spelled_as_flags(folder):
    (folder / "timed.txt").write_text("1 2 1217567877\n")
    failed = python("-m", "distgw", "import", "timed.txt")
    assert failed.returncode == 1 and not failed.stdout
    assert len(failed.stderr.splitlines()) == 1
    assert "--weight 2" in failed.stderr and "--weight false" in failed.stderr


def test_options_are_spelled_for_the_interface(monkeypatch):
    def spelled():
        given = [("header", False), ("overwrite", True), ("n_trees",), ("columns", (0, 1))]
        return [option(*each) for each in given]

    assert spelled() == ["header=False", "overwrite=True", "n_trees=", "columns=(0, 1)"]
    monkeypatch.setattr(spelling, "as_flags", True)
    assert spelled() == ["--no-header", "--overwrite", "--n-trees", "--columns 0,1"]


def test_a_users_own_words_are_not_taken_for_options(folder):
    failed = python("-m", "distgw", "expand", "edges.txt", "--seeds", "a size=3.txt")
    assert "a size=3.txt" in failed.stderr


def test_help_imports_nothing_heavy():
    loaded = python("-X", "importtime", "-m", "distgw", "--help")
    assert "resistance" in loaded.stdout
    modules = {line.rpartition("|")[2].strip() for line in loaded.stderr.splitlines()}
    assert "typer" in modules and modules.isdisjoint({"numpy", "numba", "dask", "pandas"})


def test_the_demo_finds_the_planted_communities():
    demo = python("-m", "distgw", "demo", "--n-nodes", "5000")
    (row,) = (line for line in demo.stdout.splitlines() if line.startswith("auto"))
    assert float(row.split()[1]) > 0.8


def test_names_are_not_taken_for_classes(folder):
    nodes = "".join(f'node [ id {i} label "n{i}" value {i // 3} ]' for i in range(6))
    edges = "".join(f"edge [ source {a} target {b} ]" for a, b in TWO_TRIANGLES)
    (folder / "g.gml").write_text(f"graph [ {nodes} {edges} ]")
    assert run("evaluate g.gml --truth g.gml --method ppr --min-size 3 --n-seeds 2")[0]["f1"] == 1


def printed(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False).stdout


def test_rows_keep_every_digit_in_a_pipe_and_in_a_file():
    expected = dg.effective_resistance("edges.txt", method="trees").to_frame()
    command = "resistance edges.txt --method trees"
    piped = pd.read_csv(io.StringIO(printed(command)), sep="\t")
    assert run(f"{command} -o r.csv")["kind"] == "Resistances"
    for table in (piped, pd.read_csv("r.csv"), pd.DataFrame(run(command))):
        pd.testing.assert_frame_equal(table, expected, rtol=1e-14)


def test_a_file_that_is_an_input_is_never_replaced(folder):
    run("import edges.txt -o edges.csv")
    before = (folder / "edges.csv").read_text()
    with pytest.raises(dg.DistgwError, match="names an input"):
        run("communities edges.csv -o ./edges.csv --overwrite")
    assert (folder / "edges.csv").read_text() == before


@pytest.mark.parametrize("header", ["", "source,target\n"])
@pytest.mark.parametrize("prefix", ["", "n"])
def test_distances_keep_the_order_of_the_pairs(folder, header, prefix):
    a, b, c, d, e = (f"{prefix}{i}" for i in range(1, 6))
    (folder / "path.txt").write_text(f"{a} {b}\n{b} {c}\n{d} {e}\n{c} {b}\n")
    (folder / "pairs.csv").write_text(f"{header}{c},{a}\n{b},{b}\n{a},{d}\n")
    run("import path.txt --no-header -o g.zarr")
    assert [row["distance"] for row in run("distances g.zarr --pairs pairs.csv")] == [2, 0, None]
    assert [row["distance"] for row in run(f"distances g.zarr --source {b}")][:3] == [1, 0, 1]
    assert run(f"distances g.zarr --source {a} --target {c}")[0]["distance"] == 2


def test_a_line_that_is_no_pair_is_named():
    with pytest.raises(dg.DistgwError, match=r"line 1: .*two nodes"):
        run("distances edges.txt --pairs seeds.txt")


def test_least_typical_takes_a_table_a_store_or_finds_communities(folder):
    noise = np.random.default_rng(0).normal(size=(200, 10))
    series = pd.DataFrame(noise[:, :2].repeat(4, axis=1) + noise[:, 2:] * [2, *[0.2] * 7])
    series.set_axis(list("abcdefgh"), axis="columns").rename_axis("time").to_csv("series.csv")
    rows = "".join(f"{name},{name}{name},{i // 4}\n" for i, name in enumerate("abcdefgh"))
    (folder / "groups.csv").write_text(f"node,long,sector\n{rows}")
    run("series-graph series.csv -o g.zarr")
    run("communities g.zarr -o c.zarr")
    for options in ("", "--communities c.zarr", "--communities groups.csv --column sector"):
        assert "a" in [row["node"] for row in run(f"least-typical series.csv {options}")]
    with pytest.raises(dg.DistgwError, match="--column: 'long', 'sector'"):
        run("least-typical series.csv --communities groups.csv")


def test_score_subgraph_and_treelets():
    run("communities edges.txt -o c.zarr")
    assert run("score edges.txt --found c.zarr --truth truth.txt")["ari"] == 1
    assert run("subgraph edges.txt --nodes seeds.txt")["n_edges"] == 1
    assert run("subgraph edges.txt")["n_edges"] == 7
    np.save("covariance.npy", np.eye(4) + 1)
    assert run("treelets covariance.npy")["error"] == dg.treelets(np.eye(4) + 1).error


def test_the_version():
    assert printed("--version") == f"distgw {dg.__version__}\n"
