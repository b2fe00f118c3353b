"""Quotes that were typed, not written by a program: after a space, or with no partner on their line."""

import re
from collections.abc import Sequence

_QUOTED = rb'"(?:[^"]|"")*+"'


def unpad_quotes(data: bytes, delimiter: bytes) -> bytes:
    """Removes spaces before an opening quote. Quoted cells are matched whole, so their insides are safe."""
    start = rb"(?:^|(?<=" + re.escape(delimiter) + rb"))"
    return re.sub(start + rb" *(" + _QUOTED + rb")", rb"\1", data, flags=re.MULTILINE)


def escape_stray_quotes(data: bytes, width: int) -> bytes:
    """Makes text of each quote, between tabs, that would join a whole row to the next."""
    opening, parts, done = re.compile(rb"(?:^|(?<=\t))(?:" + _QUOTED + rb'|")', re.MULTILINE), [], 0
    while match := opening.search(data, done):
        start, stop = data.rfind(b"\n", 0, match.start()) + 1, data.index(b"\n", match.start())
        row, below = data[start:stop], data[stop + 1 : data.find(b"\n", stop + 1)]
        is_closed = len(match[0]) > 1
        joined = [row, below] if is_closed and below.strip() else [row]
        if not (is_closed and match.end() <= stop) and _are_rows(joined, width):
            cell = data[match.start() : stop].split(b"\t")[0].rstrip(b"\r")
            parts += [data[done : match.start()], b'"', cell.replace(b'"', b'""'), b'"']
            done = match.start() + len(cell)
        else:
            parts.append(data[done : match.end()])
            done = match.end()
    return b"".join([*parts, data[done:]])


def end_between_rows(data: bytes, width: int) -> int:
    """The start of the last whole line, if it and the line above are both rows and so not quoted. Otherwise 0."""
    end = data.rfind(b"\n")
    middle = data.rfind(b"\n", 0, max(end, 0))
    start = data.rfind(b"\n", 0, max(middle, 0))
    return middle + 1 if start >= 0 and _are_rows([data[start:middle], data[middle:end]], width) else 0


def _are_rows(lines: Sequence[bytes], width: int) -> bool:
    return all(line.count(b"\t") == width - 1 for line in lines)
