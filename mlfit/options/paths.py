"""Refuses outputs that cannot be written, or that would destroy an input, before any work is done."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from mlfit.errors import DataError, UsageError
from mlfit.output import same_destination_key
from mlfit.settings import STANDARD_INPUT, Input


def check_fit_paths(train: Iterable[Input], options: Mapping[str, Any]) -> None:
    """The files that hold a user's own loss or methods are inputs too."""
    functions = [options.get("loss", ""), *options.get("methods", options.get("method", "")).split(",")]
    inputs = [*train, options.get("test"), *(name.rpartition(":")[0] for name in functions)]
    picture = None if options.get("plot") == "-" else options.get("plot")
    check_paths(inputs, {"--save": options.get("save"), "--trace": options.get("trace"), "--plot": picture})


def check_paths(inputs: Iterable[Input | None], outputs: Mapping[str, str | None]) -> None:
    read = [path for path in inputs if isinstance(path, str) and path]
    if read.count(STANDARD_INPUT) > 1:
        raise UsageError("Standard input can be read only once.")
    written: dict[str, str] = {}
    for option, path in outputs.items():
        if path is None:
            continue
        if path == STANDARD_INPUT or path.startswith("--"):
            raise UsageError(f"{option} needs the name of a file, not {path}.")
        if os.path.isfile(path) and any(_is_same_file(path, other) for other in read):
            raise UsageError(f"{option} {path} is also an input, and would be overwritten.")
        if (first := written.setdefault(same_destination_key(path), option)) != option:
            raise UsageError(f"{first} and {option} name the same file.")
        if os.path.isdir(path) or not os.path.isdir(os.path.dirname(path) or "."):
            raise DataError(
                f"{path}: cannot write it: {'it is a folder' if os.path.isdir(path) else 'there is no such folder'}."
            )


def _is_same_file(path: str, other: str) -> bool:
    try:
        return os.path.samestat(os.stat(path), os.fstat(0) if other == STANDARD_INPUT else os.stat(other))
    except OSError:
        return False
