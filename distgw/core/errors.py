"""The errors that a user can cause. Each gives the value, the limit and the remedy."""

import threading
from collections.abc import Sequence
from typing import Any


class DistgwError(Exception):
    """The base of every error that a user can cause."""


class InputError(DistgwError, ValueError):
    """A file, graph or option is not what the call needs."""


class LimitError(DistgwError):
    """The call is beyond a stated limit, or beyond the memory at hand."""


class StoreError(DistgwError):
    """A store is missing, unfinished, damaged or not ours to write."""


class ClusterError(DistgwError):
    """The cluster cannot run the call as it is set up."""


def name_some(values: Sequence[Any], most: int = 5) -> str:
    """The first few values, for a message."""
    shown = ", ".join(repr(value) for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


class Spelling(threading.local):
    """How messages spell options. Set on the class, it holds for every thread of the process."""

    as_flags = False


spelling = Spelling()


def option(name: str, value: object = "") -> str:
    """An option as the user would type it: `weight=2` in Python, and `--weight 2` in a shell."""
    if not spelling.as_flags:
        return f"{name}={'' if value == '' else repr(value)}"
    flag = name.replace("_", "-")
    if isinstance(value, bool):
        # `weight` also takes a column, so it is not an on-off flag.
        negated = "--weight false" if name == "weight" else f"--no-{flag}"
        return f"--{flag}" if value else negated
    return f"--{flag} {','.join(map(str, value)) if isinstance(value, tuple) else value}".strip()
