"""What a step may call, and with which options: all read off the public functions."""

import difflib
import inspect
import operator
from collections.abc import Callable, Collection
from inspect import Parameter
from typing import Any

import pydantic

import distgw
from distgw.core.errors import InputError
from distgw.core.urls import redacted

PACKAGES = ("generate", "datasets", "evaluate")
NO_STEPS = ("attach", "compress", "export", "jobs", "mmf_ensemble", "open", "spectral_wavelets")
"""These give no single result that can be stored."""

SET_BY_THE_JOB = ("out", "overwrite", "client")
PASSES_OPTIONS_TO = {"evaluate.expansion": "expand"}


def one_of(field: str, name: object, known: Collection[str]) -> None:
    """Refuse a name that is not `known`, with a guess at what was meant."""
    if isinstance(name, str) and name in known:
        return
    close = [each for each in known if str(name) in each]
    close = close or difflib.get_close_matches(str(name), known, n=1)
    choices = ", ".join(sorted(known)) or "none"
    advice = f"Did you mean {close[0]!r}?" if close else f"The choices here: {choices}."
    raise InputError(f"{field}: {name!r} is not known. {advice}")


def calls() -> list[str]:
    names = [name for name in _names_in(distgw) if name[0].islower()]
    inner = [f"{each}.{name}" for each in PACKAGES for name in _names_in(getattr(distgw, each))]
    return [name for name in names + inner if name not in (*PACKAGES, *NO_STEPS)]


def _names_in(module: Any) -> list[str]:
    return list(module.__all__)


def function_of(call: str) -> Callable[..., Any]:
    return operator.attrgetter(call)(distgw)


def takes(call: str, name: str) -> bool:
    return name in inspect.signature(function_of(call)).parameters


def options_of(call: str) -> dict[str, Parameter]:
    """The parameters that a job file may set, the data first."""
    parameters = inspect.signature(function_of(call)).parameters.values()
    own = {p.name: p for p in parameters if p.kind != p.VAR_KEYWORD}
    passed_on = options_of(PASSES_OPTIONS_TO[call]) if call in PASSES_OPTIONS_TO else {}
    further = {name: p for name, p in passed_on.items() if p.kind == p.KEYWORD_ONLY}
    found = own | {name: p for name, p in further.items() if name not in own}
    return {name: p for name, p in found.items() if name not in SET_BY_THE_JOB}


def check_type(field: str, parameter: Parameter, value: Any) -> None:
    config = pydantic.ConfigDict(arbitrary_types_allowed=True)
    try:
        pydantic.TypeAdapter(parameter.annotation, config=config).validate_python(value)
    except pydantic.ValidationError as error:
        problem = error.errors()[0]
        if problem["type"] == "is_instance_of":
            raise InputError(f'{field} takes an earlier step, as in "@name".') from None
        raise InputError(f"{field}: {problem['msg']}, not {redacted(repr(value))}.") from None


def names_a_file(parameter: Parameter, text: str) -> bool:
    """Whether this text is a path or URL. Where any data is taken, a bare word is a choice."""
    if parameter.annotation is Any:
        return "." in text or "/" in text
    return "PathLike" in str(parameter.annotation)
