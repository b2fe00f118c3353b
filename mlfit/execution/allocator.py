"""Gives back what glibc's malloc holds unused. With another C library this does nothing."""

import ctypes
import sys

_libc = ctypes.CDLL(None) if sys.platform == "linux" else None


def return_free_pages() -> None:
    """For when memory is short, or small arrays are replaced by large ones that do not fit in their holes."""
    if malloc_trim := getattr(_libc, "malloc_trim", None):
        malloc_trim(0)
