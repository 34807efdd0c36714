"""Job files: whole studies that run on threads or on a cluster, and resume."""

from distgw.jobs.compile import compile
from distgw.jobs.doctor import doctor
from distgw.jobs.driver import run, submit
from distgw.jobs.dry_run import plan
from distgw.jobs.jobfile import load
from distgw.jobs.record import cancel, status
from distgw.jobs.report import report
from distgw.jobs.scratch import scratch

__all__ = [
    "cancel",
    "compile",
    "doctor",
    "load",
    "plan",
    "report",
    "run",
    "scratch",
    "status",
    "submit",
]
