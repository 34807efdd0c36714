"""Checksums and fingerprints. They guard against accidents, not against forgery."""

import json
from typing import Any

import numpy as np
import xxhash

from distgw.core.arrays import Array


def digest_array(array: Array) -> str:
    """A digest of an array's values: its bytes in C order, or for text its JSON list."""
    if array.dtype.kind in "OT":
        return digest_json(array.tolist())
    return xxhash.xxh3_128_hexdigest(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)


def digest_json(value: Any) -> str:
    """A digest of anything that JSON can hold."""
    return xxhash.xxh3_128_hexdigest(json.dumps(value, sort_keys=True).encode())
