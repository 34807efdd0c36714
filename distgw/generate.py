"""Random and regular graphs."""

from distgw.generators.geometric import epsilon, knn, torus
from distgw.generators.hierarchical import hierarchical, truth_levels
from distgw.generators.planted import planted

__all__ = ["epsilon", "hierarchical", "knn", "planted", "torus", "truth_levels"]
