"""Runs plans on threads or on a Dask cluster. These names are all that a method needs."""

from distgw.core.urls import Location
from distgw.runtime.choose import Client, choose_runner
from distgw.runtime.memory import Footprint, Size
from distgw.runtime.plan import Plan
from distgw.runtime.registry import method, plan_of
from distgw.runtime.result import Result
from distgw.runtime.run import Run, held
from distgw.storage.store import Facts, Part, Store

__all__ = [
    "Client",
    "Facts",
    "Footprint",
    "Location",
    "Part",
    "Plan",
    "Result",
    "Run",
    "Size",
    "Store",
    "choose_runner",
    "held",
    "method",
    "plan_of",
]
