"""A job's record in its output folder: how anyone learns how it stands, or asks it to stop."""

import html
import os
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from distgw.core.docstrings import documented
from distgw.core.errors import StoreError
from distgw.core.urls import absolute, redacted
from distgw.core.version import __version__
from distgw.jobs.jobfile import JobFile, load
from distgw.jobs.steps import store_of
from distgw.runtime import Client, Facts, Location, choose_runner
from distgw.storage.access import is_store, read_status
from distgw.storage.durable import SILENCE_SECONDS, is_alive, is_outdated, stamped, state_of
from distgw.storage.tree import ZarrTree

RECORD, CANCEL, SCRATCH = "_job", "_cancel", "_scratch"


@dataclass(frozen=True, repr=False)
class JobStatus:
    """A job's state: running, finished, failed, cancelled, or dead if it has fallen silent."""

    url: str
    summary: Facts

    @property
    def state(self) -> str:
        return str(self.summary["state"])

    def to_frame(self) -> pd.DataFrame:
        """A row for each step."""
        frame = pd.DataFrame.from_dict(self.summary["steps"], orient="index").rename_axis("step")
        return frame.reindex(columns=["call", "state", "progress", "seconds", "error"])

    def __repr__(self) -> str:
        frame = self.to_frame()
        errors = [f"{step}: {error}" for step, error in frame.pop("error").dropna().items()]
        table = frame.reset_index().to_string(index=False, na_rep="", float_format="{:.1f}".format)
        return "\n".join([self._headline(), table, *errors])

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(self._headline())}</p>{self.to_frame().to_html(na_rep='')}"

    def _headline(self) -> str:
        when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(self.summary["heartbeat"]))
        advice = " Run it again to resume." if self.state in ("dead", "cancelled") else ""
        return f"{self.url}: {self.state}, last heard from at {when}.{advice}"


@documented
def status(job: Location | JobFile, *, client: Client = None) -> JobStatus:
    """Find out how a job stands.

    Parameters
    ----------
    job : str, path or JobFile
        A job file, its output folder, or any single store.
    $client

    Returns
    -------
    JobStatus
        The job's `state`, and each step's in `to_frame()`.

    Examples
    --------
    $job
    >>> _ = dg.jobs.run("job.toml")
    >>> dg.jobs.status("results").state
    'finished'
    """
    out = output_of(job)
    return JobStatus(redacted(out), choose_runner(client).call_aside(_read, out))


@documented
def cancel(job: Location | JobFile, *, client: Client = None) -> None:
    """Ask a running job to stop, which it does within seconds. Its finished parts are kept.

    Parameters
    ----------
    job : str, path or JobFile
        A job file, or its output folder.
    $client

    Examples
    --------
    $job
    >>> dg.jobs.cancel("job.toml")  # doctest: +SKIP
    """
    choose_runner(client).call_aside(_mark_cancelled, output_of(job))


def output_of(job: Location | JobFile) -> str:
    if isinstance(job, JobFile) or os.fspath(job).endswith(".toml"):
        return load(job).out
    return absolute(job)


def begin(job: JobFile) -> None:
    """Record that a job starts, unless a different one is at work in its folder."""
    tree = ZarrTree(job.out)
    if is_store(job.out):
        raise StoreError(f"{tree.name} is a single store. Give the job a folder of its own.")
    last = tree.document(RECORD)
    if last and is_alive(last) and last["digest"] != job.digest:
        raise StoreError(
            f"A different job is writing to {tree.name}. Choose another out, or cancel that job. "
            f"If it was killed, wait {SILENCE_SECONDS} seconds."
        )
    steps = {s.key: {"call": s.call, "options": s.shown, "state": "waiting"} for s in job.steps}
    timings = last["timings"] if last else {}
    facts = {"name": job.name, "digest": job.digest, "version": __version__, "state": "running"}
    tree.delete(CANCEL)
    tree.write_document(RECORD, stamped(facts | {"steps": steps, "timings": timings}))


def read_record(out: str, expected: bool = False) -> Facts | None:
    return ZarrTree(out).document(RECORD, expected=expected)


def resume(out: str) -> Facts:
    """The record that `begin` wrote, as another process finds it."""
    record = read_record(out, expected=True)
    if record is None:
        raise StoreError(
            f"The workers do not share {redacted(out)}. Use a folder that all of them mount, or an "
            "object store."
        )
    return record | {"state": "running"}


def write_record(out: str, record: Facts) -> bool:
    """Returns whether the job has been asked to stop."""
    tree = ZarrTree(out)
    stored = tree.document(RECORD)  # Workers that cannot see the folder must not make one.
    if stored is not None and not is_outdated(record, stored):
        tree.write_document(RECORD, stamped(record))
    return CANCEL in tree.children()


def _read(out: str) -> Facts:
    record = read_record(out) or _record_of_store(out)
    state = state_of(record)
    for key, step in record["steps"].items():
        if step["state"] == "running":
            step["state"] = state
        if step["state"] not in ("waiting", "finished"):
            step.setdefault("progress", _progress(read_status(store_of(out, key)) or {}))
    return record | {"state": state}


def _record_of_store(url: str) -> Facts:
    found = read_status(url)
    if found is None:
        raise StoreError(
            f"No job has started at {redacted(url)}. Check the path. A job that was submitted to "
            "a cluster without workers starts when the first one joins."
        )
    step = {**found, "call": found.get("kind"), "progress": _progress(found)}
    return {"state": found["state"], "heartbeat": found["heartbeat"], "steps": {"store": step}}


def _progress(found: Mapping[str, Any]) -> str:
    return "{round}: {done} of {parts}".format_map(found) if "round" in found else ""


def _mark_cancelled(out: str) -> None:
    record = read_record(out)
    if record is None or record["state"] != "running":
        raise StoreError(f"No job file is running at {redacted(out)}.")
    ZarrTree(out).write_document(CANCEL, {})
