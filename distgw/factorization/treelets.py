"""Treelets (Lee, Nadler and Wasserman, "Treelets: An Adaptive Multi-Scale Basis for Sparse
Unordered Data"), as a special case of MMF."""

from typing import Any

from distgw.core import checks
from distgw.core.errors import InputError
from distgw.factorization.mmf import factorization_job
from distgw.factorization.result import Factorization
from distgw.factorization.rotations import LEAST_VARIANCE
from distgw.factorization.sources import as_source
from distgw.factorization.stage import Settings
from distgw.runtime import Client, Location


def treelets(
    covariance: Any,
    *,
    core_size: int = 1,
    share: float = 0.1,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Factorization:
    """Turn the most correlated pairs until they are uncorrelated, and retire the lesser variance.

    Args:
        share: The share of the variables that each stage pairs up. At 0 a stage turns just one
            pair, which is the published algorithm, and takes cubic time.
    """
    settings = Settings(
        core_size=checks.whole("core_size", core_size),
        rule=LEAST_VARIANCE,
        share=checks.number("share", share, 0, 1, closed=True),
    )
    source = as_source(covariance, "normalized", client)
    if source.graph is not None:
        raise InputError(
            "treelets needs a square covariance matrix, such as table.cov(), as an array, a "
            "DataFrame, or a .mtx, .npz or .npy file. For a graph, use mmf."
        )
    return factorization_job(source, "normalized", None, settings, out, overwrite, client)
