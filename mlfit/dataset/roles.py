"""Which column is the target, which are features, and which are left out."""

import math
import shlex
from collections.abc import Mapping, Sequence, Set
from typing import NamedTuple

from mlfit import limits
from mlfit.dataset.binding import spelled_columns
from mlfit.dataset.formulation import read_formula, spelled_in
from mlfit.dataset.schema import Schema
from mlfit.dataset.survey import Column, Content
from mlfit.dataset.where import read_where
from mlfit.errors import DataError, UsageError, counted, listed, quoted
from mlfit.formula.expansion import Formula
from mlfit.formula.syntax import Node
from mlfit.notes import Note
from mlfit.readers.names import Names
from mlfit.readers.reader import Reader
from mlfit.settings import DataSettings, flag


class Choices(NamedTuple):
    """The columns that the options name."""

    target: str | None
    weights: str | None
    features: list[str]
    dropped: set[str]
    categorical: set[str]
    degree: int
    offset: str | None
    exposure: str | None
    trials: str | None
    clusters: list[str]
    absorbed: list[str]
    group: str | None
    order: str | None
    prose: list[str]  # the columns of --text
    where: Node | None
    formula: Formula | None = None  # expanded from the header alone, before it is known what the columns hold

    @property
    def factors(self) -> set[str]:
        """The columns whose levels are exactly as written."""
        variables = self.formula.variables if self.formula else []
        return self.categorical | {it.column for it in variables if it.column and it.has_levels}

    @property
    def keys(self) -> list[str]:
        """The columns that group or order the rows."""
        return list(dict.fromkeys([*self.clusters, *self.absorbed, *filter(None, (self.group, self.order))]))

    @property
    def other_uses(self) -> set[str]:
        """The columns that an option gives another use. They are features only if they are also named as such."""
        return {*filter(None, (self.weights, self.offset, self.exposure, self.trials)), *self.keys}

    @property
    def named(self) -> set[str]:
        """The features that were asked for by name, and so are never left out."""
        features = {*self.features} & self.formula.named if self.formula else self.features
        return {*features, *self.categorical - {*self.keys}, *self.prose}

    @property
    def keep_text(self) -> set[str]:
        """The columns whose spelling matters, even where it is a number's."""
        in_where = spelled_columns(self.where) if self.where else ()
        return {*self.categorical, *self.prose, *in_where, *(spelled_in(self.formula) if self.formula else ())}

    def growth(self, numeric: int) -> float:
        """How many features each column will become, if there are this many numeric ones."""
        if self.formula:
            return max(self.formula.width / (len(self.features) or 1), 1.0)
        # The target and the columns with other uses may be among them, so this never refuses a model that would fit.
        check_degree(max(numeric - 1 - len(self.other_uses), 0), self.degree)
        return count_products(numeric, self.degree) / numeric if numeric else 1.0

    def can_be_target(self, name: str, reader: Reader) -> bool:
        return name not in (*self.other_uses, *self.prose, *reader.row_names)

    def to_read(self, reader: Reader) -> list[str]:
        """The columns to parse. Without --target, the last ones are read as far back as one that has values."""
        columns = [name for name in reader.columns if name not in self.dropped]
        features = self.features if self.features or self.formula else columns
        needed = {self.target, *self.other_uses, *self.named, *self.categorical, *features}
        needed.update(self.where.columns() if self.where else ())
        if self.formula:
            needed.update(self.formula.response.expression.columns())
        elif self.target is None:
            for name in reversed(columns):
                needed.add(name)
                if name not in reader.empty and self.can_be_target(name, reader):
                    break
        return [name for name in reader.columns if name in needed]


def resolve_choices(settings: DataSettings, reader: Reader) -> Choices:
    names = Names(reader.columns)
    # LIBSVM's features are not known until it has been read; the vocabulary selects among them.
    features, drop = ((), ()) if reader.is_libsvm else (settings.features, settings.drop)

    def of_a_table(option: str) -> Names:
        if reader.is_libsvm:
            raise UsageError(f"{option} does not apply to {reader.file}: LIBSVM has no columns beside its label.")
        return names

    def resolve(option: str, typed: str | None) -> str | None:
        return of_a_table(option).resolve(option, typed) if typed else None

    def resolve_all(option: str, lists: Sequence[str]) -> list[str]:
        return of_a_table(option).resolve_all(option, lists) if lists else []

    for option in ("formula", "where", "reference", "date_format"):
        if getattr(settings, option):
            of_a_table(flag(option))
    clusters = settings.errors.clusters if settings.errors else ()
    if len({*resolve_all("--errors", clusters)}) < len(clusters):
        raise UsageError("--errors names one column twice.")
    choices = Choices(
        target=names.resolve("--target", settings.target) if settings.target else None,
        weights=resolve("--weights", settings.weights),
        features=names.resolve_all("--features", features),
        dropped=set(names.resolve_all("--drop", drop)),
        categorical=set(names.resolve_all("--categorical", settings.categorical)),
        degree=settings.degree,
        offset=resolve("--offset", settings.offset),
        exposure=resolve("--exposure", settings.exposure),
        trials=resolve("--trials", settings.trials),
        clusters=resolve_all("--errors", clusters),
        absorbed=resolve_all("--absorb", settings.absorb),
        group=resolve("--group", settings.group),
        order=resolve("--order", settings.order),
        prose=resolve_all("--text", settings.text),
        where=None if settings.where is None else read_where(settings.where, reader.columns),
    )
    if settings.formula is not None:
        choices = _with_formula(choices, settings.formula, reader.columns)
    _refuse_double_uses(choices)
    if settings.features and (unused := choices.categorical - {*choices.features, choices.target, *choices.keys}):
        choices.features.extend(sorted(unused))
    return choices


def _with_formula(choices: Choices, text: str, header: Sequence[str]) -> Choices:
    taken = {*choices.dropped, *choices.other_uses, *choices.prose}
    formula = read_formula(text, header, [name for name in header if name not in taken])
    response, features = formula.response, formula.columns()
    used = {*features, *response.expression.columns()}
    if both := sorted(used & choices.dropped):
        raise UsageError(f"--formula and --drop both name {quoted(both[0])}. Take a term out with - in the formula.")
    if both := sorted(used & {*choices.prose}):
        raise UsageError(f"--text adds the words of {quoted(both[0])} to the formula. Leave the column out of it.")
    if unused := sorted(
        choices.categorical - used - {*choices.keys, *(choices.where.columns() if choices.where else ())}
    ):
        raise UsageError(f"--categorical names {quoted(unused[0])}, which the formula does not use.")
    categorical = choices.categorical | ({response.column} if response.column and response.has_levels else set())
    return choices._replace(target=response.column, features=features, categorical=categorical, formula=formula)


def _refuse_double_uses(choices: Choices) -> None:
    amounts: dict[str, Set[str | None]] = {
        flag(name): {getattr(choices, name)} for name in ("weights", "offset", "exposure", "trials")
    }
    uses: dict[str, Set[str | None]] = {
        **amounts,
        "--target": {choices.target},
        "--features": set(choices.features),
        "--drop": choices.dropped,
        "--categorical": choices.categorical,
        "--errors": set(choices.clusters),
        "--absorb": set(choices.absorbed),
        "--group": {choices.group},
        "--order": {choices.order},
        "--text": set(choices.prose),
    }
    clashes = [
        *((option, "--drop") for option in uses if option != "--drop"),
        *(("--target", option) for option in (*amounts, "--errors", "--absorb", "--group", "--order", "--text")),
        *((option, "--categorical") for option in (*amounts, "--text")),
        *[("--features", "--absorb")] * (not choices.formula),  # a formula may cross them with something else
    ]
    for first, second in clashes:
        if both := sorted(filter(None, uses[first] & uses[second])):
            raise UsageError(f"{first} and {second} both name {quoted(both[0])}.")


def assign_roles(reader: Reader, columns: Mapping[str, Column], choices: Choices) -> tuple[Schema, list[Note]]:
    """The schema, and notes on what is left out. With a formula, its features are what the dot stands for."""
    names = [name for name in reader.columns if name in columns and name not in choices.dropped]
    target, target_is_text = _choose_target(reader, names, columns, choices)
    named, labels = choices.named, {*choices.categorical, *choices.prose}
    if choices.formula:
        candidates, kept = {*choices.features} - choices.other_uses - {*choices.prose}, labels
    else:
        candidates, kept = named if choices.features else named | {*names} - choices.other_uses, named
    numbers, texts = [], []
    left_out: dict[str, list[str]] = {}
    for name in names:
        if name in (target, choices.weights) or name not in candidates:
            continue
        reason = None if name in kept else _reason_to_leave_out(columns[name], name in reader.row_names)
        if reason:
            if name not in named:
                left_out.setdefault(reason, []).append(name)
        elif name in labels or columns[name].content in (Content.WORDS, Content.DATES):
            texts.append(name)
        else:
            numbers.append(name)
    response = (choices.formula.response.expression if choices.formula else Node("column", target)).spelled(True)
    notes = [
        Note("left-out", f"Left out {listed(found)}: {reason}.{_how_to_use(reason, found[0], response)}", tuple(found))
        for reason, found in left_out.items()
    ]
    text_keys = [key for key in choices.keys if key in choices.categorical or columns[key].content != Content.NUMBERS]
    schema = Schema(
        target,
        target_is_text,
        tuple(numbers),
        tuple(texts),
        weights=choices.weights,
        offset=choices.offset,
        exposure=choices.exposure,
        trials=choices.trials,
        numeric_keys=tuple(key for key in choices.keys if key not in text_keys),
        text_keys=tuple(text_keys),
        exact_keys=tuple(key for key in text_keys if key in choices.categorical),
        absorbed=tuple(choices.absorbed),
    )
    return schema, notes


def _choose_target(
    reader: Reader, names: list[str], columns: Mapping[str, Column], choices: Choices
) -> tuple[str, bool]:
    """The target's name, and whether it is text."""
    if choices.formula and choices.target is None:
        return choices.formula.response.label, False
    target = choices.target or _default_target(reader, names, columns, choices)
    if columns[target].content == Content.NOTHING:
        raise DataError(f"{reader.file}: the target, column {quoted(target)}, is empty.")
    if choices.target is None and target in choices.features:
        raise UsageError(f"--features names {quoted(target)}, which as the last column is the target. Give --target.")
    return target, target in choices.categorical or columns[target].content != Content.NUMBERS


def _default_target(reader: Reader, names: list[str], columns: Mapping[str, Column], choices: Choices) -> str:
    for name in reversed(names):
        if columns[name].content != Content.NOTHING and choices.can_be_target(name, reader):
            return name
    raise DataError(f"{reader.file}: no column has values to be the target.")


def _reason_to_leave_out(column: Column, is_row_names: bool) -> str | None:
    if column.content == Content.NOTHING:
        return "empty"
    if is_row_names:
        return "row names"
    if column.content == Content.DATES:
        return "dates"
    return "identifiers, mostly distinct words. For prose, give --text" if column.is_identifier else None


def _how_to_use(reason: str, column: str, response: str) -> str:
    if reason != "dates":
        return ""
    date = Node("column", column).spelled(exactly=True)
    return f" To use one, give --formula {shlex.quote(f'{response} ~ . + days({date}) + month({date})')}."


def count_products(features: int, degree: int) -> int:
    """How many features --degree makes, which is known before any row is read."""
    return math.comb(features + degree, degree) - 1


def check_degree(features: int, degree: int) -> None:
    if degree > 1 and (products := count_products(features, degree)) > limits.PRODUCTS:
        raise UsageError(
            f"--degree {degree} makes {products} products of {counted(features, 'feature')}, over the limit of "
            f"{limits.PRODUCTS}. Lower it, or choose fewer with --features."
        )
