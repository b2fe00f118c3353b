"""Parts that do not fit in memory, kept in a temporary file."""

import mmap
import pickle
import tempfile
import threading
import weakref
from typing import IO, Any, NamedTuple

import numpy as np

from mlfit.errors import DataError

_ALIGNMENT = 64
# Python's mmap keeps a descriptor of its own for each map. This is a quarter of the 256 that macOS allows by default.
_MOST_MAPS = 64
_maps: weakref.WeakSet[mmap.mmap] = weakref.WeakSet()


class SpillFile:
    """Private to the user, and the system removes it when the process ends, however it ends."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._end = 0
        self._lock = threading.Lock()

    def write(self, part: object, origin: "Loaded") -> "Spilled":
        """Arrays that are only views of the `origin` that the part was made from stay where they are."""
        # Only the arrays go to disk. The pickle that describes them never leaves this process.
        buffers: list[pickle.PickleBuffer] = []
        skeleton = pickle.dumps(part, protocol=5, buffer_callback=buffers.append)
        arrays = [buffer.raw() for buffer in buffers]
        found = [origin.find(array) for array in arrays]
        try:
            with self._lock:
                written = iter(self._append([array for array, span in zip(arrays, found, strict=True) if not span]))
        except OSError as error:
            raise DataError(
                f"The data is larger than the memory budget, and cannot be written to {tempfile.gettempdir()}: "
                f"{error.strerror}. Free some space, set TMPDIR to a larger disk, or raise --memory."
            ) from error
        return Spilled(skeleton, [span or next(written) for span in found])

    def _append(self, arrays: list[memoryview]) -> list["Span"]:
        if self._file is None:
            self._file = tempfile.TemporaryFile(prefix="mlfit-")  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        start = _round_up(self._end, mmap.ALLOCATIONGRANULARITY)
        slices, length = [], 0
        for array in arrays:
            self._file.seek(start + length)
            self._file.write(array)
            slices.append(slice(length, length + len(array)))
            length = _round_up(length + len(array), _ALIGNMENT)
        self._file.seek(start + length)
        self._file.write(b"\0")
        self._file.flush()
        self._end = start + length + 1
        return [Span(Region(self, start, length + 1), within) for within in slices]

    def view(self, start: int, length: int) -> memoryview:
        """Mapped, or read if too many maps are in use, as when hundreds of small parts are joined."""
        assert self._file is not None
        if len(_maps) >= _MOST_MAPS:
            with self._lock:
                self._file.seek(start)
                return memoryview(self._file.read(length))
        mapped = mmap.mmap(self._file.fileno(), length, access=mmap.ACCESS_READ, offset=start)
        _maps.add(mapped)
        return memoryview(mapped)


class Region(NamedTuple):
    """What is mapped at once."""

    file: SpillFile
    start: int
    length: int


class Span(NamedTuple):
    region: Region
    within: slice


class Loaded(NamedTuple):
    part: Any
    views: dict[Region, memoryview]

    def find(self, array: memoryview) -> Span | None:
        for region, view in self.views.items():
            if 0 <= (start := _address(array) - _address(view)) < len(view):
                return Span(region, slice(start, start + len(array)))
        return None


class Spilled(NamedTuple):
    skeleton: bytes
    spans: list[Span]

    def load(self) -> Loaded:
        regions = {span.region for span in self.spans}
        views = {region: region.file.view(region.start, region.length) for region in regions}
        buffers = [views[region][within] for region, within in self.spans]
        return Loaded(pickle.loads(self.skeleton, buffers=buffers), views)


def _address(view: memoryview) -> int:
    return np.frombuffer(view, np.uint8).ctypes.data


def _round_up(number: int, unit: int) -> int:
    return -(-number // unit) * unit
