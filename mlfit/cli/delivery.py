"""Prints a result as the output options say, even one that ends in an error."""

import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from mlfit.errors import ResultError
from mlfit.notes import Note

# These explain the tables. All other notes are about the data or the fit, and --quiet does not hide them.
_ABOUT_THE_TABLES = ("no-inference", "many-levels", "numbers-as-classes")


def deliver(work: Callable[[], Any], as_json: bool, quiet: bool, charts: bool = False, saves: bool = False) -> Any:
    try:
        result = work()
    except ResultError as error:
        if error.result is not None:
            _print(error.result, as_json, quiet, charts, said=str(error))
        raise type(error)(f"{error}{' No model was saved.' * saves}") from None
    _print(result, as_json, quiet, charts)
    return result


def _print(result: Any, as_json: bool, quiet: bool, charts: bool, said: str = "") -> None:
    with suppress(BrokenPipeError):  # whoever was reading has seen enough, and the result is as good as it was
        if quiet:
            print_notes(
                [note for note in result.notes if note.kind not in _ABOUT_THE_TABLES and note.message not in said]
            )
        if as_json:
            sys.stdout.buffer.write(result.to_json())
        elif not quiet:
            result.print()
        if charts:
            result.print_charts(sys.stderr if as_json else None)
        sys.stdout.flush()


def print_notes(notes: Sequence[Note]) -> None:
    """One to a line, for logs."""
    from mlfit.report.safety import printable

    for note in notes:
        print(f"Note: {printable(note.message)}", file=sys.stderr)
