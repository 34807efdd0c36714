"""Commands that factorize matrices."""

from typing import Annotated, Any

import typer
from typer import Argument, Option

import distgw as dg
from distgw.cli.command import RandomSeed, command, given

app = typer.Typer()

CoreSize = Annotated[int | None, Option(help="Stop when this many indices are left.")]


@command(app, stores=True)
def mmf(
    matrix: Annotated[
        str, Argument(help="A graph store or file, or a matrix in .mtx, .npz, .npy or Zarr.")
    ],
    core_size: CoreSize = None,
    max_error: Annotated[float | None, Option(help="Stop before this relative error.")] = None,
    k: Annotated[int | None, Option("--k", "-k", help="The indices in a rotation.")] = None,
    n_drop: Annotated[int | None, Option(help="How many of them retire.")] = None,
    drop: Annotated[str | None, Option(help="Which retire: loss, frequency or detail.")] = None,
    laplacian: Annotated[str | None, Option(help="normalized or combinatorial.")] = None,
    guide: Annotated[str | None, Option(help="resistance, tree or hyperbolic.")] = None,
    partition: Annotated[str | None, Option(help="A partition's store: the first blocks.")] = None,
    random_seed: RandomSeed = 0,
    **placement: Any,
) -> Any:
    """Factorize a graph's Laplacian, or a symmetric matrix."""
    stopping = given(core_size=core_size, max_error=max_error)
    options = given(k=k, n_drop=n_drop, drop=drop, laplacian=laplacian, guide=guide)
    blocks = dg.open(partition) if partition else None
    return dg.mmf(
        matrix, **stopping, **options, partition=blocks, random_seed=random_seed, **placement
    )


@command(app, stores=True)
def treelets(
    covariance: Annotated[str, Argument(help="A matrix in .mtx, .npz, .npy or Zarr.")],
    core_size: CoreSize = None,
    share: Annotated[float | None, Option(help="The share of variables paired in a stage.")] = None,
    **placement: Any,
) -> Any:
    """Build treelets from a covariance matrix."""
    return dg.treelets(covariance, **given(core_size=core_size, share=share), **placement)
