"""Every kind of step survives being stopped, and a job survives the loss of any process."""

import contextlib
import os
import resource
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

import distgw as dg
from distgw.core.errors import StoreError
from distgw.runtime.runner import Threads
from tests.clusters import PATIENCE_SECONDS, Stop, StoppingThreads, wait_until
from tests.sites import Site, arm, disarm
from tests.studies import KINDS, Study


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return Study(tmp_path_factory.mktemp("study"))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("site")) as site:
        site.start_scheduler()
        yield site


@pytest.fixture
def remote(site):
    with site.connect() as client:
        site.staff(client, 1)
        yield client
        if site.scheduler.poll() is None:
            client.run(disarm)


def perform(job, kind, runner):
    step = next(step for step in job.steps if step.name == kind)
    earlier = {name: dg.open(f"{job.out}/g/{name}.zarr", client=runner) for name in step.needs}
    return step.perform(job.out, earlier, False, runner)


def test_each_step_stopped_after_every_part(study, tmp_path):
    job = study.at(tmp_path)
    for kind in KINDS:
        runner = StoppingThreads(0)
        runner.scratch = str(tmp_path / "_scratch")
        while True:
            runner.most += 1
            with contextlib.suppress(Stop):
                perform(job, kind, runner)
                break
            with pytest.raises(StoreError, match=r"unfinished|no distgw store"):
                dg.open(tmp_path / f"g/{kind}.zarr")
        assert len(set(runner.written)) == len(runner.written)
    assert study.arrays(tmp_path) == study.expected


def test_each_step_refused_by_the_disk(study, tmp_path):
    class Full(Threads):
        def run(self, work, store, pieces):
            usual = resource.getrlimit(resource.RLIMIT_FSIZE)
            if store.url and work.name != "nodes":  # No file can grow past a few bytes.
                resource.setrlimit(resource.RLIMIT_FSIZE, (40, usual[1]))
            try:
                yield from super().run(work, store, pieces)
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, usual)

    job, finished = study.at(tmp_path), {}
    for kind in KINDS:
        with pytest.raises(StoreError, match=r"Cannot write .* too large"):
            perform(job, kind, Full())
        finished = study.check_unfinished(tmp_path, kind) | finished
        perform(job, kind, Threads())
    dg.jobs.run(job)
    study.check_recovered(tmp_path, finished)


def test_every_kind_of_step_can_be_reported(study, tmp_path):
    dg.jobs.report(study.file, tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert 'class="failed"' not in page
    assert all(f"Plot of {kind} " in page for kind in ("mmf", "communities", "embed"))


def state_of(out):
    return dg.jobs.status(out, client=Threads()).state


def lose_the_client(study, site, remote, out, kind):
    remote.run(arm, out / "struck", *study.middle_of(kind), "hang")
    client = site.distgw("run", study.file, "-o", out)
    wait_until((out / "struck").exists)
    client.kill()
    client.wait()
    finished = study.check_unfinished(out, kind)
    remote.run(disarm)
    dg.jobs.run(study.at(out), client=remote)
    study.check_recovered(out, finished)


def lose_the_scheduler(study, site, remote, out, kind):
    remote.run(arm, out / "struck", *study.middle_of(kind), "hang")
    with ThreadPoolExecutor() as pool:
        running = pool.submit(dg.jobs.run, study.at(out), client=remote)
        wait_until(lambda: (out / "struck").exists() or running.done())
        site.scheduler.kill()
    assert "its scheduler is gone" in str(running.exception())
    finished = study.check_unfinished(out, kind)
    dg.jobs.run(study.at(out), client=Threads())
    study.check_recovered(out, finished)


def test_a_submitted_job_outlives_its_client_and_the_worker_that_drives_it(
    study, site, remote, tmp_path
):
    def drives(dask_worker):
        return any("job-study" in str(task.key) for task in dask_worker.state.long_running)

    site.staff(remote)
    remote.run(arm, tmp_path / "struck", *study.middle_of("mmf"), "hang")
    assert site.distgw("submit", study.file, "-o", tmp_path).wait(PATIENCE_SECONDS) == 0
    wait_until((tmp_path / "struck").exists)
    steps = dg.jobs.status(tmp_path, client=remote).to_frame()
    assert steps.state[["g/graph", "g/mmf", "g/embed"]].tolist() == [
        "finished",
        "running",
        "waiting",
    ]
    finished = study.check_unfinished(tmp_path, "mmf")
    (driver,) = (worker for worker, it_does in remote.run(drives).items() if it_does)
    os.kill(remote.run(os.getpid)[driver], signal.SIGKILL)
    wait_until(lambda: driver not in remote.nthreads())
    remote.run(disarm)
    wait_until(lambda: state_of(tmp_path) in ("finished", "failed"))
    study.check_recovered(tmp_path, finished)


def test_a_submitted_job_can_be_cancelled(study, remote, tmp_path):
    remote.run(arm, tmp_path / "struck", *study.middle_of("graph"), "hang")
    dg.jobs.submit(study.at(tmp_path), client=remote)
    wait_until((tmp_path / "struck").exists)
    dg.jobs.cancel(tmp_path, client=remote)
    wait_until(lambda: state_of(tmp_path) == "cancelled")
    wait_until(
        lambda: not remote.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))
    )


def test_the_client_is_killed(study, site, remote, tmp_path):
    lose_the_client(study, site, remote, tmp_path, "effective_resistance")


def test_the_scheduler_is_killed(study, tmp_path):
    with Site(tmp_path) as site:
        site.start_scheduler()
        with site.connect() as remote:
            site.staff(remote, 1)
            lose_the_scheduler(study, site, remote, tmp_path, "spanning_trees")
