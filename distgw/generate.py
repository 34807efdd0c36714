"""Random and regular graphs."""

from distgw.graph.generators.planted import planted

__all__ = ["planted"]
