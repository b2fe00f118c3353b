"""A table's cells as terms read them, in SQL: the counterpart of Inputs.

A column may have any type, so each is read from its text. What predict would refuse is NULL, and so is its row's score.
"""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from functools import partial

from mlfit import sql
from mlfit.dataset.conform import LOGICAL, TRUTHS
from mlfit.dataset.expression import Expression, equalities
from mlfit.dataset.levels import AMBIGUOUS, MISSING, UNSEEN, Levels
from mlfit.dataset.schema import Schema
from mlfit.formula.functions import function_of, is_membership
from mlfit.formula.syntax import Node
from mlfit.readers.cells import GAP_CELLS, Style, clean

_NO_DATES = "databases do not read dates alike"
_SPACES = "' \t\r\n\xa0'"
_BOOLEANS = {"true": ("true", "yes", "t"), "false": ("false", "no", "f")}  # what DuckDB's reader takes for each
_PLAIN_EXPONENTS = range(-4, 15)  # the powers of ten at which every database prints a number without an exponent


class SqlInputs:
    def __init__(self, query: sql.Query, schema: Schema, means: Mapping[str, float], style: Style) -> None:
        self.let, self.apply = query.let, query.apply
        self._conversions, self._means, self._style = dict(schema.conversions), means, style

    def text(self, column: str) -> str:
        return self.let(f"coalesce(trim(CAST({sql.column(column)} AS TEXT), {_SPACES}), '')")

    def _is_any_of(self, column: str, words: Iterable[str]) -> str:
        return sql.is_among(
            f"lower({self.text(column)})", (case for word in words for case in lowered_forms(clean(word)))
        )

    def _number(self, column: str) -> str:
        if (conversion := self._conversions.get(column)) not in (None, LOGICAL):
            raise sql.InexpressibleError(_NO_DATES)
        text = self.text(column)
        is_number = (
            f"ltrim({text}, '+-.0123456789eE') = '' AND ltrim({text}, '+-.eE') <> '' "
            f"AND {text} NOT LIKE '%.%.%' AND replace(lower({text}), 'e-', '') NOT LIKE '_%-%'"
        )
        truths = "".join(f" WHEN lower({text}) = '{word}' THEN {value}e0" for word, value in TRUTHS.items())
        # The cast is of the column itself, since SQLite's text of a number has only 15 digits.
        source = text if conversion else sql.column(column)
        return f"CASE WHEN {is_number} THEN {sql.double(source)}{truths if conversion else ''} END"

    def is_gap(self, column: str) -> str:
        """Whether the cell is a gap, in a column of numbers."""
        is_word = self._is_any_of(column, [*GAP_CELLS, "-nan", *self._style.na])
        if not len(codes := self._style.gap_numbers):
            return is_word
        return f"({is_word} OR {sql.is_among(self._number(column), map(sql.number, codes))})"

    def number(self, column: str, fills: bool = True) -> str:
        filling = sql.number(self._means[column]) if fills else "NULL"
        return self.let(f"CASE WHEN {self.is_gap(column)} THEN {filling} ELSE {self._number(column)} END")

    def code(self, levels: Levels) -> str:
        """The position of the cell's level, as Levels.codes finds it, except that a gap is UNSEEN too."""
        text, column = self.text(levels.column), levels.column
        as_written = {spelling: code for code, name in enumerate(levels.names) for spelling in _normal_forms(name)}
        as_written |= {"": levels.find(MISSING)} | _as_databases_spell(levels, as_written)
        otherwise = str(UNSEEN)
        if not levels.exact:
            other_cases = {it: levels.find_folded(name) for name in levels.names for it in lowered_forms(name)}
            codes = ((variant, "NULL" if code == AMBIGUOUS else code) for variant, code in other_cases.items())
            otherwise = sql.lookup(f"lower({text})", codes, otherwise)
        if numbers := [(_unpadded(f"{number:f}"), code) for number, code in levels.numbers.items()]:
            otherwise = sql.lookup(self._unpadded(text), numbers, otherwise)
        found = sql.lookup(text, ((sql.string(spelling), code) for spelling, code in as_written.items()), otherwise)
        if self._style.na:
            found = f"CASE WHEN {self._is_any_of(column, self._style.na)} THEN {UNSEEN} ELSE {found} END"
        return self.let(found)

    def _unpadded(self, text: str) -> str:
        """A number's text with a point, and no zeros at either end. Unlike a cast, it keeps every digit."""
        pointed = self.let(f"CASE WHEN {text} LIKE '%.%' THEN rtrim({text}, '0') ELSE {text} || '.' END")
        return (
            f"CASE WHEN ltrim({text}, '+-.') = '' THEN '' WHEN {pointed} LIKE '-%' AND ltrim({text}, '-.0') <> '' "
            f"THEN '-' || ltrim({pointed}, '-0') ELSE ltrim({pointed}, '+-0') END"
        )

    def gaps(self, expression: Expression) -> list[str]:
        return [*map(self.is_gap, expression.numbers), *map(partial(self._is_word_gap, expression), expression.words)]

    def _is_word_gap(self, expression: Expression, column: str, test: Node | None = None) -> str:
        return self._is_any_of(column, [*expression.gap_words(column, test), *self._style.na])

    def computed(self, expression: Expression, unknown: str | None = None, fills: bool = True) -> str:
        """The value that Expression.values gives. `unknown` replaces one that a gap in text leaves unknown."""

        def value(node: Node) -> str:
            if node.kind == "column":
                return self.number(node.value, fills)
            if node.kind == "number":
                return sql.number(node.number)
            if node.kind == "string":
                raise sql.InexpressibleError(_NO_DATES)
            if expression.tests_words(node):
                return self._test_words(expression, node)
            if node.is_call("is.na"):
                return sql.truth(self.is_gap(node.operands[0].value))
            if is_membership(node):
                return sql.truth(sql.is_among("1", map(value, equalities(node))))
            function = function_of(node)
            if function is None or function.sql is None:
                raise sql.InexpressibleError(_NO_DATES)
            return self.apply(function.sql, *map(value, node.operands))

        if unknown is None or not expression.words:
            return value(expression.tree)
        gaps = " OR ".join(self._is_word_gap(expression, column) for column in expression.words)
        return f"coalesce({value(expression.tree)}, CASE WHEN {gaps} THEN {unknown} END)"

    def _test_words(self, expression: Expression, test: Node) -> str:
        is_gap = " OR ".join(self._is_word_gap(expression, column, test) for column in test.columns())
        if test.is_call("is.na"):
            return sql.truth(is_gap)
        column, other = sorted(test.operands, key=lambda side: side.kind != "column")
        text, case = self.text(column.value), "{}" if expression.keeps_case(test) else "lower({})"
        if other.kind == "column":
            equals = [case.format(self.text(other.value))]
        else:
            word = clean(other.value)
            equals = list(map(sql.string, _normal_forms(word))) if expression.keeps_case(test) else lowered_forms(word)
            equals += [sql.string(boolean) for boolean, words in _BOOLEANS.items() if word.lower() in words]
        is_met = "NOT " * (test.value == "!=") + sql.is_among(case.format(text), equals)
        return f"CASE WHEN NOT ({is_gap}) THEN {sql.truth(is_met)} END"


def _normal_forms(name: str) -> Sequence[str]:
    """The name with its accents composed, and decomposed."""
    return list(dict.fromkeys([name, unicodedata.normalize("NFD", name)]))


def lowered_forms(name: str) -> list[str]:
    """What SQL's lower() may make of a name. SQLite's knows only ASCII, so others are given in their usual cases."""
    if name.isascii():
        return [sql.string(name.lower())]
    cases = name, name.lower(), name.upper(), name.title(), name.capitalize()
    return list(dict.fromkeys(f"lower({sql.string(spelling)})" for case in cases for spelling in _normal_forms(case)))


def _unpadded(digits: str) -> str:
    pointed = digits.rstrip("0") if "." in digits else f"{digits}."
    return sql.string("-" * (Decimal(digits) < 0) + pointed.lstrip("+-0"))


def _as_databases_spell(levels: Levels, taken: Mapping[str, int]) -> dict[str, int]:
    """A level's text, once a database has loaded it as a boolean or as a very large or small number."""
    spellings, lowered = dict[str, int](), {name.lower(): code for code, name in enumerate(levels.names)}
    for boolean, words in _BOOLEANS.items():
        if codes := [lowered[word] for word in words if word in lowered]:
            spellings[boolean] = codes[0]
    for number, code in levels.numbers.items():
        if number and number.adjusted() not in _PLAIN_EXPONENTS:
            digits, exponent = f"{number.normalize():e}".split("e")
            for spelled in (digits, digits if "." in digits else f"{digits}.0"):
                spellings[f"{spelled}e{int(exponent):+03d}"] = code
    return {spelling: code for spelling, code in spellings.items() if spelling not in taken}
