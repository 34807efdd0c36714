"""Commands that grow communities from seeds."""

from typing import Annotated, Any

import typer
from typer import Option

import distgw as dg
from distgw.cli.command import GraphSource, NTrials, RandomSeed, command, given
from distgw.cli.inputs import stored
from distgw.cli.output import DataRows
from distgw.core.errors import InputError

app = typer.Typer()

Teleport = Annotated[float | None, Option(help="PageRank's chance of returning to the seeds.")]
Tolerance = Annotated[float | None, Option(help="PageRank's largest residual over degree.")]
MaxSize = Annotated[int | None, Option(help="Growth stops at this many nodes.")]


@command(app, stores=True, view=DataRows)
def expand(
    graph: GraphSource,
    seeds: Annotated[str | None, Option(help="A file with a set of seeds on each line.")] = None,
    every_node: Annotated[bool, Option("--every-node", help="Expand from each node.")] = False,
    method: Annotated[str | None, Option(help="auto, germination or ppr.")] = None,
    teleport: Teleport = None,
    tolerance: Tolerance = None,
    min_size: Annotated[int | None, Option(help="Grow to at least this many nodes.")] = None,
    max_size: MaxSize = None,
    nested: Annotated[bool, Option("--nested", help="Give nested alternatives too.")] = False,
    resistances: Annotated[str | None, Option(help="A store of the graph's resistances.")] = None,
    hierarchy: Annotated[
        str | None, Option(help="auto, always, never, or a store of the graph's communities.")
    ] = None,
    random_seed: RandomSeed = 0,
    **placement: Any,
) -> Any:
    """Grow a community from each set of seeds. Without -o, print the members."""
    if every_node == (seeds is not None):
        raise InputError("Give either --seeds FILE or --every-node.")
    options = given(method=method, teleport=teleport, tolerance=tolerance)
    options |= given(min_size=min_size, max_size=max_size, nested=nested)
    options |= given(resistances=resistances and dg.open(resistances), hierarchy=stored(hierarchy))
    found = dg.expand(graph, seeds, **options, random_seed=random_seed, **placement)
    return found.alternatives_frame() if nested and not placement["out"] else found


@command(app)
def evaluate(
    graph: GraphSource,
    truth: Annotated[
        str | None, Option(help="A file with a community, or a node and its class, on each line.")
    ] = None,
    method: Annotated[list[str] | None, Option(help="A method to score. May be repeated.")] = None,
    n_trials: NTrials = None,
    n_seeds: Annotated[int | None, Option(help="The seeds in each trial.")] = None,
    min_size: Annotated[int | None, Option(help="Pass over smaller communities.")] = None,
    teleport: Teleport = None,
    tolerance: Tolerance = None,
    max_size: MaxSize = None,
    random_seed: RandomSeed = 0,
) -> Any:
    """Score seed expansion against true communities."""
    trials = given(methods=method, n_trials=n_trials, n_seeds=n_seeds, min_size=min_size)
    options = given(teleport=teleport, tolerance=tolerance, max_size=max_size)
    return dg.evaluate.expansion(graph, truth, **trials, **options, random_seed=random_seed)
