"""Works out from a table's first lines how it is written."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mlfit.errors import DataError, UsageError, counted, place, quoted
from mlfit.notes import Note
from mlfit.readers import arrow
from mlfit.readers.cells import Kind, Style, clean
from mlfit.readers.delimited.conventions import choose_style, find_conventions, note_conventions
from mlfit.readers.delimited.header import has_header, header_cells
from mlfit.readers.delimited.preamble import count_label_rows, count_titles
from mlfit.readers.delimited.sample import Sample, cells_of, mostly_numbers
from mlfit.readers.delimited.splitter import Split, Splitter
from mlfit.readers.delimiters import NO_DELIMITER, PLAIN_NUMBER, Dialect
from mlfit.readers.footer import Shape
from mlfit.readers.names import check_width, column_names
from mlfit.readers.reader import Precedent
from mlfit.readers.stream import Stream
from mlfit.settings import FileSettings


class Layout(NamedTuple):
    shape: Shape
    style: Style
    conventions: set[str]  # decimal commas and grouped thousands, if the first rows show them
    preamble_lines: int  # before the first row of data
    has_header: bool
    first_width: int  # of the first row after the titles
    cell_bytes: float  # on average, with the delimiter
    columns: list[str]
    row_names: set[str]
    numeric: set[str]  # the columns whose first rows hold only plain numbers and gaps
    wordy: set[str]  # those with words in them
    empty: set[str]  # those with nothing in them
    notes: list[Note]

    @property
    def ends_with_delimiter(self) -> bool:
        """Whether the rows end with a delimiter that the header lacks."""
        return len(self.columns) < self.shape.width


def infer_layout(
    stream: Stream, settings: FileSettings, precedent: Precedent | None, quotes_may_stray: bool = True
) -> Layout:
    split = _find_table(stream, settings, precedent, quotes_may_stray)
    first, width, header_rows = split.rows[0], split.width, settings.header_rows or 1
    rows = split.rows[: settings.max_rows and header_rows + settings.max_rows]
    where = place(stream.file, stream.line + first.lines_before)
    check_width(width - (not any(row.cells[-1] for row in rows)), where)
    cells = cells_of(rows, width)
    style = choose_style(cells, split, settings, precedent)
    sample = Sample.of(rows, width, style)

    is_header = settings.header if settings.header is not None else bool(settings.header_rows) or None
    is_header = has_header(sample.top(0), precedent, where) if is_header is None else is_header
    header_rows = min(header_rows, len(rows)) if is_header else 0
    top, body = sample.top(0, max(header_rows, 1)), sample.regular(header_rows)
    header = _read_header(sample, header_rows, style, stream, settings, precedent) if is_header else [""] * width
    columns, kinds = column_names(header, where), sample.kinds[body]
    highest = dict(zip(columns, kinds.max(axis=0, initial=Kind.EMPTY).tolist(), strict=False))
    is_formatted = (kinds == Kind.NUMBER) & ~arrow.matches(cells, PLAIN_NUMBER.pattern).reshape(-1, width)[body]
    formatted = {name for name, found in zip(columns, is_formatted.any(axis=0), strict=False) if found}
    numeric = np.flatnonzero(mostly_numbers(kinds)).tolist()
    has_lone_cells = bool(((kinds[: len(kinds) // 2 + 1] != Kind.EMPTY).sum(axis=1) == 1).any())
    numbers = np.full(sample.numbers.shape, np.nan)
    numbers[np.ix_(body, numeric)] = sample.numbers[np.ix_(body, numeric)]
    conventions = find_conventions(cells, numbers.ravel(), style)
    notes = note_conventions(conventions, stream.file)
    if header_rows > 1:
        last = quoted(split.delimiter.join(rows[header_rows - 1].cells))
        notes.insert(0, Note("skipped", f"{stream.file}: the header has {header_rows} rows, and ends with {last}."))
    if split.titles:
        notes.insert(0, Note("skipped", f"{stream.file}: skipped {counted(split.titles, 'title line')}."))
    dialect = split.dialect._replace(quotes_may_stray=False) if _is_well_quoted(split, numeric) else split.dialect
    return Layout(
        shape=Shape(
            dialect, width, split.fewest_cells, tuple(numeric), tuple(first.cells) if is_header else (), has_lone_cells
        ),
        style=style,
        conventions=set(conventions),
        preamble_lines=rows[header_rows - 1].lines_through if is_header else first.lines_before,
        has_header=is_header,
        first_width=len(first.cells),
        cell_bytes=1 + len(arrow.bytes_of(cells[width if top.rest else 0 :])) / (width * (len(rows) - 1) or width),
        columns=columns,
        row_names={columns[0]} if is_header and width > 1 and clean(header[0]) in ("", "Unnamed: 0") else set(),
        numeric={name for name, kind in highest.items() if kind == Kind.NUMBER} - formatted,
        wordy={name for name, kind in highest.items() if kind >= Kind.MARK},
        empty={name for name, kind in highest.items() if kind == Kind.EMPTY},
        notes=notes,
    )


def _find_table(stream: Stream, settings: FileSettings, precedent: Precedent | None, quotes_may_stray: bool) -> Split:
    """The first rows below the titles."""
    if settings.header is False and settings.header_rows and not (precedent and precedent.settings.header_rows):
        raise UsageError("--header-rows counts the rows of a header, and --no-header says that there is none.")
    may_have_header = settings.header if settings.header is not None else precedent is None or precedent.has_header
    lines, is_all = stream.head()
    delimiter = NO_DELIMITER if precedent and _is_one_column(lines, precedent) else settings.delimiter
    splitter = Splitter(
        lines, is_all, may_have_header, Dialect(delimiter or "", not settings.no_quotes, quotes_may_stray)
    )
    decimal_commas = (settings.decimal or (precedent and precedent.decimal)) == ","
    if (split := splitter.split(decimal_commas, place(stream.file, stream.line))) is None:
        raise DataError(f"{stream.file}: there is no data in it.")
    more = (
        count_titles(split, Style(na=settings.na, flags=settings.flags), precedent, settings.header_rows)
        if may_have_header
        else 0
    )
    return split._replace(titles=split.titles + more, rows=split.rows[more:])


def _is_well_quoted(split: Split, numeric: Sequence[int]) -> bool:
    """Quotes are trusted if cells often run over lines that cannot be rows. Where no numbers tell rows from lines of
    text, they are also trusted if they were needed, and not just once."""
    cells = [cell for row in split.rows for cell in row.cells]
    if sum("\n" in cell and split.delimiter not in cell for cell in cells) > 2:
        return True
    needed = [cell for cell in cells if split.delimiter in cell]
    return not numeric and (len(needed) > 2 or any("\n" not in cell for cell in needed))


def _is_one_column(lines: list[str], precedent: Precedent) -> bool:
    """Whether the first line is just the name of a training column, and no line below it is a header."""
    names = {name.casefold() for name in precedent.columns}
    first, *rest = [clean(line).strip('"').casefold() for line in lines if line.strip()][:4] or [""]
    return first in names and not any(len(names.intersection(re.split(r'[\t;|,"]+', line))) > 1 for line in rest)


def _read_header(
    sample: Sample, count: int, style: Style, stream: Stream, settings: FileSettings, precedent: Precedent | None
) -> list[str]:
    """Refuses a header that does not fit the table, or that seems to have other than `count` rows."""
    rows, shown = sample.rows, 1 + count_label_rows(sample, 0, style)

    def line(row: int) -> int:
        return stream.line + rows[min(row, len(rows) - 1)].lines_before

    if (header := header_cells(sample.top(0, count))) is None:
        start = next((at for at, below in pairwise(sample.regular(1)) if below == at + 1), 1)
        raise DataError(
            f"{place(stream.file, line(0))}: the header has {len(rows[0].cells)} cells and the rows below it have "
            f"{sample.kinds.shape[1]}. If it is a title, give --skip-rows {line(start) - 1}."
        )
    if settings.header_rows is None and shown > 1:
        raise DataError(
            f"{place(stream.file, line(1))}: this row looks like labels, not data. Give --header-rows {shown} if it is "
            f"part of the header, --header-rows 1 if it is data, or --skip-rows {line(shown - 1) - 1} if the names are "
            f"on line {line(shown - 1)}."
        )
    if precedent and precedent.is_saved and precedent.settings.header_rows and shown < count:
        raise DataError(
            f"{place(stream.file, line(shown))}: this may be data. Give --header-rows {shown}, or {count} to skip it."
        )
    return header


def starts_with_data(stream: Stream, settings: FileSettings, precedent: Precedent) -> bool:
    """Whether the first line is a row like the others: no title and no header."""
    try:
        layout = infer_layout(stream, settings._replace(header=None, header_rows=None), precedent)
    except DataError:
        return False
    return not layout.preamble_lines and layout.first_width == len(layout.columns)
