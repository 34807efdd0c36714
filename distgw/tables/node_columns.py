"""Which column of a table by node holds the nodes, and which their classes."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from distgw.core.arrays import Array
from distgw.core.errors import InputError, name_some, option
from distgw.tables import names as known
from distgw.tables.columns import COLUMNS_JUDGED, ROWS_JUDGED

MIN_LABELS_BEYOND_CHANCE = 10


def node_column(
    where: str,
    names: Sequence[str],
    candidates: Sequence[int],
    find: Callable[[int, int | None], Array],
    n_nodes: int | None,
) -> int:
    """The column that says which node each row is about.

    `find(column, n_rows)` gives the positions of a column's first values as nodes, or -1. `n_nodes`
    is None for text labels, which no column holds by chance.
    """
    named = [i for i, name in enumerate(names) if known.names_nodes(name)]
    for i in named:
        if known.plain(names[i]).startswith(("node", "vertex")):
            return i
    others = [
        i for i in candidates if not (known.names_values(names[i]) or known.names_classes(names[i]))
    ]
    heads = {i: find(i, ROWS_JUDGED) for i in [*named, *others[:COLUMNS_JUDGED], 0]}
    scores = {i: len(np.unique(found[found >= 0])) for i, found in heads.items()}
    usual = max([*named, 0], key=scores.__getitem__)
    is_unnamed = not names[usual]
    rivals = [
        i
        for i in heads
        if i != usual
        and names[i]
        and (scores[i] >= scores[usual] or (is_unnamed and scores[i] >= MIN_LABELS_BEYOND_CHANCE))
        and not np.array_equal(heads[i], heads[usual])
        and _names_each_once(heads[i])
        and _names_each_once(find(i, None))
    ]
    if not rivals or sum(map(bool, names)) < 2 or (n_nodes is None and scores[usual]):
        return usual
    best = max(rivals, key=scores.__getitem__)
    is_partial = len(find(usual, None)) != n_nodes
    counts_rows = is_unnamed and (np.diff(heads[usual]) == 1).all()
    is_id = known.names_entity(names[best]) or (is_partial and best == 1)
    if scores[best] > scores[usual] or (counts_rows and is_id):
        return best
    if is_partial and not is_unnamed:
        return usual
    raise InputError(
        f"{where} has labels of the graph both in {names[usual] or 'its index'!r} and in "
        f"{names[best]!r}. Name the right column 'node', or choose it with read_node_table(graph, "
        f"table, {option('node', names[best])})."
    )


def _names_each_once(positions: Array) -> bool:
    found = positions[positions >= 0]
    return 2 * len(found) > len(positions) and pd.Index(found).is_unique


def class_column(table: pd.DataFrame, where: str) -> pd.Series:
    """The column of a table by node that holds each node's class."""
    # GML calls a node's own name its "label": a column that hardly repeats holds no classes.
    repeating = [name for name in table if table[name].nunique() < 0.9 * len(table)] or list(table)
    found = [name for name in repeating if known.names_classes(str(name))] or repeating
    if len(found) != 1:
        raise InputError(
            f"{where} has {len(found)} columns that may hold the classes ({name_some(found)}). "
            "Choose one with read_node_table(graph, table)[name]."
        )
    return table[found[0]]
