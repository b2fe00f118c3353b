"""SQL that SQLite, DuckDB and PostgreSQL all read in the same way."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from mlfit.errors import quoted

TABLE = "data"

# PostgreSQL raises an error where exp overflows, past 709.8, and also where it underflows.
EXP = "CASE WHEN {0} < -700 THEN 0e0 WHEN {0} <= 709 THEN exp({0}) END"
GREATER = "CASE WHEN {0} >= {1} THEN {0} WHEN {0} < {1} THEN {1} END"

_MOST_COLUMNS = 1664  # in one SELECT of PostgreSQL's. SQLite allows 2000
_MOST_ADDENDS = 40  # at one level of brackets. SQLite and DuckDB refuse an expression over 1000 deep
_NAME = re.compile(r"\bmlfit_\d+\b")
_LITERAL = re.compile(r"[\d.]+e[+-]?\d+")
_MOST_BRACKETS = 6  # before 3.46, the parser of SQLite has a stack of only 100
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")  # the three share no way to escape these
# Without it SQLite and PostgreSQL put each step's expressions in place of their names, and compute them many times.
_NO_INLINING = f"LIMIT {10**18} OFFSET 0"


class InexpressibleError(Exception):
    """Its message, if it has one, is the reason."""


def number(value: float) -> str:
    """A literal with an exponent, which makes it neither an integer nor DuckDB's decimal."""
    text = repr(float(value))
    return text if "e" in text else f"{text.removesuffix('.0')}e0"


def string(text: str) -> str:
    return _quoted(text, "'")


def identifier(name: str) -> str:
    return _quoted(name, '"')


def _quoted(text: str, quote: str) -> str:
    if _UNWRITABLE.search(text):
        raise InexpressibleError(f"{quoted(text)} has a control character")
    return quote + text.replace(quote, 2 * quote) + quote


def column(name: str) -> str:
    """The name with its table, without which SQLite would take an unknown name for a string."""
    return f"{TABLE}.{identifier(name)}"


def double(value: str) -> str:
    return f"CAST({value} AS DOUBLE PRECISION)"


def truth(condition: str) -> str:
    """The condition as a number: 1, 0 or NULL."""
    return double(f"CAST({condition} AS INTEGER)")


def total(addends: Sequence[str]) -> str:
    if len(addends) <= _MOST_ADDENDS:
        return "\n      + ".join(addends)
    return total([f"({total(addends[at : at + _MOST_ADDENDS])})" for at in range(0, len(addends), _MOST_ADDENDS)])


def lookup(key: str, pairs: Iterable[tuple[object, object]], otherwise: str | None = None) -> str:
    """The value of the first pair that has this key."""
    if not (branches := "".join(f" WHEN {when} THEN {then}" for when, then in pairs)):
        return otherwise or "NULL"
    return f"CASE {key}{branches}{f' ELSE {otherwise}' if otherwise else ''} END"


def is_among(key: str, values: Iterable[str]) -> str:
    """A test that is never NULL. It avoids IN, as DuckDB takes minutes to plan some hundreds of long ones."""
    return f"{lookup(key, ((value, 1) for value in dict.fromkeys(values)), '0')} = 1"


class Query:
    """One SELECT from the table, built of steps. Each step adds columns to the one before."""

    def __init__(self, columns_taken: int) -> None:
        self._room = _MOST_COLUMNS - columns_taken
        self._names: dict[str, str] = {}  # by expression
        self._steps: dict[str, int] = {}  # by name

    def let(self, expression: str, is_needed: bool = False) -> str:
        """A name for a value that is used again. Once there is no room for names, it is written out each time."""
        if _NAME.fullmatch(expression) or _LITERAL.fullmatch(expression):
            return expression
        if expression not in self._names:
            if len(self._names) >= self._room and not is_needed:
                return f"({expression})"
            name = self._names[expression] = f"mlfit_{len(self._names) + 1}"
            self._steps[name] = 1 + max((self._steps.get(used, 0) for used in _NAME.findall(expression)), default=0)
        return self._names[expression]

    def apply(self, template: str, *operands: str) -> str:
        """Fills in the template. An operand is named if the template repeats it, or if it has many brackets."""
        named = (
            self.let(it, is_needed=True) if it.count("(") > _MOST_BRACKETS or template.count(f"{{{at}}}") > 1 else it
            for at, it in enumerate(operands)
        )
        return template.format(*named)

    def greatest(self, values: Sequence[str]) -> str:
        """The largest of the values, for which the three databases have no function in common."""
        if len(values) == 1:
            return values[0]
        halves = self.greatest(values[: len(values) // 2]), self.greatest(values[len(values) // 2 :])
        return self.let(GREATER.format(*halves), is_needed=True)

    def select(self, outputs: Mapping[str, str]) -> str:
        steps = defaultdict(list)
        for expression, name in self._names.items():
            steps[self._steps[name]].append(f",\n    {expression} AS {name}")
        sources = [TABLE, *(f"mlfit_step_{step} AS {TABLE}" for step in sorted(steps))]
        clauses = ",\n  ".join(
            f"mlfit_step_{step} AS (SELECT {TABLE}.*{''.join(steps[step])}\n  FROM {source} {_NO_INLINING})"
            for step, source in zip(sorted(steps), sources, strict=False)
        )
        listed = ",\n".join(f"  {expression} AS {identifier(name)}" for name, expression in outputs.items())
        return f"SELECT\n{listed}\nFROM (\n  WITH {clauses}\n  SELECT * FROM {sources[-1]}\n) AS {TABLE}\n"
