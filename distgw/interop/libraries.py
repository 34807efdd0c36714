"""Which library a graph belongs to.

Each library has a module with the same functions: `network` reads one of its graphs, `build` makes
one, and `attribute_names` and `assign` reach the attributes of its nodes or edges.
"""

import importlib
import sys
from types import ModuleType


def library_of(graph: object) -> ModuleType | None:
    """Our module for this graph's library. A library that is not loaded has made no graph."""
    for name in ("networkx", "igraph", "graph_tool"):
        if sys.modules.get(name) and isinstance(graph, sys.modules[name].Graph):
            return importlib.import_module(f"distgw.interop.with_{name}")
    return None
