"""What a cell is: a gap, a number, a date or a word."""

import re
import unicodedata
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mlfit.arrays import Floats, Ints, Mask
from mlfit.readers import arrow
from mlfit.readers.units import CURRENCIES, CURRENCY_WORDS, split_units, without_unit

GAP_WORDS = ("NA", "N/A", "#N/A", "NaN", "null", "?", ".", "..")
GAP_CELLS = ("", *GAP_WORDS)
MONTH_NAMES = (
    "jan(?:uary?)?", "feb(?:ruary?)?", "mar(?:ch)?|märz?", "apr(?:il)?", "ma[iy]", "jun[ei]?", "jul[iy]?",
    "aug(?:ust)?", "sep(?:t|tember)?", "o[ck]t(?:ober)?", "nov(?:ember)?", "de[cz](?:ember)?",
)  # fmt: skip
WEEKDAY = "(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*"

_FOLDED_GAPS = {cell.casefold() for cell in GAP_CELLS}
_MINUS = "−"  # U+2212, which normalising leaves as it is
_MONTH = rf"(?:{'|'.join(MONTH_NAMES)})\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th|\.)?"
_TIME = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)? ?(?:z|utc|gmt|[+-]\d\d(?::?\d\d)?)?"
_DATE = (
    rf"(?:{WEEKDAY},? )?"
    r"(?:\d{4}[-/.]\d{1,2}[-/.]\d{1,2}|\d{1,2}[-/.]\d{1,2}[-/.](?:\d{4}|\d\d)|\d{4}年\d{1,2}月\d{1,2}日"
    rf"|{_DAY}[-/ ]?{_MONTH}[-/, ]*\d{{2,4}}|{_MONTH}[- ]{_DAY}(?:,? |-)\d{{2,4}}|{_MONTH}[- ](?:\d\d|\d{{4}})"
    rf"|(?:19|20)\d\d-(?:0[1-9]|1[0-2]))(?:(?:T|,? ){_TIME})?|{_TIME}|(?:19|20)\d{{6}}[T:_]\d{{4,6}}z?"
    rf"|\d{{4}}-\d\d-\d\dT{_TIME}/\d{{4}}-\d\d-\d\dT{_TIME}"
)
# Whatever a person would call a number, or a spreadsheet's failure to compute one.
_DIGITS = r"(?:(?:\d{1,3}(?:[,.'’ ]\d{3})+|\d{1,2}(?:,\d\d)+,\d{3}|\d+)(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d+)?"
_MONEY = f"(?:[{CURRENCIES}]|{CURRENCY_WORDS})"
_LIKE_A_NUMBER = (
    rf"\(?[+-]?{_MONEY}? ?[+-]?{_DIGITS} ?(?:%|kr|{_MONEY})?[)-]?|[+-]?inf(?:inity)?"
    r"|#(?:div/0|value|ref|num|null|spill|calc)!|#name\?|###+"
)
_MARK = r"(?:[^[:^punct:]+]|[ –—‒―·•×†])+"  # any punctuation but +, which is a grade in -, +, ++


class Kind(IntEnum):
    EMPTY = 0  # a gap in any column
    GAP = 1  # a gap among numbers, a level among words
    NUMBER = 2
    UNREADABLE = 3  # meant as a number, but not one that can be read safely
    MARK = 4  # with no letter or digit, such as - or ***
    DATE = 5
    WORD = 6


class Style(NamedTuple):
    """How one file writes its numbers."""

    decimal: str = "."
    grouped: bool = False  # the decimal mark is certain, so the other mark may group thousands
    currency: str = ""
    na: tuple[str, ...] = ()
    units: tuple[tuple[str, str], ...] = ()  # each column whose numbers may carry a unit, and that unit
    flags: tuple[str, ...] = ()  # marks after a number that leave it as it is

    @property
    def pattern(self) -> str:
        point, other = (r"\.", ",") if self.decimal == "." else (",", r"\.")
        groups = "'’ " + (other if self.grouped else "")
        money = f"[{self.currency}]?" if self.currency else ""
        whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{groups}]\d{{3}})+)"
        return rf"(?:[+-]?{money}|{money} ?[+-]) ?(?:{whole}(?:{point}\d*)?|{point}\d+)(?:e[+-]?\d+)? ?{money}"

    @property
    def gap_numbers(self) -> Floats:
        """The values of --na that are numbers."""
        numbers = to_numbers(tidied(arrow.to_strings(self.na)), self)
        return numbers[np.isfinite(numbers)]

    def declared_gaps(self, numbers: Floats) -> Mask:
        """Where a number is one that --na names, however it is spelled."""
        return np.isin(numbers, self.gap_numbers)


class Cells(NamedTuple):
    kinds: Ints
    numbers: Floats  # NaN where the kind is not NUMBER


def clean(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip()


def is_gap_cell(text: str) -> bool:
    return text.casefold() in _FOLDED_GAPS


def tidied(strings: pa.Array) -> pa.Array:
    """As `clean` does, for a whole array, and with a hyphen for each minus sign."""
    if not arrow.to_mask(pc.string_is_ascii(strings)).all():
        strings = pc.replace_substring(pc.utf8_normalize(strings, "NFKC"), _MINUS, "-")
    return pc.utf8_trim_whitespace(strings)


def to_numbers(tidy_strings: pa.Array, style: Style) -> Floats:
    numbers = np.full(len(tidy_strings), np.nan)
    where = np.flatnonzero(arrow.matches(tidy_strings, style.pattern))
    digits = pc.replace_substring_regex(arrow.take(tidy_strings, where), rf"[^0-9eE+\-{style.decimal}]", "")
    numbers[where] = arrow.to_numpy(pc.replace_substring(digits, style.decimal, ".").cast(pa.float64()))
    return numbers


def classify(strings: pa.Array, style: Style, unit: str = "") -> Cells:
    strings = tidied(strings)
    if style.flags:  # Eurostat flags its gaps too, which are colons
        strings = pc.replace_substring_regex(strings, rf"([\d:]) ?(?:{any_of(style.flags)})+$", r"\1")
    numbers = to_numbers(strings, style)
    kinds = np.where(np.isfinite(numbers), Kind.NUMBER, Kind.WORD).astype(np.int8)
    for kind, pattern in [
        (Kind.EMPTY, any_of(["", *style.na])),
        (Kind.GAP, any_of([*GAP_WORDS, "-nan"])),
        (Kind.UNREADABLE, _LIKE_A_NUMBER),
        (Kind.MARK, _MARK),
        (Kind.DATE, _DATE),
    ]:
        if len(others := np.flatnonzero(kinds == Kind.WORD)):  # Arrow compiles a pattern on every call
            kinds[others[arrow.matches(arrow.take(strings, others), pattern)]] = kind
    if unit and len(others := np.flatnonzero(kinds > Kind.NUMBER)):
        kinds[others], numbers[others] = classify(without_unit(arrow.take(strings, others), unit), style)
    if style.na:
        kinds[style.declared_gaps(numbers)] = Kind.EMPTY
    return Cells(kinds, np.where(kinds == Kind.NUMBER, numbers, np.nan))


def any_of(words: Sequence[str]) -> str:
    """A pattern that matches any of these words among cells that have been `tidied`."""
    return "|".join(re.escape(clean(word).replace(_MINUS, "-")).replace(r"\ ", " ") for word in words)


def infer_style(strings: pa.Array, decimal: str | None, presumed: str, na: tuple[str, ...]) -> Style:
    """The style that the cells show. `presumed` is the decimal mark if they show none, as 1,234 and 1.234 do not."""
    strings = tidied(strings)

    def proofs(numbers: pa.Array, mark: str, other: str) -> int:
        not_thousands = rf"\d*{mark}(?:\d{{1,2}}|\d{{4,}}|\d+e[+-]?\d+)|(?:0|\d{{4,}})?{mark}\d+"
        with_thousands = rf"\d{{1,3}}(?:[{other}'’ ]\d{{3}})+{mark}\d+|\d{{1,3}}(?:{other}\d{{3}}){{2,}}"
        unsigned = pc.utf8_trim(numbers, f"+-{CURRENCIES}% ")
        return int(arrow.matches(unsigned, f"{not_thousands}|{with_thousands}").sum())

    points, commas = proofs(strings, r"\.", ","), proofs(strings, ",", r"\.")
    if not commas:  # where these signs come first, a comma groups thousands
        points += int(arrow.matches(strings, r"-?[$£] ?\d{1,3},\d{3}").sum())
    if not (decimal or points or commas):  # numbers with units may show it
        marked = arrow.take(strings, np.flatnonzero(arrow.matches(strings, r"\D*\d+[.,]\d.*")))
        numbers = arrow.to_strings([number for number, _ in split_units(marked)])
        points, commas = proofs(numbers, r"\.", ","), proofs(numbers, ",", r"\.")
    certain = decimal is not None or bool(points) != bool(commas)
    decimal = decimal or ("." if points > commas else "," if commas > points else presumed)
    text = bytes(arrow.bytes_of(strings)).decode()
    currencies = [sign for sign in CURRENCIES if sign in text]
    return Style(decimal, certain, currencies[0] if len(currencies) == 1 else "", na)
