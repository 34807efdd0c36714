"""Parameters that many public functions share, described once."""

import inspect
import string
from collections.abc import Callable
from typing import Any, TypeVar

Documented = TypeVar("Documented", bound=Callable[..., Any])

_SHARED = {
    "graph": """graph : GraphLike
    A `Graph`, or anything that `as_graph` takes, including a path.""",
    "random_seed": """random_seed : int, default 0
    Equal seeds give equal results, on any number of workers.""",
    "out": """out : str or path, optional
    A folder or URL at which to store the result. Repeating the call resumes it, or opens the
    finished result. By default the result is held in memory.
overwrite : bool, default False
    Whether to replace a result that `out` already holds.""",
    "job": """>>> from pathlib import Path
>>> _ = Path("job.toml").write_text('''
... out = "results"
... graphs.toy = { call = "generate.torus", side = 4 }
... steps.spanning_trees = { n_trees = 2 }
... ''')""",
    "client": """client : distributed.Client, optional
    The cluster to run on. By default the active Dask client is used, or else local threads.""",
}


def documented(function: Documented) -> Documented:
    """Put the shared text in place of `$graph`, `$out` and so on in a function's docstring."""
    function.__doc__ = string.Template(inspect.getdoc(function) or "").safe_substitute(_SHARED)
    return function
