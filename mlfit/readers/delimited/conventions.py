"""Decides from a table's first rows which mark is decimal and which groups thousands, and says so."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mlfit.arrays import Floats, Mask
from mlfit.errors import quoted
from mlfit.notes import Note
from mlfit.readers import arrow
from mlfit.readers.cells import Style, infer_style, tidied
from mlfit.readers.delimited.splitter import Split
from mlfit.readers.delimiters import PLAIN_NUMBER
from mlfit.readers.reader import Precedent
from mlfit.settings import FileSettings

DECIMAL_COMMAS, GROUPED_THOUSANDS = "decimal commas", "grouped thousands"


def choose_style(cells: pa.Array, split: Split, settings: FileSettings, precedent: Precedent | None) -> Style:
    decimal = settings.decimal or _inherited_decimal(split, precedent)
    style = infer_style(cells, decimal, _presumed_decimal(split, precedent), settings.na)
    if style.grouped and not decimal and split.delimiter != "," and _may_change_marks(cells, split.width, style):
        style = style._replace(grouped=False)
    return style._replace(units=precedent.units if precedent else (), flags=settings.flags)


def find_conventions(cells: pa.Array, numbers: Floats, style: Style) -> dict[str, str]:
    """An example of each convention that the cells show. `numbers` is NaN for any that is not read as one."""
    other = "," if style.decimal == "." else "."
    patterns = {DECIMAL_COMMAS: ","} if style.decimal == "," else {}
    patterns[GROUPED_THOUSANDS] = rf"\d[{other}'’\s\x{{a0}}\x{{202f}}]\d"
    return {
        name: f"{quoted(cells[int(at)].as_py().strip())} is {numbers[at]:.15g}"
        for name, pattern in patterns.items()
        for at in np.flatnonzero(np.isfinite(numbers) & arrow.to_mask(pc.match_substring_regex(cells, pattern)))[:1]
    }


def note_conventions(examples: Mapping[str, str], file: str) -> list[Note]:
    found = " and ".join(f"{name} ({example})" for name, example in examples.items())
    return [Note("number-format", f"{file}: read {found}.")] if found else []


def stock_examples(style: Style) -> dict[str, str]:
    """Fixed examples, for conventions that only later rows show. Pieces are read in any order."""
    other = "," if style.decimal == "." else "."
    examples = {DECIMAL_COMMAS: "1,234 would be 1.234"} if style.decimal == "," else {}
    return examples | {GROUPED_THOUSANDS: f"1{other if style.grouped else ' '}234 would be 1234"}


def _may_change_marks(cells: pa.Array, width: int, style: Style) -> bool:
    """Whether 781.196, after 781,196, may be the same number under the other convention."""
    point, other = ("[.]", ",") if style.decimal == "." else (",", "[.]")
    strings = tidied(cells)

    def columns_with(pattern: str) -> Mask:
        return arrow.matches(strings, rf"\D*{pattern}\D*").reshape(-1, width).max(axis=0)

    decimals, groups = columns_with(rf"\d{{1,3}}{point}\d{{3}}"), columns_with(rf"\d{{1,3}}{other}\d{{3}}")
    is_proved = columns_with(rf"\d{{1,3}}(?:{other}\d{{3}})+(?:{point}\d+|{other}\d{{3}})").any()
    return not is_proved and bool((decimals & groups).any() if groups.any() else decimals.any())


def _inherited_decimal(split: Split, precedent: Precedent | None) -> str | None:
    """The training data's --decimal, unless this file has the delimiter of the other convention."""
    if precedent is None:
        return None
    is_at_odds = (precedent.settings.decimal, split.delimiter) in ((",", ","), (".", ";"))
    return None if is_at_odds and split.delimiter != precedent.delimiter else precedent.settings.decimal


def _presumed_decimal(split: Split, precedent: Precedent | None) -> str:
    """The decimal mark if no cell shows it. Under a presumed comma 1.200 is refused, as it may well be 1200."""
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
