"""The recipes under deploy/ and the example job files. tests/drills.py goes further."""

import re
import runpy
import shlex
import stat
import subprocess
import tomllib

import pytest
import typer.main
import yaml
from distributed.cli import dask_scheduler, dask_worker

import distgw as dg
from distgw.cli.main import app
from tests.sites import ROOT

DEPLOY = ROOT / "deploy"


def recipe(name):
    return yaml.safe_load((DEPLOY / name).read_text())


def containers(value):
    """All containers of a manifest, at any depth."""
    if isinstance(value, dict):
        yield from value.get("containers", [])
        for each in value.values():
            yield from containers(each)


def commands():
    yield from (service["command"] for service in recipe("compose.yaml")["services"].values())
    for name in ("cluster", "job"):
        yield from (each["args"] for each in containers(recipe(f"kubernetes/{name}.yaml")))
    script = (DEPLOY / "slurm/job.sbatch").read_text().replace("\\\n", "")
    for line in re.findall(r"^[^#\n]*?((?:dask|distgw) \w+ [^&\n]*)", script, re.MULTILINE):
        yield shlex.split(re.sub(r"\$(\{\w+\}|\w+|@)", "1", line))


def test_every_command_and_option_exists():
    known = {"scheduler": dask_scheduler.main, "worker": dask_worker.main}
    known["run"] = typer.main.get_command(app).commands["run"]
    ours = [command for command in commands() if command[0] != "jupyter"]
    assert len(ours) == 10
    for _, name, *arguments in ours:
        given = known[name].make_context(name, arguments).params
        assert not given.get("preload_argv")  # Where Dask puts the options that it does not know.
        assert name != "scheduler" or given["protocol"] == "tls"


def test_compose_publishes_on_loopback_only():
    services = recipe("compose.yaml")["services"].values()
    ports = [port for service in services for port in service.get("ports", [])]
    assert sorted(ports) == ["127.0.0.1:8787:8787", "127.0.0.1:8888:8888"]
    assert all("./tls:/etc/dask:ro" in service["volumes"] for service in services)


@pytest.mark.parametrize("name", ["cluster", "job"])
def test_pods_have_keys_and_a_tls_address(name):
    manifest = recipe(f"kubernetes/{name}.yaml")
    address = f"tls://{manifest['metadata']['name']}-scheduler:8786"
    for container in containers(manifest):
        assert "/etc/dask" in [mount["mountPath"] for mount in container["volumeMounts"]]
        if container["name"] != "scheduler":
            assert {"name": "DASK_SCHEDULER_ADDRESS", "value": address} in container["env"]


def test_the_image_has_what_the_package_needs():
    dockerfile = (DEPLOY / "Dockerfile").read_text()
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    copied = " ".join(re.findall(r"^COPY (.*) \S+$", dockerfile, re.MULTILINE)).split()
    assert project["readme"] in copied
    assert all((ROOT / name).exists() for name in copied)
    extras = re.search(r"/source\[(.*)\]", dockerfile)[1].split(",")
    assert set(extras) <= project["optional-dependencies"].keys()


def test_keys_are_private_and_never_replaced(tmp_path):
    folder = tmp_path / "Ann's keys"
    make = [DEPLOY / "certificates.sh", folder]
    subprocess.run(make, check=True, capture_output=True)
    key = (folder / "key.pem").read_bytes()
    assert stat.S_IMODE((folder / "key.pem").stat().st_mode) == 0o600
    comm = yaml.safe_load((folder / "dask.yaml").read_text())["distributed"]["comm"]
    assert comm["require-encryption"]
    assert comm["tls"]["client"]["key"] == str(folder / "key.pem")
    assert subprocess.run(make, capture_output=True).returncode
    assert (folder / "key.pem").read_bytes() == key


def test_jobqueue_starts_workers_with_tls(tmp_path):
    slurm_cluster = runpy.run_path(str(DEPLOY / "slurm/jobqueue.py"))["slurm_cluster"]
    with slurm_cluster(str(tmp_path), host="127.0.0.1") as cluster:
        script = cluster.job_script()
    address, *options = shlex.split(script.split("dask_worker ")[1])
    assert address.startswith("tls://127.0.0.1:")
    given = dask_worker.main.make_context("worker", options).params
    assert given["tls_key"].startswith(str(tmp_path))
    assert not given["preload_argv"]


def test_the_thesis_study_is_a_valid_job(tmp_path):
    plan = dg.jobs.plan(dg.jobs.load(ROOT / "examples/thesis.toml", out=tmp_path))
    assert plan["call"].value_counts().to_dict() == {"datasets.load": 6, "evaluate.expansion": 6}


def test_the_small_study_runs(tmp_path):
    dg.jobs.run(dg.jobs.load(ROOT / "examples/small.toml", out=tmp_path))
    f1 = [dg.open(tmp_path / name / "scores.zarr").to_frame().f1 for name in ("clear", "blurred")]
    assert f1[0]["auto"] > f1[1]["auto"]
