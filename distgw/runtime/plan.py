"""Plans: what a call will compute, as an object that can be checked, estimated and run."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, ClassVar, Generic, TypeVar, cast, get_args

import numpy as np

from distgw.core.digest import digest_array
from distgw.core.options import Options
from distgw.core.urls import Location
from distgw.runtime.choose import Client, choose_runner
from distgw.runtime.memory import Footprint, Size
from distgw.runtime.result import Result
from distgw.runtime.run import Run, carry_out
from distgw.runtime.runner import Threads
from distgw.storage.store import as_stored, is_array

R = TypeVar("R", bound=Result)

TEXT_CHUNKS_BYTES = 64 << 20
"""The chunks of text that are being encoded and written at one time."""


class Plan(Options, ABC, Generic[R]):
    """The checked options of one method. A subclass of `Plan[Trees]` makes a `Trees`.

    Building a plan reads no data. Its inputs, such as the graph, are passed to `run` by name, and
    `size`, `identity` and `rounds` receive them under the same names.
    """

    revision: ClassVar[int] = 1
    """Raise this when the method's arrays change, so that older stores are not taken for new."""

    is_local: ClassVar[bool] = False
    """Whether the work stays in the calling process unless there is a store to write."""

    @abstractmethod
    def footprint(self, size: Size) -> Footprint:
        """The memory and the storage that inputs of this size take."""

    @abstractmethod
    def rounds(self, run: Run, *args: Any, **inputs: Any) -> Mapping[str, Any]:
        """Carry out the rounds, and return the result's summary."""

    def dependencies(self, size: Size) -> Mapping[str, "Plan[Any]"]:
        """By name, the plans of inputs that are made from the graph unless the user gives them."""
        return {}

    def size(self, *args: Any, **inputs: Any) -> Size:
        """The size of the inputs: by default that of the first result among them."""
        return next((each.size for each in inputs.values() if isinstance(each, Result)), Size(0))

    def result_size(self, size: Size) -> Size:
        """The size of the result, for estimating the plans that use it before it exists."""
        return size

    def identity(self, *args: Any, **inputs: Any) -> Mapping[str, Any]:
        """All that decides the result, as JSON values, arrays and other results."""
        return vars(self) | inputs

    def make(self, dependency: str, graph: Result, client: Client) -> Any:
        """The result of one of the `dependencies`."""
        return self.dependencies(graph.size)[dependency].run(client=client, graph=graph)

    def run(
        self,
        out: Location | None = None,
        overwrite: bool = False,
        client: Client = None,
        **inputs: Any,
    ) -> R:
        """Compute the result, or what is missing of it at `out`."""
        runner = Threads() if self.is_local and out is None else choose_runner(client)
        result_type, results = self.result_type(), list[Result]()
        named = {
            "kind": result_type.__name__,
            "plan": type(self).__name__,
            "revision": self.revision,
        }
        own = _described(self.identity(**inputs), results)
        identity = as_stored({f"own {k}" if k in named else k: v for k, v in own.items()} | named)
        footprint = with_labels(self.footprint(self.size(**inputs)), results)
        stores, rounds = [each.store for each in results], partial(self.rounds, **inputs)
        found = carry_out(
            identity,
            result_type.all_dimensions(),
            stores,
            rounds,
            footprint,
            out,
            overwrite,
            runner,
        )
        return result_type.for_user(*found)

    @classmethod
    def result_type(cls) -> type[R]:
        return cast(type[R], get_args(cast(Any, cls).__orig_bases__[0])[0])


def with_labels(footprint: Footprint, inputs: Iterable[Result]) -> Footprint:
    """A result carries a copy of its input's text labels, which one task holds while it copies."""
    labels = max((each.summary.get("label_bytes", 0) for each in inputs), default=0)
    copying = 2 * labels + min(2 * labels, TEXT_CHUNKS_BYTES)
    return footprint._replace(task=max(footprint.task, copying), result=footprint.result + labels)


def _described(value: Any, results: list[Result]) -> Any:
    """A value as JSON, with fingerprints in place of data. Its results are added to the list."""
    if isinstance(value, Result):
        results.append(value)
        return value.fingerprint
    if isinstance(value, np.ndarray):
        return f"{value.dtype.name}{list(value.shape)} {digest_array(value)}"
    if is_array(value):
        return f"object[{len(value)}] {digest_array(value)}"
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Mapping):
        return {name: _described(item, results) for name, item in value.items()}
    return (
        [_described(item, results) for item in value] if isinstance(value, list | tuple) else value
    )
