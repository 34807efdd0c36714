"""Plans: what a call will compute, as an object that can be checked, estimated and run."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar, Generic, TypeVar, cast, get_args

from distgw.core.options import Options
from distgw.core.urls import Location
from distgw.runtime.choose import Client, choose_runner
from distgw.runtime.memory import Footprint, Size
from distgw.runtime.result import Result
from distgw.runtime.run import Run, run_job
from distgw.runtime.runner import Threads

R = TypeVar("R", bound=Result)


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
        identity = {"revision": self.revision, **self.identity(**inputs)}
        footprint = self.footprint(self.size(**inputs))
        rounds = partial(self.rounds, **inputs)
        return run_job(self.result_type(), identity, rounds, footprint, out, overwrite, runner)

    @classmethod
    def result_type(cls) -> type[R]:
        return cast(type[R], get_args(cast(Any, cls).__orig_bases__[0])[0])
