"""--reference: the level of a factor that its others are measured against."""

from collections.abc import Sequence
from dataclasses import replace

from mlfit.dataset.recipe import Recipe
from mlfit.errors import UsageError, quoted, suggestion
from mlfit.readers.cells import clean
from mlfit.readers.names import Names
from mlfit.terms.categorical import Categorical
from mlfit.terms.learning import Learning


class References:
    def __init__(self, recipe: Recipe, labels: Sequence[str], is_fold: bool) -> None:
        """`labels` are those of the model's factors. A fold may well lack a level that was chosen."""
        self._is_fold, self._chosen = is_fold, dict[str, str]()
        for typed, level in recipe.settings.reference:
            if self._chosen.setdefault(label := _label(typed, labels, recipe), level) != level:
                raise UsageError(f"--reference gives {label} two levels.")

    def applied(self, learning: Learning[Categorical], has_reference: bool) -> Learning[Categorical]:
        """With the chosen level first."""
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
