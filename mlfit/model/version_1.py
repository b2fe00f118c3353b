"""The first format of the model file, and its migration to the second."""

from typing import Annotated, Any

from msgspec import Meta, Struct, structs, to_builtins

from mlfit.dataset.levels import Levels
from mlfit.dataset.schema import Schema
from mlfit.dataset.target import Target
from mlfit.model.document import Coefficient, Document, Reading, SavedFamily

_LOGIT: dict[str, str | float] = {"link_name": "logit", "threshold": 0.5, "threshold_score": 0.0}


class _Levels(Struct):
    column: str
    exact: bool
    shares: dict[str, float]

    def migrated(self) -> Levels:
        return Levels(self.column, tuple(self.shares), tuple(self.shares.values()), self.exact)


class _Target(Struct):
    column: str
    is_text: bool
    classes: _Levels | None


class _Libsvm(Struct):
    indices: list[int]
    words: list[str]


class Version1(Struct):
    format: str
    written_by: str
    loss: str | None
    target: _Target
    weights: str | None
    means: dict[str, float]
    degree: Annotated[int, Meta(ge=1)]
    text: list[_Levels]
    libsvm: _Libsvm | None
    reading: Reading
    theta: dict[str, Coefficient]

    def migrated(self) -> Document:
        column, is_text = self.target.column, self.target.is_text
        classes = self.target.classes.migrated() if self.target.classes else None
        texts = tuple(levels.column for levels in self.text)
        family = self._family(len(classes.names) if classes else 0)
        return Document(
            format=self.format,
            version=2,
            written_by=self.written_by,
            family=SavedFamily(family, _LOGIT if family == "bernoulli" else {}),
            loss=self.loss,
            target=Target(column, is_text, classes),
            columns=Schema(column, is_text, tuple(self.means), texts, self.weights),
            reading=structs.replace(self.reading, is_libsvm=self.libsvm is not None),
            has_intercept=self.theta.get("(intercept)") != 0,
            means=self.means,
            terms=self._terms(),
            theta=self.theta,
        )

    def _family(self, classes: int) -> str:
        """The file does not say whether a custom loss made z an estimate of the target."""
        return "multinomial" if classes > 2 else "bernoulli" if classes else "scores" if self.loss else "gaussian"

    def _terms(self) -> list[dict[str, Any]]:
        numbers: dict[str, Any] = {"kind": "numeric", "columns": list(self.means)}
        if self.libsvm is not None:
            numbers = {"kind": "pairs", **structs.asdict(self.libsvm)}
        if self.degree > 1:
            numbers = {"kind": "polynomial", "base": numbers, "degree": self.degree}
        has_numbers = bool(self.means or (self.libsvm and (self.libsvm.indices or self.libsvm.words)))
        texts = [{"kind": "categorical", "levels": to_builtins(its.migrated()), "reference": None} for its in self.text]
        return [numbers, *texts] if has_numbers else texts
