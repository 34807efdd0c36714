"""Public graphs by name."""

from distgw.datasets.catalog import citation, names
from distgw.datasets.loading import load

__all__ = ["citation", "load", "names"]
