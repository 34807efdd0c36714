"""Which columns of a table of edges hold the two ends and the weight.

Conventional names decide, or else the values. What they leave open is refused.
"""

import re
from collections.abc import Callable, Sequence
from itertools import combinations
from numbers import Integral
from typing import NamedTuple, TypeAlias

import numpy as np

from distgw.core.errors import InputError, name_some, option
from distgw.tables import names as known
from distgw.tables.names import Certainty
from distgw.tables.numerals import is_number

Column: TypeAlias = int | str
WeightOption: TypeAlias = Column | bool | None
Pair: TypeAlias = tuple[int, int]

ROWS_JUDGED, COLUMNS_JUDGED = 1000, 64
CLEAR_SHARE, CLEAR_LEAD, MAX_LOOP_SHARE = 0.2, 4, 0.2
"""How much two columns share, how many times more than any others, and how often they agree."""

_NO_LABEL = re.compile(r"[-+]?\d*[.,]\d*[1-9]\d*([eE][-+]?\d+)?|\d{1,4}[-/.]\d\d?[-/.]\d+\b.*")
"""A fraction or a date."""


class Head(NamedTuple):
    """The top of a table, whether it is a text file, a Parquet file or in memory."""

    where: str
    names: Sequence[str] | None
    """An empty name belongs to the row numbers that pandas and R write."""
    width: int
    cells: Callable[[int], list[str]]
    """The first values of a column, as text."""

    def shown(self, columns: Sequence[int]) -> tuple[Column, ...]:
        return tuple(self.names[column] if self.names else column for column in columns)


class EdgeOptions(NamedTuple):
    weight: WeightOption = None
    columns: Sequence[Column] | None = None
    bipartite: bool | None = None


class EdgeColumns(NamedTuple):
    source: int
    target: int
    weight: int | None

    @property
    def used(self) -> list[int]:
        return [column for column in self if column is not None]


def edge_columns(head: Head, options: EdgeOptions) -> EdgeColumns:
    """The columns to read in a table of edges."""
    names, weight = head.names, options.weight
    named = next((i for i, name in enumerate(names or []) if known.names_weights(name)), None)
    chosen = None if weight is None or isinstance(weight, bool) else find_column(weight, head)
    usable = [i for i in range(head.width) if names is None or names[i]]
    if options.columns is None:
        ends = _find_ends(head, [i for i in usable if i not in (named, chosen)], options)
    else:
        ends = (find_column(options.columns[0], head), find_column(options.columns[1], head))
    if ends[0] == ends[1] or chosen in ends:
        raise InputError("The two ends and the weight need a column each. Positions count from 0.")
    spare = [i for i in usable if i not in ends]
    if weight is None and names is None and options.columns is None:
        _refuse_unnamed(head, ends, [i for i in spare if any(map(is_number, head.cells(i)[:20]))])
    if weight is True and named is None and len(spare) != 1:
        raise InputError(
            f"{head.where} has {len(spare)} further columns. Name one with {option('weight')}."
        )
    if chosen is None and weight is not False:
        chosen = spare[0] if weight and named is None else named
    return EdgeColumns(*ends, None if chosen in ends else chosen)


def _refuse_unnamed(head: Head, ends: Pair, numeric: Sequence[int]) -> None:
    if numeric:
        raise InputError(
            f"{head.where} has an unnamed column of numbers, which may be a weight, a time or a "
            f"sign. If the ends of edges are in the columns {ends[0]} and {ends[1]}, pass "
            f"{option('weight', numeric[0])} (its position) to use it as the weight, or "
            f"{option('weight', False)} to ignore it. If not, name them with {option('columns')}."
        )


def _find_ends(head: Head, free: list[int], options: EdgeOptions) -> Pair:
    names = head.names or []
    pairs = [pair for pair in known.named_ends(names) if {*pair[1:]} <= {*free}]
    sure = [pair[1:] for pair in pairs if pair.certainty == Certainty.SURE]
    if len(sure) == 1:
        return sure[0]
    if not pairs and known.describes_nodes(names):
        raise InputError(
            f"{head.where} has the columns {names[0]!r} and {names[1]!r}, so it describes nodes. "
            "Read it with read_node_table or, if these are the ends of edges, pass "
            f"{option('columns', (0, 1))}."
        )
    if len(free) < 2:
        raise InputError(f"{head.where} has {len(free)} column of nodes, and an edge needs two.")
    if names and len(free) > 2:
        free = [i for i in free if not known.names_values(names[i])]
    if len(free) == 2:
        return pairs[0][1:] if pairs else (free[0], free[1])
    kinds = tuple(i for i in free if names and known.names_entity(names[i]))
    has_two_kinds = len(kinds) == 2 and known.names_two_kinds(*(names[i] for i in kinds))
    if has_two_kinds and options.bipartite is not None:
        return kinds[0], kinds[1]
    likely = [pair[1:] for pair in pairs if pair.certainty == Certainty.LIKELY]
    if likely:  # Beside the ids of the ends, their names are no rival pair.
        free = [i for i in free if not known.plain(names[i]).endswith("name")]
    likely = likely or _entity_and_relative(names, free)
    found = None if sure else _ends_by_values(head, free[:COLUMNS_JUDGED], likely, options.weight)
    if found is not None:
        return found
    candidates = [*dict.fromkeys(pair[1:] for pair in pairs)]
    raise _open_ends(head, candidates, kinds if has_two_kinds else ())


def _entity_and_relative(names: Sequence[str], free: list[int]) -> list[Pair]:
    """Pairs of columns such as `user_id` and `friend_id`."""
    relatives = [i for i in free if names and known.names_relative(names[i])]
    entities = [i for i in free if names and known.names_entity(names[i]) and i not in relatives]
    return [(entity, relative) for entity in entities for relative in relatives]


def _open_ends(head: Head, candidates: Sequence[Sequence[int]], kinds: Sequence[int]) -> InputError:
    examples = " or ".join(option("columns", head.shown(pair)) for pair in candidates[:3])
    advice = f"Name them with {examples or option('columns')}."
    if kinds:
        advice += (
            f" If edges join the two kinds {head.shown(kinds)}, pass {option('bipartite', True)}."
        )
    if head.names is None:
        advice += f" Name any column of weights with {option('weight')}."
    return InputError(
        f"{head.where} has the columns {name_some(head.shown(range(head.width)), 12)}, and neither "
        f"names nor values show which two hold the ends of edges. {advice}"
    )


def _ends_by_values(
    head: Head, free: list[int], likely: list[Pair], weight: WeightOption
) -> Pair | None:
    """The pair that names suggest, or the one that shares its labels, if no other does."""
    cells = {i: head.cells(i) for i in free}
    labels = {i: set(filter(None, column)) for i, column in cells.items() if _are_labels(column)}
    shares = {
        (i, j): len(labels[i] & labels[j]) / max(len(labels[i]), len(labels[j]))
        for i, j in combinations(labels, 2)
    }
    likely = [pair for pair in dict.fromkeys(likely) if {*pair} <= {*labels}]
    if len(likely) == 1:
        rivals = [share for pair, share in shares.items() if not {*pair} & {*likely[0]}]
        return likely[0] if max(rivals, default=0) < CLEAR_SHARE else None
    if likely or not shares:
        return None
    best, first_two = max(shares, key=shares.__getitem__), (free[0], free[1])
    runner_up = max((share for pair, share in shares.items() if pair != best), default=0)
    stands_out = shares[best] > CLEAR_LEAD * runner_up
    # Counts and row numbers share small integers with ids, and with each other, by chance.
    integers = [i for i in labels if all(map(is_number, labels[i]))]
    is_chance = best[0] in integers and len(integers) > 2
    loop_share = np.mean([a == b for a, b in zip(*(cells[i] for i in best), strict=True)])
    is_clear = shares[best] >= CLEAR_SHARE and loop_share <= MAX_LOOP_SHARE
    if stands_out and is_clear and (best == first_two or not is_chance):
        return best
    has_numbers = any(is_number(cells[i][0]) for i in free[2:])
    # Lists without a header put the ends first. That holds unless the values speak against it.
    if head.names is None and first_two in shares and (weight is not None or has_numbers):
        is_odd = (free[0] in integers) != (free[1] in integers) and len(integers) > 1
        is_outdone = shares[best] > CLEAR_LEAD * shares[first_two]
        return None if is_odd or (is_outdone and (is_clear or not is_chance)) else first_two
    return best if stands_out and best == first_two and best[0] not in integers else None


def _are_labels(cells: list[str]) -> bool:
    filled = list(filter(None, cells))[:50]
    return 2 * sum(_NO_LABEL.fullmatch(cell) is not None for cell in filled) < len(filled)


def choose_attribute(names: Sequence[str], weight: WeightOption, where: str) -> str | None:
    """The edge attribute that holds the weights, if any."""
    named = next(filter(known.names_weights, names), None)
    if weight is False or (weight is None and named is None):
        return None
    if isinstance(weight, str) and names:
        return names[column_named(weight, names, len(names), where)]
    if weight is None or (weight is True and (named is not None or len(names) == 1)):
        return named or names[0]
    raise InputError(
        f"{where} has the edge attributes {names}. {option('weight', weight)} names none."
    )


def find_column(column: Column, head: Head) -> int:
    return column_named(column, head.names, head.width, head.where)


def column_named(column: Column, names: Sequence[str] | None, width: int, where: str) -> int:
    """The position of a column that is given by position, or by name in any letter case."""
    if isinstance(column, str):
        for spell in (str, known.plain):
            if names and spell(column) in map(spell, names):
                return [*map(spell, names)].index(spell(column))
    elif isinstance(column, Integral) and 0 <= column < width:
        return int(column)
    listed = f"are {name_some(names, 20)}" if names else f"are numbered 0 to {width - 1}"
    raise InputError(f"{where} has no column {column!r}. Its columns {listed}.")
