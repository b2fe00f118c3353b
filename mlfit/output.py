"""Writing a file so that it is either whole or as it was before, and a stream so that it is only added to."""

import errno
import io
import os
import re
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from mlfit.errors import DataError

# Linux's /dev/fd and /proc/self/fd are links to the first form. macOS and the BSDs have the second.
_DESCRIPTOR = re.compile(r"(?:/proc/(?P<process>\d+)(?:/task/\d+)?|/dev)/fd/(?P<number>\d+)")


class RawOutput(io.FileIO):
    """Raises BrokenPipeError when the reader of a pipe has gone, which Windows reports as EINVAL."""

    def write(self, data: Any, /) -> int:
        try:
            return os.write(self.fileno(), data)
        except OSError as error:
            if error.errno == errno.EINVAL and stat.S_ISFIFO(os.fstat(self.fileno()).st_mode):
                raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE)) from error
            raise


def same_destination_key(path: str) -> str:
    """Equal for two paths that lead to one file, which need not exist yet. Refuses a path that leads nowhere."""
    with naming_failures(path):
        if _status(path) is None and _descriptor_behind(path):
            # By the time it was written, that number could be one of mlfit's own files.
            raise OSError(errno.EBADF, "that descriptor is not open")
        return os.path.normcase(os.path.realpath(path))


@contextmanager
def replacing(path: str) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once the block ends without an error.

    A device, a named pipe or an open descriptor such as /dev/stdout is written to, never replaced.
    """
    with naming_failures(path):
        raw = _open_in_place(path)
        with io.BufferedWriter(raw) if raw else _draft_of(Path(os.path.realpath(path))) as stream:
            yield stream


@contextmanager
def naming_failures(destination: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        reason = "its symbolic links form a loop" if error.errno == errno.ELOOP else error.strerror
        raise DataError(f"{destination}: cannot write it: {reason}.") from error


def _open_in_place(path: str) -> RawOutput | None:
    if (status := _status(path)) is None:
        return None
    if descriptor := _descriptor_behind(path):
        if descriptor["process"] in (None, str(os.getpid())):
            # Opened again by name, it would not share the position that the shell goes on writing from.
            return RawOutput(int(descriptor["number"]), "w", closefd=False)
        return RawOutput(path, "a")
    return None if stat.S_ISREG(status.st_mode) else RawOutput(path, "w")


@contextmanager
def _draft_of(target: Path) -> Iterator[BinaryIO]:
    draft = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(draft, "xb") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _status(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except FileNotFoundError:
        return None


def _descriptor_behind(path: str) -> re.Match[str] | None:
    """Follows links one at a time, since realpath goes on past a descriptor to its file. They must not loop."""
    while True:
        folder, name = os.path.split(path)
        path = os.path.join(os.path.realpath(folder), name)
        if (found := _DESCRIPTOR.fullmatch(path)) or not os.path.islink(path):
            return found
        path = os.path.join(os.path.dirname(path), os.readlink(path))
