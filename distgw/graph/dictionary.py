"""Numbering, finding and sorting text labels, without a Python object for each.

Arrow's own hash table cannot be kept between calls, nor read its keys straight from a file's bytes.
This one takes keys in groups, so that it can prefetch what they need, and compares short ones as
two integers.
"""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from distgw.core.arrays import Array, Integer, batches, frozen, offsets_of
from distgw.core.compiled import helper, kernel
from distgw.core.intrinsics import multiply_high, prefetch

KEYS_PER_CALL, KEYS_PER_GROUP, SHORT = 1 << 15, 64, 15
_MIXER, _CODE_BITS = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xFFFFFFFF)


class Spans(NamedTuple):
    """Texts within one buffer: text i is `data[starts[i]:stops[i]]`."""

    data: Array
    starts: Array
    stops: Array

    @classmethod
    def of(cls, texts: pa.LargeStringArray) -> "Spans":
        _, offsets, data = texts.buffers()
        bounds = np.frombuffer(offsets or bytes(8), np.int64)[texts.offset :][: len(texts) + 1]
        return cls(np.frombuffer(data or b"", np.uint8), bounds[:-1], bounds[1:])

    def for_kernel(self, which: slice = slice(None)) -> "Spans":
        """Some of the texts, in the one set of types that kernels are compiled for."""
        bounds = (frozen(each[which].astype(np.int64, copy=False)) for each in self[1:])
        return Spans(frozen(self.data), *bounds)

    def to_arrow(self) -> pa.LargeStringArray:
        """A copy of the texts, which are not checked to be UTF-8."""
        offsets = offsets_of(self.stops - self.starts)
        data = np.empty(offsets[-1], np.uint8)
        _gather(self.for_kernel(), offsets, data)
        return _wrapped(offsets, data)


class Entries(NamedTuple):
    """The arrays of a dictionary, with room for more."""

    slots: Array
    """The hash table. A slot holds half a hash above the text's number plus 1, or is 0."""
    heads: Array
    """Two words for each text: its first `SHORT` bytes, and its length as far as that fits."""
    offsets: Array
    data: Array


class TextDictionary:
    """Distinct texts, numbered in the order in which they were added."""

    def __init__(self) -> None:
        arrays = np.zeros(16, np.uint64), np.zeros(2, np.uint64), np.zeros(1, np.int64)
        self._count, self._entries = 0, Entries(*arrays, np.empty(0, np.uint8))

    def __sizeof__(self) -> int:
        return self._entries.slots.nbytes + 16 * self._count + self.text_bytes

    @property
    def texts(self) -> pa.LargeStringArray:
        """A view of the texts, after which no more may be added."""
        offsets = self._entries.offsets[: self._count + 1]
        return _wrapped(offsets, self._entries.data[: offsets[-1]])

    @property
    def text_bytes(self) -> int:
        return int(self._entries.offsets[self._count]) + 8 * self._count

    def add(self, keys: Spans) -> Array:
        """The number of each key. Those that are new get the next numbers."""
        codes = np.empty(len(keys.starts), np.int32)
        for span in batches(len(codes), KEYS_PER_CALL):
            some, found = (
                keys.for_kernel(slice(span.start, span.stop)),
                codes[span.start : span.stop],
            )
            self._reserve(len(span), int(some.stops.sum() - some.starts.sum()))
            self._count = _look_up(self._entries, self._count, some, found, True)
        return codes

    def find(self, keys: Spans) -> Array:
        """The number of each key, or -1."""
        codes = np.empty(len(keys.starts), np.int32)
        _look_up(self._entries, self._count, keys.for_kernel(), codes, False)
        return codes

    def _reserve(self, n_keys: int, n_bytes: int) -> None:
        slots, heads, offsets, data = self._entries
        count, used = self._count, int(offsets[self._count])
        if 3 * (count + n_keys) > 2 * len(slots):
            slots = np.zeros(1 << (3 * (count + n_keys)).bit_length(), np.uint64)
            _spread(self._entries.slots, slots)
        self._entries = Entries(
            slots,
            _with_room(heads, 2 * count, 2 * n_keys),
            _with_room(offsets, count + 1, n_keys),
            _with_room(data, used, n_bytes),
        )


def sorted_order(texts: pa.LargeStringArray) -> Array:
    """The order of distinct texts by their bytes, which is that of Python's `sorted`.

    NumPy's vector sort orders them by the first bytes in which any differ, and Arrow the ties.
    """
    keys = _leading_words(Spans.of(texts).for_kernel()).byteswap()
    order = np.argsort(keys)
    same = np.diff(keys[order]) == 0
    if same.mean() > 0.25 if len(same) else True:  # Copying the ties would cost more than it saves.
        return np.asarray(pc.sort_indices(texts)).astype(np.int64)
    tied = np.append(same, False) | np.append(False, same)
    order[tied] = order[tied][np.asarray(pc.sort_indices(texts.take(order[tied])))]
    return order


def _with_room(array: Array, n_used: int, n_more: int) -> Array:
    """Pages that are never written take no memory, so there is no harm in ample room."""
    if len(array) >= n_used + n_more:
        return array
    longer = np.empty(2 * (n_used + n_more), array.dtype)
    longer[:n_used] = array[:n_used]
    return longer


def _wrapped(offsets: Array, data: Array) -> pa.LargeStringArray:
    buffers = pa.py_buffer(offsets), pa.py_buffer(data)
    return pa.LargeStringArray.from_buffers(len(offsets) - 1, *buffers)


@kernel
def _look_up(entries: Entries, count: int, keys: Spans, codes: Array, adds: bool) -> int:
    """Fill `codes`, and return the new count."""
    slots, mask = entries.slots, np.uint64(len(entries.slots) - 1)
    group = np.empty((KEYS_PER_GROUP, 3), np.uint64)
    for first in range(0, len(codes), KEYS_PER_GROUP):
        size = np.uint64(min(KEYS_PER_GROUP, len(codes) - first))
        for k in range(size):
            i = np.uint64(first) + k
            group[k, 0], group[k, 1], group[k, 2] = _summary(
                keys.data, keys.starts[i], keys.stops[i]
            )
            prefetch(slots, np.int64(group[k, 2] & mask))
        for k in range(size):
            prefetch(entries.heads, 2 * np.int64(slots[group[k, 2] & mask] & _CODE_BITS) - 2)
        for k in range(size):
            i, low, high, tag = np.uint64(first) + k, group[k, 0], group[k, 1], group[k, 2]
            start, length = keys.starts[i], keys.stops[i] - keys.starts[i]
            slot = tag & mask
            while slots[slot]:
                code = (slots[slot] & _CODE_BITS) - np.uint64(1)
                is_alike = slots[slot] >> np.uint64(32) == tag and _starts_alike(
                    entries, code, low, high
                )
                if is_alike and (
                    length <= SHORT or _holds(entries, code, keys.data, start, length)
                ):
                    break
                slot = (slot + np.uint64(1)) & mask
            if adds and not slots[slot]:
                _copy(keys.data, start, length, entries.data, entries.offsets[count])
                entries.offsets[count + 1] = entries.offsets[count] + length
                entries.heads[2 * count], entries.heads[2 * count + 1] = low, high
                count += 1
                slots[slot] = tag << np.uint64(32) | np.uint64(count)
            codes[i] = np.int64(slots[slot] & _CODE_BITS) - 1
    return count


@kernel
def _spread(slots: Array, wider: Array) -> None:
    mask = np.uint64(len(wider) - 1)
    for entry in slots:
        if entry:
            slot = entry >> np.uint64(32) & mask
            while wider[slot]:
                slot = (slot + np.uint64(1)) & mask
            wider[slot] = entry


@kernel
def _gather(texts: Spans, offsets: Array, data: Array) -> None:
    for i in range(len(texts.starts)):
        _copy(texts.data, texts.starts[i], offsets[i + 1] - offsets[i], data, offsets[i])


@kernel
def _leading_words(texts: Spans) -> Array:
    """The eight bytes of each text that follow the prefix which all share."""
    data, starts, stops = texts
    shared = stops[0] - starts[0] if len(starts) else 0
    for i in range(len(starts)):
        shared = min(shared, stops[i] - starts[i])
        while not _equal(data, starts[0], data, starts[i], shared):
            shared -= 1
    words = np.empty(len(starts), np.uint64)
    for i in range(len(starts)):
        words[i] = _word(data, starts[i] + shared, stops[i])
    return words


@helper
def _summary(data: Array, start: int, stop: int) -> tuple[Integer, Integer, Integer]:
    """The two words of a text's head, and 32 bits of its hash."""
    low, high = _word(data, start, stop), _word(data, start + 8, min(stop, start + SHORT))
    high |= np.uint64(min(stop - start, SHORT + 1)) << np.uint64(56)
    state, place = _mixed(_mixed(low) ^ high), start + SHORT
    while place < stop:
        state, place = _mixed(state ^ _word(data, place, stop)), place + 8
    return low, high, state * _MIXER >> np.uint64(32)


@helper
def _mixed(word: Integer) -> Integer:
    return multiply_high(word, _MIXER) ^ (word * _MIXER)


@helper
def _starts_alike(entries: Entries, code: Integer, low: Integer, high: Integer) -> bool:
    place = code + code
    return bool((entries.heads[place] == low) & (entries.heads[place + np.uint64(1)] == high))


@helper
def _holds(entries: Entries, code: Integer, data: Array, start: int, length: int) -> bool:
    own, stop = int(entries.offsets[code]), int(entries.offsets[code + np.uint64(1)])
    return bool(stop - own == length and _equal(entries.data, own, data, start, length))


@helper
def _equal(data: Array, start: int, other: Array, other_start: int, length: int) -> bool:
    difference = np.uint64(0)
    for step in range(0, length, 8):
        ours = _word(data, start + step, start + length)
        difference |= ours ^ _word(other, other_start + step, other_start + length)
    return bool(difference == 0)


@helper
def _copy(source: Array, start: int, length: int, target: Array, place: int) -> None:
    for step in range(np.uint64(length)):
        target[np.uint64(place) + step] = source[np.uint64(start) + step]


@helper
def _word(data: Array, start: int, stop: int) -> Integer:
    """Up to eight bytes as a little-endian integer."""
    length, word = max(min(stop - start, 8), 0), np.uint64(0)
    if start + 8 <= len(data):
        half = np.uint64(4 * length)  # A shift by all 64 bits is undefined.
        return _load_word(data, start) & ~(~word << half << half)
    for step in range(length):
        word |= np.uint64(data[start + step]) << np.uint64(8 * step)
    return word


@intrinsic
def _unaligned_load(_typing: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        return builder.load(builder.bitcast(address, ir.IntType(64).as_pointer()), align=1)

    return types.uint64(array, types.intp), emit


_load_word: Any = _unaligned_load
