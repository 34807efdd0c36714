"""Lets `xarray.open_dataset(path, engine="distgw")` open a store."""

from typing import Any

from xarray import Dataset
from xarray.backends import BackendEntrypoint

import distgw


class Backend(BackendEntrypoint):
    description = "Open a result of distgw, with its checksums verified"

    def open_dataset(self, filename_or_obj: Any, *, drop_variables: Any = None) -> Dataset:
        # xarray imports every backend, so this one loads the library only when it is used.
        from distgw.storage.xarray_view import as_dataset

        result = distgw.open(filename_or_obj)
        dataset = as_dataset(result.store, result.header, result.all_dimensions(), chunked=False)
        return dataset.drop_vars(drop_variables or [], errors="ignore")
