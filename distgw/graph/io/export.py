"""Results as files for other tools."""

from typing import Any

import fsspec

from distgw.core.errors import InputError
from distgw.core.urls import Location, absolute, redacted


def export(result: Any, target: Location, *, overwrite: bool = False) -> None:
    """Write a graph's or result's table to a `.csv` or `.parquet` file, as the name says."""
    url = absolute(target)
    if not url.lower().endswith((".csv", ".parquet")):
        raise InputError(f"Cannot tell the format of {redacted(url)}. End it in .csv or .parquet.")
    system, path = fsspec.url_to_fs(url)
    if system.exists(path) and not overwrite:
        raise InputError(f"{redacted(url)} exists. Give another name, or overwrite=True.")
    frame = result.to_frame()
    with fsspec.open(url, "wb") as stream:
        write = frame.to_csv if url.lower().endswith(".csv") else frame.to_parquet
        write(stream, index=False)
