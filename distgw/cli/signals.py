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
Null = Annotated[str | None, Option(help="permutation or gaussian.")]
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


def _findings(found: "dg.Detection") -> Any:
    """A row for each signal. Regions that have counts or times get a row each."""
    if not (found.summary["counts"] or "window" in found.summary):
        return found.signals
    signals = found.signals[["signal", "detected", "p_value"]]
    regions = found.regions.rename(columns={"p_value": "region_p_value"}).convert_dtypes()
    return signals.merge(regions, "left", "signal")


@command(app, stores=True, view=_findings)
def detect(
    bases: BasesSource,
    signal: Signal,
    method: Method = None,
    sigma: PerNode = None,
    baseline: PerNode = None,
    population: Annotated[
        str | None, Option(help="Sizes or expected counts, for a Poisson scan of cases.")
    ] = None,
    trials: Annotated[str | None, Option(help="Numbers of trials, for a binomial scan.")] = None,
    window: Annotated[
        int | None, Option(help="Take the columns as times. An event lasts at most this many.")
    ] = None,
    ongoing: Annotated[bool, Option(help="Only intervals that reach the last time.")] = False,
    level: Level = None,
    alternative: Alternative = None,
    null: Null = None,
    max_regions: Annotated[int | None, Option(help="The most regions to report.")] = None,
    n_draws: Annotated[int | None, Option(help="The size of the simulated null.")] = None,
    random_seed: RandomSeed = 0,
    **placement: Any,
) -> Any:
    """Test readings or counts for an unusual region. Without -o, print what was found."""
    test = given(method=method, level=level, alternative=alternative, null=null, n_draws=n_draws)
    noise = {"sigma": sigma, "baseline": baseline, "population": population, "trials": trials}
    options = test | given(**{name: _number_or_file(text) for name, text in noise.items()})
    options |= given(window=window, ongoing=ongoing, max_regions=max_regions)
    return dg.detect(opened(bases), signal, random_seed=random_seed, **options, **placement)


@command(app)
def power(
    bases: BasesSource,
    region: Annotated[str, Option(help="A file with the nodes of a region on each line.")],
    power: Annotated[float | None, Option(help="The chance of detection to reach.")] = None,
    level: Level = None,
    method: Method = None,
    alternative: Alternative = None,
    known: Annotated[bool, Option(help="Tell the test the baseline and noise level.")] = False,
    null: Null = None,
    n_trials: NTrials = None,
    random_seed: RandomSeed = 0,
) -> Any:
    """Find how strong a signal on a region must be, to be detected."""
    test = given(method=method, level=level, alternative=alternative, known=known, null=null)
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
        return None if text is None else int(text) if text.isdecimal() else float(text)
    return text
