"""How well seed expansion recovers true communities."""

import time
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from distgw.community.local.expand import default_resistances, expand
from distgw.core import checks
from distgw.core.arrays import Array
from distgw.core.errors import InputError, option
from distgw.core.random import generator
from distgw.graph.labels import NodeSets
from distgw.io.convert import as_graph
from distgw.io.node_sets import as_communities
from distgw.runtime import Client


def expansion(
    graph: Any,
    truth: Any = None,
    *,
    methods: Sequence[str] = ("auto", "ppr", "germination"),
    n_trials: int = 200,
    n_seeds: int = 3,
    min_size: int = 8,
    random_seed: int = 0,
    client: Client = None,
    **options: Any,
) -> pd.DataFrame:
    """Score `expand` on random seeds from random true communities, a row for each method.

    The columns are the mean `f1` with its standard error, `precision`, `recall`, `size`, and the
    `seconds` that all trials took, apart from loading and estimating resistances.

    Args:
        truth: Lists of labels, each node's class, or a file of either. By default `graph.truth`.
        min_size: Smaller communities are passed over.
        options: Passed on to `expand`.
    """
    graph = as_graph(graph, client=client)
    communities = graph.truth if truth is None else as_communities(graph, truth)
    if communities is None:
        raise InputError(
            f"This graph carries no true communities. Give them with {option('truth')}."
        )
    if not methods:
        raise InputError(f"Give at least one method, such as {option('methods')}['auto'].")
    wanted, seed_sets = draw_trials(communities, n_trials, n_seeds, min_size, random_seed)
    rows = []
    for method in [methods] if isinstance(methods, str) else methods:
        if method == "germination" and options.get("resistances") is None:
            default_resistances(graph, random_seed, client)
        own = options if method == "germination" else options | {"resistances": None}
        run = partial(expand, graph, method=method, random_seed=random_seed, client=client, **own)
        run(seed_sets=seed_sets[:32])  # Or the first method would be charged for compiling.
        start = time.perf_counter()
        found = run(seed_sets=seed_sets)
        seconds = time.perf_counter() - start
        rows.append({"method": method, **score_sets(found, wanted), "seconds": seconds})
    return pd.DataFrame(rows).set_index("method")


def draw_trials(
    truth: NodeSets, n_trials: int, n_seeds: int, min_size: int, random_seed: int
) -> tuple[list[Array], list[Array]]:
    """For each trial, one of the distinct true communities, and seeds from it."""
    least = max(checks.whole("min_size", min_size), checks.whole("n_seeds", n_seeds))
    large = np.flatnonzero(np.diff(truth.positions.offsets) >= least)
    eligible = list({truth.positions.row(i).tobytes(): i for i in large.tolist()}.values())
    if not eligible:
        raise InputError(f"No true community has {least} nodes. Lower min_size or n_seeds.")
    random = generator(checks.seed(random_seed), "trials")
    wanted = [truth[i] for i in random.choice(eligible, checks.whole("n_trials", n_trials))]
    return wanted, [random.choice(members, n_seeds, replace=False) for members in wanted]


def score_sets(found: Any, wanted: Sequence[Array]) -> dict[str, float]:
    """The mean agreement of each found set with the wanted one."""
    counts = [(_n_common(a, b), len(a), len(b)) for a, b in zip(found, wanted, strict=True)]
    common, size, true_size = np.array(counts).T
    f1 = pd.Series(2 * common / (size + true_size))
    return {
        "f1": f1.mean(),
        "f1_stderr": f1.sem(),
        "precision": (common / np.maximum(size, 1)).mean(),
        "recall": (common / true_size).mean(),
        "size": size.mean(),
    }


def _n_common(ours: Array, theirs: Array) -> int:
    if np.asarray(ours).dtype == object:  # On text, `isin` is quadratic.
        return len({*ours} & {*theirs})
    return int(np.isin(ours, theirs).sum())
