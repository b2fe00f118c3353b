"""Finds the columns of the training data in another file: a shard, test rows, or rows to predict."""

from collections.abc import Collection, Sequence

from mlfit.errors import DataError, counted, listed, quoted, suggestion
from mlfit.readers.names import Names, refuse_repeats
from mlfit.readers.reader import Precedent, Reader


def match_columns(
    reader: Reader,
    precedent: Precedent,
    required: Sequence[str],
    optional: Sequence[str] = (),
    by_position: bool = False,
) -> dict[int, str]:
    """Each column's position in this file. `by_position` lets a file without a header follow one that had."""
    if reader.is_libsvm != precedent.is_libsvm:
        raise DataError(f"{reader.file}: a table and LIBSVM data cannot be mixed, and the training data is the other.")
    if reader.has_header:
        return _by_name(reader, precedent, required, optional)
    if precedent.has_header and not by_position:
        raise DataError(
            f"{reader.file}: there is no header that names {listed(required)}. Add one or, "
            "if the columns are in the order of the training file, give predict --no-header."
        )
    return _by_position(reader, precedent, {*required, *optional}, optional)


def _by_name(reader: Reader, precedent: Precedent, required: Sequence[str], optional: Sequence[str]) -> dict[int, str]:
    refuse_repeats(reader.columns, {*required, *optional}, reader.file)
    names, known, positions = Names(reader.columns), set(precedent.columns), {}
    for name in (*required, *optional):
        # A column that is itself one of training's is no other spelling of this one.
        found = [at for at in names.candidates(name) if reader.columns[at] == name or reader.columns[at] not in known]
        if len(found) == 1:
            positions[found[0]] = name
        elif found:
            spellings = listed(quoted(reader.columns[at]) for at in found)
            raise DataError(f"{reader.file}: the column {quoted(name)} could be any of {spellings}.")
        elif name not in optional:
            hint = suggestion(name, reader.columns) if precedent.has_header else "The training file had no header."
            raise DataError(f"{reader.file}: there is no column {quoted(name)}. {hint}")
    if len(positions) < len({*required}):
        raise DataError(f"{reader.file}: some of the columns {listed(required)} differ only in letter case.")
    return positions


def _by_position(
    reader: Reader, precedent: Precedent, wanted: Collection[str], optional: Sequence[str]
) -> dict[int, str]:
    width = len(reader.columns)
    filled = max((at + 1 for at, name in enumerate(reader.columns) if name not in reader.empty), default=0)
    expected = list(precedent.columns)
    for absent in ([], optional[:1], optional):
        order = [name for name in expected if name not in absent]
        if filled <= len(order) <= width:
            return {position: name for position, name in enumerate(order) if name in wanted}
    raise DataError(
        f"{reader.file}: it has {counted(width, 'column')} and no header, and the training data had {len(expected)}."
    )
