"""Finding columns by name."""

import shlex
from collections import Counter
from collections.abc import Container, Sequence

from mlfit import limits
from mlfit.errors import DataError, UsageError, listed, quoted, suggestion
from mlfit.readers.cells import clean


def check_width(width: int, where: str) -> None:
    if width > limits.COLUMNS:
        raise DataError(f"{where}: {width} columns is over the limit of {limits.COLUMNS}. Use LIBSVM format.")


def column_names(header: Sequence[str], where: str) -> list[str]:
    """Cleans a header. A column without a name is called by its position. A name may come twice."""
    check_width(len(header), where)
    names = [clean(cell) for cell in header]
    taken = set(names)
    for index in (index for index, name in enumerate(names) if not name):
        names[index] = f"col{index + 1}"
        while names[index] in taken:
            names[index] += "_"
    return names


def refuse_repeats(columns: Sequence[str], used: Container[str], file: str, can_drop: bool = False) -> None:
    positions: dict[str, int] = {}
    for position, name in enumerate(columns, 1):
        if name in used and positions.setdefault(name, position) != position:
            repeated = [name for name, count in Counter(columns).items() if count > 1 and name in used]
            drops = " ".join(f"--drop {shlex.quote(name)}" for name in repeated)
            remedy = f"Rename one, or leave out every repeated name with {drops}" if can_drop else "Rename one."
            raise DataError(f"{file}: columns {positions[name]} and {position} are both named {quoted(name)}. {remedy}")


class Names:
    def __init__(self, columns: Sequence[str]) -> None:
        self._columns = columns
        self._exact = {name: position for position, name in enumerate(columns)}
        self._folded: dict[str, list[int]] = {}
        for position, name in enumerate(columns):
            self._folded.setdefault(name.casefold(), []).append(position)

    def candidates(self, name: str) -> list[int]:
        """The position of this name or, failing that, those of its other letter cases."""
        return [self._exact[name]] if name in self._exact else self._folded.get(name.casefold(), [])

    def resolve(self, option: str, typed: str) -> str:
        """The column that the user means by a name, or else by a position from 1."""
        name = clean(typed)
        found = [self._columns[position] for position in self.candidates(name) or self.candidates(f"'{name}'")]
        if len(found) == 1:
            return found[0]
        if found:
            raise UsageError(f"{option} {typed}: that could be any of {listed(map(quoted, found))}.")
        if name.isdecimal() and 1 <= int(name) <= len(self._columns):
            return self._columns[int(name) - 1]
        raise UsageError(f"{option}: there is no column {quoted(typed)}. {suggestion(name, self._columns)}")

    def resolve_all(self, option: str, lists: Sequence[str]) -> list[str]:
        """The columns that the values name. Each is a comma-separated list, unless it is one name with commas."""
        typed = [name for value in lists for name in ([value] if self.candidates(clean(value)) else value.split(","))]
        return list(dict.fromkeys(self.resolve(option, name) for name in typed if name.strip()))
