"""Numba's options, set in one place.

Kernels are serial and release the GIL: the runtime supplies the threads. `parallel=True` would
abort the process when entered from several threads at once. There is no `fastmath`: two
processes that compile one kernel may regroup its sums differently, and results would not repeat.
"""

import contextlib
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
import xxhash

import distgw

Function = TypeVar("Function", bound=Callable[..., Any])

CACHE_FOLDER = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir()) / "distgw"  # type: ignore[attr-defined]
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_INLINED: dict[str, Any] = {"_nrt": False, "forceinline": True, "no_cpython_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function on first use, and keep the machine code on disk."""
    compiled = numba.njit(**_OPTIONS)(function)
    # Numba looks only at a kernel's own file to tell whether its cache is stale, so the folder is
    # named for every file that it might take a helper or a constant from.
    config: Any = numba.config
    usual_folder = config.CACHE_DIR
    config.CACHE_DIR = str(CACHE_FOLDER / _source_digest())
    with contextlib.suppress(RuntimeError):  # No folder is writable: compile in every process.
        compiled.enable_caching()
    config.CACHE_DIR = usual_folder
    # A worker imports it by name. Numba would send a copy, which knows nothing of the cache.
    compiled.__reduce_ex__ = lambda protocol: function.__qualname__
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """Compile a function that kernels inline. It may neither allocate nor return an array.

    In exchange it does no reference counting, which otherwise costs an atomic operation for
    every array that it is handed, on every call.
    """
    return cast(Function, numba.njit(**_OPTIONS, **_INLINED)(function))


@functools.cache
def _source_digest() -> str:
    """A digest of the package's source."""
    paths = sorted(Path(distgw.__file__).parent.rglob("*.py"))
    return xxhash.xxh3_64_hexdigest(b"".join(path.read_bytes() for path in paths))
