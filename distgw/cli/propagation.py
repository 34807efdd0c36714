"""The command that propagates labels."""

from typing import Annotated, Any

import typer
from typer import Option

import distgw as dg
from distgw.cli.command import GraphSource, RandomSeed, command, given
from distgw.cli.output import DataRows

app = typer.Typer()


@command(app, stores=True, view=DataRows)
def propagate(
    graph: GraphSource,
    known: Annotated[str, Option(help="A file with a node and its label on each line.")],
    method: Annotated[
        str | None, Option(help="centered, harmonic, regularized, diffusion or trees.")
    ] = None,
    kind: Annotated[str | None, Option(help="classes or values.")] = None,
    basis: Annotated[
        str | None, Option(help="Stored tree wavelets, or an MMF for a kernel.")
    ] = None,
    scale: Annotated[float | None, Option(help="How far a kernel reaches.")] = None,
    noise: Annotated[float | None, Option(help="The known labels' relative variance.")] = None,
    random_seed: RandomSeed = 0,
    **placement: Any,
) -> Any:
    """Extend known classes or values to all nodes. Without -o, print them."""
    options = given(method=method, kind=kind, scale=scale, noise=noise, random_seed=random_seed)
    return dg.propagate(
        graph, known, basis=dg.open(basis) if basis else None, **options, **placement
    )
