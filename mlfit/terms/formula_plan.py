"""The terms that a formula asks for. Each variable learns once, and then the interactions do."""

from dataclasses import replace

import numpy as np

from mlfit.arrays import Ints
from mlfit.dataset.formulation import Formulation
from mlfit.dataset.recipe import Recipe
from mlfit.formula.coding import Part, coded
from mlfit.formula.syntax import ATOM, PRODUCT
from mlfit.formula.variables import Variable
from mlfit.notes import Note
from mlfit.terms.categorical import Categorical, References, learn_categorical
from mlfit.terms.computed import Computed, learn_computed, learn_computed_levels
from mlfit.terms.interaction import learn_interaction
from mlfit.terms.learning import Learning, known, together
from mlfit.terms.numeric import Numeric
from mlfit.terms.polynomial import learn_polynomial
from mlfit.terms.spline import learn_spline
from mlfit.terms.term import Term


def learn_formula(
    formulation: Formulation, recipe: Recipe, is_fold: bool, notes: list[Note]
) -> Learning[list[tuple[Term, Ints]]]:
    """Each term, with the place in the formula of each of its columns."""
    formula, expressions = formulation
    terms = [tuple(map(_simplified, parts)) for parts in coded(formula.terms, recipe.has_constant)]
    covered = {frozenset(map(_as_first_power, parts)) for parts in terms if any(map(_is_poly, parts))}
    terms = [parts for parts in terms if frozenset(parts) not in covered]  # as x is by poly(x, 2)
    variables = list(dict.fromkeys(part.variable for parts in terms for part in parts))
    references = References(recipe, [_label(it) for it in variables if it.shape == "factor"], is_fold)

    def number(variable: Variable, within: int = 0) -> Learning[Term]:
        if expression := expressions.get(variable) or expressions.get(variable._replace(shape="logical")):
            return learn_computed(variable.expression.spelled(within=within), expression, recipe)
        return known(Numeric((variable.expression.value,)))

    def learning(variable: Variable) -> Learning[Term]:
        if variable.has_levels and variable.column:
            is_exact = variable.column in recipe.choices.factors
            return references.applied(learn_categorical(variable.column, is_exact, recipe, notes), True)
        if variable.has_levels:
            return references.applied(learn_computed_levels(_label(variable), expressions[variable], recipe), True)
        if variable.shape == "poly":
            return learn_polynomial(number(variable, ATOM), variable.width, variable.label)
        if variable.shape == "ns":
            return learn_spline(variable.label, number(variable), variable.width, variable.knots, recipe.file)
        return number(variable)

    learned = dict(zip(variables, (yield from together(list(map(learning, variables)))), strict=True))

    def as_part(part: Part, is_alone: bool) -> Term:
        term = learned[part.variable]
        if isinstance(term, Categorical) and not part.has_reference:
            return replace(term, reference=None)
        if isinstance(term, Computed) and not is_alone:
            return replace(term, name=term.expression.tree.spelled(within=PRODUCT))
        return term

    def whole(parts: tuple[Part, ...]) -> Learning[Term]:
        if len(parts) == 1:
            return known(as_part(parts[0], is_alone=True))
        return learn_interaction(tuple(as_part(part, is_alone=False) for part in parts), recipe)

    return _placed((yield from together(list(map(whole, terms)))), recipe.schema.numbers)


def _simplified(part: Part) -> Part:
    """A test that has FALSE as its reference is just a number, 1 or 0."""
    is_number = part.variable.shape == "logical" and part.has_reference
    return Part(part.variable._replace(shape="number"), False) if is_number else part


def _is_poly(part: Part) -> bool:
    return part.variable.shape == "poly"


def _as_first_power(part: Part) -> Part:
    return Part(Variable("number", part.variable.expression), False) if _is_poly(part) else part


def _label(factor: Variable) -> str:
    return factor.expression.spelled(within=ATOM)


def _placed(terms: list[Term], columns: tuple[str, ...]) -> list[tuple[Term, Ints]]:
    """Adds each term's place. The plain numbers become one term, in the file's order, so that they are not copied."""
    places = {term.columns[0]: place for place, term in enumerate(terms) if isinstance(term, Numeric)}
    numbers = Numeric(tuple(name for name in columns if name in places))
    others = [(term, np.full(term.width, place)) for place, term in enumerate(terms) if not isinstance(term, Numeric)]
    return [(numbers, numbers.ranks(places)), *others]
