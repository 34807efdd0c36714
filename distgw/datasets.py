"""Public graphs by name."""

from distgw.graph.datasets.catalog import citation, names
from distgw.graph.datasets.loading import load

__all__ = ["citation", "load", "names"]
