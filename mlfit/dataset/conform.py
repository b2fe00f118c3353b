"""Converts a chunk's columns to numbers or to text, as a model needs them."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mlfit.arrays import Floats
from mlfit.dataset.dates import SECONDS_IN_A_DAY, to_moments
from mlfit.errors import DataError, quoted
from mlfit.readers import arrow
from mlfit.readers.cells import Kind, Style, classify, clean, tidied
from mlfit.readers.chunk import Chunk, Text
from mlfit.readers.units import find_flags, split_units

LOGICAL = "logical"
TRUTHS = {"true": 1, "t": 1, "yes": 1, "false": 0, "f": 0, "no": 0}


def conform(
    chunk: Chunk, numbers: Sequence[str], texts: Sequence[str], conversions: Sequence[tuple[str, str]] = ()
) -> Chunk:
    """The chunk with `numbers` as numbers, and no text but `texts`. A column may be both, or absent.

    A column that has a conversion is LOGICAL, or has dates in that format, which become days since 1970.
    """

    def as_numbers(name: str) -> Floats:
        if name not in converted:
            return chunk.column(name) if name in chunk.numeric else _numbers(chunk, name)
        if converted[name] == LOGICAL:
            return _truths(chunk, name)
        return to_moments(chunk, name, converted[name]).clock / SECONDS_IN_A_DAY

    converted = {name: how for name, how in conversions if name in chunk.texts}
    kept = {name: chunk.texts[name] for name in texts if name in chunk.texts}
    names = [name for name in numbers if chunk.has(name)]
    if all(name in chunk.numeric and name not in converted for name in names):
        return chunk if len(kept) == len(chunk.texts) else replace(chunk, texts=kept)
    values = np.array(list(map(as_numbers, names)))
    return replace(chunk, numeric={name: index for index, name in enumerate(names)}, numbers=values, texts=kept)


def _truths(chunk: Chunk, name: str) -> Floats:
    text = chunk.texts[name]
    kinds, numbers = text.read(chunk.style)
    for truth in (0, 1):
        numbers[text.is_any_of([word for word, value in TRUTHS.items() if value == truth])] = truth
    for row in np.flatnonzero((kinds > Kind.NUMBER) & np.isnan(numbers))[:1]:
        cell = text.cell(row).strip()
        raise DataError(
            f"{chunk.place(row, name)}: {quoted(cell)} is not a number, nor TRUE or FALSE, and an expression takes "
            "this column as one. Text can only be compared, with == or !=."
        )
    return np.where(kinds == Kind.EMPTY, np.nan, numbers)


def _numbers(chunk: Chunk, name: str) -> Floats:
    text, unit = chunk.texts[name], dict(chunk.style.units).get(name, "")
    kinds, numbers = text.read(chunk.style, unit)
    for row in np.flatnonzero(kinds > Kind.NUMBER)[:1]:
        cell = text.cell(row).strip()
        raise DataError(f"{chunk.place(row, name)}: {quoted(cell)} {_fault(cell, text, name, chunk.style, unit)}")
    return numbers


def _fault(cell: str, column: Text, name: str, style: Style, unit: str) -> str:
    """The rest of a message about a cell that is not a number: what is wrong, and how to mend it."""
    alone, typed = tidied(arrow.to_strings([cell])), shlex.quote(name)
    if clean(cell) == name:
        return "is not a number. The header comes again here. Delete it, or give each of the joined files on its own."
    if (found := split_units(alone)[0][1]) not in ("", unit):
        fault = (
            f"is not in {unit}, as the column is" if unit else f"has the unit or flag {quoted(found)}, unlike others"
        )
        remedy = f"Write its numbers alike, or give --drop {typed} or, for labels, --categorical {typed}."
        if flags := ",".join(find_flags(tidied(column.spellings))):
            remedy += f" To ignore flags that leave a number as it is, give --flags {shlex.quote(flags)}."
        return f"{fault}. {remedy}"
    marks = sorted(".,", key=lambda mark: mark != style.decimal)
    readings = {mark: classify(alone, style._replace(decimal=mark, grouped=True), unit).numbers[0] for mark in marks}
    if remedies := [
        f"{number:.15g}, give --decimal '{mark}'" for mark, number in readings.items() if np.isfinite(number)
    ]:
        if style.grouped:
            return (
                f"does not have the decimal mark of the file, which is '{style.decimal}'. Write all its numbers alike."
            )
        return f"is not a plain number. If it is {'; if '.join(remedies)}."
    gaps = [cell]
    if classify(alone, style).kinds[0] == Kind.MARK:
        spellings = tidied(column.spellings)
        gaps = arrow.take(spellings, np.flatnonzero(classify(spellings, style).kinds == Kind.MARK)).unique().to_pylist()
    return (
        f"is not a plain, finite number. If it marks a gap, give --na {shlex.quote(','.join(gaps)[:80])} or, "
        f"if the column holds labels, --categorical {typed}."
    )
