"""Carries out a job: each graph's steps in order, and the graphs side by side."""

import contextlib
import copy
import logging
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from dask.utils import format_bytes

from distgw.core.docstrings import documented
from distgw.core.errors import ClusterError, DistgwError
from distgw.core.urls import redacted
from distgw.jobs.dry_run import estimate_step
from distgw.jobs.jobfile import JobFile, load
from distgw.jobs.record import SCRATCH, JobStatus, begin, resume, write_record
from distgw.jobs.steps import Step
from distgw.runtime import Client, Facts, Footprint, Location, Result, choose_runner
from distgw.runtime.memory import Budget
from distgw.runtime.runner import Cancelled, Runner
from distgw.runtime.status import explain, pulse
from distgw.storage.durable import numbered, stamped
from distgw.storage.store import DamageError, OccupiedError

log = logging.getLogger("distgw.jobs")


class JobError(DistgwError):
    """Some steps of a job failed."""


@documented
def run(job: Location | JobFile, *, overwrite: bool = False, client: Client = None) -> JobStatus:
    """Carry out what is left of a job, and wait for it.

    Parameters
    ----------
    job : str, path or JobFile
        A job file.
    overwrite : bool, default False
        Whether to replace stored results whose options or inputs have changed.
    $client

    Returns
    -------
    JobStatus

    Examples
    --------
    $job
    >>> dg.jobs.run("job.toml").state
    'finished'
    """
    job, runner = load(job), choose_runner(client)
    return JobStatus(redacted(job.out), stamped(_drive(runner, job, overwrite, begun=False)))


@documented
def submit(job: Location | JobFile, *, overwrite: bool = False, client: Client = None) -> None:
    """Hand a job to the cluster, and return. It goes on without this process.

    Parameters
    ----------
    job : str, path or JobFile
        A job file.
    overwrite : bool, default False
        Whether to replace stored results whose options or inputs have changed.
    $client

    Examples
    --------
    $job
    >>> dg.jobs.submit("job.toml", client=client)  # doctest: +SKIP
    """
    from distgw.runtime.cluster import Cluster
    from distgw.runtime.detached import detach

    job, runner = load(job), choose_runner(client)
    if not isinstance(runner, Cluster):
        raise ClusterError(
            "A job can be submitted only to a cluster. Name a scheduler, or use run."
        )
    if begun := bool(runner.workers()):
        runner.call_aside(begin, job)
    detach(runner, f"job-{job.name}-{uuid.uuid4().hex}", _drive, job, overwrite, begun)


def _drive(runner: Runner, job: JobFile, overwrite: bool, begun: bool) -> Facts:
    if not begun:
        runner.call(begin, job)
    driver = _Driver(job, overwrite, runner)
    driver.run()
    return driver.record


class _Driver:
    def __init__(self, job: JobFile, overwrite: bool, runner: Runner) -> None:
        self.job, self.overwrite, self.runner = job, overwrite, copy.copy(runner)
        # What steps make on their way is shared between them too, and survives a restart.
        self.runner.scratch = runner.scratch or f"{job.out}/{SCRATCH}"
        self.record = runner.call(resume, job.out)
        self.memory, self.memory_limit = Budget(), runner.memory_limit()
        self.errors: dict[str, Exception] = {}
        self.writing = threading.RLock()

    def run(self) -> None:
        try:
            with pulse(self.save), ThreadPoolExecutor(self.job.at_once, "distgw-job") as pool:
                try:
                    list(pool.map(self.run_graph, self.job.graphs.values()))
                except BaseException:  # An interrupt reaches only this thread.
                    self.runner.cancel()
                    raise
        finally:
            ending = "failed" if self.errors else "finished"
            self.record["state"] = "cancelled" if self.runner.cancelled else ending
            self.save()
        self.runner.check_cancelled()
        for error in self.errors.values():
            if not isinstance(error, DistgwError):
                raise error
        if self.errors:
            raise JobError("\n".join(f"{key}: {error}" for key, error in self.errors.items()))

    def run_graph(self, steps: list[Step]) -> None:
        """A step that fails holds back only the steps that need it."""
        results: dict[str, Result] = {}
        for step in steps:
            if self.runner.cancelled or not step.needs <= results.keys():
                continue
            try:
                results[step.name] = self.run_step(step, results)
            except Cancelled:
                self.note(step, state="cancelled")
            except Exception as error:
                self.errors[step.key] = error
                self.note(step, state="failed", error=explain(error))

    def run_step(self, step: Step, earlier: dict[str, Result]) -> Result:
        sizes = {name: result.size for name, result in earlier.items()}
        footprint = estimate_step(step, sizes, self.runner).footprint
        memory = footprint.needed()
        with self.memory.admit(
            Footprint(task=footprint.shared + footprint.task), self.memory_limit
        ):
            log.info("%s: about %s of memory", step.key, format_bytes(memory))
            self.note(step, state="running", memory=memory)
            start = time.perf_counter()
            try:
                result = step.perform(self.job.out, earlier, False, self.runner)
            except (OccupiedError, DamageError):
                if not self.overwrite:
                    raise
                result = step.perform(self.job.out, earlier, True, self.runner)
        with self.writing:  # A step that was stored already keeps the time that it took then.
            timings, made = self.record["timings"], f"{step.key} {result.fingerprint}"
            seconds = timings.setdefault(made, time.perf_counter() - start)
        source = result.url if step.ready_graph(self.runner) else None
        self.note(step, state="finished", seconds=seconds, source=source)
        return result

    def note(self, step: Step, **facts: Any) -> None:
        with self.writing:
            self.record["steps"][step.key].update(facts)
            self.save()

    def save(self) -> None:
        # A record that cannot be written must neither stop the job nor hide why it stopped.
        with self.writing, contextlib.suppress(DistgwError):
            asked_to_stop = self.runner.call_aside(
                write_record, self.job.out, numbered(self.record)
            )
            if asked_to_stop and self.record["state"] == "running":
                self.runner.cancel()
