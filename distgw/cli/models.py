"""The `generate` commands."""

from typing import Annotated, Any

import typer
from typer import Option

import distgw as dg
from distgw.cli.command import RandomSeed, command, given

app = typer.Typer(help="Generate a graph.", no_args_is_help=True)


@command(app, stores=True)
def planted(
    n_nodes: Annotated[int, Option(help="The number of nodes.")] = 10_000,
    mean_degree: float | None = None,
    mixing: Annotated[float | None, Option(help="The share of edges between communities.")] = None,
    max_degree: float | None = None,
    min_size: Annotated[int | None, Option(help="The smallest community.")] = None,
    max_size: Annotated[int | None, Option(help="The largest community.")] = None,
    random_seed: RandomSeed = 0,
    **placement: Any,
) -> Any:
    """Planted communities, with power laws of degree and community size."""
    degrees = given(mean_degree=mean_degree, mixing=mixing, max_degree=max_degree)
    sizes = given(min_size=min_size, max_size=max_size)
    return dg.generate.planted(n_nodes, **degrees, **sizes, random_seed=random_seed, **placement)
