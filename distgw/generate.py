"""Random and regular graphs."""

from distgw.graph.generators.geometric import epsilon, knn, torus
from distgw.graph.generators.hierarchical import hierarchical, truth_levels
from distgw.graph.generators.planted import planted

__all__ = ["epsilon", "hierarchical", "knn", "planted", "torus", "truth_levels"]
