"""The methods that job files can call, and the kinds of result that stores can hold.

Those of other packages are known once they are imported, or through the entry points of the group
`distgw.methods`.
"""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Mapping
from importlib.metadata import entry_points
from typing import Any, TypeVar

from distgw.core.docstrings import documented
from distgw.core.options import Options
from distgw.runtime.result import RESULT_TYPES, Result

Public = TypeVar("Public", bound=Callable[..., Any])

_added: dict[str, Callable[..., Any]] = {}


def method(plan_type: type[Options]) -> Callable[[Public], Public]:
    """Register a public function. Each field of its plan is one of the function's parameters."""

    def register(function: Public) -> Public:
        vars(function)["plan_type"] = plan_type
        if not str(function.__module__).startswith("distgw."):
            _added[function.__name__] = function
        return documented(function)

    return register


def plan_of(function: Callable[..., Any], **arguments: Any) -> Any:
    """The plan that a function builds for these arguments, with its defaults for the rest."""
    call = inspect.signature(function).bind_partial(**arguments)
    call.apply_defaults()
    plan_type = vars(function)["plan_type"]
    return plan_type(*(call.arguments[field.name] for field in dataclasses.fields(plan_type)))


def added_methods() -> Mapping[str, Callable[..., Any]]:
    """The methods of other packages, by name."""
    _import_plugins()
    return _added


def added_result_type(kind: str) -> type[Result] | None:
    _import_plugins()
    return RESULT_TYPES.get(kind)


@functools.cache
def _import_plugins() -> None:
    for entry_point in entry_points(group="distgw.methods"):
        entry_point.load()
