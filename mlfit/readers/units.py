"""Numbers that are written with a unit: 70 bhp, 8.9%, EUR 40."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from mlfit.readers import arrow

CURRENCIES = "$€£¥₹₩"
CURRENCY_WORDS = r"[a-z]{1,2}\$|usd|eur|gbp|chf|jpy|cny|inr|cad|aud|sek|nok|dkk|pln|czk|zł|kč|円"

_NUMBER = rf"[+-]?[{CURRENCIES}]?[.,]?\d(?:[\d.,'’ ]*\d)?(?:[eE][+-]?\d+)?"
# Up to three words, of which the last may have a power. A flag, such as * or (p), has the same form.
_LETTER = r"[^\x00-\x40\[-`{-~]"
_SUFFIX = rf"(?:[%/*#(\[]|{_LETTER})(?:[%/*#.^()\]]|{_LETTER})*(?: (?:[/.]|{_LETTER})+){{0,2}}[23]?"
_RATIO = rf"(?:/|to |out of |{_LETTER}+/)\d+(?: ?{_LETTER}+)?"  # 8.5/10, 13 to 1, 6 l/100 km
_PREFIX = rf"[{CURRENCIES}]|(?i:{CURRENCY_WORDS}|rs\.?|kr\.?)"
_MEASURE = rf"^(?P<prefix>{_PREFIX})? ?(?P<number>{_NUMBER}) ?(?P<suffix>{_SUFFIX}|{_RATIO})?$"
# What follows the number in an ordinal, an hour or a day of the year.
_NOT_A_UNIT = re.compile(r"(?i:st|nd|rd|th|[ap]\.?m\.?|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)")


def split_units(tidy_strings: pa.Array) -> list[tuple[str, str]]:
    """Each cell's number and unit. A bare number has no unit, and a word has neither."""
    found = pc.extract_regex(tidy_strings, _MEASURE)
    parts = zip(*(part.to_pylist() for part in found.flatten()), strict=True)
    return [
        (number, _singular(suffix or prefix)) if number and not _NOT_A_UNIT.fullmatch(suffix) else ("", "")
        for prefix, number, suffix in parts
    ]


def find_flags(tidy_strings: pa.Array) -> list[str]:
    """What follows the numbers, if it is all marks and single letters, as the flags of statistical offices are."""
    found = sorted({unit for _, unit in split_units(tidy_strings) if unit})
    return found if all(re.fullmatch(r"[*#†‡]+|[a-z]|[(\[][a-z][)\]]", unit) for unit in found) else []


def without_unit(tidy_strings: pa.Array, unit: str) -> pa.Array:
    """The cells with their unit removed. The unit alone leaves an empty cell, and `null bhp` leaves `null`."""
    written = re.escape(unit).replace(r"\ ", " ")
    plural = "s?" if _singular(unit + "s") == unit else ""
    pattern = f"^{written} ?" if arrow.matches(arrow.to_strings([unit]), _PREFIX)[0] else "^$"
    return pc.replace_substring_regex(tidy_strings, f"{pattern}| ?{written}{plural}$", "")


def _singular(unit: str) -> str:
    """Removes a plural's s, so that 1 year and 2 years have one unit. 1 m and 2 ms keep theirs."""
    return unit[:-1] if re.fullmatch("[A-Za-z]{3,}s", unit) else unit
