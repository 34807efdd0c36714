"""What a step may call, and with which options: all read off the public functions."""

import difflib
import inspect
import operator
import os
from collections.abc import Callable, Collection, Sequence
from inspect import Parameter
from typing import Any, get_args, get_origin

import distgw
from distgw.core.errors import InputError
from distgw.core.options import alternatives
from distgw.runtime.registry import added_methods

PACKAGES = ("generate", "datasets", "evaluate")
NO_STEPS = (
    "attach",
    "compile",
    "compress",
    "export",
    "jobs",
    "mmf_ensemble",
    "open",
    "spectral_wavelets",
)
"""These give no single result that can be stored."""

SET_BY_THE_JOB = ("out", "overwrite", "client")


def one_of(field: str, name: object, known: Collection[str]) -> None:
    """Refuse a name that is not `known`, with a guess at what was meant."""
    if isinstance(name, str) and name in known:
        return
    close = [each for each in known if str(name) in each]
    close = close or difflib.get_close_matches(str(name), known, n=1)
    choices = ", ".join(sorted(known)) or "none"
    advice = f"Did you mean {close[0]!r}?" if close else f"The choices here: {choices}."
    raise InputError(f"{field}: {name!r} is not known. {advice}")


def function_named(field: str, call: object) -> Callable[..., Any]:
    """The public function of this name: one of ours, or one that another package added."""
    names = [name for name in _names_in(distgw) if name[0].islower()]
    names += [f"{each}.{name}" for each in PACKAGES for name in _names_in(getattr(distgw, each))]
    ours = [name for name in names if name not in (*PACKAGES, *NO_STEPS)]
    if call in ours:
        return operator.attrgetter(str(call))(distgw)
    one_of(field, call, [*ours, *added_methods()])
    return added_methods()[str(call)]


def _names_in(module: Any) -> list[str]:
    return list(module.__all__)


def takes(function: Callable[..., Any], name: str) -> bool:
    return name in inspect.signature(function).parameters


def parameters_of(function: Callable[..., Any]) -> dict[str, Parameter]:
    """The parameters that a job file may set, the data first."""
    parameters = inspect.signature(function).parameters.values()
    return {
        p.name: p for p in parameters if p.kind != p.VAR_KEYWORD and p.name not in SET_BY_THE_JOB
    }


def accepts(annotation: Any, kind: type) -> bool:
    """Whether a parameter of this annotation takes values of this class."""
    if is_open(annotation):
        return True
    classes = [get_origin(each) or each for each in alternatives(annotation)]
    if issubclass(kind, str):  # Text is iterable, and yet it is no list of nodes.
        return str in classes
    numbers = [int] if float in classes else []
    return issubclass(kind, (*numbers, *(each for each in classes if isinstance(each, type))))


def accepts_paths(annotation: Any) -> bool:
    """Whether a parameter of this annotation takes a list of paths."""
    lists = [each for each in alternatives(annotation) if get_origin(each) is Sequence]
    return any(is_path(get_args(each)[0]) for each in lists)


def is_path(annotation: Any) -> bool:
    """Whether text is a path or URL to a parameter of this annotation."""
    return any(get_origin(each) is os.PathLike for each in alternatives(annotation))


def is_open(annotation: Any) -> bool:
    """Whether the annotation says nothing of what a parameter takes."""
    return annotation in (Any, Parameter.empty)
