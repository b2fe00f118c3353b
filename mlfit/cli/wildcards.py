"""Expands file arguments on Windows, whose shells leave that to each program."""

import glob
import os
import sys
from collections.abc import Iterable


def expand_wildcards(paths: Iterable[str]) -> tuple[str, ...]:
    """`~`, `*` and `?`. A pattern that matches nothing is kept, so that the error can name it."""
    if sys.platform != "win32":
        return tuple(paths)
    return tuple(match for path in paths for match in _matches(os.path.expanduser(path)))


def _matches(pattern: str) -> list[str]:
    # To Windows a bracket is an ordinary character, as in `data[1].csv`.
    return sorted(glob.glob(pattern.replace("[", "[[]"), recursive=True)) or [pattern]
