"""Rows of text fields, and their values as labels and numbers."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from distgw.core.arrays import Array, offsets_of
from distgw.core.errors import InputError, option
from distgw.graph.dictionary import Spans, TextDictionary
from distgw.io.files import File
from distgw.io.limits import check_line_length
from distgw.io.text.tokenizer import HASH, PERCENT, QUOTE, find_fields, parse_integers
from distgw.tables.numerals import as_numbers
from distgw.tables.spelling import SHEET_ERROR


class LineError(InputError):
    """A fault at a line, counted from 0, of a text whose place in its file the catcher knows."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(line, problem)
        self.line, self.problem = int(line), problem

    def within(self, file: File, first_line: int = 0) -> InputError:
        return InputError(f"{file.name}, line {first_line + self.line + 1}: {self.problem}")


ANY_WIDTH = 2**31 - 1
MARK_IN_DOUBT = (
    "this line may be a comment or data. Put its first field in quotes if it is data, and else "
    "delete it"
)
UNCLOSED_QUOTE = "a quote opens here and is never closed."
_ERROR_IN_FRONT = re.compile(rf"#(?<![^\r\n]#)({SHEET_ERROR})".encode())


class Syntax(NamedTuple):
    separator: str
    margin: int = 0
    """The empty columns to the left of a table that does not start in a sheet's corner."""
    marked_widths: range | None = None
    """The widths at which a row that starts with # or % is kept. By default it is a comment."""


class TextRows:
    """The rows of a block of text, whose first line is `first_line` of a longer one."""

    def __init__(self, text: bytes, syntax: Syntax, first_line: int = 0) -> None:
        if BOM_UTF8[:1] in text:  # Files that were joined end to end keep their marks.
            text = text.removeprefix(BOM_UTF8).replace(b"\n" + BOM_UTF8, b"\n")
        if b"#" in text:  # A cell such as #N/A begins no comment.
            text = _ERROR_IN_FRONT.sub(rb'"\g<0>"', text)
        ended = text if text.endswith((b"\n", b"\r")) or not text else text + b"\n"
        self.text = np.frombuffer(ended, np.uint8).copy()
        self.fields = find_fields(self.text, ord(syntax.separator), bool(syntax.marked_widths))
        self.rest = text[self.fields.n_bytes :]
        """What follows the last whole row, if the text ends inside quotes."""
        self.firsts = self.fields.offsets[:-1].astype(np.int64)
        self.widths = np.diff(self.fields.offsets).astype(np.int64)
        self.lines = self.fields.lines + np.int64(first_line)
        self.end_line = first_line + self.fields.n_lines
        for _ in range(syntax.margin):
            empty = self.fields.starts[self.firsts] == self.fields.stops[self.firsts]
            self.firsts, self.widths = self.firsts + empty, self.widths - empty
        self.has_marks = b"#" in text or b"%" in text
        if (widths := syntax.marked_widths) and self.has_marks:
            self.keep(
                ~self.are_marked() | ((widths.start <= self.widths) & (self.widths < widths.stop))
            )

    def __len__(self) -> int:
        return len(self.lines)

    def keep(self, which: Array | slice) -> None:
        self.firsts, self.widths, self.lines = (
            self.firsts[which],
            self.widths[which],
            self.lines[which],
        )

    def are_marked(self) -> Array:
        """Which rows start as comments do. A quote in front shows that they are none."""
        if not self.has_marks:
            return np.zeros(len(self), bool)
        starts = self.fields.starts[self.firsts].astype(np.int64)
        first, before = self.text[starts], self.text[starts - 1]
        return np.asarray(((first == HASH) | (first == PERCENT)) & (before != QUOTE))

    def cells(self, row: int, most: int = 1 << 20) -> list[str]:
        """One row's first fields, to look at or to show."""
        span = slice(self.firsts[row], self.firsts[row] + min(self.widths[row], most))
        bounds = zip(
            self.fields.starts[span].tolist(), self.fields.stops[span].tolist(), strict=True
        )
        return [str(self.text.data[start:stop], "utf-8", "replace") for start, stop in bounds]

    def refuse(self, faulty: Array, problem: str) -> None:
        """Raise for the first row that is `faulty`."""
        if faulty.any():
            row = int(faulty.argmax())
            raise LineError(self.lines[row], f"{problem} The row is {str(self.cells(row))[:200]}.")

    def refuse_fields(self, faulty: Array, problem: str) -> None:
        """Raise for the row of the first of these fields."""
        if len(faulty):
            self.refuse(
                (self.firsts <= faulty[0]) & (faulty[0] < self.firsts + self.widths), problem
            )

    def all_fields(self) -> Array:
        offsets = offsets_of(self.widths)
        return np.repeat(self.firsts - offsets[:-1], self.widths) + np.arange(offsets[-1])

    def select(self, columns: Sequence[int], what: str) -> Array:
        """The fields in some columns, row after row. Each row must have `what` they hold."""
        self.refuse(self.widths <= max(columns), f"{what} is missing.")
        chosen = np.empty((len(self), len(columns)), np.int64)
        for place, column in enumerate(columns):
            chosen[:, place] = fields = self.firsts + column
            self.refuse(
                self.fields.starts[fields] == self.fields.stops[fields], f"{what} is missing."
            )
        return chosen.reshape(-1)

    def integers(self, chosen: Array) -> Array | None:
        """The fields as integers, if all are written as plain integers."""
        values, valid = parse_integers(self.text, self.fields, chosen)
        return values if valid else None

    def nodes_up_to(self, n_nodes: int, chosen: Array) -> Array:
        """The positions of nodes that the fields number from 1."""
        nodes = self.integers(chosen)
        nodes = as_numbers(self.texts(chosen)) if nodes is None else nodes
        valid = (nodes >= 1) & (nodes <= n_nodes) & (nodes == np.floor(nodes))
        self.refuse_fields(chosen[~valid], f"the nodes are numbered from 1 to {n_nodes:,}.")
        return nodes.astype(np.int64, copy=False) - 1

    def texts(self, chosen: Array) -> pa.Array:
        texts = self.spans(chosen).to_arrow()
        return self._validated(texts, chosen, np.arange(len(chosen)))

    def coded(self, chosen: Array) -> tuple[pa.Array, Array]:
        """The distinct texts of some fields, and which of them each field holds."""
        dictionary = TextDictionary()
        codes = dictionary.add(self.spans(chosen))
        return self._validated(dictionary.texts, chosen, codes), codes

    def spans(self, chosen: Array) -> Spans:
        return Spans(self.text, self.fields.starts[chosen], self.fields.stops[chosen])

    def _validated(self, texts: pa.Array, chosen: Array, codes: Array) -> pa.Array:
        try:
            texts.validate(full=True)
        except pa.ArrowInvalid:
            cells = texts.cast(pa.large_binary()).to_pylist()
            faulty = np.array([cell.decode(errors="ignore").encode() != cell for cell in cells])
            raise LineError(
                self.lines[np.searchsorted(self.firsts, chosen[faulty[codes]][0], "right") - 1],
                "this is not UTF-8 text. Save it so, or name its encoding: "
                f"{option('encoding', 'cp1252')}.",
            ) from None
        return texts


def rows_of(file: File, blocks: Iterable[bytes], syntax: Syntax) -> Iterator[TextRows]:
    """The rows of consecutive blocks, across which a quoted field may run."""
    rest, line = b"", 0
    for block in blocks:
        rows = TextRows(rest + block, syntax, line)
        rest, line = rows.rest, rows.end_line
        check_line_length(file.name, len(rest))
        yield rows
    if rest:
        raise LineError(line, UNCLOSED_QUOTE)
