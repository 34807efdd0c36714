"""The `generate` commands."""

from typing import Annotated, Any

import typer
from typer import Option

import distgw as dg
from distgw.cli.command import RandomSeed, command, given

app = typer.Typer(help="Generate a graph.", no_args_is_help=True)

NNodes = Annotated[int, Option(help="The number of nodes.")]
MeanDegree = Annotated[float | None, Option(help="The mean number of neighbours.")]
Dimension = Annotated[int, Option(help="The coordinates of a node.")]
RandomPoints = Annotated[int, Option(help="The number of random points in the unit cube.")]
PointsFile = Annotated[
    str | None, Option(help="Your own points: a table of each node's label, then its coordinates.")
]


@command(app, stores=True)
def planted(
    n_nodes: NNodes = 10_000,
    mean_degree: MeanDegree = None,
    mixing: Annotated[float | None, Option(help="The share of edges between communities.")] = None,
    max_degree: Annotated[float | None, Option(help="The largest expected degree.")] = None,
    degree_exponent: Annotated[float | None, Option(help="Of the degrees' power law.")] = None,
    min_size: Annotated[int | None, Option(help="The smallest community.")] = None,
    max_size: Annotated[int | None, Option(help="The largest community.")] = None,
    size_exponent: Annotated[float | None, Option(help="Of the sizes' power law.")] = None,
    random_seed: RandomSeed = 0,
    **placement: Any,
) -> Any:
    """Planted communities, with power laws of degree and community size."""
    degrees = given(mean_degree=mean_degree, max_degree=max_degree, degree_exponent=degree_exponent)
    sizes = given(min_size=min_size, max_size=max_size, size_exponent=size_exponent)
    options = degrees | sizes | given(mixing=mixing, random_seed=random_seed)
    return dg.generate.planted(n_nodes, **options, **placement)


@command(app, stores=True)
def hierarchical(
    n_nodes: NNodes = 10_000,
    branching: Annotated[
        list[int] | None, Option(help="Blocks in a block. Repeat it for each level, coarse first.")
    ] = None,
    mean_degree: MeanDegree = None,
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
    dimension: Dimension = 2,
    **placement: Any,
) -> Any:
    """A lattice that wraps around."""
    return dg.generate.torus(side, dimension=dimension, **placement)


@command(app, stores=True)
def knn(
    n_nodes: RandomPoints = 10_000,
    points: PointsFile = None,
    k: Annotated[int | None, Option(help="The neighbours that each point chooses.")] = None,
    dimension: Dimension = 2,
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
    dimension: Dimension = 2,
    random_seed: RandomSeed = 0,
    **placement: Any,
) -> Any:
    """Points joined to all within a radius."""
    options = given(radius=radius, dimension=dimension, random_seed=random_seed)
    return dg.generate.epsilon(points or n_nodes, **options, **placement)
