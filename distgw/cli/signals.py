"""Commands about wavelets and signals."""

import contextlib
from typing import Annotated, Any

import typer
from typer import Argument, Option

import distgw as dg
from distgw.cli.command import (
    GraphSource,
    NTrees,
    NTrials,
    RandomSeed,
    ReplaceFile,
    TableFile,
    command,
    given,
)
from distgw.cli.inputs import opened
from distgw.cli.output import DataRows

app = typer.Typer()

BasesSource = Annotated[
    str, Argument(metavar="BASES", help="A store of wavelets or an MMF; or a graph, to build them.")
]
Signal = Annotated[str, Option(help="A table of each node's label, then one reading or several.")]
Method = Annotated[str | None, Option(help="scan, wavelet, max or mean.")]
Level = Annotated[float | None, Option(help="The chance of a false alarm.")]
Alternative = Annotated[str | None, Option(help="two-sided, greater or less.")]
PerNode = Annotated[str | None, Option(help="A number, or a table of one for each node.")]


@command(app, stores=True)
def wavelets(
    graph: GraphSource,
    n_trees: NTrees = None,
    tree: Annotated[
        str, Option(help="uniform, bfs, maximum, agglomerative, or your tree's file or store.")
    ] = "uniform",
    random_seed: RandomSeed = 0,
    **placement: Any,
) -> Any:
    """Build wavelet bases on spanning trees, or on random dendrograms."""
    options = given(n_trees=n_trees, random_seed=random_seed) | placement
    if tree == "agglomerative":
        return dg.dendrogram_wavelets(graph, **options)
    named = tree in ("uniform", "bfs", "maximum")
    return dg.tree_wavelets(graph, tree=tree if named else opened(tree), **options)


@command(app, stores=True, view=lambda found: found.signals)
def detect(
    bases: BasesSource,
    signal: Signal,
    method: Method = None,
    sigma: PerNode = None,
    baseline: PerNode = None,
    level: Level = None,
    alternative: Alternative = None,
    null: Annotated[str | None, Option(help="gaussian or permutation.")] = None,
    max_regions: Annotated[int | None, Option(help="The most regions to report.")] = None,
    n_draws: Annotated[int | None, Option(help="The size of the simulated null.")] = None,
    random_seed: RandomSeed = 0,
    **placement: Any,
) -> Any:
    """Test readings for a shifted region. Without -o, print each signal's verdict and nodes."""
    test = given(method=method, level=level, alternative=alternative, null=null, n_draws=n_draws)
    noise = given(sigma=_number_or_file(sigma), baseline=_number_or_file(baseline))
    options = test | noise | given(max_regions=max_regions, random_seed=random_seed)
    return dg.detect(opened(bases), signal, **options, **placement)


@command(app)
def power(
    bases: BasesSource,
    region: Annotated[str, Option(help="A file with the nodes of a region on each line.")],
    power: Annotated[float | None, Option(help="The chance of detection to reach.")] = None,
    level: Level = None,
    method: Method = None,
    alternative: Alternative = None,
    known: Annotated[bool, Option(help="Tell the test the baseline and noise level.")] = False,
    n_trials: NTrials = None,
    random_seed: RandomSeed = 0,
) -> Any:
    """Find how strong a signal on a region must be, to be detected."""
    test = given(method=method, level=level, alternative=alternative, known=known)
    trials = given(power=power, n_trials=n_trials, random_seed=random_seed)
    found = dg.detection_power(opened(bases), region, **test, **trials)
    return {"strength": found.strength, "stderr": found.stderr, "bound": found.bound}


@command(app)
def denoise(
    bases: BasesSource,
    signal: Signal,
    sigma: Annotated[float | None, Option(help="The noise's standard deviation.")] = None,
    threshold: Annotated[float | None, Option(help="In units of sigma.")] = None,
    method: Annotated[str | None, Option(help="wiener, hard or soft.")] = None,
    out: TableFile = None,
    overwrite: ReplaceFile = False,
) -> Any:
    """Remove the noise from readings, and fill their gaps."""
    options = given(sigma=sigma, threshold=threshold, method=method)
    table = dg.denoise(opened(bases), signal, **options).reset_index().rename(columns=str)
    return dg.export(table, out, overwrite=overwrite) if out else DataRows(table)


@command(app)
def compress(
    bases: BasesSource,
    signal: Signal,
    n_coefficients: Annotated[int | None, Option(help="How many to keep of each signal.")] = None,
    out: TableFile = None,
    overwrite: ReplaceFile = False,
) -> Any:
    """Keep the largest coefficients. Print the basis chosen and the error; -o gets the table."""
    found = dg.compress(opened(bases), signal, n_coefficients=n_coefficients)
    if out:
        dg.export(found, out, overwrite=overwrite)
    return {"basis": found.which, "n_coefficients": len(found.rows), "error": found.error}


def _number_or_file(text: str | None) -> float | str | None:
    with contextlib.suppress(ValueError):
        return None if text is None else float(text)
    return text
