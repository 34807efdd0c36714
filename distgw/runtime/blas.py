"""Keeps BLAS to one thread while tasks run, since its sums depend on how many it has."""

import functools
import threading
from typing import Any

from threadpoolctl import ThreadpoolController


class _SerialBlas:
    """The limit is process-wide, so the first task in sets it and the last one out lifts it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._n_tasks = 0
        self._limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if self._n_tasks == 0:
                self._limit = _controller().limit(limits=1, user_api="blas")
            self._n_tasks += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._n_tasks -= 1
            if self._n_tasks == 0:
                self._limit.restore_original_limits()


@functools.cache
def _controller() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  SciPy's own BLAS must be loaded to be found.

    return ThreadpoolController()


serial_blas = _SerialBlas()
