"""One random graph, in every format and layout, gives that graph or a refusal that shows a way."""

import os
from functools import partial
from pathlib import Path

import dask.dataframe as dd
import duckdb
import fsspec
import igraph
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.io
import scipy.sparse

import distgw as dg

N_CASES = int(os.environ.get("DISTGW_CASES", 60))
SYLLABLES = ["Kalo", "Mire", "Tusa", "Bena", "Dovi", "Ruxe"]
LABELS = [
    lambda i: i,
    lambda i: i + 1,
    lambda i: 1000 + 37 * i,
    lambda i: 1234567890123456789 + i,
    lambda i: f"n{i}",
    lambda i: f"#tag{i}",
    lambda i: "".join(SYLLABLES[int(d)] for d in np.base_repr(i, 6)),
    lambda i: f"St. {i}, Zoë",
]
END_NAMES = [
    ("source", "target"),
    ("From", "To"),
    ("u", "v"),
    ("node_1", "node_2"),
    ("start_station_id", "end_station_id"),
    ("here", "there"),
    ("home team", "away team"),
]
EXTRAS = {
    "ride": lambda rng, n: [f"R{i}X" for i in range(n)],
    "row": lambda rng, n: np.arange(n),
    "kind": lambda rng, n: rng.choice(["classic", "electric"], n),
    "stars": lambda rng, n: rng.integers(1, 6, n),
    "price": lambda rng, n: rng.random(n).round(3) + 0.0005,
    "opened": lambda rng, n: [f"2024-01-{day:02}" for day in rng.integers(1, 29, n)],
    "epoch": lambda rng, n: rng.integers(10**9, 2 * 10**9, n),
}


def random_graph(rng):
    n_nodes = int(rng.choice([6, 15, 40]))
    peer = nx.connected_watts_strogatz_graph(n_nodes, 4, 0.6, seed=int(rng.integers(1000)))
    label = LABELS[rng.integers(len(LABELS))]
    peer = nx.relabel_nodes(
        peer, dict(zip(peer, map(label, rng.permutation(n_nodes).tolist()), strict=True))
    )
    if rng.random() < 0.5:
        nx.set_edge_attributes(
            peer, {e: int(rng.integers(1, 40)) / 4 + 0.125 for e in peer.edges}, "weight"
        )
    return peer


def assert_same(graph, peer):
    assert nx.utils.graphs_equal(graph.to_networkx(), peer)


def saved(write, name, **options):
    def save(table, folder):
        write(table, folder / name, **options)
        return folder / name

    return save


def to_zstd(table, path):
    with fsspec.open(path, "wb", compression="zstd") as stream:
        stream.write(table.to_csv(index=False).encode())


TABLE_FORMS = {
    "csv": saved(pd.DataFrame.to_csv, "a.csv", index=False),
    "csv with row numbers": saved(pd.DataFrame.to_csv, "a.csv.gz"),
    "tsv": saved(pd.DataFrame.to_csv, "a.tsv", sep="\t", index=False, encoding="utf-16"),
    "semicolons": saved(pd.DataFrame.to_csv, "a.csv", sep=";", decimal=",", index=False),
    "blanks": saved(pd.DataFrame.to_csv, "a.txt", sep=" ", index=False),
    "no header": saved(pd.DataFrame.to_csv, "a.csv", index=False, header=False),
    "zstd": saved(to_zstd, "a.csv.zst"),
    "xlsx": saved(pd.DataFrame.to_excel, "a.xlsx", index=False),
    "parquet": saved(pd.DataFrame.to_parquet, "a.parquet"),
    "indexed parquet": saved(lambda t, path: t.set_index(t.columns[0]).to_parquet(path), "a.pq"),
    "pandas": lambda table, _: table,
    "indexed pandas": lambda table, _: table.set_index(table.columns[0]),
    "rows": lambda table, _: table.astype(object).to_numpy().tolist(),
    "dask": lambda table, _: dd.from_pandas(table, npartitions=2),
    "arrow": lambda table, _: pa.Table.from_pandas(table),
    "polars": lambda table, _: pl.from_pandas(table),
    "duckdb": lambda table, _: duckdb.connect(config={"threads": 1}).from_arrow(pa.table(table)),
}


def followed(make_source, settings):
    """What a user gets who passes each option that a refusal names."""
    options = {}
    while True:
        source = make_source()
        try:
            return (dg.read_graph if isinstance(source, Path) else dg.as_graph)(
                source, **options
            ), options
        except dg.DistgwError as error:
            named = [name for name in settings if f"{name}=" in str(error) and name not in options]
            if not named:
                raise
            options |= {name: settings[name] for name in named}


@pytest.mark.parametrize("form", TABLE_FORMS)
def test_tables_with_extra_columns_in_any_order(tmp_path, form):
    n_read = 0
    for case in range(N_CASES // 5):
        rng = np.random.default_rng([case, len(form)])
        peer, ends = random_graph(rng), END_NAMES[rng.integers(len(END_NAMES))]
        if form == "xlsx" and max(map(len, map(str, peer))) > 15:
            continue
        table = nx.to_pandas_edgelist(peer, *ends).sample(frac=1, random_state=case)
        for name in rng.choice([*EXTRAS], rng.integers(4), replace=False):
            table[str(name)] = EXTRAS[name](rng, len(table))
        table = table.iloc[:, rng.permutation(table.shape[1])].reset_index(drop=True)
        settings = {"columns": ends, "header": True, "comments": False, "decimal": ","}
        if form in ("no header", "rows"):
            weight = "weight" in table and table.columns.get_loc("weight")
            columns = tuple(map(table.columns.get_loc, ends))
            settings |= {"columns": columns, "weight": weight, "header": False}
        graph, options = followed(partial(TABLE_FORMS[form], table, tmp_path), settings)
        n_read += not options
        assert nx.utils.graphs_equal(graph.to_networkx(), peer), (options, table.head())
    assert n_read


def to_dimacs(peer, path):
    rows = [f"a {u + 1} {v + 1} {w}" for u, v, w in peer.edges(data="weight", default="")]
    path.write_text("\n".join(["c a graph", f"p sp {len(peer)} {len(rows)}", *rows]))


def to_metis(peer, path):
    weighted = nx.is_weighted(peer)
    rows = [
        " ".join(f"{v + 1} {about.get('weight', '')}" for v, about in peer[u].items())
        for u in range(len(peer))
    ]
    path.write_text("\n".join([f"{len(peer)} {peer.size()} {int(weighted)}", *rows]))


def to_sif(peer, path):
    path.write_text("\n".join("\t".join(map(str, [u, "pp", *peer[u]])) for u in peer))


def sparse(peer):
    return nx.to_scipy_sparse_array(peer, range(len(peer)))


LABELLED_FILES = {
    "a.gml": nx.write_gml,
    "a.graphml": nx.write_graphml,
    "a.gexf": nx.write_gexf,
    "a.xml": nx.write_gexf,
    "a.net": nx.write_pajek,
    "matrix.csv": lambda peer, path: nx.to_pandas_adjacency(peer).to_csv(path),
}
NUMBERED_FILES = {
    "a.gr": to_dimacs,
    "a.graph": to_metis,
    "a.mtx": lambda peer, path: scipy.io.mmwrite(
        path, sparse(peer), field=None if nx.is_weighted(peer) else "pattern"
    ),
    "a.npz": lambda peer, path: scipy.sparse.save_npz(path, sparse(peer)),
    "a.mat": lambda peer, path: scipy.io.savemat(path, {"A": sparse(peer)}),
    "dense.txt": lambda peer, path: np.savetxt(path, sparse(peer).toarray()),
}


@pytest.mark.parametrize("case", range(N_CASES // 6))
def test_every_other_format(tmp_path, case):
    peer = random_graph(np.random.default_rng(case))
    numbered, labels = nx.convert_node_labels_to_integers(peer), list(peer)
    for name, write in LABELLED_FILES.items():
        write(peer, tmp_path / name)
        assert_same(dg.read_graph(tmp_path / name), peer)
    for name, write in NUMBERED_FILES.items():
        write(numbered, tmp_path / name)
        assert_same(dg.read_graph(tmp_path / name, nodes=labels), peer)
    assert_same(dg.as_graph(sparse(numbered), nodes=labels), peer)
    for source in (peer, igraph.Graph.from_networkx(peer), nx.to_pandas_adjacency(peer)):
        assert_same(dg.as_graph(source), peer)
    plain = nx.Graph(list(peer.edges))
    assert_same(dg.as_graph(np.array(plain.edges).T), plain)
    if not str(labels[0]).startswith("#"):
        to_sif(plain, tmp_path / "a.sif")
        assert_same(dg.read_graph(tmp_path / "a.sif"), plain)
