"""The errors that a user can cause. Each gives the value, the limit and the remedy."""

from collections.abc import Sequence
from typing import Any


class DistgwError(Exception):
    """The base of every error that a user can cause."""


class InputError(DistgwError, ValueError):
    """A file, graph or option is not what the call needs."""


class LimitError(DistgwError):
    """The job is beyond a stated limit, or beyond the memory at hand."""


class StoreError(DistgwError):
    """A store is missing, unfinished, damaged or not ours to write."""


class ClusterError(DistgwError):
    """The cluster cannot run the job as it is set up."""


def name_some(values: Sequence[Any], most: int = 5) -> str:
    """The first few values, for a message."""
    shown = ", ".join(repr(value) for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"
