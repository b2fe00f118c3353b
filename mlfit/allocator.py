"""Settings for glibc's malloc, whose defaults suit small objects. Elsewhere these functions do nothing."""

import ctypes
import sys
import threading

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_STRETCH = 16 << 20  # below the threshold, so it comes from the heap and stays there when freed
_libc = ctypes.CDLL(None) if sys.platform == "linux" else None
IS_GLIBC = hasattr(_libc, "mallopt")


def tune() -> None:
    """Left alone, it hands each large array back to the system and pays to fault the pages in again,
    and gives each thread a heap of its own, whose free space the others cannot use."""
    if mallopt := getattr(_libc, "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
        mallopt(_M_ARENA_MAX, 1)


def map_pages_ahead(nbytes: int) -> None:
    """The first write to each page waits for the system. A thread makes those writes now, and frees the pages."""

    def write_and_free() -> None:
        stretches = [bytes(_STRETCH) for _ in range(nbytes // _STRETCH)]  # zeros, which are not yet mapped
        while stretches:
            ctypes.memset(ctypes.c_char_p(stretches.pop()), 0, _STRETCH)  # without the GIL

    if IS_GLIBC and nbytes >= _STRETCH:
        threading.Thread(target=write_and_free, daemon=True).start()


def return_free_pages() -> None:
    """For when memory is short, or small arrays are replaced by large ones that do not fit in their holes."""
    if malloc_trim := getattr(_libc, "malloc_trim", None):
        malloc_trim(0)
