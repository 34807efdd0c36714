"""The `generate` commands."""

from typing import Annotated, Any

import typer
from typer import Option

import distgw as dg
from distgw.cli.command import RandomSeed, command, given

app = typer.Typer(help="Generate a graph.", no_args_is_help=True)

RandomPoints = Annotated[int, Option(help="The number of random points in the unit cube.")]
PointsFile = Annotated[
    str | None, Option(help="Your own points: a table of each node's label, then its coordinates.")
]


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


@command(app, stores=True)
def hierarchical(
    n_nodes: Annotated[int, Option(help="The number of nodes.")] = 10_000,
    branching: Annotated[
        list[int] | None, Option(help="Blocks in a block. Repeat it for each level, coarse first.")
    ] = None,
    mean_degree: float | None = None,
    mixing: Annotated[
        list[float] | None, Option(help="The share of edges between blocks; or one a level.")
    ] = None,
    random_seed: RandomSeed = 0,
    **placement: Any,
) -> Any:
    """Communities within communities."""
    options = given(branching=branching, mean_degree=mean_degree, mixing=mixing)
    return dg.generate.hierarchical(n_nodes, **options, random_seed=random_seed, **placement)


@command(app, stores=True)
def torus(
    side: Annotated[int, Option(help="The nodes along each direction.")] = 100,
    dimension: int = 2,
    **placement: Any,
) -> Any:
    """A lattice that wraps around."""
    return dg.generate.torus(side, dimension=dimension, **placement)


@command(app, stores=True)
def knn(
    n_nodes: RandomPoints = 10_000,
    points: PointsFile = None,
    k: Annotated[int | None, Option(help="The neighbours that each point chooses.")] = None,
    dimension: int = 2,
    random_seed: RandomSeed = 0,
    **placement: Any,
) -> Any:
    """Points joined to their nearest neighbours."""
    options = given(k=k, dimension=dimension, random_seed=random_seed)
    return dg.generate.knn(points or n_nodes, **options, **placement)


@command(app, stores=True)
def epsilon(
    n_nodes: RandomPoints = 10_000,
    points: PointsFile = None,
    radius: Annotated[float | None, Option(help="The longest edge.")] = None,
    dimension: int = 2,
    random_seed: RandomSeed = 0,
    **placement: Any,
) -> Any:
    """Points joined to all within a radius."""
    options = given(radius=radius, dimension=dimension, random_seed=random_seed)
    return dg.generate.epsilon(points or n_nodes, **options, **placement)
