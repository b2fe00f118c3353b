"""From text to a tree, by precedence climbing."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from mlfit import limits
from mlfit.errors import quoted
from mlfit.formula.syntax import COMPARISON, INFIX, NAME, PREFIX, MistakeError, Node

_TOKEN = re.compile(
    rf"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)
    |(?P<name>{NAME})
    |(?P<column>`(?:[^`\\]|\\.)*+`)
    |(?P<string>"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')
    |(?P<symbol>[=!<>]=|&&|\|\||\*\*|%(?:in|/)?%|\S)""",
    re.VERBOSE | re.DOTALL,
)
_SYNONYMS = {"&&": "&", "||": "|", "**": "^"}
_CORRECTIONS = {"=": "==", "and": "&", "or": "|", "in": "%in% c(...)", "%": "%%", "AND": "&", "OR": "|"}


class _Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int

    def mistake(self, message: str) -> MistakeError:
        return MistakeError(message, Node("name", self.text, (), self.start, self.end))


def parse(text: str) -> Node:
    if len(text) > limits.FORMULA_LENGTH:
        place = _Token("end", "", limits.FORMULA_LENGTH, limits.FORMULA_LENGTH)
        raise place.mistake(f"this is over the limit of {limits.FORMULA_LENGTH} characters.")
    parser = _Parser(list(_tokens(text)))
    tree = parser.expression(0, 0)
    parser.expect("")
    return tree


def _tokens(text: str) -> Iterator[_Token]:
    for found in _TOKEN.finditer(text):
        token = _Token(str(found.lastgroup), _SYNONYMS.get(found[0], found[0]), *found.span())
        if token.text in ("`", '"', "'"):
            raise token.mistake("this quote is never closed.")
        yield token
    yield _Token("end", "", len(text), len(text))


class _Parser:
    def __init__(self, tokens: list[_Token]) -> None:
        self._tokens = tokens[::-1]

    @property
    def _next(self) -> _Token:
        return self._tokens[-1]

    def expect(self, text: str) -> _Token:
        token = self._next
        if token.text == text:
            return self._tokens.pop()
        if token.kind == "end":
            raise token.mistake("a bracket is never closed.")
        if token.text in _CORRECTIONS:
            raise token.mistake(f"write {_CORRECTIONS[token.text]} for {quoted(token.text)}.")
        hint = "A name with spaces or signs in it goes in `backticks`."
        raise token.mistake(f"{quoted(token.text)} was not expected. {hint}")

    def expression(self, least: int, depth: int) -> Node:
        """Parses up to the first operator whose precedence is not above `least`."""
        if depth > limits.FORMULA_DEPTH:
            raise self._next.mistake(f"this is nested over the limit of {limits.FORMULA_DEPTH} deep.")
        left = self._operand(depth + 1)
        while (precedence := INFIX.get(self._next.text, 0)) > least:
            operator = self._tokens.pop().text
            right = self.expression(precedence - (operator == "^"), depth + 1)
            if precedence == COMPARISON == INFIX.get(self._next.text):
                raise self._next.mistake("comparisons do not chain. Join them with &.")
            left = Node("operator", operator, (left, right), left.start, right.end)
        return left

    def _operand(self, depth: int) -> Node:
        kind, text, start, end = token = self._tokens.pop()
        if text in PREFIX:
            operand = self.expression(PREFIX[text], depth)
            return Node("operator", text, (operand,), start, operand.end)
        if text == "(":
            return replace(self.expression(0, depth), start=start, end=self.expect(")").end)
        if kind == "name" and self._next.text == "(":
            return Node("call", text, self._arguments(depth), start, self.expect(")").end)
        if kind in ("column", "string"):
            value = re.sub(r"\\([\\`\"'])", r"\1", text[1:-1])
            return Node("column" if kind == "column" else "string", value, (), start, end)
        if kind in ("name", "number"):
            return Node("name" if kind == "name" else "number", text, (), start, end)
        raise token.mistake("a column or a value is missing here.")

    def _arguments(self, depth: int) -> tuple[Node, ...]:
        arguments: list[Node] = []
        while self._next.text == ("," if arguments else "("):
            self._tokens.pop()
            if self._next.kind == "name" and self._tokens[-2].text == "=":
                keyword, _ = self._tokens.pop(), self._tokens.pop()
                value = self.expression(0, depth)
                arguments.append(Node("keyword", keyword.text, (value,), keyword.start, value.end))
            else:
                arguments.append(self.expression(0, depth))
        return tuple(arguments)
