"""Numbering, finding and sorting text labels, without a Python object for each.

Arrow's own hash table cannot be kept between calls, nor read its keys straight from a file's bytes.
This one hashes all keys first, so that it can prefetch their slots.
"""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from distgw.core.arrays import Array, Integer, batches, frozen
from distgw.core.compiled import helper, kernel
from distgw.core.intrinsics import multiply_high, prefetch

KEYS_PER_CALL, LOOK_AHEAD = 1 << 17, 12
_MIXER, _CODE_BITS = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xFFFFFFFF)


class Spans(NamedTuple):
    """Texts within one buffer: text i is `data[starts[i]:stops[i]]`."""

    data: Array
    starts: Array
    stops: Array

    @classmethod
    def within(cls, data: Array, starts: Array, stops: Array) -> "Spans":
        return cls(frozen(data), *(frozen(a.astype(np.int64, copy=False)) for a in (starts, stops)))

    @classmethod
    def of(cls, texts: pa.LargeStringArray) -> "Spans":
        _, offsets, data = texts.buffers()
        bounds = np.frombuffer(offsets or bytes(8), np.int64)[texts.offset :][: len(texts) + 1]
        return cls.within(np.frombuffer(data or b"", np.uint8), bounds[:-1], bounds[1:])

    def take(self, which: Array | slice) -> "Spans":
        return Spans.within(self.data, self.starts[which], self.stops[which])

    def to_arrow(self) -> pa.LargeStringArray:
        """A copy of the texts, which are not checked to be UTF-8."""
        return _wrapped(*_gather(self))


class TextDictionary:
    """Distinct texts, numbered in the order in which they were added."""

    def __init__(self) -> None:
        self._count, self._offsets, self._data = 0, np.zeros(1, np.int64), np.empty(0, np.uint8)
        self._slots = np.zeros(16, np.uint64)

    def __len__(self) -> int:
        return self._count

    def __sizeof__(self) -> int:
        return self._offsets.nbytes + self._data.nbytes + self._slots.nbytes

    @property
    def text_bytes(self) -> int:
        return int(self._offsets[self._count]) + 8 * self._count

    @property
    def texts(self) -> pa.LargeStringArray:
        """A view of the texts, after which no more may be added."""
        return _wrapped(self._offsets[: self._count + 1], self._data[: self._offsets[self._count]])

    def add(self, keys: Spans) -> Array:
        """The number of each key. Those that are new get the next numbers."""
        codes = np.empty(len(keys.starts), np.int32)
        for span in batches(len(codes), KEYS_PER_CALL):
            some = keys.take(slice(span.start, span.stop))
            self._reserve(len(span), int(some.stops.sum() - some.starts.sum()))
            self._count = self._look_up(some, codes[span.start : span.stop], True)
        return codes

    def find(self, keys: Spans) -> Array:
        """The number of each key, or -1."""
        codes = np.empty(len(keys.starts), np.int32)
        self._look_up(keys, codes, False)
        return codes

    def _look_up(self, keys: Spans, codes: Array, adds: bool) -> int:
        return _look_up(self._slots, self._offsets, self._data, self._count, keys, codes, adds)

    def _reserve(self, n_keys: int, n_bytes: int) -> None:
        count, size = self._count + n_keys, self._offsets[self._count] + n_bytes
        for array, length in ((self._offsets, count + 1), (self._data, size)):
            if len(array) < length:  # In place, so that a large array is remapped and not copied.
                array.resize(length + length // 8, refcheck=False)
        if 4 * count > 3 * len(self._slots):
            self._slots = _spread(self._slots, 1 << (2 * count).bit_length())


def sorted_order(texts: pa.LargeStringArray) -> Array:
    """The order of distinct texts by their bytes, which is that of Python's `sorted`.

    NumPy's vector sort orders them by the first bytes in which any differ, and Arrow the ties.
    """
    keys = _leading_words(Spans.of(texts)).byteswap()
    order = np.argsort(keys)
    same = np.diff(keys[order]) == 0
    if same.mean() > 0.25 if len(same) else True:  # Copying the ties would cost more than it saves.
        return np.asarray(pc.sort_indices(texts)).astype(np.int64)
    tied = np.append(same, False) | np.append(False, same)
    order[tied] = order[tied][np.asarray(pc.sort_indices(texts.take(order[tied])))]
    return order


def _wrapped(offsets: Array, data: Array) -> pa.LargeStringArray:
    buffers = pa.py_buffer(offsets), pa.py_buffer(data)
    return pa.LargeStringArray.from_buffers(len(offsets) - 1, *buffers)


@kernel
def _look_up(
    slots: Array, offsets: Array, data: Array, count: int, keys: Spans, codes: Array, adds: bool
) -> int:
    """Fill `codes`, and return the new count. A slot holds half a hash above a number plus 1."""
    mask, tags = np.uint64(len(slots) - 1), np.empty(len(codes), np.uint64)
    for i in range(len(codes)):
        tags[i] = _hash(keys.data, keys.starts[i], keys.stops[i]) >> np.uint64(32)
    for i in range(len(codes)):
        prefetch(slots, np.int64(tags[min(i + LOOK_AHEAD, len(tags) - 1)] & mask))
        start, length = keys.starts[i], keys.stops[i] - keys.starts[i]
        slot, code = tags[i] & mask, -1
        while slots[slot] and code < 0:
            if slots[slot] >> np.uint64(32) == tags[i]:
                code = int(np.int64(slots[slot] & _CODE_BITS)) - 1
                is_as_long = offsets[code + 1] - offsets[code] == length
                if not (is_as_long and _equal(data, offsets[code], keys.data, start, length)):
                    code = -1
            slot = (slot + np.uint64(1)) & mask
        if code < 0 and adds:
            _copy(keys.data, start, length, data, offsets[count])
            offsets[count + 1] = offsets[count] + length
            slots[slot] = tags[i] << np.uint64(32) | np.uint64(count + 1)
            code, count = count, count + 1
        codes[i] = code
    return count


@kernel
def _spread(slots: Array, size: int) -> Array:
    wider, mask = np.zeros(size, np.uint64), np.uint64(size - 1)
    for entry in slots:
        if entry:
            slot = entry >> np.uint64(32) & mask
            while wider[slot]:
                slot = (slot + np.uint64(1)) & mask
            wider[slot] = entry
    return wider


@kernel
def _gather(texts: Spans) -> tuple[Array, Array]:
    offsets = np.zeros(len(texts.starts) + 1, np.int64)
    for i in range(len(texts.starts)):
        offsets[i + 1] = offsets[i] + texts.stops[i] - texts.starts[i]
    data = np.empty(offsets[-1], np.uint8)
    for i in range(len(texts.starts)):
        _copy(texts.data, texts.starts[i], offsets[i + 1] - offsets[i], data, offsets[i])
    return offsets, data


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
def _hash(data: Array, start: int, stop: int) -> Integer:
    state = np.uint64(stop - start) * _MIXER
    for place in range(start, stop, 8):
        state ^= _word(data, place, stop)
        state = multiply_high(state, _MIXER) ^ (state * _MIXER)
    return state * _MIXER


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
    length, word = min(stop - start, 8), np.uint64(0)
    if length > 0 and start + 8 <= len(data):
        return _load_word(data, start) & (~word >> np.uint64(64 - 8 * length))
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
