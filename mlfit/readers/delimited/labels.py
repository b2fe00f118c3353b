"""Rows under a header that say more about its columns: a survey's questions, units, years, a rule."""

import re

import numpy as np

from mlfit.readers import arrow
from mlfit.readers.cells import Kind, Style, clean
from mlfit.readers.delimited.header import YEARS, are_far_from_years
from mlfit.readers.delimited.sample import Sample, is_number
from mlfit.readers.units import split_units

_RULE = re.compile(r"\s*([-=_:+]{3,}\s*)?")
_MOST_LABELS_EXAMINED = 100
_LONGEST_BREAK = 2  # rows among the labels that do not show themselves as such
_ROWS_PER_LEVEL = 10  # with so many, a row of data seldom has a level of its own


def count_label_rows(sample: Sample, header: int, style: Style) -> int:
    is_numeric, units = sample.numeric_columns(header + 1), {unit for _, unit in style.units}
    body, last, passed_numbers = sample.regular(header + 1), header, False
    for at in range(header + 1, len(sample.rows)):
        cells, kinds = sample.rows[at].cells, sample.kinds[at]
        if at > last + 1 + _LONGEST_BREAK:
            break
        if is_number(kinds).any():
            if at == last + 1 and _has_years_as_labels(sample, header, at):
                last = at
            elif last == header:
                break
            passed_numbers = True
            continue
        over_numbers, over_levels = [], []
        for column in np.flatnonzero(kinds >= Kind.DATE)[:_MOST_LABELS_EXAMINED]:
            below = [sample.rows[row].cells[column] for row in body if row > at and sample.kinds[row, column]]
            if is_numeric[column]:
                over_numbers.append(cells[column] not in below[len(below) // 3 :] and _unit(cells[column]) not in units)
            elif len(below) > _ROWS_PER_LEVEL * len(set(below)):
                over_levels.append(cells[column] not in below)
        if passed_numbers:  # which may have been data, so one word will not do
            is_labels = 2 * sum(over_numbers) > min(is_numeric.sum(), _MOST_LABELS_EXAMINED)
            is_labels &= cells != sample.rows[header].cells
        else:
            is_over_levels = len(over_levels) > 2 and all(over_levels) and at == last + 1
            is_labels = any(over_numbers) or is_over_levels or all(map(_RULE.fullmatch, cells))
        last = at if is_labels else last
    return last - header if any(at > last for at in body) else 0


def _has_years_as_labels(sample: Sample, header: int, at: int) -> bool:
    """Its numbers are years. They lie under names that span several columns, or over numbers of another size."""
    columns = np.flatnonzero(is_number(sample.kinds[at]))
    below = sample.numbers[at + 1 :, columns]
    if len(columns) < 2 or not np.isin(sample.numbers[at, columns], YEARS).all():
        return False
    spans = (sample.kinds[header, columns[1:]] == Kind.EMPTY).any()
    return bool(2 * np.isin(below, YEARS).sum() < np.isfinite(below).sum() and (spans or are_far_from_years(below)))


def _unit(cell: str) -> str:
    return split_units(arrow.to_strings([clean(cell)]))[0][1]
