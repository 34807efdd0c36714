"""Pajek files. igraph's reader would abort the process on a faulty one, outside the main thread."""

import copy
import html
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from distgw.core.arrays import Array, offsets_of
from distgw.core.errors import InputError
from distgw.core.labels import as_numpy, first_distinct, numbers_if_all
from distgw.interop.network import Network
from distgw.io.content import whole_text
from distgw.io.files import File
from distgw.io.limits import check_declared_nodes
from distgw.io.text.rows import LineError, Syntax, TextRows
from distgw.tables.numerals import as_numbers

_NOT_NETWORKS = ("partition", "vector", "permutation", "cluster", "hierarchy")


class Section(NamedTuple):
    """A line such as `*Vertices 5`, and the rows below it."""

    keyword: str
    arguments: list[str]
    line: int
    rows: TextRows


def read_pajek(file: File, encoding: str | None) -> Network:
    """Nodes go by their labels if all differ, and else by their numbers."""
    text = whole_text(file, encoding)
    try:
        sections = list(_sections(text))
        n_networks = sum(section.keyword == "vertices" for section in sections)
        if n_networks != 1 or sections[0].keyword != "vertices":
            raise InputError(
                f"{file.name} holds {n_networks} networks. Save one in each file, with its "
                "*Vertices first."
            )
        sizes = [int(word[:30]) for word in sections[0].arguments[:2] if word.isdecimal()]
        if not sizes:
            raise LineError(sections[0].line, "the number of vertices is missing.")
        check_declared_nodes(file.name, sizes[0], len(text) // 2)
        nodes = _node_attributes(sections[0].rows, sizes[0])
        found = [(np.empty((0, 2), int), np.empty(0)), *(_edges(s, sizes) for s in sections[1:])]
    except LineError as error:
        raise error.within(file) from None
    ends, weights = map(np.concatenate, zip(*found, strict=True))
    labels = first_distinct([nodes["name"]] if "name" in nodes else [], np.arange(1, sizes[0] + 1))
    # Pajek writes a 1 on every edge of a graph without weights.
    edges = {} if (weights == 1).all() else {"weight": weights}
    is_directed = any(not section.keyword.startswith("edges") for section in sections[1:])
    return Network(numbers_if_all(labels), ends, edges, nodes, is_directed)


def _sections(text: bytes) -> Iterator[Section]:
    """The sections of a project's networks, without its partitions and vectors."""
    rows = TextRows(text, Syntax(" "))
    heads = np.flatnonzero(rows.text[rows.fields.starts[rows.firsts]] == ord("*"))
    is_other = False
    for head, stop in zip(heads, [*heads[1:], len(rows)], strict=False):
        first, *arguments = rows.cells(int(head), most=3)
        keyword, body = first[1:].lower().partition(":")[0], copy.copy(rows)
        body.keep(slice(head + 1, stop))
        is_other, follows_other = keyword in _NOT_NETWORKS, is_other
        if not (is_other or keyword == "network" or (follows_other and keyword == "vertices")):
            yield Section(keyword, arguments, rows.lines[head], body)


def _node_attributes(rows: TextRows, n_nodes: int) -> dict[str, pd.Series]:
    nodes, found = rows.nodes_up_to(n_nodes, rows.firsts), {}
    for column, name in enumerate(("name", "x", "y", "z"), start=1):
        texts = rows.texts(rows.firsts[rows.widths > column] + column)
        values = pd.Series(_decoded(as_numpy(texts)) if name == "name" else as_numbers(texts))
        values = values.set_axis(nodes[rows.widths > column]).dropna()
        if len(values):
            found[name] = values[~values.index.duplicated()].reindex(pd.RangeIndex(n_nodes))
    return found


def _edges(section: Section, sizes: list[int]) -> tuple[Array, Array]:
    """The ends and the weights in a section."""
    rows, n_nodes = section.rows, sizes[0]
    if section.keyword == "matrix":
        return _entries(section, n_nodes, sizes[1] if sizes[1:] else 0)
    has_relation = rows.text[rows.fields.stops[rows.firsts] - 1] == ord(":")  # As in "2: 1 3".
    rows.firsts, rows.widths = rows.firsts + has_relation, rows.widths - has_relation
    if section.keyword in ("arcslist", "edgeslist"):
        rows.keep(rows.widths > 1)
        fields = rows.all_fields()
        targets = np.delete(fields, offsets_of(rows.widths)[:-1])
        fields = np.column_stack([np.repeat(rows.firsts, rows.widths - 1), targets]).reshape(-1)
        return rows.nodes_up_to(n_nodes, fields).reshape(-1, 2), np.ones(len(targets))
    if section.keyword not in ("arcs", "edges"):
        raise LineError(section.line, f"Pajek has no section *{section.keyword[:50]}.")
    ends = rows.nodes_up_to(n_nodes, rows.select([0, 1], "a node")).reshape(-1, 2)
    weights, third = np.ones(len(rows)), np.flatnonzero(rows.widths > 2)
    texts = rows.texts(rows.firsts[third] + 2)
    values = as_numbers(texts)
    if np.isnan(values).any():  # A parameter of the drawing, such as "c Blue", may stand there.
        is_parameter = pc.match_substring_regex(texts, r"^(?i:[a-z][a-z12]?|fos|font|lphi)$")
        values = np.where(is_parameter, 1, values)
    weights[third] = values
    return ends, weights


def _entries(section: Section, n_nodes: int, n_first_mode: int) -> tuple[Array, Array]:
    """A matrix, whose columns in a network of two modes are the nodes of the second."""
    shape = (n_first_mode or n_nodes, n_nodes - n_first_mode)
    values = as_numbers(section.rows.texts(section.rows.all_fields()))
    if len(values) != shape[0] * shape[1] or shape[1] < 1:
        raise LineError(section.line, f"this matrix needs {shape[0]:,} rows of {shape[1]:,}.")
    places = np.flatnonzero(values)
    sources, targets = np.divmod(places, shape[1])
    return np.column_stack([sources, targets + n_first_mode]), values[places]


def _decoded(labels: Array) -> Array:
    """igraph writes a quote as an entity."""
    series = pd.Series(labels, dtype=object)
    return np.asarray(series.str.replace(r"&#\w{1,8};", lambda m: html.unescape(m[0]), regex=True))
