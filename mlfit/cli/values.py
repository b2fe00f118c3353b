"""The kinds of value that options take."""

import math
import re
from typing import Any

import click

from mlfit.settings import Strengths


class Number(click.FloatRange):
    """Click's ranges let nan and inf through."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


POSITIVE = Number(min=0, min_open=True)
FRACTION = Number(min=0, max=1, min_open=True)
PROPER_FRACTION = Number(min=0, max=1, min_open=True, max_open=True)

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
_SIZE = re.compile(r"(\d+\.?\d*)\s*([kmgt]?)(i?)b?", re.IGNORECASE)


def strengths(text: str) -> Strengths:
    if text.casefold() == "auto":
        return "auto"
    try:
        numbers = tuple(float(part) + 0.0 for part in text.split(","))
    except ValueError:
        numbers = (math.nan,)
    if not all(0 <= number < math.inf for number in numbers):
        raise ValueError(f"{text} is not a number from 0 up, a comma-separated list of them, or auto.")
    return numbers


def delimiter(text: str) -> str:
    character = _DELIMITER_NAMES.get(text.casefold(), text)
    if len(character.encode(errors="replace")) != 1 or not character.isascii() or character in '"\r\n\0':
        raise ValueError(f"give one ASCII character, or one of {', '.join(_DELIMITER_NAMES)}.")
    return character


def encoding(text: str) -> str:
    try:
        "a".encode(text)
    except LookupError:
        raise ValueError(f"{text} is not an encoding. Common ones are cp1252, latin-1, cp932 and utf-16.") from None
    return text


def size(text: str) -> int:
    if not (found := _SIZE.fullmatch(text.strip())):
        raise ValueError(f"{text} is not a size, such as 400MB or 2GiB.")
    number, prefix, is_binary = found.groups()
    return max(1, int(float(number) * (1024 if is_binary else 1000) ** " kmgt".index(prefix.lower() or " ")))


def key_value(text: str) -> tuple[str, object]:
    import ast

    key, equals, value = text.partition("=")
    if not key or not equals:
        raise ValueError(f"write {text} as KEY=VALUE.")
    try:
        return key, ast.literal_eval({"true": "True", "false": "False"}.get(value, value))
    except (ValueError, SyntaxError):
        return key, value
