"""The methods that job files can call, and the kinds of result that stores can hold."""

import dataclasses
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from distgw.core.docstrings import documented
from distgw.core.options import Options

Public = TypeVar("Public", bound=Callable[..., Any])

_plan_types: dict[Callable[..., Any], type[Options]] = {}


def method(plan_type: type[Options]) -> Callable[[Public], Public]:
    """Register a public function. Each field of its plan is one of the function's parameters."""

    def register(function: Public) -> Public:
        _plan_types[function] = plan_type
        return documented(function)

    return register


def plan_of(function: Callable[..., Any], **arguments: Any) -> Any:
    """The plan that a function builds for these arguments, with its defaults for the rest."""
    call = inspect.signature(function).bind_partial(**arguments)
    call.apply_defaults()
    plan_type: Any = _plan_types[function]
    return plan_type(*(call.arguments[field.name] for field in dataclasses.fields(plan_type)))
