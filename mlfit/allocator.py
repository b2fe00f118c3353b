"""Settings for glibc's malloc, whose defaults suit small objects. Elsewhere these functions do nothing."""

import ctypes
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_libc = ctypes.CDLL(None) if sys.platform == "linux" else None


def tune() -> None:
    """Left alone, it hands each large array back to the system and pays to fault the pages in again,
    and gives each thread a heap of its own, whose free space the others cannot use."""
    if mallopt := getattr(_libc, "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
        mallopt(_M_ARENA_MAX, 1)


def return_free_pages() -> None:
    """For when memory is short, or small arrays are replaced by large ones that do not fit in their holes."""
    if malloc_trim := getattr(_libc, "malloc_trim", None):
        malloc_trim(0)
