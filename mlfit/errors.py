"""The faults that a user can mend. Each ends the command with a message, never a traceback."""

from collections.abc import Iterable
from typing import Any


class MlfitError(Exception):
    """The base of all of them."""

    exit_status = 1


class DataError(MlfitError):
    """Bad data, or a file that cannot be read or written."""


class UsageError(MlfitError):
    """Options that are wrong, or that cannot apply to this data."""

    exit_status = 2


class ResultError(MlfitError):
    """There is a result, but it should not be used. It is kept here, to be looked at."""

    def __init__(self, message: str, result: Any = None) -> None:
        super().__init__(message)
        self.result = result


class ConvergenceError(ResultError):
    """No run reached the optimum, or spent a budget that the user set."""

    exit_status = 3


class RequirementError(ResultError):
    """A model did not meet what was required of it."""

    exit_status = 4


def place(file: str, line: int | None = None, column: str | None = None) -> str:
    parts = [file]
    if line is not None:
        parts.append(f"line {line}")
    if column is not None:
        parts.append(f"column {quoted(column)}")
    return ", ".join(parts)


def quoted(text: str, longest: int = 60) -> str:
    return f"'{text}'" if len(text) <= longest else f"'{text[:longest]}...'"


def listed(names: Iterable[str], most: int = 8) -> str:
    names = list(names)
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def suggestion(wrong: str, valid: Iterable[str]) -> str:
    """A sentence that offers the nearest valid name, or lists them when none is near."""
    from difflib import get_close_matches

    by_folded = {name.casefold(): name for name in valid}
    near = get_close_matches(wrong.casefold(), by_folded, n=len(by_folded) or 1)
    if not near:
        return f"The choices are {listed(by_folded.values(), 24)}."
    # difflib scores swapped letters, the commonest slip, no higher than wrong ones.
    swapped = [name for name in near if sorted(name) == sorted(wrong.casefold())]
    begun = [name for name in near if name.replace("-", "").startswith(wrong.casefold())]
    return f"Did you mean {quoted(by_folded[(swapped or begun or near)[0]])}?"


def missing_extra(option: str, extra: str) -> UsageError:
    return UsageError(f"{option} needs the '{extra}' extra. In mlfit's folder, run: pip install '.[{extra}]'")
