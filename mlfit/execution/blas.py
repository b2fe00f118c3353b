"""Holds BLAS to one thread in a process that is not mlfit's own, where it is too late to set the environment."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

_lock = threading.Lock()
_limit = ExitStack()
_holders = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """mlfit's threads each take a block, so BLAS must not add more.

    The limit is the whole process's. Blocks may overlap, on any threads, and the last to end restores it.
    """
    global _holders
    with _lock:
        if not _holders:
            _limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()


@cache
def _libraries() -> Any:
    """threadpoolctl sees only what is loaded. SciPy brings a BLAS of its own, which a fit may come to need."""
    import scipy.linalg  # noqa: F401

    before = set(os.environ)
    from threadpoolctl import ThreadpoolController

    for name in set(os.environ) - before:  # its import sets a variable for OpenMP, which is not ours to leave
        del os.environ[name]
    return ThreadpoolController()
