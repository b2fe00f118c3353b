"""Works out from a table's first lines how it is written."""

from typing import NamedTuple

from mlfit.errors import DataError, place
from mlfit.readers import arrow
from mlfit.readers.cells import Kind, Style, classify, clean, infer_style
from mlfit.readers.delimiters import PLAIN_NUMBER, Split, Splitter
from mlfit.readers.header import Top, has_header, header_cells
from mlfit.readers.names import column_names
from mlfit.readers.reader import Precedent
from mlfit.readers.stream import Stream
from mlfit.settings import FileSettings


class Layout(NamedTuple):
    delimiter: str
    padded_quotes: bool  # a space may stand between a delimiter and a quote
    style: Style
    titles: int
    preamble_lines: int  # before the first row of data
    has_header: bool
    first_width: int  # of the first row after the titles
    cell_bytes: float  # on average, with the delimiter
    columns: list[str]
    ends_with_delimiter: bool  # the rows do, and the header does not
    row_names: set[str]
    numeric: set[str]  # and written plainly
    wordy: set[str]
    empty: set[str]


def infer_layout(stream: Stream, settings: FileSettings, precedent: Precedent | None) -> Layout:
    may_have_header = settings.header if settings.header is not None else precedent is None or precedent.has_header
    splitter = Splitter(*stream.head(), may_have_header)
    split = splitter.split(settings.delimiter, (settings.decimal or (precedent and precedent.decimal)) == ",")
    if split is None:
        raise DataError(f"{stream.file}: there is no data in it.")

    first, width = split.rows[0], split.width
    rest = [row.cells for row in split.rows[1:] if len(row.cells) == width]
    cells = arrow.to_strings([cell for row in [(first.cells + [""] * width)[:width], *rest] for cell in row])
    decimal = settings.decimal or _inherited_decimal(split, precedent)
    style = infer_style(cells, decimal, _presumed_decimal(split, precedent), settings.na)
    read, where = classify(cells, style), place(stream.file, stream.line + first.lines_before)
    top = Top(where, first.cells, rest, read.kinds.reshape(-1, width), read.numbers.reshape(-1, width))

    is_header = has_header(top, precedent) if settings.header is None else settings.header
    header = header_cells(top) if is_header else [""] * width
    columns = column_names(header, where)
    highest = dict(zip(columns, top.kinds[is_header:].max(axis=0, initial=Kind.EMPTY), strict=False))
    is_formatted = (top.kinds == Kind.NUMBER) & ~arrow.matches(cells, PLAIN_NUMBER.pattern).reshape(-1, width)
    formatted = {name for name, found in zip(columns, is_formatted.any(axis=0), strict=False) if found}
    return Layout(
        delimiter=split.delimiter,
        padded_quotes=splitter.has_padded_quotes(split.delimiter),
        style=style,
        titles=split.titles,
        preamble_lines=first.lines_through if is_header else first.lines_before,
        has_header=is_header,
        first_width=len(first.cells),
        cell_bytes=1 + len(arrow.bytes_of(cells[width if rest else 0 :])) / (width * len(rest) or width),
        columns=columns,
        ends_with_delimiter=len(columns) < width,
        row_names={columns[0]} if is_header and width > 1 and clean(header[0]) in ("", "Unnamed: 0") else set(),
        numeric={name for name, kind in highest.items() if kind == Kind.NUMBER} - formatted,
        wordy={name for name, kind in highest.items() if kind >= Kind.DATE},
        empty={name for name, kind in highest.items() if kind == Kind.EMPTY},
    )


def starts_with_data(stream: Stream, settings: FileSettings, precedent: Precedent) -> bool:
    """Whether the first line is a row like the others: no title and no header."""
    try:
        layout = infer_layout(stream, settings._replace(header=None), precedent)
    except DataError:
        return False
    return not layout.preamble_lines and layout.first_width == len(layout.columns)


def _inherited_decimal(split: Split, precedent: Precedent | None) -> str | None:
    """The training data's --decimal is in doubt for a file that has the delimiter of the other convention."""
    if precedent is None:
        return None
    is_at_odds = (precedent.settings.decimal, split.delimiter) in ((",", ","), (".", ";"))
    return None if is_at_odds and split.delimiter != precedent.delimiter else precedent.settings.decimal


def _presumed_decimal(split: Split, precedent: Precedent | None) -> str:
    """For when no cell shows it. Under a presumed comma 1.200 is refused, as it may well be 1200."""
    if precedent and precedent.settings.decimal:
        return precedent.settings.decimal
    if split.delimiter == ";" or (split.delimiter != "," and precedent and precedent.decimal == ","):
        return ","
    columns = zip(*(row.cells for row in split.rows if len(row.cells) == split.width), strict=True)
    for numbers in ([cell.strip() for cell in column if PLAIN_NUMBER.fullmatch(cell)] for column in columns):
        # A column that pads 1.200 with zeros would not write 900 without them.
        if any(number[-4:-3] == "." and number.endswith("0") for number in numbers) and any(
            len(number) == 3 and number.isdecimal() for number in numbers
        ):
            return ","
    return "."
