"""The elements and attributes of an XML or GML document, as arrays that point into its bytes."""

import html
import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distgw.core.arrays import Array, frozen
from distgw.core.compiled import helper, kernel
from distgw.core.labels import has_any
from distgw.graph.dictionary import Spans, TextDictionary
from distgw.io.limits import check_attributes, check_nesting

LESS, GREATER, SLASH, BANG, QUESTION, EQUALS, COLON, QUOTE, APOSTROPHE = b"<>/!?=:\"'"
OPEN, CLOSE, HASH, DASH, BLANK, NEWLINE, RETURN = b"[]#- \n\r"
TEXT = ""
"""The name under which the text of an XML element without children is one of its attributes."""

_ESCAPES = re.compile(
    r"&#(x[\da-fA-F]{1,5}|\d{1,6});|&\w{2,8};|<!\[CDATA\[(.*?)]]>|<!--.*?-->", re.S
)


class Scan(NamedTuple):
    elements: Array
    """Rows for the parent, or -1, and for where the name starts and stops."""
    attributes: Array
    """Rows for the owner, and for where the name and the value start and stop."""
    depth: int
    fault: int
    """Where the document stops making sense, or -1."""


class Markup:
    """A scanned document in UTF-8. Elements go by their number, in the order of the document."""

    def __init__(self, name: str, text: bytes, is_xml: bool) -> None:
        self.name, self.text, self.data = name, text, frozen(np.frombuffer(text, np.uint8))
        # An attribute takes three bytes at least. Only the pages that are written take memory.
        dtype, most = np.int32 if len(text) < 2**31 else np.int64, len(text) // 3 + 2
        n_elements = np.count_nonzero(self.data == (LESS if is_xml else OPEN))
        tables = np.empty((3, n_elements), dtype), np.empty((5, most), dtype)
        scan = (_scan_xml if is_xml else _scan_gml)(self.data, *tables)
        self._has_escapes = b"&" in text or (is_xml and b"!" in text)
        check_nesting(name, scan.depth)
        self.fault, self._elements, self._attributes = scan.fault, scan.elements, scan.attributes
        self.parents, self._owners = scan.elements[0], scan.attributes[0]
        self._tags, self._tag_codes = self._coded(*scan.elements[1:])
        self._keys, self._key_codes = self._coded(*scan.attributes[1:3])

    def tag(self, element: int) -> str:
        return self._tags[self._tag_codes[element]]

    def line(self, place: int) -> int:
        return self.text.count(b"\n", 0, place) + 1

    def line_of(self, element: int) -> int:
        return self.line(self._elements[1, element])

    def named(self, tag: str, within: Array | None = None) -> Array:
        """The elements that have this name, and one of the given parents."""
        found = np.flatnonzero(self._tag_codes == _code(self._tags, tag))
        if within is None or (len(within) == 1 and (self.parents[found] == within[0]).all()):
            return found
        return found[self.places(within)[self.parents[found]] >= 0]

    def places(self, elements: Array) -> Array:
        """For every element, and for no element at -1, its place among these, or else -1."""
        places = np.full(len(self.parents) + 1, -1, np.int32)
        places[elements] = np.arange(len(elements), dtype=np.int32)
        return places

    def keys(self, elements: Array) -> list[str]:
        """The names of the attributes that any of these elements has."""
        is_used = np.zeros(len(self._keys), bool)
        is_used[self._key_codes[(self.places(elements) >= 0)[self._owners]]] = True
        check_attributes(self.name, int(is_used.sum()))
        return [self._keys[code] for code in np.flatnonzero(is_used)]

    def values(self, elements: Array, key: str) -> pa.Array:
        """One attribute of each of these elements, or null."""
        spans, is_given = self.spans(elements, key)
        texts = spans.to_arrow()
        if len(texts) < len(elements):
            texts = texts.take(pa.array(np.cumsum(is_given) - 1, mask=~is_given))
        return pc.utf8_trim_whitespace(texts) if key == TEXT else texts

    def spans(self, elements: Array, key: str) -> tuple[Spans, Array]:
        """The values of an attribute, and which of these elements have one."""
        rows = np.flatnonzero(self._key_codes == _code(self._keys, key))
        owners, is_given = self._owners[rows], np.ones(len(elements), bool)
        if not np.array_equal(owners, elements):
            row_of = np.full(len(self.parents) + 1, -1)
            row_of[owners] = rows
            is_given = row_of[elements] >= 0
            rows = row_of[elements[is_given]]
        spans = Spans(self.data, self._attributes[3][rows], self._attributes[4][rows])
        return Spans.of(_decoded(spans.to_arrow())) if self._has_escapes else spans, is_given

    def _coded(self, starts: Array, stops: Array) -> tuple[list[str], Array]:
        dictionary = TextDictionary()
        codes = dictionary.add(Spans(self.data, starts, stops))
        return dictionary.texts.to_pylist(), codes


def _code(names: list[str], name: str) -> int:
    return names.index(name) if name in names else -1


def _decoded(texts: pa.Array) -> pa.Array:
    if not has_any(texts, b"&<"):
        return texts
    coded = texts.dictionary_encode()
    plain = [_ESCAPES.sub(_unescaped, text) for text in coded.dictionary.to_pylist()]
    return pa.array(plain, texts.type).take(coded.indices)


def _unescaped(found: re.Match[str]) -> str:
    if found[1]:
        number = int(found[1][1:], 16) if found[1][0] == "x" else int(found[1])
        return found[0] if 0xD800 <= number < 0xE000 else chr(number)
    return html.unescape(found[0]) if found[0][0] == "&" else found[2] or ""


@kernel
def _scan_gml(data: Array, elements: Array, attributes: Array) -> Scan:
    n_elements = n_attributes = depth = deepest = 0
    parent, place = -1, _next_token(data, 0)
    while place < len(data):
        if data[place] == CLOSE and parent >= 0:
            parent, depth, stop = elements[0, parent], depth - 1, place + 1
        else:
            key_stop = _end_of_word(data, place)
            start = _next_token(data, key_stop)
            if key_stop == place or start == len(data) or data[start] == CLOSE:
                break
            if data[start] == OPEN:
                _put_element(elements, n_elements, parent, place, key_stop)
                parent, n_elements, depth, stop = n_elements, n_elements + 1, depth + 1, start + 1
                deepest = max(deepest, depth)
            else:
                quoted = 1 if data[start] == QUOTE else 0
                stop = _find(data, start + 1, QUOTE) if quoted else _end_of_word(data, start)
                if stop == len(data) and quoted:
                    break
                _put_attribute(
                    attributes, n_attributes, parent, place, key_stop, start + quoted, stop
                )
                n_attributes, stop = n_attributes + 1, stop + quoted
        place = _next_token(data, stop)
    fault = place if place < len(data) or depth else -1
    return Scan(elements[:, :n_elements], attributes[:, :n_attributes], deepest, fault)


@kernel
def _scan_xml(data: Array, elements: Array, attributes: Array) -> Scan:
    """Only for a well-formed document is the answer right, but any other does no harm."""
    n_elements = n_attributes = depth = deepest = text_start = 0
    parent, place = -1, _find(data, 0, LESS)
    while place + 3 < len(data):
        if data[place + 1] == BANG or data[place + 1] == QUESTION:
            stop = _end_of_remark(data, place)
        elif data[place + 1] == SLASH:
            if parent >= 0 and parent == n_elements - 1:
                _put_attribute(attributes, n_attributes, parent, 0, 0, text_start, place)
                n_attributes += 1
            parent, depth = elements[0, parent] if parent >= 0 else -1, depth - 1
            stop = _find(data, place, GREATER)
        else:
            start, stop = _local_name(data, place + 1)
            _put_element(elements, n_elements, parent, start, stop)
            start = _skip_blanks(data, stop)
            while start < len(data) and data[start] != GREATER and data[start] != SLASH:
                key_stop = _local_name(data, start)[1]
                opening = _skip_blanks(data, _find(data, key_stop, EQUALS) + 1)
                stop = _find(data, opening + 1, data[opening]) if opening < len(data) else len(data)
                if stop < len(data):
                    _put_attribute(
                        attributes, n_attributes, n_elements, start, key_stop, opening + 1, stop
                    )
                    n_attributes += 1
                start = _skip_blanks(data, stop + 1)
            if start < len(data) and data[start] == GREATER:
                parent, depth, text_start = n_elements, depth + 1, start + 1
            n_elements, deepest, stop = n_elements + 1, max(deepest, depth), start
        place = _find(data, stop, LESS)
    return Scan(elements[:, :n_elements], attributes[:, :n_attributes], deepest, -1)


@helper
def _put_element(table: Array, at: int, parent: int, start: int, stop: int) -> None:
    table[0, at], table[1, at], table[2, at] = parent, start, stop


@helper
def _put_attribute(
    table: Array, at: int, owner: int, key_start: int, key_stop: int, start: int, stop: int
) -> None:
    _put_element(table, at, owner, key_start, key_stop)
    table[3, at], table[4, at] = start, stop


@helper
def _find(data: Array, place: int, byte: int) -> int:
    while place < len(data) and data[np.uint64(place)] != byte:
        place += 1
    return min(place, len(data))


@helper
def _skip_blanks(data: Array, place: int) -> int:
    while place < len(data) and data[np.uint64(place)] <= BLANK:
        place += 1
    return min(place, len(data))


@helper
def _next_token(data: Array, place: int) -> int:
    place = _skip_blanks(data, place)
    while place < len(data) and data[place] == HASH:
        while place < len(data) and data[place] != NEWLINE and data[place] != RETURN:
            place += 1
        place = _skip_blanks(data, place)
    return place


@helper
def _end_of_word(data: Array, place: int) -> int:
    while place < len(data):
        byte = data[np.uint64(place)]
        if (byte <= BLANK) | (byte == OPEN) | (byte == CLOSE) | (byte == QUOTE):
            break
        place += 1
    return place


@helper
def _local_name(data: Array, start: int) -> tuple[int, int]:
    """Where an XML name starts after any prefix, and where it stops."""
    place = start
    while place < len(data):
        byte = data[np.uint64(place)]
        if (byte <= BLANK) | (byte == GREATER) | (byte == SLASH) | (byte == EQUALS):
            break
        place += 1
        start = place if byte == COLON else start
    return start, place


@helper
def _end_of_remark(data: Array, start: int) -> int:
    """The > that ends a comment, a CDATA section, a processing instruction or a declaration."""
    mark, place = data[start + 2], _find(data, start, GREATER)
    closer = DASH if mark == DASH else CLOSE
    while place < len(data):
        is_doubled = data[place - 1] == closer and data[place - 2] == closer and place > start + 5
        if data[start + 1] == QUESTION:
            if data[place - 1] == QUESTION:
                break
        elif is_doubled or (mark != DASH and mark != OPEN):
            break
        place = _find(data, place + 1, GREATER)
    return place
