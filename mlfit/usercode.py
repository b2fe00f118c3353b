"""Loads the function that a FILE.py:NAME option names."""

import runpy
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mlfit.errors import DataError, UsageError, suggestion


def names_a_function(text: str) -> bool:
    return ":" in text or text.endswith(".py")


def load_function(option: str, reference: str) -> Callable[..., Any]:
    path, _, name = reference.rpartition(":")
    if not path or not name.isidentifier():
        raise UsageError(f"{option} {reference}: write it as FILE.py:NAME.")
    if not Path(path).is_file():
        raise DataError(f"{option} {reference}: there is no file {path}.")
    try:
        # Functions from run_path belong to no importable module, so Dask ships them by value.
        namespace = runpy.run_path(path)
    except Exception as error:
        raise DataError(f"{option} {reference}: running {path} raised {describe(error)}") from error
    functions = {key: value for key, value in namespace.items() if callable(value)}
    if name not in functions:
        hint = suggestion(name, functions) if functions else ""
        raise UsageError(f"{option} {reference}: {path} defines no function {name}. {hint}")
    return functions[name]


def describe(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"
