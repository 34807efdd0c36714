"""Listing and clearing the results that a cluster keeps for later calls."""

import dask
import pandas as pd

from distgw.core import checks
from distgw.core.docstrings import documented
from distgw.core.errors import InputError
from distgw.core.urls import absolute
from distgw.runtime import Client, Location, choose_runner
from distgw.storage.scratch import ScratchEntry, survey_scratch


@documented
def scratch(
    folder: Location | None = None,
    *,
    clear: bool = False,
    idle_hours: float = 0,
    client: Client = None,
) -> pd.DataFrame:
    """List the stores in a scratch folder, and clear those that nothing is using.

    A store is in use while a call writes or reads it. A handle that a notebook merely holds does
    not count: repeating its call computes it again.

    Parameters
    ----------
    folder : str or path, optional
        By default the Dask setting `distgw.scratch`. A job file's own is `OUT/_scratch`.
    clear : bool, default False
        Whether to delete the stores that are not in use.
    idle_hours : float, default 0
        Keep those that were used within this many hours.
    $client

    Returns
    -------
    DataFrame
        For each `store`: its `bytes`, `idle_hours`, and whether it is `in_use` or was `cleared`.

    Examples
    --------
    >>> len(dg.jobs.scratch("scratch", clear=True))
    0
    """
    runner, hours = choose_runner(client), checks.number("idle_hours", idle_hours, closed=True)
    location = folder or runner.scratch or dask.config.get("distgw.scratch", None)
    if not location:
        raise InputError("Name a folder, or set distgw.scratch in Dask's configuration.")
    found = runner.call(survey_scratch, absolute(location), hours if clear else None)
    table = pd.DataFrame(found, columns=[*ScratchEntry.__annotations__])
    return table.assign(cleared=clear & (table["in_use"] == 0) & (table["idle_hours"] >= hours))
