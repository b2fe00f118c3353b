"""What is decided about the columns before the rows are split. Every fold learns its terms from it."""

from typing import NamedTuple

from mlfit.dataset.formulation import Formulation
from mlfit.dataset.roles import Choices
from mlfit.dataset.schema import Schema
from mlfit.dataset.target import Target
from mlfit.readers.reader import Precedent
from mlfit.settings import DataSettings


class Recipe(NamedTuple):
    file: str
    precedent: Precedent
    schema: Schema
    target: Target
    choices: Choices
    has_intercept: bool
    level_limit: int
    settings: DataSettings
    formula: Formulation | None

    @property
    def has_constant(self) -> bool:
        """Whether the intercept, or fixed effects, can stand for the first level of a factor."""
        return self.has_intercept or bool(self.schema.absorbed)
