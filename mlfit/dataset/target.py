"""The column to predict, which holds numbers or classes, and the checks that its values suit the family."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from mlfit import limits
from mlfit.arrays import Floats, Ints
from mlfit.dataset.levels import GAP, UNSEEN, Levels, learn_levels
from mlfit.dataset.schema import Schema
from mlfit.dataset.tally import Tally, factorise
from mlfit.errors import DataError, UsageError, listed, quoted, suggestion
from mlfit.execution.source import Source
from mlfit.families.family import Family
from mlfit.notes import Note
from mlfit.readers import arrow
from mlfit.readers.cells import GAP_CELLS, clean, is_gap_cell
from mlfit.readers.chunk import Chunk

_AFFIRMATIVES = ("yes", "true")
_MOST_ARBITRARY_CODES = 20


@dataclass(frozen=True)
class Target:
    name: str
    is_text: bool
    classes: Levels | None = None  # of two, the second is the positive one
    out_of: str | None = None  # the column of trials, if the target counts successes

    def __post_init__(self) -> None:
        are_numbers = self.is_text or np.isfinite(np.array(self.class_names, float)).all()
        if not (self.classes.column == self.name and are_numbers if self.classes else not self.is_text):
            raise ValueError("the classes do not match the target")

    @property
    def class_names(self) -> tuple[str, ...]:
        return self.classes.names if self.classes else ()

    def encode(self, chunk: Chunk) -> Floats:
        """The number, the proportion, or the position of the class. NaN where there is none."""
        if self.out_of:
            return chunk.column(self.name) / chunk.column(self.out_of)
        if self.classes is None:
            return chunk.column(self.name)
        codes = self._text_codes(chunk, self.classes) if self.is_text else self._number_codes(chunk, self.classes)
        for row in np.flatnonzero(codes == UNSEEN)[:1]:
            label = chunk.texts[self.name].cell(row).strip() if self.is_text else _spell(chunk.column(self.name)[row])
            raise DataError(
                f"{chunk.place(row, self.name)}: the class {quoted(label)} is not in the training rows, "
                f"whose classes are {listed(map(quoted, self.classes.names))}."
            )
        return np.where(codes == GAP, np.nan, codes)

    def _text_codes(self, chunk: Chunk, classes: Levels) -> Ints:
        codes = classes.codes(chunk)
        if (unseen := codes == UNSEEN).any():
            codes[unseen & chunk.texts[self.name].is_any_of(GAP_CELLS)] = GAP
        return codes

    def _number_codes(self, chunk: Chunk, classes: Levels) -> Ints:
        (numbers, rows), values = factorise(chunk.column(self.name)), np.array(classes.names, float)
        order = np.argsort(values)
        codes = order[np.searchsorted(values[order], numbers).clip(max=len(values) - 1)]
        return np.where(values[codes] == numbers, codes, np.where(np.isnan(numbers), GAP, UNSEEN)).take(rows)


def learn_target(
    chunks: Source[Chunk], schema: Schema, has_classes: bool | None, exact: bool, positive: str | None, file: str
) -> tuple[Target, list[Note]]:
    """If `has_classes` is None, a target of text or of two values has classes, and any other is a number."""
    name = schema.target
    where = f"{file}, column {quoted(name)}"
    if has_classes is False and schema.target_is_text:
        remedy = "With --trials it must be a number" if schema.trials else "Use fit-logistic"
        raise DataError(f"{where}: this target is text. {remedy}, or name another column with --target.")
    if has_classes is False:
        are_counts = schema.trials and not chunks.sum(lambda chunk: _count_proper_fractions(chunk.column(name)))
        return Target(name, False, out_of=schema.trials if are_counts else None), []

    def count(chunk: Chunk) -> Tally:
        weights = schema.row_weights(chunk)
        if schema.target_is_text:
            return Tally(chunk.texts[name].spellings, chunk.texts[name].codes, weights, 4 * limits.CLASSES)
        values, codes = factorise(chunk.column(name))
        return Tally(arrow.to_arrow(values), codes, weights, limits.CLASSES)

    counts = chunks.sum(count).counts
    if not schema.target_is_text:
        if has_classes is None and len(counts.values) != 2:
            return Target(name, False, None), []
        _refuse_continuous(arrow.to_numpy(counts.values), counts.rows.sum(), where)
        counts = counts._replace(values=arrow.to_strings([_spell(value) for value in counts.values.to_pylist()]))
    classes, rows, notes = learn_levels(name, counts, exact, (), file)
    if len(classes.names) == 1:
        raise DataError(f"{where}: every row has the class {quoted(classes.names[0])}, and a fit needs two.")
    if len(classes.names) > limits.CLASSES:
        raise DataError(f"{where}: this target is over the limit of {limits.CLASSES} classes. Is --target right?")
    if not exact and len(rows) > _MOST_ARBITRARY_CODES and 2 * len(rows) > sum(rows):
        raise DataError(f"{where}: most rows have a class of their own. Name the column to predict with --target.")
    for label in filter(is_gap_cell, classes.names):
        message = f"{name}: {quoted(label)} is a class. If it marks a gap, name it with --na."
        notes.append(Note("gap-as-class", message, (name,)))
    if not schema.target_is_text and _may_be_successes(np.array(classes.names, float)):
        message = f"{name}: each number is a class of its own. If they are successes out of trials, give --trials."
        notes.append(Note("numbers-as-classes", message, (name,)))
    return Target(name, schema.target_is_text, _positive_last(classes, positive, schema.target_is_text)), notes


def _count_proper_fractions(values: Floats) -> int:
    return int(((values > 0) & (values < 1)).sum())


def _may_be_successes(values: Floats) -> bool:
    return bool(_count_proper_fractions(values) or (len(values) > 2 and values.min() >= 0))


def _spell(number: float) -> str:
    return repr(float(number)).removesuffix(".0")


def _refuse_continuous(values: Floats, rows: float, where: str) -> None:
    if len(values) <= 2:
        return
    are_whole = (values == np.round(values)).all()
    are_codes = len(values) <= _MOST_ARBITRARY_CODES or np.ptp(values) < 1.1 * len(values)
    repeat = len(values) <= 5 or rows >= 2 * len(values)
    if not (are_whole and are_codes and repeat) or len(values) > limits.CLASSES:
        many = len(values) if len(values) <= limits.CLASSES else f"over {limits.CLASSES}"
        raise DataError(
            f"{where}: this target has {many} different numbers and looks continuous. "
            "Use fit-linear, or fit-glm for counts. If they are successes out of a number of trials, or proportions of "
            "one, name that column with --trials. If they are classes, name this one with --categorical."
        )


def _positive_last(classes: Levels, positive: str | None, is_text: bool) -> Levels:
    if len(classes.names) > 2:
        if positive is not None:
            raise UsageError(f"--positive needs two classes, and {classes.column} has {len(classes.names)}.")
        return classes
    if positive is None:
        first, second = (name.casefold() in _AFFIRMATIVES for name in classes.names)
        swap = first and not second
    else:
        label = clean(positive)
        with suppress(ValueError):
            label = label if is_text else _spell(float(label))
        folded = [name.casefold() for name in classes.names]
        if label.casefold() not in folded:
            raise UsageError(f"--positive: there is no class {quoted(positive)}. {suggestion(label, classes.names)}")
        swap = (classes.names.index(label) if label in classes.names else folded.index(label.casefold())) == 0
    return replace(classes, names=classes.names[::-1], shares=classes.shares[::-1]) if swap else classes


def valid_targets(chunk: Chunk, target: Target, family: Family) -> Floats:
    """The encoded target, with NaN where there is none."""
    y = target.encode(chunk)
    for row in np.flatnonzero(~(family.is_valid(y) | np.isnan(y)))[:1]:
        raise DataError(
            f"{chunk.place(row, target.name)}: the target is {chunk.column(target.name)[row]:.15g}, "
            f"and in a {family.name} model it must be {family.valid_targets}."
        )
    return y


def check_ranges(chunk: Chunk, schema: Schema, target: Target, family: Family, weights_are_copies: bool) -> int:
    """Refuses targets, trials, offsets and weights that the model does not allow. Returns the number of rows."""
    weights, trials = schema.row_weights(chunk), schema.row_trials(chunk)
    schema.row_offsets(chunk)
    if weights is not None and weights_are_copies:
        _refuse_fractions(chunk, schema.weights, weights, "number of copies. See --weight-type")
    if trials is not None:
        _refuse_fractions(chunk, schema.trials, trials, "number of trials")
    y = valid_targets(chunk, target, family)
    if target.out_of:
        _refuse_fractions(chunk, target.name, chunk.column(target.name), "number of successes")
    return len(y)


def _refuse_fractions(chunk: Chunk, column: str | None, values: Floats, noun: str) -> None:
    for row in np.flatnonzero(values != np.floor(values))[:1]:
        raise DataError(f"{chunk.place(row, column)}: {values[row]:.15g} is not a whole {noun}.")
