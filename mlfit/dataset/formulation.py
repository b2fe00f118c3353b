"""Applies a formula to a file: finds its terms, once it is known what the columns hold, and the schema they need."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mlfit.arrays import Mask
from mlfit.dataset.binding import Binder, resolver, spelled_columns
from mlfit.dataset.expression import Expression
from mlfit.dataset.schema import Schema
from mlfit.dataset.survey import Column, Content
from mlfit.errors import quoted
from mlfit.execution.source import Source
from mlfit.formula.expansion import Formula, expand
from mlfit.formula.functions import is_membership
from mlfit.formula.syntax import MistakeError, pointing_into
from mlfit.formula.variables import Variable
from mlfit.readers.chunk import Chunk
from mlfit.settings import DataSettings


class Formulation(NamedTuple):
    formula: Formula
    expressions: Mapping[Variable, Expression]  # of each variable that is more than a column as it stands

    def unhandled(self, gaps: dict[str, Mask], chunk: Chunk) -> dict[str, Mask]:
        """Leaves out the gaps that the formula handles itself, as ifelse(is.na(x), 0, x) does. R keeps their rows."""
        nodes = [node for expression in self.expressions.values() for node in expression.tree.walk()] if gaps else []
        tested = {name for node in nodes if node.is_call("is.na") for name in node.columns()}
        # %in% is false for a gap, but a term would apply it to the mean that fills the gap.
        tested -= {name for node in nodes if is_membership(node) for name in node.columns()}
        for name in tested & gaps.keys():
            variables = [variable for variable in self.formula.variables if name in variable.expression.columns()]
            if all(variable in self.expressions for variable in variables):
                values = [self.expressions[variable].values(chunk, chunk.column) for variable in variables]
                gaps = gaps | {name: gaps[name] & np.isnan(values).any(axis=0)}
        return {name: rows for name, rows in gaps.items() if rows.any()}


def read_formula(text: str, header: Sequence[str], others: Sequence[str], texts: Container[str] = ()) -> Formula:
    with pointing_into("--formula", text):
        return expand(text, resolver(header), others, texts)


def spelled_in(formula: Formula) -> set[str]:
    """The columns that the formula reads from their text, even if they hold numbers."""
    variables = [formula.response, *formula.variables]
    factors = {variable.column for variable in variables if variable.column and variable.has_levels}
    return factors.union(*(spelled_columns(variable.expression) for variable in variables))


def formulate(
    schema: Schema,
    header: Sequence[str],
    columns: Mapping[str, Column],
    categorical: set[str],
    prose: Sequence[str],
    chunks: Source[Chunk],
    data: DataSettings,
) -> tuple[Schema, Formulation]:
    """The dot stands for the features of `schema`. The schema returned has those of the formula and of --text."""

    def in_order(names: Container[str]) -> tuple[str, ...]:
        return tuple(name for name in dict.fromkeys(header) if name in names)

    text, binder = data.formula or "", Binder(columns, categorical)
    non_numeric = {name for name, column in columns.items() if column.content in (Content.WORDS, Content.DATES)}
    formula = read_formula(text, header, in_order({*schema.numbers, *schema.texts}), non_numeric | categorical)
    numbers, texts, with_gap_words, expressions = set[str](), set(prose), set[str](), {}
    with pointing_into("--formula", text):
        for variable in formula.variables:
            if variable.column and variable.has_levels:
                texts.add(variable.column)
                with_gap_words |= {variable.column} - non_numeric - categorical  # NA among numbers, as in R
            elif variable.column and variable.column not in non_numeric:
                numbers.add(binder.as_number(variable.column))
            else:
                expression = expressions[variable] = binder.bind(variable.expression)
                numbers.update(expression.numbers)
                texts.update(expression.words)
                with_gap_words |= {*expression.words} - {*expression.exact}
        response = None if formula.response.column else binder.bind(formula.response.expression)
        if response and response.name in columns:
            fault = f"the file has a column called {quoted(response.name)}. Write it in `backticks`, or --drop it."
            raise MistakeError(fault, formula.response.expression)

    schema = replace(schema, numbers=in_order(numbers), texts=in_order(texts), with_gap_words=in_order(with_gap_words))
    conversions = binder.conversions(chunks, data.date_format)
    return replace(schema, response=response, conversions=conversions), Formulation(formula, expressions)
