"""Parts that do not fit in memory, kept in a temporary file."""

import mmap
import pickle
import tempfile
import threading
import weakref
from dataclasses import dataclass
from typing import IO, Any

from mlfit.errors import DataError

_ALIGNMENT = 64


class SpillFile:
    """Private to the user, and the system removes it when the process ends, however it ends."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._end = 0
        self._lock = threading.Lock()

    def write(self, part: object) -> "Spilled":
        # Only the arrays go to disk. The pickle that describes them never leaves this process.
        arrays: list[pickle.PickleBuffer] = []
        skeleton = pickle.dumps(part, protocol=5, buffer_callback=arrays.append)
        try:
            with self._lock:
                start = _round_up(self._end, mmap.ALLOCATIONGRANULARITY)
                spans = self._append([array.raw() for array in arrays], start)
                return Spilled(self, skeleton, start, self._end - start, spans)
        except OSError as error:
            raise DataError(
                f"The data is larger than the memory budget, and cannot be written to {tempfile.gettempdir()}: "
                f"{error.strerror}. Free some space, set TMPDIR to a larger disk, or raise --memory."
            ) from error

    def _append(self, arrays: list[memoryview], start: int) -> list[slice]:
        if self._file is None:
            self._file = tempfile.TemporaryFile(prefix="mlfit-")  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        spans, length = [], 0
        for array in arrays:
            self._file.seek(start + length)
            self._file.write(array)
            spans.append(slice(length, length + len(array)))
            length = _round_up(length + len(array), _ALIGNMENT)
        self._file.seek(start + length)
        self._file.write(b"\0")
        self._file.flush()
        self._end = start + length + 1
        return spans

    def view(self, start: int, length: int) -> memoryview:
        assert self._file is not None
        return memoryview(mmap.mmap(self._file.fileno(), length, access=mmap.ACCESS_READ, offset=start))


@dataclass(frozen=True)
class Spilled:
    file: SpillFile
    skeleton: bytes
    start: int
    length: int
    spans: list[slice]

    def load(self) -> Any:
        view = self.file.view(self.start, self.length)
        return pickle.loads(self.skeleton, buffers=[view[span] for span in self.spans])


def _round_up(number: int, unit: int) -> int:
    return -(-number // unit) * unit
