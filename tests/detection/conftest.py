import pytest

import distgw as dg
from tests.detection.signals import SIDE


@pytest.fixture(scope="package")
def bases():
    return dg.tree_wavelets(dg.generate.torus(SIDE), n_trees=8)


@pytest.fixture(scope="package")
def small():
    return dg.tree_wavelets(dg.generate.knn(32, k=4), n_trees=4)
