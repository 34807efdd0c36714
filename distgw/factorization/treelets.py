"""Treelets (Lee, Nadler and Wasserman, "Treelets: An Adaptive Multi-Scale Basis for Sparse
Unordered Data"), as a special case of MMF."""

import numpy as np
import pandas as pd

from distgw.core.errors import InputError
from distgw.core.options import Count, Fraction
from distgw.factorization.result import Factorization
from distgw.factorization.rotations import LEAST_VARIANCE
from distgw.factorization.rounds import footprint_of, run_stages
from distgw.factorization.sources import Source, as_source
from distgw.factorization.stage import Settings
from distgw.runtime import Client, Facts, Footprint, Location, Plan, Run, Size, method


class TreeletsPlan(Plan[Factorization]):
    core_size: Count
    share: Fraction

    revision = 2

    @property
    def settings(self) -> Settings:
        return Settings(self.core_size, rule=LEAST_VARIANCE, share=self.share)

    def footprint(self, size: Size) -> Footprint:
        return footprint_of(size, self.settings, must_cut=True)

    def identity(self, source: Source) -> Facts:
        return self.settings.identity() | {"matrix": source.identity}

    def rounds(self, run: Run, source: Source) -> Facts:
        return run_stages(run, source, None, self.settings)


@method(TreeletsPlan)
def treelets(
    covariance: np.ndarray | pd.DataFrame | Location,
    *,
    core_size: int = 1,
    share: float = 0.1,
    out: Location | None = None,
    overwrite: bool = False,
    client: Client = None,
) -> Factorization:
    """Turn the most correlated pairs until they are uncorrelated, and retire the lesser variance.

    Parameters
    ----------
    covariance : array, DataFrame or path
        A covariance matrix, in memory or in a `.mtx`, `.npz`, `.npy` or Zarr file.
    core_size : int, default 1
        Stop when this many variables are left.
    share : float, default 0.1
        The share of the variables that each stage pairs up. At 0 a stage turns just one pair,
        which is the published algorithm, and takes cubic time.
    $out
    $client

    Returns
    -------
    Factorization
        The treelets, with their variances as `frequencies`.

    Examples
    --------
    >>> dg.treelets(np.array([[2.0, 1.0], [1.0, 2.0]])).frequencies.round(6).tolist()
    [3.0, 1.0]
    """
    plan, source = TreeletsPlan(core_size, share), as_source(covariance, "normalized", client)
    if source.graph is not None:
        raise InputError(
            "treelets needs a square covariance matrix, such as table.cov(), as an array, a "
            "DataFrame, or a .mtx, .npz or .npy file. For a graph, use mmf."
        )
    return plan.run(out, overwrite, client, source=source)
