"""The conventional names of columns. Letter case and punctuation never matter."""

import re
from collections import defaultdict
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

_ENTITIES = (
    "gene|protein|user|author|actor|character|person|item|movie|paper|product|customer|drug|disease"
)
_NODES = f"node|vertex|id|name|interactor|v|n|{_ENTITIES}"
_FILLER = re.compile("(node|vertex)?(id|name|label)?")
_SURE_ROLES = (
    "source|src|from|origin|sender|ego|citing|follower|bait",
    "target|tgt|dst|destination|dest|to|receiver|recipient|alter|cited|followee|prey",
)
_LIKELY_PAIRS = ("u v", "i j", "a b", "row col", "head tail", "parent child", "page link")
_RELATIVES = re.compile(
    "|".join([*_SURE_ROLES, "friend|follow|neighbou?r|parent|child|contact|partner"])
)
_VALUES = re.compile(
    r"(edge)?(weight|score|rating|count|value|cost|length|distance|duration|amount|sign|rank|age"
    r"|time|timestamp|date|year|lat|latitude|lon|lng|longitude|x|y|z)s?\d?"
)
_NODE = re.compile(r"(node|vertex|seed|member)s?(id|name|label)?|ids?")
_CLASS = re.compile(r"(community|cluster|class|group|(seed)?set|label|truth|gt|part|query)(id)?")
_TIMES = re.compile("time|date|datetime|timestamp|t|hour|day|week|month|year|step|period")


class Certainty(IntEnum):
    """How surely a pair of names marks the ends of edges."""

    POSSIBLE = 0
    """A pair such as `start` and `end`, or `city1` and `city2`, which other things come in too."""
    LIKELY = 1
    """A pair such as `u` and `v`, or `start_station_id` and `end_station_id`."""
    SURE = 2
    """A pair such as `from` and `to`, or `gene1` and `gene2`."""


class NamedEnds(NamedTuple):
    certainty: Certainty
    source: int
    target: int


def plain(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name).casefold())


def named_ends(names: Sequence[str]) -> list[NamedEnds]:
    """The pairs of columns that are named as the two ends of an edge may be, the surest first."""
    words = [plain(name) for name in names]
    sides: dict[tuple[str, str], list[list[int]]] = defaultdict(lambda: [[], []])
    for column in sorted(range(len(words)), key=lambda i: _wordiness(words[i])):
        if not names_values(names[column]):
            for family, side, stem in _roles(words[column]):
                sides[family, stem][side].append(column)
    found = [
        NamedEnds(_certainty(family, stem, words[sources[0]]), sources[0], targets[0])
        for (family, stem), (sources, targets) in sides.items()
        if sources and targets
    ]
    return sorted(found, key=lambda ends: -ends.certainty)


def _roles(word: str) -> list[tuple[str, int, str]]:
    """Each way to read a name as a family of pairs, a side, and the stem that both sides share."""
    families = {"role": _SURE_ROLES, "span": ("start", "end")}
    families |= {pair: tuple(pair.split()) for pair in _LIKELY_PAIRS}  # type: ignore[misc]
    roles = []
    for family, sides in families.items():
        for side, role in enumerate(sides):
            for pattern in (f"(?:{role})(.*)", f"(.+?)(?:{role})"):
                if found := re.fullmatch(pattern, word):
                    roles.append((family, side, "" if _FILLER.fullmatch(found[1]) else found[1]))
    if not word.isdigit() and (found := re.fullmatch("(.*?)(?:id)?([12ab])(?:id)?", word)):
        roles.append(("count", int(found[2] in "2b"), found[1]))
    return [role for role in roles if role[0] not in _LIKELY_PAIRS or not role[2]]


def _wordiness(word: str) -> tuple[bool, bool]:
    """Of several names for one end, an id is taken before a name, and `source` before `from`."""
    return word.endswith(("name", "label")), not word.startswith(("source", "target"))


def _certainty(family: str, stem: str, word: str) -> Certainty:
    if (family, stem) == ("role", "") or (family == "count" and re.fullmatch(_NODES, stem)):
        return Certainty.SURE
    is_likely = family in _LIKELY_PAIRS or re.search("(id|node|vertex)$", word)
    return Certainty.LIKELY if is_likely else Certainty.POSSIBLE


def names_two_kinds(first: str, second: str) -> bool:
    """Whether two columns are named as ids of different things, as `userId` and `movieId` are."""
    return (
        all(names_entity(name) and not _RELATIVES.match(plain(name)) for name in (first, second))
        and plain(first) not in plain(second)
        and plain(second) not in plain(first)
        and not named_ends([first, second])
    )


def names_entity(name: str) -> bool:
    """Whether this names the id of some kind of thing."""
    is_id = re.search(r"(?i:[\W_](id|key))$|[a-z](Id|ID)$", name)
    return bool(is_id or re.fullmatch(f"({_ENTITIES})(id|name)?", plain(name)))


def names_relative(name: str) -> bool:
    """Whether this names the other end of an edge, as `friend` does."""
    return _RELATIVES.fullmatch(plain(name).removesuffix("id")) is not None


def names_weights(name: str) -> bool:
    return re.fullmatch("(edge)?weights?", plain(name)) is not None


def names_values(name: str) -> bool:
    """Whether this names a quantity, as `rating` and `start_time` do."""
    *others, last = re.split(r"[\W_]+", name.strip())
    return _VALUES.fullmatch(plain(last)) is not None and not (others and len(last) == 1)


def names_nodes(name: str) -> bool:
    return _NODE.fullmatch(plain(name)) is not None


def names_classes(name: str) -> bool:
    return _CLASS.fullmatch(plain(name)) is not None


def names_times(name: object) -> bool:
    # In capitals, a short word is likelier a ticker or a sensor.
    return _TIMES.fullmatch(str(name).casefold()) is not None and name not in ("T", "DAY")


def describes_nodes(names: Sequence[str]) -> bool:
    """Whether these names, such as `Id` and `Label`, head a table of nodes and not of edges."""
    return len(names) > 1 and names_nodes(names[0]) and names_classes(names[1])
