"""The kinds of value that options take. Each reads the command line's text or a Python value, or raises ValueError."""

import math
import operator
import os
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from mlfit.errors import suggestion
from mlfit.settings import Errors, Input, Requirement, Strengths, Threshold

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
_SIZE = re.compile(r"(\d+\.?\d*)\s*([kmgt]?)(i?)b?", re.IGNORECASE)
_REQUIREMENT = re.compile(r"\s*(\w+)\s*([<>]=?)\s*(\S+)\s*")


def _float(value: Any) -> float:
    try:
        return float(value) + 0.0  # no -0
    except (TypeError, ValueError):
        return math.nan


def number(is_allowed: Callable[[float], bool], allowed: str) -> Callable[[Any], float]:
    def read(value: Any) -> float:
        if not (math.isfinite(found := _float(value)) and is_allowed(found)):
            raise ValueError(f"{value} is not a number {allowed}.")
        return found

    return read


positive = number(lambda value: value > 0, "above 0")
fraction = number(lambda value: 0 < value <= 1, "above 0 and at most 1")
proper_fraction = number(lambda value: 0 < value < 1, "between 0 and 1")


def whole(least: int, most: float = math.inf) -> Callable[[Any], int]:
    def read(value: Any) -> int:
        try:
            found = int(value) if isinstance(value, str) else operator.index(value)
        except (TypeError, ValueError):
            found = least - 1
        if not least <= found <= most:
            raise ValueError(
                f"{value} is not a whole number from {least} {'up' if most == math.inf else f'to {most}'}."
            )
        return found

    return read


class OneOf:
    def __init__(self, choices: tuple[str, ...]) -> None:
        self.choices = choices

    def __call__(self, value: Any) -> str:
        if (name := str(value).casefold()) not in self.choices:
            raise ValueError(f"there is no {value}. {suggestion(name, self.choices)}")
        return name


def switch(value: Any) -> bool:
    if value not in (True, False):
        raise ValueError(f"{value} is neither True nor False.")
    return bool(value)


def path(value: Any) -> str:
    if not isinstance(value, str | os.PathLike):
        raise ValueError(f"a {type(value).__name__} is not a path.")
    if "\0" in (name := os.fsdecode(value)):
        raise ValueError("a path cannot hold a NUL.")
    return name


def table(value: Any) -> Input:
    if isinstance(value, str | os.PathLike):
        return path(value)
    if not hasattr(value, "__arrow_c_stream__"):
        raise ValueError(f"a {type(value).__name__} is neither a path nor a table with Arrow's stream interface.")
    return value


def _items(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _split(value: Any) -> list[Any]:
    return [part for item in _items(value) for part in (item.split(",") if isinstance(item, str) else [item])]


def columns(value: Any) -> tuple[str, ...]:
    """Each may be a comma-separated list. Only the file can tell that from one name with a comma in it."""
    return tuple(map(str, _items(value)))


def words(value: Any) -> tuple[str, ...]:
    return tuple(str(word).strip() for word in _split(value))


def rates(value: Any) -> tuple[float, ...]:
    return tuple(dict.fromkeys(map(positive, _split(value))))


def strengths(value: Any) -> Strengths:
    if isinstance(value, str) and value.casefold() == "auto":
        return "auto"
    numbers = tuple(map(_float, _split(value)))
    if not (numbers and all(0 <= number < math.inf for number in numbers)):
        raise ValueError(f"{value} is not a number from 0 up, a comma-separated list of them, or auto.")
    return numbers


def delimiter(value: Any) -> str:
    character = _DELIMITER_NAMES.get(str(value).casefold(), str(value))
    if len(character) != 1 or not character.isascii() or character in '"\r\n\0':
        raise ValueError(f"give one ASCII character, or one of {', '.join(_DELIMITER_NAMES)}.")
    return character


def encoding(value: Any) -> str:
    try:
        "a".encode(str(value))
    except LookupError:
        raise ValueError(f"{value} is not an encoding. Common ones are cp1252, latin-1, cp932 and utf-16.") from None
    return str(value)


def size(value: Any) -> int:
    if not (found := _SIZE.fullmatch(str(value).strip())):
        raise ValueError(f"{value} is not a size, such as 400MB or 2GiB.")
    number, prefix, is_binary = found.groups()
    return max(1, int(float(number) * (1024 if is_binary else 1000) ** " kmgt".index(prefix.lower() or " ")))


def _pairs(value: Any, form: str) -> tuple[tuple[str, str], ...]:
    parts = [str(item).partition("=") for item in _items(value)]
    for key, equals, rest in parts:
        if not (key and equals):
            raise ValueError(f"write {key}{equals}{rest} as {form}.")
    return tuple((key, rest) for key, _, rest in parts)


def references(value: Any) -> tuple[tuple[str, str], ...]:
    if isinstance(value, Mapping):
        return tuple((str(column), str(level)) for column, level in value.items())
    return _pairs(value, "COLUMN=LEVEL")


def solver_options(value: Any) -> tuple[tuple[str, object], ...]:
    if isinstance(value, Mapping):
        return tuple(value.items())
    return tuple((key, _literal(text)) for key, text in _pairs(value, "KEY=VALUE"))


def _literal(text: str) -> object:
    import ast

    try:
        return ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    except (ValueError, SyntaxError):
        return text


def errors(value: Any) -> Errors:
    name, colon, rest = str(value).partition(":")
    kind: Any = OneOf(("classic", "robust", "hc3", "cluster"))(name.strip())
    clusters = tuple(column.strip() for column in rest.split(",") if column.strip())
    if not (1 <= len(clusters) <= 2 if kind == "cluster" else not colon):
        raise ValueError("give classic, robust, hc3, or one or two columns as in cluster:firm,year.")
    return Errors(kind, clusters)


def threshold(value: Any) -> Threshold:
    match str(value).casefold().replace(" ", "").split("="):
        case ["f1"]:
            return Threshold("f1")
        case ["recall", share]:
            return Threshold("recall", fraction(share))
        case ["precision", share]:
            return Threshold("precision", fraction(share))
        case [probability] if 0 < _float(probability) < 1:
            return Threshold("fixed", _float(probability))
    raise ValueError(f"{value} is not a probability between 0 and 1, f1, recall=SHARE or precision=SHARE.")


def requirements(value: Any) -> tuple[Requirement, ...]:
    def read(text: str) -> Requirement:
        if not (found := _REQUIREMENT.fullmatch(text)) or not math.isfinite(bound := _float(found[3])):
            raise ValueError(f"write {text} as a metric, one of < <= > >=, and a number, in quotes: 'auc>=0.8'.")
        return Requirement(text.strip(), found[1].casefold(), found[2], bound)

    return tuple(read(str(item)) for item in _items(value))
