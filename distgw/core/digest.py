"""Checksums and fingerprints. They guard against accidents, not against forgery."""

import hashlib
import json
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import xxhash

from distgw.core.arrays import Array

if TYPE_CHECKING:
    import pyarrow as pa

LABELS_PER_UPDATE = 1 << 16


def digest_array(array: "Array | pa.Array") -> str:
    """A digest of an array's values: its bytes in C order, or for text its JSON list."""
    if isinstance(array, np.ndarray) and array.dtype.kind not in "OT":
        return digest_bytes(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    digest = xxhash.xxh3_128(b"[")
    for start in range(0, len(array), LABELS_PER_UPDATE):
        listed = json.dumps(array[start : start + LABELS_PER_UPDATE].tolist())[1:-1]
        digest.update((", " + listed if start else listed).encode())
    digest.update(b"]")
    return digest.hexdigest()


def digest_bytes(content: bytes | memoryview) -> str:
    return xxhash.xxh3_128_hexdigest(content)


def digest_json(value: Any) -> str:
    """A digest of anything that JSON can hold."""
    return xxhash.xxh3_128_hexdigest(json.dumps(value, sort_keys=True).encode())


def digest_stream(stream: Any) -> str:
    """A digest of all that is left to read of a binary file."""
    return hashlib.file_digest(stream, cast(Any, xxhash.xxh3_128)).hexdigest()
