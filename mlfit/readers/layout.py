"""Works out from a table's first lines how it is written."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mlfit.arrays import Floats, Ints
from mlfit.errors import DataError, place, quoted
from mlfit.readers import arrow
from mlfit.readers.cells import Kind, Style, classify, clean, infer_style
from mlfit.readers.names import column_names
from mlfit.readers.reader import Precedent
from mlfit.readers.stream import Stream
from mlfit.settings import FileSettings

ALIGNED = " "  # any run of spaces and tabs
NO_DELIMITER = "\x1f"
_DELIMITERS = "\t;|,"  # rarest inside a cell first
_SAMPLE_ROWS = 400
_PLAIN_NUMBER = re.compile(r"\s*[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?\s*")

csv.field_size_limit(1 << 30)


class Layout(NamedTuple):
    delimiter: str
    padded_quotes: bool  # a space may stand between a delimiter and a quote
    style: Style
    titles: int
    preamble_lines: int  # before the first row of data
    has_header: bool
    columns: list[str]
    ends_with_delimiter: bool  # the rows do, and the header does not
    row_names: str | None
    numeric: set[str]  # and written plainly
    wordy: set[str]
    empty: set[str]


class _Row(NamedTuple):
    lines_before: int
    lines_through: int
    cells: list[str]


class _Split(NamedTuple):
    """The first lines, as one delimiter would cut them."""

    delimiter: str
    titles: int
    rows: list[_Row]
    width: int

    @property
    def regularity(self) -> float:
        """The share of rows that are as wide as most. The first may be one short, as R writes it."""
        regular = sum(len(row.cells) == self.width for row in self.rows)
        return (regular + (len(self.rows[0].cells) == self.width - 1)) / len(self.rows)

    @property
    def numeric_share(self) -> float:
        cells = [cell for row in self.rows[-8:][len(self.rows) > 1 :] for cell in row.cells]
        return sum(bool(_PLAIN_NUMBER.fullmatch(cell)) for cell in cells) / len(cells)


def infer_layout(stream: Stream, settings: FileSettings, precedent: Precedent | None) -> Layout:
    lines, is_all = stream.head()
    if settings.delimiter:
        split = _split(lines, is_all, settings.delimiter)
    else:
        split = _best_split(
            lines, is_all, decimal_commas=(settings.decimal or (precedent and precedent.decimal)) == ","
        )
    split = split or _split(lines, is_all, NO_DELIMITER)
    if split is None:
        raise DataError(f"{stream.file}: there is no data in it.")

    first, width = split.rows[0], split.width
    rest = [row.cells for row in split.rows[1:] if len(row.cells) == width]
    top = _without_comment_mark(first.cells)
    cells = arrow.to_strings([cell for row in [(top + [""] * width)[:width], *rest] for cell in row])
    presumed = _presumed_decimal(split, precedent)
    style = infer_style(cells, settings.decimal, presumed, settings.na)
    read = classify(cells, style)
    kinds, numbers = read.kinds.reshape(-1, width), read.numbers.reshape(-1, width)
    where = place(stream.file, stream.line + first.lines_before)

    has_header = settings.header
    if has_header is None:
        has_header = (
            (precedent is not None and _names_a_column(top, precedent))
            or (len(top) == width - 1 and kinds[0].max() >= Kind.DATE)
            or _looks_like_header(top, rest, kinds, guess=precedent is None)
        )
        if has_header and _looks_like_data(kinds, numbers):
            word = top[int(np.argmax(kinds[0] >= Kind.DATE))]
            raise DataError(
                f"{where}: this row looks like data but for {quoted(word)}. Give --header or --no-header to say which."
            )
    body = kinds[1:] if has_header else kinds
    header = _fit_header(top, rest, width, where) if has_header else [""] * width
    columns = column_names(header, where)
    is_formatted = (kinds == Kind.NUMBER) & ~arrow.matches(cells, _PLAIN_NUMBER.pattern).reshape(-1, width)
    formatted = {name for name, found in zip(columns, is_formatted.any(axis=0), strict=False) if found}
    highest = dict(zip(columns, body.max(axis=0, initial=Kind.EMPTY), strict=False))
    return Layout(
        delimiter=split.delimiter,
        padded_quotes=split.delimiter != ALIGNED and _has_padded_quotes(lines, split.delimiter),
        style=style,
        titles=split.titles,
        preamble_lines=first.lines_through if has_header else first.lines_before,
        has_header=bool(has_header),
        columns=columns,
        ends_with_delimiter=len(columns) < width,
        row_names=columns[0] if has_header and width > 1 and clean(header[0]) in ("", "Unnamed: 0") else None,
        numeric={name for name, kind in highest.items() if kind == Kind.NUMBER} - formatted,
        wordy={name for name, kind in highest.items() if kind >= Kind.DATE},
        empty={name for name, kind in highest.items() if kind == Kind.EMPTY},
    )


def _split(lines: Sequence[str], is_all: bool, delimiter: str) -> _Split | None:
    lines, is_all = lines[:_SAMPLE_ROWS], is_all and len(lines) <= _SAMPLE_ROWS
    if delimiter == ALIGNED:
        lines = [line.replace("\t", " ").strip() for line in lines]
    reader = csv.reader((line.replace("\r", "") + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    rows, lines_before = [], 0
    for cells in reader:
        if any(cell.strip() for cell in cells):
            rows.append(_Row(lines_before, reader.line_num, cells))
        lines_before = reader.line_num
    if not is_all and len(rows) > 2:
        rows.pop()  # it may be cut short
    widths = Counter(len(row.cells) for row in rows if delimiter == NO_DELIMITER or len(row.cells) > 1)
    if not widths:
        return None
    width = max(widths, key=lambda width: (widths[width], width))
    titles = next((index for index, row in enumerate(rows) if not _is_title(row.cells, width)), 0)
    return _Split(delimiter, titles, rows[titles:], width)


def _is_title(cells: Sequence[str], width: int) -> bool:
    filled = [cell for cell in cells if cell.strip()]
    if len(cells) != width:
        return len(filled) == 1 or cells[0].startswith("#")
    # A spreadsheet pads its title with delimiters. Of two cells, the second alone is a header over row names.
    alone = len(filled) == 1 and (width > 2 or (width == 2 and bool(cells[0].strip())))
    return alone and not _PLAIN_NUMBER.fullmatch(filled[0])


def _best_split(lines: Sequence[str], is_all: bool, decimal_commas: bool) -> _Split | None:
    def plausible(delimiter: str) -> _Split | None:
        split = _split(lines, is_all, delimiter) if any(delimiter in line for line in lines) else None
        if split is None or split.regularity < 0.5 or split.titles > max(len(split.rows), 8):
            return None
        one_column = all(_PLAIN_NUMBER.fullmatch(",".join(row.cells)) for row in split.rows)
        return None if delimiter == "," and decimal_commas and one_column else split

    splits = filter(None, map(plausible, _DELIMITERS))
    best = max(splits, key=lambda split: (split.numeric_share > 0, split.regularity, -split.titles), default=None)
    aligned = plausible(ALIGNED)
    if aligned is None or not aligned.numeric_share:
        return best
    # Spaces are also ordinary text, so they win only against a delimiter that clearly fails.
    if best is None or (best.delimiter == "\t" and not best.numeric_share):
        return aligned
    return aligned if aligned.numeric_share == 1 > best.numeric_share and aligned.width > 1 else best


def _presumed_decimal(split: _Split, precedent: Precedent | None) -> str:
    if precedent and precedent.decimal == "," and split.delimiter != ",":
        return ","
    if split.delimiter != ";":
        return "."
    numbers = "".join(cell for row in split.rows for cell in row.cells if _PLAIN_NUMBER.fullmatch(cell))
    return "." if "." in numbers and "," not in numbers else ","


def _without_comment_mark(cells: list[str]) -> list[str]:
    """numpy.savetxt writes '# ' before its header."""
    return [cells[0].removeprefix("# "), *cells[1:]] if re.match(r"# (?!of\b)\w+$", cells[0]) else cells


def _names_a_column(cells: Sequence[str], precedent: Precedent) -> bool:
    known = {name.casefold() for name in precedent.columns}
    return precedent.has_header and any(clean(cell).casefold() in known for cell in cells)


def _looks_like_header(top: Sequence[str], rest: Sequence[Sequence[str]], kinds: Ints, guess: bool) -> bool:
    below = kinds[1:]
    numbers = ((below == Kind.NUMBER) | (below == Kind.UNREADABLE)).sum(axis=0)
    is_numeric = numbers > (below >= Kind.DATE).sum(axis=0)
    if np.any(is_numeric & (kinds[0] >= Kind.DATE)):
        return True
    if not top[0].strip() and len(rest) > 2 and [row[0] for row in rest] == [*map(str, range(len(rest)))]:
        return True  # pandas' index, beside names that are numbers
    if is_numeric.any() or not guess or not np.any(kinds[0] >= Kind.DATE):
        return False
    # With no numeric column to go by, a header is a row whose cells never come again.
    return not any(
        cell.strip() and cell.strip().casefold() == row[index].strip().casefold()
        for row in rest
        for index, cell in enumerate(top[: len(row)])
    )


def _looks_like_data(kinds: Ints, numbers: Floats) -> bool:
    """Names may be numbers, such as years or 0, 1, 2; but not numbers of just the sort that stand below them."""
    named = np.flatnonzero(kinds[0] == Kind.NUMBER)
    words = np.count_nonzero((kinds[0] >= Kind.DATE) & (kinds[1:] == Kind.NUMBER).any(axis=0))
    names, below = numbers[0, named], numbers[1:, named]
    is_typical = (below <= names).any(axis=0) & (below >= names).any(axis=0)
    is_sequence = len(named) > 1 and (np.diff(names) == 1).all()
    return bool(len(named) > words > 0 and is_typical.all() and not is_sequence)


def _fit_header(header: list[str], rows: Sequence[Sequence[str]], width: int, where: str) -> list[str]:
    if len(header) > width and not "".join(header[width:]).strip():
        return header[:width]
    if len(header) == width - 1:
        if not any(row[-1].strip() for row in rows):
            return header
        if len({row[0] for row in rows}) == len(rows):
            return ["", *header]
    if len(header) != width:
        raise DataError(
            f"{where}: the header has {len(header)} cells and the rows below it have {width}. "
            "If it is a title, pass over it with --skip-rows."
        )
    return header


def _has_padded_quotes(lines: Sequence[str], delimiter: str) -> bool:
    padded = re.compile(rf'(?:^|{re.escape(delimiter)}) +"[^"{re.escape(delimiter)}]')
    return any(padded.search(line) for line in lines if ' "' in line)
