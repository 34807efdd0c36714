"""Arrays of numbers in Zarr stores that other programs wrote."""

from pathlib import Path
from typing import Any

import zarr

from distgw.core.errors import InputError
from distgw.core.urls import redacted


def open_numbers(url: str) -> Any:
    """A Zarr array, unread. One that would unpickle its chunks is refused."""
    try:
        array = zarr.open_array(url if "://" in url else Path(url), mode="r")
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"There is no Zarr array at {redacted(url)}: {redacted(str(error))}"
        ) from None
    metadata = array.metadata.to_dict()
    codecs = str([metadata.get(name) for name in ("filters", "compressor", "codecs")])
    if array.dtype.kind not in "biuf" or "pickle" in codecs.lower():
        raise InputError(f"{redacted(url)} must hold plain numbers, and holds objects or text.")
    return array
