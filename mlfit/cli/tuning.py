"""Settings for the whole process, which a command may make and a library may not."""

import ctypes
import gc
import logging
import os
import sys

# Each is read once, as its library loads. mlfit's own threads each take a block, so BLAS must not add more;
# Arrow's default allocator keeps freed memory for itself, where NumPy cannot use it and --memory cannot see it;
# and a virtual machine can take several times longer to supply NumPy's huge pages than the same in small ones.
_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    "NUMPY_MADVISE_HUGEPAGE": "0",
}
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from glibc's malloc.h


def tune_process() -> None:
    """Must come before NumPy and Arrow are imported."""
    os.environ.update(_ENVIRONMENT)
    gc.set_threshold(200_000)  # imports make many objects and no garbage
    # Or it logs a traceback, as late as the exit, for each of Dask's tasks that a fault or Ctrl-C abandons.
    logging.getLogger("asyncio").setLevel(logging.CRITICAL)
    _tune_malloc()


def _tune_malloc() -> None:
    """Left alone, glibc hands each large array back to the system and pays to fault the pages in again,
    and gives each thread a heap of its own, whose free space the others cannot use."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)  # the most that mallopt(3) allows
        mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
        mallopt(_M_ARENA_MAX, 1)
