"""Opening a stored result."""

from typing import Any

import distgw
from distgw.core.docstrings import documented
from distgw.core.errors import StoreError
from distgw.runtime import Client, Location, Result
from distgw.runtime.registry import added_result_type
from distgw.runtime.result import open_result
from distgw.runtime.table import Table


@documented
def open(url: Location, *, client: Client = None) -> Any:
    """Open a stored graph or result. Its arrays load when they are first used.

    Parameters
    ----------
    url : str or path
        What was given as `out=`.
    $client

    Returns
    -------
    Result
        An object of the type that the call which made the store returned.

    Examples
    --------
    >>> _ = dg.generate.torus(4, out="torus.zarr")
    >>> dg.open("torus.zarr").n_nodes
    16
    """
    return open_result(url, _result_type, client)


def _result_type(kind: str) -> type[Result]:
    found = Table if kind == "Table" else getattr(distgw, kind, None) or added_result_type(kind)
    if not (isinstance(found, type) and issubclass(found, Result)):
        raise StoreError(
            f"The store holds a {kind}, which this distgw does not know. Upgrade it, or import the "
            "package that defines that kind."
        )
    return found
