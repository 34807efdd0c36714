"""Which columns of a table of edges hold the two nodes and the weight."""

import re
from collections.abc import Sequence
from numbers import Integral
from typing import NamedTuple, TypeAlias

from distgw.core.errors import InputError, option

Column: TypeAlias = int | str
WeightOption: TypeAlias = Column | bool | None

_SOURCES = r"source|src|from|start|origin|sender|tail|parent|ego|citing|follower"
_TARGETS = (
    r"target|tgt|dst|dest|destination|to|end|receiver|recipient|head|child|alter|cited|followee"
)
_THINGS = r"node|vertex|id|gene|protein|user|author|actor|interactor|character|name|item|v|n"
_NOUNS = r"page|link|url|person|friend|paper|movie|drug|disease|word|product|customer"
_SUFFIX = r"(node|vertex)?(id|name|label)?"
_FIRST = re.compile(rf"(node|id)?({_SOURCES}){_SUFFIX}|({_THINGS})(id)?[1a](id)?")
_SECOND = re.compile(rf"(node|id)?({_TARGETS}){_SUFFIX}|({_THINGS})(id)?[2b](id)?")
_NODE = re.compile(rf"(node|vertex|seed|member)s?{_SUFFIX}|ids?")
_CLASS = re.compile(r"(community|cluster|class|group|(seed)?set|label|truth|gt|part)(id)?")
_WEIGHT = re.compile(r"(edge)?weights?")


class EdgeColumns(NamedTuple):
    source: int
    target: int
    weight: int | None


def named_ends(names: Sequence[str]) -> tuple[int, int] | None:
    """The columns whose names are usual ones for an edge's two ends."""
    source, target = _matching(_FIRST, names), _matching(_SECOND, names)
    if source is not None and target is not None:
        return source, target
    first_two = " ".join(map(_plain, names[:2]))
    return (0, 1) if re.fullmatch(r"(?P<thing>[a-z]{3,})1 (?P=thing)2", first_two) else None


def names_direction(names: Sequence[str]) -> bool:
    """Whether the names are such as "from" and "to", which unlike "v1" and "v2" are no labels."""
    return any(re.match(rf"(node|id)?({_SOURCES})", _plain(name)) for name in names)


def names_things(name: str) -> bool:
    """Whether this is a common noun for what a node or an end is, such as "user" or "page"."""
    return bool(re.fullmatch(rf"({_THINGS}|{_NOUNS}|{_TARGETS}){_SUFFIX}", _plain(name)))


def names_nodes(name: str) -> bool:
    """Whether this is a usual name for a column of node labels."""
    return _NODE.fullmatch(_plain(name)) is not None


def names_classes(name: str) -> bool:
    """Whether this is a usual name for the column that says which set a node is in."""
    return _CLASS.fullmatch(_plain(name)) is not None


def describes_nodes(names: Sequence[str]) -> bool:
    """Whether these names, such as "Id" and "Label", head a table of nodes and not of edges."""
    return len(names) > 1 and names_nodes(names[0]) and names_classes(names[1])


def choose_columns(
    names: Sequence[str] | None,
    width: int,
    columns: Sequence[Column] | None,
    weight: WeightOption,
    where: str,
) -> EdgeColumns:
    """The columns to read, in a table of `width` columns that has `names` or none."""
    # An empty name belongs to the row numbers that pandas and R write.
    usable = [i for i in range(width) if names is None or names[i]]
    named = _matching(_WEIGHT, names or [])
    unclaimed = [i for i in usable if i != named]
    if columns is not None:
        if isinstance(columns, str) or len(columns) != 2:
            raise InputError(f"columns must name the two node columns, not {columns!r}.")
        source, target = (find_column(column, names, width, where) for column in columns)
        if source == target:
            raise InputError(f"columns must name two different columns, not {columns!r}.")
    elif names and (ends := named_ends(names)):
        source, target = ends
    elif names and describes_nodes(names):
        raise InputError(
            f"{where} has the columns {names[0]!r} and {names[1]!r}, so it describes nodes. Read "
            "it with read_node_table or, if these are the ends of edges, pass "
            f"{option('columns', (0, 1))}."
        )
    elif len(unclaimed) >= 2:
        source, target = unclaimed[:2]
    else:
        raise InputError(f"{where} has {len(unclaimed)} column of nodes, and an edge needs two.")
    spare = [i for i in usable if i not in (source, target)]
    if weight is False:
        return EdgeColumns(source, target, None)
    if weight is None and names is None and spare and columns is None:
        raise InputError(
            f"{where} has an unnamed third column, which may be a weight, a time or a sign. Pass "
            f"{option('weight', 2)} (its position) to use it as the weight, or "
            f"{option('weight', False)} to ignore it."
        )
    if weight is None or (weight is True and named is not None):
        return EdgeColumns(source, target, named)
    if weight is True and len(spare) != 1:
        raise InputError(
            f"{where} has {len(spare)} further columns. Name one with {option('weight')}."
        )
    chosen = spare[0] if weight is True else find_column(weight, names, width, where)
    if chosen in (source, target):
        raise InputError(f"{option('weight', weight)} names a node column. Positions count from 0.")
    return EdgeColumns(source, target, chosen)


def choose_attribute(names: Sequence[str], weight: WeightOption, where: str) -> str | None:
    """The edge attribute that holds the weights, if any."""
    named = _matching(_WEIGHT, names)
    if weight is False or (weight is None and named is None):
        return None
    if isinstance(weight, str) and names:
        return names[find_column(weight, names, len(names), where)]
    if weight is None or (weight is True and (named is not None or len(names) == 1)):
        return names[named or 0]
    raise InputError(
        f"{where} has the edge attributes {names}. {option('weight', weight)} names none."
    )


def find_column(column: Column, names: Sequence[str] | None, width: int, where: str) -> int:
    """The position of a column that is given by position, or by name in any letter case."""
    if isinstance(column, str):
        for spell in (str, _plain):
            if names and spell(column) in map(spell, names):
                return [*map(spell, names)].index(spell(column))
    elif isinstance(column, Integral) and 0 <= column < width:
        return int(column)
    known = f"are {', '.join(map(repr, names))}" if names else f"are numbered 0 to {width - 1}"
    raise InputError(f"{where} has no column {column!r}. Its columns {known}.")


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _matching(pattern: re.Pattern[str], names: Sequence[str]) -> int | None:
    return next((i for i, name in enumerate(names) if pattern.fullmatch(_plain(name))), None)
