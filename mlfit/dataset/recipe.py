"""What is settled about the columns before any rows are set aside."""

from typing import NamedTuple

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
