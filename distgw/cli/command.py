"""What all commands share: where they run, where results go, and how those are printed."""

import contextlib
import inspect
import json
from collections.abc import Callable, Iterator
from typing import Annotated, Any, NamedTuple

import typer
from typer import Argument, Option

GraphSource = Annotated[str, Argument(metavar="GRAPH", help="A graph store, or a graph file.")]
RandomSeed = Annotated[int, Option(help="Equal seeds give equal results.")]

Body = Callable[..., Any]


class Failure(NamedTuple):
    """What a command returns to have a value printed, and then to exit with an error."""

    value: Any


def command(
    app: typer.Typer, name: str | None = None, *, stores: bool = False
) -> Callable[[Body], Body]:
    """Add a command that returns what is to be printed, and give it the common options.

    One that `stores` also gets `-o` and `--overwrite`, which it receives as `**placement`.
    """

    def register(body: Body) -> Body:
        def run(**options: Any) -> None:
            as_json = options.pop("as_json")
            with _connected(*map(options.pop, ("scheduler", "scheduler_file", "threads"))):
                _show(body(**options), as_json)

        own = [p for p in inspect.signature(body).parameters.values() if p.kind != p.VAR_KEYWORD]
        extras: list[Body] = [_placement, _common] if stores else [_common]
        parameters = own + [
            p for extra in extras for p in inspect.signature(extra).parameters.values()
        ]
        keywords = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
        vars(run)["__signature__"] = inspect.Signature(keywords)
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        app.command(name or body.__name__, help=body.__doc__)(run)
        return body

    return register


def given(**options: Any) -> dict[str, Any]:
    """The options that the user set, so that the library's defaults hold for the rest."""
    return {name: value for name, value in options.items() if value is not None}


def _placement(
    out: Annotated[str | None, Option("--out", "-o", help="A Zarr store for the result.")] = None,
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


def _show(value: Any, as_json: bool) -> None:
    """Print a result's summary, a table, or a dictionary."""
    if value is None:
        return
    if isinstance(value, Failure):
        _show(value.value, as_json)
        raise typer.Exit(1)
    if hasattr(value, "to_json"):
        table = value.reset_index() if any(value.index.names) else value
        if as_json:
            typer.echo(table.to_json(orient="records", double_precision=15))
        else:
            typer.echo(table.to_string(index=False, float_format="{:.4g}".format))
    elif isinstance(value, dict):
        lines = (f"{name}: {item}" for name, item in value.items())
        typer.echo(json.dumps(value) if as_json else "\n".join(lines))
    elif as_json:
        typer.echo(json.dumps({"kind": type(value).__name__, **value.summary, "store": value.url}))
    else:
        typer.echo(value)
