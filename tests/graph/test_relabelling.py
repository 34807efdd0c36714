"""Under any labels, and with rows in any order, each value stays on its node.

Every call is made on the nodes 0 to n - 1 with bare arrays, and again with other labels and
shuffled tables. The nodes keep their order, so that random draws agree and results must be equal.
"""

import inspect
from typing import get_args

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr

import distgw as dg
from distgw.graph.types import NodeSetsLike

N = 36
EDGES = np.array(nx.convert_node_labels_to_integers(nx.grid_2d_graph(6, 6)).edges)
RANDOM = np.random.default_rng(0)
SIGNAL = RANDOM.normal(size=N) + 9 * np.isin(np.arange(N), [7, 8, 13, 14])
POPULATION = RANDOM.integers(500, 900, N).astype(float)
CASES = RANDOM.poisson(POPULATION * (0.01 + 0.04 * (SIGNAL > 5))).astype(float)
CLASSES, OTHERS = np.arange(N) // 12, np.arange(N) % 6 // 3
POINTS = RANDOM.random((N, 2))


class Plain:
    """The reference, whose labels are positions."""

    labels, graph = range(N), EDGES

    def values(self, array):
        return array

    def by_node(self, found):
        """What a call returned for each node, in the reference's order."""
        return np.asarray(found)

    def at(self, *nodes):
        return [self.labels[node] for node in nodes]

    def table(self, result):
        """A result's table, with positions in place of labels."""
        table = result if isinstance(result, pd.DataFrame) else result.to_frame()
        places = {str(label): place for place, label in enumerate(self.labels)}
        keys = [key for key in ("node", "source", "target") if key in table]
        return table.assign(**{key: table[key].astype(str).map(places) for key in keys})


class TheirOrder(Plain):
    """A NetworkX graph beside bare arrays."""

    def __init__(self, labels):
        self.labels, self.graph = labels, nx.Graph()
        self.graph.add_nodes_from(labels)
        self.graph.add_edges_from(self.at(*edge) for edge in RANDOM.permutation(EDGES))


class Shuffled(TheirOrder):
    """Values in some container that carries their labels."""

    def __init__(self, labels, container):
        super().__init__(labels)
        self.container, self.order = container, RANDOM.permutation(N)

    def values(self, array):
        index = pd.Index(self.at(*self.order), tupleize_cols=False)
        return self.container(pd.DataFrame(array[self.order], index).add_prefix("x"))

    def by_node(self, found):
        if isinstance(found, dict):
            found = pd.Series(found.values(), pd.Index(found, tupleize_cols=False))
        if isinstance(found, pd.Series | pd.DataFrame):
            rows = found.index.map(str).get_indexer([*map(str, self.labels)])
            return found.to_numpy()[rows]
        return np.asarray(found)


def with_node_column(table):
    return (
        table.reset_index(names="node").iloc[:, ::-1]
        if table.shape[1] == 1
        else table.reset_index(names="node")
    )


def as_dictionary(table):
    return dict(zip(table.index, table.squeeze("columns").to_numpy().tolist(), strict=True))


PERMUTED, TEXT = RANDOM.permutation(N).tolist(), [f"n{i * 7 % N}" for i in range(N)]
TUPLES = [(i // 6 + 7, i % 6 + 7) for i in range(N)]
VARIANTS = {
    "arrays, permuted integers": TheirOrder(PERMUTED),
    "arrays, tuples": TheirOrder(TUPLES),
    "series, permuted integers": Shuffled(PERMUTED, lambda table: table.squeeze("columns")),
    "node column, permuted integers": Shuffled(PERMUTED, with_node_column),
    "dictionary, tuples": Shuffled(TUPLES, as_dictionary),
    "polars, text": Shuffled(TEXT, lambda table: pl.from_pandas(with_node_column(table))),
    "xarray, text": Shuffled(TEXT, lambda table: xr.DataArray(table.squeeze("columns"))),
}


def bases(x):
    return dg.tree_wavelets(x.graph, n_trees=2)


def known(x):
    return x.values(np.where(np.arange(N) % 5 == 0, SIGNAL, np.nan))


def points_by_position(x):
    graph = dg.as_graph(x.graph, coordinates=x.values(POINTS))
    return graph.coordinates[graph.positions(x.labels)]


TESTED_APART = ("read_graph", "read_node_table", "series_graph", "least_typical")
CALLS = {
    "as_graph": points_by_position,
    "detect": lambda x: x.table(dg.detect(bases(x), x.values(SIGNAL), sigma=1, n_draws=39))["node"],
    "detect counts": lambda x: x.table(
        dg.detect(x.graph, x.values(CASES), population=x.values(POPULATION), n_draws=39)
    )["node"],
    "detection_power": lambda x: dg.detection_power(bases(x), [x.at(7, 8)], n_trials=20).to_frame(),
    "denoise": lambda x: x.by_node(dg.denoise(x.graph, x.values(SIGNAL))),
    "compress": lambda x: dg.compress(bases(x), x.values(SIGNAL), n_coefficients=4).to_frame()[
        "coefficient"
    ],
    "transform": lambda x: bases(x)[0].transform(x.values(SIGNAL)),
    "spectral_wavelets": lambda x: dg.spectral_wavelets(x.graph).transform(x.values(SIGNAL)),
    "mmf": lambda x: dg.mmf(x.graph, guide=x.values(POINTS)).transform(x.values(SIGNAL)),
    "solve": lambda x: x.by_node(dg.solve(x.graph, x.values(SIGNAL), shift=1)),
    "diffuse": lambda x: x.by_node(dg.diffuse(x.graph, x.values(SIGNAL))),
    "propagate": lambda x: x.table(dg.propagate(x.graph, known(x))),
    "expand": lambda x: x.table(dg.expand(x.graph, [x.at(0, 1), x.at(20)])),
    "currents": lambda x: x.table(dg.currents(x.graph, x.labels[0], x.at(30, 35))),
    "distances": lambda x: x.table(dg.distances(x.graph, x.labels[3], x.at(30, 35))),
    "subgraph": lambda x: x.table(dg.subgraph(x.graph, x.at(7, 1, 0, 6))),
    "partition": lambda x: x.table(dg.partition(x.graph, 3)),
    "communities": lambda x: x.table(dg.communities(x.graph)),
    "embed": lambda x: dg.embed(x.graph, n_epochs=1).distance(x.labels[2], x.at(4, 9)),
    "modularity": lambda x: dg.evaluate.modularity(x.graph, x.values(CLASSES)),
    "conductance": lambda x: dg.evaluate.conductance(x.graph, x.values(CLASSES)),
    "scores": lambda x: [
        *dg.evaluate.scores(x.graph, x.values(CLASSES), x.values(OTHERS)).values()
    ],
    "ari": lambda x: dg.evaluate.ari(dg.partition(x.graph, 3), x.values(CLASSES)),
    "nmi": lambda x: dg.evaluate.nmi(x.values(CLASSES), dg.partition(x.graph, 3)),
    "f1": lambda x: dg.evaluate.f1(dg.partition(x.graph, 3), x.values(CLASSES)),
    "expansion": lambda x: dg.evaluate.expansion(x.graph, x.values(CLASSES), n_trials=2).filter(
        like="f1"
    ),
}


@pytest.mark.parametrize("name", CALLS)
def test_each_value_stays_on_its_node(name):
    expected = np.asarray(CALLS[name](Plain()), float)
    assert expected.size and not np.isnan(expected).all()
    for variant, inputs in VARIANTS.items():
        found = np.asarray(CALLS[name](inputs), float)
        np.testing.assert_allclose(found.reshape(expected.shape), expected, 1e-6, err_msg=variant)


def test_every_function_that_takes_values_by_node_is_called():
    by_node = {pd.Series, get_args(NodeSetsLike)[-1]}
    for module in (dg, dg.evaluate):
        for name, function in inspect.getmembers(module, inspect.isfunction):
            types = [each.annotation for each in inspect.signature(function).parameters.values()]
            if any(by_node & {*get_args(each)} for each in types):
                assert name in {*CALLS, *TESTED_APART}
