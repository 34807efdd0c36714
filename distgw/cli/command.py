"""What all commands share: their common options, where they run, and where results go."""

import contextlib
import inspect
import re
from collections.abc import Callable, Iterator
from typing import Annotated, Any

import typer
from typer import Argument, Option

import distgw as dg
from distgw.cli.output import show
from distgw.core.errors import InputError
from distgw.core.urls import absolute, lies_within

GraphSource = Annotated[str, Argument(metavar="GRAPH", help="A graph store, or a graph file.")]
RandomSeed = Annotated[int, Option(help="Equal seeds give equal results.")]
NTrees = Annotated[int | None, Option(help="How many trees to draw.")]
NTrials = Annotated[int | None, Option(help="How many trials to run.")]
TableFile = Annotated[str | None, Option("--out", "-o", help="A .csv or .parquet file to write.")]
ReplaceFile = Annotated[bool, Option("--overwrite", help="Replace that file.")]

Body = Callable[..., Any]

FILE_ENDING = re.compile(r"\.(csv|tsv|parquet|graphml|cmty\.txt)(\.(gz|bz2|xz))?$", re.IGNORECASE)


def command(
    app: typer.Typer, name: str | None = None, *, stores: bool = False, view: Body | None = None
) -> Callable[[Body], Body]:
    """Add a command that returns what is to be printed, and give it the common options.

    One that `stores` also gets `-o` and `--overwrite`, which it receives as `**placement`.
    Without `-o`, the `view` of its result is printed in place of the summary.
    """

    def register(body: Body) -> Body:
        def run(*, as_json: bool, **options: Any) -> None:
            with _connected(*map(options.pop, ("scheduler", "scheduler_file", "threads"))):
                show(_placed(body, options, view) if stores else body(**options), as_json)

        sources: list[Body] = [body, _placement, _common] if stores else [body, _common]
        parameters = [
            parameter.replace(kind=parameter.KEYWORD_ONLY)
            for source in sources
            for parameter in inspect.signature(source).parameters.values()
            if parameter.kind != parameter.VAR_KEYWORD
        ]
        vars(run)["__signature__"] = inspect.Signature(parameters)
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        sentence = str(body.__doc__).partition(".")[0] + "."
        app.command(name or body.__name__, help=body.__doc__, short_help=sentence)(run)
        return body

    return register


def given(**options: Any) -> dict[str, Any]:
    """The options that the user set, so that the library's defaults hold for the rest."""
    return {name: value for name, value in options.items() if value is not None}


def _placed(body: Body, options: dict[str, Any], view: Body | None) -> Any:
    """Run a command whose `-o` is a store, a file or nothing, and return what is to be printed."""
    out = options["out"]
    if out is None:
        return view(body(**options)) if view else body(**options)
    if not (ending := FILE_ENDING.search(out)):
        return body(**options)
    inputs = options | {"out": None}
    words = [word for each in inputs.values() for word in (each if type(each) is list else [each])]
    paths = [absolute(word) for word in words if isinstance(word, str) and word]
    if any(lies_within(absolute(out), path) and lies_within(path, absolute(out)) for path in paths):
        raise InputError("-o names an input of this command. Give another name.")
    result = body(**inputs)
    needs_graph = ending[1].lower() == "graphml" and not isinstance(result, dg.Graph)
    carrier = options.get("graph") if needs_graph else None
    dg.export(result, out, graph=carrier, overwrite=options["overwrite"])
    return result if hasattr(result, "summary") else None


def _placement(
    out: Annotated[
        str | None,
        Option("--out", "-o", help="A Zarr store for the result, or a .csv or .parquet file."),
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a different result.")] = False,
) -> None:
    """Only the signature is used."""


def _common(
    scheduler: Annotated[str | None, Option(help="A Dask scheduler's address.")] = None,
    scheduler_file: Annotated[str | None, Option(help="A Dask scheduler's file.")] = None,
    threads: Annotated[int | None, Option(min=1, help="Threads of a local run.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON, for programs.")] = False,
) -> None:
    """Only the signature is used."""


@contextlib.contextmanager
def _connected(address: str | None, file: str | None, threads: int | None) -> Iterator[None]:
    import dask

    if not (address or file or threads):
        address = dask.config.get("scheduler-address", None)
    if not (address or file):
        with dask.config.set(given(num_workers=threads)):
            yield
        return
    from distgw.runtime.connect import connect

    with connect(address, file):
        yield
