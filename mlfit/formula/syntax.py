"""The tree of a formula or an expression, and how it is written out again."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from mlfit.errors import UsageError

# From R's ?Syntax. The higher binds the tighter.
INFIX = {
    "~": 1,
    "|": 2,
    "&": 3,
    **dict.fromkeys(("==", "!=", "<", "<=", ">", ">="), 5),
    **dict.fromkeys(("+", "-"), 6),
    **dict.fromkeys(("*", "/"), 7),
    **dict.fromkeys(("%%", "%/%", "%in%"), 8),
    ":": 9,
    "^": 11,
}
PREFIX = {"!": 4, "-": 10, "+": 10}
COMPARISON, PRODUCT, ATOM = INFIX["=="], INFIX["*"], 12

CONSTANTS = {"TRUE": 1.0, "FALSE": 0.0, "T": 1.0, "F": 0.0, "pi": 3.141592653589793}
NAME = r"(?:[^\W\d]|\.(?!\d))[\w.]*"

_CONTEXT = 30  # characters shown on each side of a mistake

# A name is a column or a constant, whichever the file makes it. A keyword is a named argument.
Kind: TypeAlias = Literal["name", "column", "number", "string", "call", "operator", "keyword"]


@dataclass(frozen=True)
class Node:
    kind: Kind
    value: str
    operands: tuple["Node", ...] = ()
    start: int = field(default=0, compare=False)
    end: int = field(default=0, compare=False)

    @property
    def number(self) -> float:
        return CONSTANTS[self.value] if self.value in CONSTANTS else float(self.value)

    @property
    def precedence(self) -> int:
        if self.kind != "operator":
            return ATOM
        return (INFIX if len(self.operands) == 2 else PREFIX)[self.value]

    def is_call(self, *functions: str) -> bool:
        return self.kind == "call" and self.value in functions

    def walk(self) -> Iterator["Node"]:
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting += reversed(node.operands)

    def columns(self) -> list[str]:
        return list(dict.fromkeys(node.value for node in self.walk() if node.kind == "column"))

    def spelled(self, exactly: bool = False, within: int = 0) -> str:
        """The text for a reader or, `exactly`, for the parser. It is bracketed if it binds less than `within`."""
        own, operands = self.precedence, self.operands
        if self.kind == "string":
            return _quoted(self.value, '"')
        if self.kind == "column" and exactly:
            is_plain = re.fullmatch(NAME, self.value) and self.value not in (*CONSTANTS, ".", "NA")
            return self.value if is_plain else _quoted(self.value, "`")
        if self.kind == "call":
            return f"{self.value}({','.join(operand.spelled(exactly) for operand in operands)})"
        if self.kind != "operator":
            return self.value
        if len(operands) == 1:
            text = self.value + operands[0].spelled(exactly, own)
        else:
            left = operands[0].spelled(exactly, own + (self.value == "^" or own == COMPARISON))
            text = left + self.value + operands[1].spelled(exactly, own + (self.value != "^"))
        return f"({text})" if own < within else text


def _quoted(text: str, quote: str) -> str:
    return quote + text.replace("\\", "\\\\").replace(quote, f"\\{quote}") + quote


class MistakeError(ValueError):
    """A fault at some place in the text."""

    def __init__(self, message: str, node: Node) -> None:
        super().__init__(message.removesuffix("."))
        self.message, self.start, self.end = message, node.start, node.end


@contextmanager
def pointing_into(option: str, text: str) -> Iterator[None]:
    """Turns a mistake into a usage error that shows its place."""
    try:
        yield
    except MistakeError as mistake:
        start, end = mistake.start, min(mistake.end, mistake.start + 2 * _CONTEXT)
        before = "..." * (start > _CONTEXT) + text[max(start - _CONTEXT, 0) : start]
        after = text[end : end + _CONTEXT] + "..." * (end + _CONTEXT < len(text))
        shown = " ".join(f"{before}>>{text[start:end]}<<{after}".split())
        raise UsageError(f"{option}, character {start + 1} of {shown}: {mistake.message}") from None
