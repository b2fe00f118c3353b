"""An indicator for each level of a text column, and the level that the others are measured against."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from mlfit import limits, sql
from mlfit.arrays import Floats, Ints, Mask
from mlfit.dataset.levels import GAP, MISSING, UNSEEN, Levels, learn_levels
from mlfit.dataset.recipe import Recipe
from mlfit.dataset.schema import Schema
from mlfit.dataset.tally import Tally
from mlfit.errors import DataError, UsageError, counted, listed, place, quoted, suggestion
from mlfit.matrices.entries import Entries
from mlfit.notes import Note
from mlfit.readers.cells import clean
from mlfit.readers.chunk import Chunk
from mlfit.readers.names import Names
from mlfit.terms.learning import Learning
from mlfit.terms.sql_inputs import SqlInputs
from mlfit.terms.term import Blend, Inputs, SparseColumns, SparseTerm

_MANY_LEVELS = 50


@dataclass(frozen=True)
class Categorical(SparseTerm):
    """Every level has a column. A gap or an unseen level is every level at once, each by its share."""

    kind = "categorical"
    levels: Levels
    reference: str | None  # the level that is held at zero when there is no penalty

    def __post_init__(self) -> None:
        if not self.levels.names or self.reference not in (None, *self.levels.names):
            raise ValueError("a reference is not among its levels")

    @property
    def width(self) -> int:
        return len(self.levels.names)

    @property
    def label(self) -> str:
        return self.levels.column

    def reads(self) -> tuple[Sequence[str], Sequence[str]]:
        return (), [self.levels.column]

    def names(self) -> list[str]:
        return [f"{self.label}={name}" for name in self.levels.names]

    def free(self, is_penalised: bool) -> Mask:
        free = super().free(is_penalised)
        if self.reference is not None:
            free[self.levels.names.index(self.reference)] = is_penalised
        return free

    def references(self) -> dict[str, str]:
        return {} if self.reference is None else {self.label: self.reference}

    def factors(self) -> Sequence[Levels]:
        return [self.levels]

    def ranks(self, positions: Mapping[str, int]) -> Ints:
        return np.full(self.width, positions[self.label])

    def count_entries(self, chunk: Chunk) -> int:
        return chunk.rows

    def _codes(self, inputs: Inputs) -> Ints:
        return self.levels.codes(inputs.chunk)

    def codes(self, inputs: Inputs) -> Ints:
        """Each row's position among the levels, which is negative if it has none."""
        codes = self._codes(inputs)
        if codes.min(initial=0) < 0:
            inputs.remark("unseen", self.label, codes == UNSEEN)
            inputs.remark("filled", self.label, codes == GAP)
        return codes

    def columns(self, inputs: Inputs) -> SparseColumns:
        codes = self.codes(inputs)
        entries = Entries(np.arange(len(codes) + 1, dtype=np.int32), codes, None)
        if codes.min(initial=0) >= 0:
            return SparseColumns(entries)
        unknown = entries._replace(keys=np.zeros_like(codes)).keeping(codes < 0)
        blend = Blend(unknown, np.zeros(self.width, np.intp), np.array(self.levels.shares))
        return SparseColumns(entries.keeping(codes >= 0), [blend])

    def sql_code(self, inputs: SqlInputs) -> str:
        return inputs.code(self.levels)

    def sql_score(self, inputs: SqlInputs, theta: Floats) -> list[str]:
        effects = map(sql.number, [float(theta @ self.levels.shares), *theta])
        return [sql.lookup(self.sql_code(inputs), enumerate(effects, UNSEEN))]


def learn_categorical(column: str, is_exact: bool, recipe: Recipe, notes: list[Note]) -> Learning[Categorical]:
    tally: Tally = yield partial(_tally, column, recipe.schema, recipe.level_limit)
    where = place(recipe.file, column=column)
    if tally.overflowed:
        remedy = "" if recipe.level_limit == limits.LEVELS else ", or raise --memory"
        raise DataError(f"{where}: this is over the limit of {recipe.level_limit} levels. --drop it{remedy}.")
    gap_words = *recipe.schema.gap_words(column), *recipe.precedent.settings.na
    levels, rows, merged = learn_levels(column, tally.counts, is_exact, gap_words, recipe.file)
    if not rows:
        raise DataError(f"{where}: no training row has a value here.")
    marks = levels.gap_marks
    if marks and recipe.settings.missing == "error":
        yield partial(_refuse_gaps, levels, marks)
    notes += merged + _level_notes(levels, rows, marks)
    levels = levels.with_last(marks) if marks else levels
    return Categorical(levels, None)


def _tally(column: str, schema: Schema, limit: int, inputs: Inputs) -> Tally:
    text = inputs.chunk.texts[column]
    return Tally(text.spellings, text.codes, schema.row_weights(inputs.chunk), limit)


def _refuse_gaps(levels: Levels, marks: list[str], inputs: Inputs) -> int:
    chunk, column = inputs.chunk, levels.column
    for row in np.flatnonzero(np.isin(levels.codes(chunk), list(map(levels.find, marks))))[:1]:
        cell = chunk.texts[column].cell(row).strip()
        raise DataError(f"{chunk.place(row, column)}: {quoted(cell) if cell else 'an empty cell'} marks a gap.")
    return 0


def _level_notes(levels: Levels, rows: list[float], marks: list[str]) -> list[Note]:
    name, notes = levels.column, []
    if words := [mark for mark in marks if mark != MISSING]:
        count = int(sum(rows[levels.find(word)] for word in words))
        message = (
            f"{name}: {listed(map(quoted, words))} is a level of its own, in {counted(count, 'row')}. "
            "If it marks a gap, name it with --na."
        )
        notes.append(Note("gap-as-level", message, (name,)))
    if len(rows) > _MANY_LEVELS:
        notes.append(Note("many-levels", f"{name} has {len(rows)} levels.", (name,)))
    if lone := [level for level, count in zip(levels.names, rows, strict=True) if count == 1]:
        message = f"{name} has {counted(len(lone), 'level')} with a single row: {listed(lone, 4)}."
        message += f" If it only names the rows, --drop {name}." * (2 * len(lone) > len(rows) > 2)
        notes.append(Note("single-row-level", message, (name,)))
    return notes


class References:
    def __init__(self, recipe: Recipe, labels: Sequence[str], is_fold: bool) -> None:
        """Reads --reference. `labels` name the model's factors. In a fold, a chosen level may be absent."""
        self._is_fold, self._chosen = is_fold, dict[str, str]()
        for typed, level in recipe.settings.reference:
            if self._chosen.setdefault(label := _label(typed, labels, recipe), level) != level:
                raise UsageError(f"--reference gives {label} two levels.")

    def applied(self, learning: Learning[Categorical], has_reference: bool) -> Learning[Categorical]:
        """The term that is learned, with the chosen level first."""
        term = yield from learning
        levels = term.levels
        if (level := self._chosen.get(term.label)) is not None:
            if (position := levels.find(level)) >= 0:
                levels = levels.with_last({*levels.names} - {levels.names[position]})
            elif not self._is_fold:
                fault = f"no training row has the level {quoted(level)} of {term.label}"
                raise UsageError(f"--reference: {fault}. {suggestion(level, levels.names)}")
        return replace(term, levels=levels, reference=levels.names[0] if has_reference else None)


def _label(typed: str, labels: Sequence[str], recipe: Recipe) -> str:
    name = clean(typed)
    inner = name.partition("(")[2].removesuffix(")") if name.startswith(("factor(", "C(")) else name
    for spelling in (name, inner.replace("`", "")):
        if len(found := Names(labels).candidates(spelling)) == 1:
            return labels[found[0]]
    if "(" in name and labels:
        raise UsageError(f"--reference: the model has no factor {quoted(typed)}. {suggestion(name, labels)}")
    column = Names(recipe.precedent.columns).resolve("--reference", typed)
    if column in labels:
        return column
    if column == recipe.schema.target:
        raise UsageError(f"--reference: {quoted(column)} is the target. Of two classes, --positive chooses one.")
    remedy = f"Write factor({column})" if recipe.formula else "Name it with --categorical"
    raise UsageError(f"--reference: {quoted(column)} is not a feature with levels. {remedy} to make it one.")
