"""These tests need graph-tool. Where it is required, its absence is an error and not a skip."""

import importlib.util
import os

if not (importlib.util.find_spec("graph_tool") or os.environ.get("DISTGW_NEEDS_GRAPH_TOOL")):
    collect_ignore_glob = ["test_*.py"]
