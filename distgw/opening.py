"""Opening what a job stored."""

from typing import Any

import distgw
from distgw.core.errors import StoreError
from distgw.runtime import Client, Location, Result
from distgw.runtime.result import open_result
from distgw.runtime.table import Table


def open(url: Location, *, client: Client = None) -> Any:
    """Open a stored graph or result, as the type that the call which made it returned."""
    return open_result(url, _result_type, client)


def _result_type(kind: str) -> type[Result]:
    found = Table if kind == Table.__name__ else getattr(distgw, kind, None)
    if not (isinstance(found, type) and issubclass(found, Result)):
        raise StoreError(f"The store holds a {kind}, which this distgw does not know. Upgrade it.")
    return found
