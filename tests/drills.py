"""Checks that are slow, or need root or more software. Pytest runs them only when given this file.

docs/clusters.md has the commands, and what each drill needs.
"""

import importlib.metadata
import runpy
import shutil
import socket
import subprocess

import jsonschema
import pytest
import yaml
from distributed import Client

import distgw as dg
from distgw.core.errors import StoreError
from distgw.runtime import choose_runner
from distgw.runtime.runner import Threads
from tests.cases import grid
from tests.clusters import PATIENCE_SECONDS, wait_until
from tests.runtime.test_recovery import lose_the_client, lose_the_scheduler, perform
from tests.sites import ROOT, Site, arm
from tests.studies import KINDS, Study

TINY_JOB = """
out = "out"
graphs.toy = { call = "generate.planted", n_nodes = 500 }
steps.spanning_trees = {}
"""


def shell(script, **options):
    subprocess.run(["sh", "-ec", script], check=True, timeout=5 * PATIENCE_SECONDS, **options)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return Study(tmp_path_factory.mktemp("study"))


@pytest.fixture
def isolated():
    """These drills add networks and mounts, which must not be the machine's own."""
    assert "lo" in (names := [name for _, name in socket.if_nameindex()])
    assert all(name.startswith(("lo", "drill")) for name in names), "Run under unshare -nm."
    shell("ip link set lo up")


def test_kill_a_worker_in_each_step(study, tmp_path):
    with Site(tmp_path) as site:
        site.start_scheduler()
        with site.connect() as remote:
            job = study.at(tmp_path / "out")
            for kind in KINDS:
                site.staff(remote)
                remote.run(arm, tmp_path / kind, *study.middle_of(kind), "die")
                perform(job, kind, choose_runner(remote))
                assert len(remote.nthreads()) == 1
    assert study.arrays(tmp_path / "out") == study.expected


def all_but(study, kind, folder):
    """An output folder in which one step is left to do."""
    shutil.copytree(study.calm, folder, ignore=shutil.ignore_patterns(f"{kind}.zarr"))
    return folder


def test_kill_the_client_in_each_step(study, tmp_path):
    with Site(tmp_path) as site:
        site.start_scheduler()
        with site.connect() as remote:
            site.staff(remote, 1)
            for kind in KINDS:
                lose_the_client(study, site, remote, all_but(study, kind, tmp_path / kind), kind)


@pytest.mark.parametrize("kind", KINDS)
def test_kill_the_scheduler(study, tmp_path, kind):
    with Site(tmp_path) as site:
        site.start_scheduler()
        with site.connect() as remote:
            site.staff(remote, 1)
            lose_the_scheduler(study, site, remote, all_but(study, kind, tmp_path / "out"), kind)


def test_isolated_disk_fills_up_in_each_step(isolated, study, tmp_path):
    shell(f"mount -t tmpfs -o size=4k tmpfs {tmp_path}")
    job, finished = study.at(tmp_path), {}
    for kind in KINDS:
        room = shutil.disk_usage(tmp_path).used + 4 * 4096
        shell(f"mount -o remount,size={room} {tmp_path}")
        with pytest.raises(StoreError, match="No space left"):
            perform(job, kind, Threads())
        finished = study.check_unfinished(tmp_path, kind) | finished
        shell(f"mount -o remount,size=64m {tmp_path}")
        perform(job, kind, Threads())
    dg.jobs.run(job)
    study.check_recovered(tmp_path, finished)


def test_isolated_workers_on_hosts_of_their_own(isolated, tmp_path):
    """Both mount one disk as `shared`, which the client does not, and each has its own `local`."""
    shell("mkdir disk shared local", cwd=tmp_path)
    shell("""
        mkdir -p /run/netns; mount -t tmpfs tmpfs /run/netns
        ip link add drill type bridge; ip address add 10.9.0.9/24 dev drill; ip link set drill up
        for i in 1 2; do
            ip netns add host$i; ip link add drill$i type veth peer eth0 netns host$i
            ip link set drill$i master drill up; ip -n host$i address add 10.9.0.$i/24 dev eth0
            ip -n host$i link set eth0 up; ip -n host$i link set lo up
        done
    """)
    mounts = f'cd {tmp_path}; mount --bind disk shared; mount -t tmpfs tmpfs local; exec "$@"'
    (tmp_path / "job.toml").write_text(TINY_JOB)
    with Site(tmp_path, host="10.9.0.9") as site:
        site.start_scheduler()
        for i in (1, 2):
            within = ["ip", "netns", "exec", f"host{i}", "sh", "-ec", mounts, "-"]
            site.start_worker(host=f"10.9.0.{i}", within=within)
        with site.connect() as remote:
            remote.wait_for_workers(2, PATIENCE_SECONDS)
            dg.jobs.run(dg.jobs.load(tmp_path / "job.toml", out=tmp_path / "shared"), client=remote)
            trees = dg.open(tmp_path / "shared/toy/spanning_trees.zarr", client=remote)
            assert trees.to_frame().equals(dg.spanning_trees(dg.generate.planted(500)).to_frame())
            assert not list((tmp_path / "shared").iterdir())
            assert dg.jobs.doctor(storage=tmp_path / "shared", client=remote).ok["storage"]
            assert not dg.jobs.doctor(storage=tmp_path / "local", client=remote).ok["storage"]
            with pytest.raises(StoreError, match="do not share this storage"):
                dg.spanning_trees(grid(200), n_trees=500, out=tmp_path / "local/t", client=remote)


@pytest.fixture
def slurm(isolated, tmp_path, monkeypatch):
    """A one-node SLURM, and a job file in the current folder."""
    (tmp_path / "slurm.conf").write_text(
        f"""
        ClusterName=drill
        SlurmctldHost=localhost
        AuthType=auth/none
        CredType=cred/none
        SlurmUser=root
        ProctrackType=proctrack/linuxproc
        SlurmdParameters=config_overrides
        StateSaveLocation={tmp_path}/state
        SlurmdSpoolDir={tmp_path}/spool
        SlurmctldPidFile={tmp_path}/controller.pid
        SlurmdPidFile={tmp_path}/node.pid
        NodeName=localhost CPUs=2 RealMemory=8192
        PartitionName=all Nodes=localhost Default=YES
        """
    )
    (tmp_path / "job.toml").write_text(TINY_JOB)
    monkeypatch.setenv("SLURM_CONF", str(tmp_path / "slurm.conf"))
    monkeypatch.chdir(tmp_path)
    daemons = [
        subprocess.Popen(each) for each in (["slurmctld", "-Di"], ["slurmd", "-DNlocalhost"])
    ]
    try:
        wait_until(lambda: "idle" in subprocess.getoutput("sinfo") or daemons[1].poll())
        assert daemons[1].poll() is None
        yield
        wait_until(lambda: not subprocess.getoutput("squeue --noheader"))
    finally:
        for daemon in daemons:
            daemon.terminate()
            daemon.wait()


def test_isolated_sbatch(slurm, tmp_path):
    size = "--nodes=1 --cpus-per-task=2 --mem=4G"
    shell(f"""
        {ROOT}/deploy/certificates.sh tls
        DASK_CONFIG=$PWD/tls sbatch --wait {size} {ROOT}/deploy/slurm/job.sbatch job.toml
    """)
    assert dg.jobs.status("job.toml").state == "finished"
    assert "Register worker addr: tls://" in (tmp_path / "slurm-1.out").read_text()


def test_isolated_jobqueue(slurm, tmp_path):
    slurm_cluster = runpy.run_path(str(ROOT / "deploy/slurm/jobqueue.py"))["slurm_cluster"]
    with slurm_cluster(str(tmp_path), 2, "4GiB", "127.0.0.1") as cluster, Client(cluster):
        cluster.adapt(minimum_jobs=0, maximum_jobs=1)
        assert dg.jobs.run("job.toml").state == "finished"


@pytest.mark.parametrize("name", ["cluster", "job"])
def test_manifests_fit_the_operators_schemas(name):
    def strict(schema):  # Kubernetes drops a misspelled field without a word.
        if not isinstance(schema, dict):
            return schema
        closed = {"additionalProperties": False} if schema.get("properties") else {}
        return closed | {key: strict(value) for key, value in schema.items()}

    files = importlib.metadata.files("dask-kubernetes")
    (file,) = (each for each in files if each.match(f"crds/dask{name}.yaml"))
    (version,) = yaml.safe_load(file.read_text())["spec"]["versions"]
    manifest = yaml.safe_load((ROOT / f"deploy/kubernetes/{name}.yaml").read_text())
    assert manifest["apiVersion"] == f"kubernetes.dask.org/{version['name']}"
    schema = version["schema"]["openAPIV3Schema"]["properties"]["spec"]
    jsonschema.validate(manifest["spec"], strict(schema))
