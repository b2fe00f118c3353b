"""The ways to write a date, as patterns of its shape: its text in lower case, with 0 for every digit."""

import re
from functools import cache

from mlfit.errors import UsageError, quoted
from mlfit.readers.cells import MONTH_NAMES, WEEKDAY

# The order of day and month that a column's cells show. Any other format is --date-format's, written as for strptime.
DAY_FIRST, MONTH_FIRST, UNSETTLED = "day first", "month first", "unsettled"

_DAY, _MONTH, _HOUR = "(?P<day>00?)", "(?P<month>00?)", "(?P<hour>00?)"
_YEAR, _SHORT_YEAR, _ANY_YEAR = "(?P<year>0000)", "(?P<year>00)", "(?P<year>0000|00)"
_NAME = rf"(?P<name>{'|'.join(MONTH_NAMES)})\.?"
_ORDINAL = rf"{_DAY}(?:st|nd|rd|th|\.)?"
_FRACTION = "(?P<fraction>0{1,9})0*"
_HALF = "(?P<half>[ap]m)"
_ZONE = "(?:z|utc|gmt|(?P<sign>[+-])(?P<zone_hour>00)(?::?(?P<zone_minute>00))?)"
_TIME = f"{_HOUR}:(?P<minute>00)(?::(?P<second>00)(?:[.,]{_FRACTION})?)? ?{_HALF}? ?{_ZONE}?"
_AND_TIME = f"(?:(?:t|,? ){_TIME})?"
_COMPACT = f"{_YEAR}(?P<month>00)(?P<day>00)"

_BY_ORDER = {
    DAY_FIRST: f"{_DAY}[-/.]{_MONTH}[-/.]{_ANY_YEAR}",
    MONTH_FIRST: f"{_MONTH}[-/.]{_DAY}[-/.]{_ANY_YEAR}",
}
_PLAIN_DATES = (
    f"{_YEAR}[-/.]{_MONTH}[-/.]{_DAY}",
    f"{_YEAR}年{_MONTH}月{_DAY}日",
    f"{_ORDINAL}[-/ ]?{_NAME}[-/, ]*{_ANY_YEAR}",
    f"{_NAME}[- ]{_ORDINAL}(?:,? |-){_ANY_YEAR}",
    f"{_NAME}[- ]{_ANY_YEAR}",
    f"{_YEAR}-(?P<month>00)",
)
_OTHERS = (
    _TIME,
    f"{_COMPACT}(?:[t:_](?P<hour>00)(?P<minute>00)(?P<second>00)?z?)?",
    f"{_YEAR}-{_MONTH}-{_DAY}t{_TIME}/0000-00-00t.+",  # an interval counts from its start
)
_DIRECTIVES = {
    "Y": _YEAR, "y": _SHORT_YEAR, "m": _MONTH, "b": _NAME, "B": _NAME, "d": _DAY, "a": WEEKDAY, "A": WEEKDAY,
    "H": _HOUR, "I": _HOUR, "p": _HALF, "M": "(?P<minute>00?)", "S": "(?P<second>00?)", "f": _FRACTION, "z": _ZONE,
    "%": "%",
}  # fmt: skip


@cache
def layouts(date_format: str) -> list[re.Pattern[bytes]]:
    """The patterns to try: the format's own, and then those that are unambiguous."""
    dates = [_BY_ORDER[date_format], *_PLAIN_DATES] if date_format in _BY_ORDER else _PLAIN_DATES
    patterns = [f"(?:{WEEKDAY},? )?{date}{_AND_TIME}" for date in dates] + list(_OTHERS)
    given = [] if date_format in (*_BY_ORDER, UNSETTLED) else [_given_layout(date_format)]
    return given + [re.compile(pattern.encode()) for pattern in patterns]


def month_number(name: bytes) -> int:
    return next(number for number, names in enumerate(MONTH_NAMES, 1) if re.fullmatch(names.encode(), name))


def _given_layout(date_format: str) -> re.Pattern[bytes]:
    def translated(found: re.Match[str]) -> str:
        if found[1] is None:
            return re.sub(r"\d", "0", re.escape(found[0].lower()))
        if found[1] not in _DIRECTIVES:
            known = " ".join(f"%{letter}" for letter in _DIRECTIVES)
            raise UsageError(f"--date-format: {quoted(found[0])} is not one of {known}.")
        return _DIRECTIVES[found[1]]

    pattern = re.sub("%(.?)|[^%]+", translated, date_format.strip())
    if "<year>" not in pattern and "<hour>" not in pattern:
        raise UsageError(f"--date-format: {quoted(date_format)} has no year. Write it like %d/%m/%Y.")
    try:
        return re.compile((pattern + _AND_TIME * ("<hour>" not in pattern)).encode())
    except re.error:
        raise UsageError(
            f"--date-format: {quoted(date_format)} gives a part twice. %m is a month, %M a minute."
        ) from None
