"""Commands that factorize matrices."""

from typing import Annotated, Any

import typer
from typer import Argument, Option

import distgw as dg
from distgw.cli.command import RandomSeed, ReplaceFile, TableFile, command, given
from distgw.cli.inputs import stored
from distgw.cli.output import DataRows

app = typer.Typer()

CoreSize = Annotated[int | None, Option(help="Stop when this many indices are left.")]
Laplacian = Annotated[str | None, Option(help="normalized or combinatorial.")]
MatrixSource = Annotated[str, Argument(help="The store of an MMF; or a graph or a matrix.")]
Signal = Annotated[str, Option(help="A table of each node's label, then one column or several.")]
Shift = Annotated[float | None, Option(help="What to add to the diagonal.")]
Tolerance = Annotated[float | None, Option(help="The relative error to reach.")]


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
    laplacian: Laplacian = None,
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


@command(app)
def solve(
    matrix: MatrixSource,
    signal: Signal,
    shift: Shift = None,
    rtol: Tolerance = None,
    laplacian: Laplacian = None,
    out: TableFile = None,
    overwrite: ReplaceFile = False,
) -> Any:
    """Solve with a graph's Laplacian, or a symmetric matrix."""
    found = dg.solve(stored(matrix), signal, **given(shift=shift, rtol=rtol, laplacian=laplacian))
    return _written(found, out, overwrite)


@command(app)
def diffuse(
    matrix: MatrixSource,
    signal: Signal,
    time: Annotated[float | None, Option(help="How long the signal diffuses.")] = None,
    rtol: Tolerance = None,
    laplacian: Laplacian = None,
    out: TableFile = None,
    overwrite: ReplaceFile = False,
) -> Any:
    """Multiply a signal by the heat kernel."""
    found = dg.diffuse(stored(matrix), signal, **given(time=time, rtol=rtol, laplacian=laplacian))
    return _written(found, out, overwrite)


@command(app)
def logdet(
    matrix: MatrixSource,
    shift: Shift = None,
    rtol: Tolerance = None,
    laplacian: Laplacian = None,
    random_seed: RandomSeed = 0,
) -> Any:
    """Find a log-determinant, with its standard error."""
    options = given(shift=shift, rtol=rtol, laplacian=laplacian)
    found = dg.logdet(stored(matrix), **options, random_seed=random_seed)
    return {"logdet": float(found), "stderr": found.stderr}


def _written(values: Any, out: str | None, overwrite: bool) -> Any:
    table = values.reset_index().rename(columns=str)
    return dg.export(table, out, overwrite=overwrite) if out else DataRows(table)
