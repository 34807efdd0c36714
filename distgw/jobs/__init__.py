"""Job files: whole studies that run on threads or on a cluster, and resume."""

from distgw.jobs.checkup import doctor
from distgw.jobs.driver import run, submit
from distgw.jobs.jobfile import load
from distgw.jobs.page import report
from distgw.jobs.record import cancel, status
from distgw.jobs.rehearsal import plan

__all__ = ["cancel", "doctor", "load", "plan", "report", "run", "status", "submit"]
