"""Finding columns by name."""

from collections.abc import Sequence

from mlfit import limits
from mlfit.errors import DataError, UsageError, listed, quoted, suggestion
from mlfit.readers.cells import clean


def column_names(header: Sequence[str], where: str) -> list[str]:
    """Cleans a header. A column without a name is called by its position."""
    if len(header) > limits.COLUMNS:
        raise DataError(f"{where}: {len(header)} columns is over the limit of {limits.COLUMNS}. Use LIBSVM format.")
    names = [clean(cell) for cell in header]
    positions: dict[str, int] = {}
    for position, name in enumerate(names, 1):
        if name and positions.setdefault(name, position) != position:
            raise DataError(f"{where}: columns {positions[name]} and {position} are both named {quoted(name)}.")
    for index in (index for index, name in enumerate(names) if not name):
        names[index] = f"col{index + 1}"
        while names[index] in positions:
            names[index] += "_"
    return names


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
        """Each value is a comma-separated list, unless it is one name with commas in it."""
        typed = [name for value in lists for name in ([value] if self.candidates(clean(value)) else value.split(","))]
        return list(dict.fromkeys(self.resolve(option, name) for name in typed if name.strip()))
