"""Which column is the target, which are features, and which are left out."""

from collections.abc import Mapping, Sequence, Set
from typing import NamedTuple

from mlfit.dataset.degree import check_degree, growth
from mlfit.dataset.schema import Schema
from mlfit.dataset.survey import Column, Content
from mlfit.errors import DataError, UsageError, listed, quoted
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
    prose: list[str]

    @property
    def keys(self) -> list[str]:
        """The columns that group or order the rows."""
        return list(dict.fromkeys([*self.clusters, *self.absorbed, *filter(None, (self.group, self.order))]))

    @property
    def others(self) -> set[str]:
        """The columns that an option gives another use. They are features only if they are also named as such."""
        return {*filter(None, (self.weights, self.offset, self.exposure, self.trials)), *self.keys}

    @property
    def named(self) -> set[str]:
        """The features that were asked for by name, and so are never left out."""
        return {*self.features, *self.categorical - {*self.keys}, *self.prose}

    @property
    def keep_text(self) -> set[str]:
        """The columns whose spelling matters, even where it is a number's."""
        return {*self.categorical, *self.prose}

    def growth(self, numeric: int) -> float:
        """How many features each of this many numeric columns will become."""
        # Less the target and the others, which may be among them: this never refuses what would fit.
        check_degree(max(numeric - 1 - len(self.others), 0), self.degree)
        return growth(numeric, self.degree)

    def to_read(self, reader: Reader) -> list[str]:
        columns = [name for name in reader.columns if name not in self.dropped]
        if not self.features:
            return columns
        needed = {self.target, *self.others, *self.named, *self.categorical}
        if self.target is None:
            for name in reversed(columns):
                needed.add(name)
                if name not in reader.empty and name not in (*self.others, *self.prose, *reader.row_names):
                    break
        return [name for name in columns if name in needed]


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

    clusters = settings.errors.clusters if settings.errors else ()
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
    )
    _refuse_double_uses(choices)
    if choices.features and (unused := choices.categorical - {*choices.features, choices.target, *choices.keys}):
        choices.features.extend(sorted(unused))
    return choices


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
        ("--features", "--absorb"),
    ]
    for first, second in clashes:
        if both := sorted(filter(None, uses[first] & uses[second])):
            raise UsageError(f"{first} and {second} both name {quoted(both[0])}.")


def assign_roles(reader: Reader, columns: Mapping[str, Column], choices: Choices) -> tuple[Schema, list[Note]]:
    names = [name for name in reader.columns if name in columns]
    target = choices.target or _default_target(reader, names, columns, choices)
    if columns[target].content == Content.NOTHING:
        raise DataError(f"{reader.file}: the target, column {quoted(target)}, is empty.")
    if choices.target is None and target in choices.features:
        raise UsageError(f"--features names {quoted(target)}, which as the last column is the target. Give --target.")

    named, others = choices.named, choices.others
    numbers, texts = [], []
    left_out: dict[str, list[str]] = {}
    for name in names:
        if name in (target, choices.weights) or ((choices.features or name in others) and name not in named):
            continue
        reason = None if name in named else _reason_to_leave_out(columns[name], name in reader.row_names)
        if reason:
            left_out.setdefault(reason, []).append(name)
        elif name in choices.keep_text or columns[name].content in (Content.WORDS, Content.DATES):
            texts.append(name)
        else:
            numbers.append(name)
    notes = [
        Note("left-out", f"Left out {listed(found)}: {reason}.", tuple(found)) for reason, found in left_out.items()
    ]
    target_is_text = target in choices.categorical or columns[target].content != Content.NUMBERS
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
        absorbed=tuple(choices.absorbed),
    )
    return schema, notes


def _default_target(reader: Reader, names: list[str], columns: Mapping[str, Column], choices: Choices) -> str:
    for name in reversed(names):
        if columns[name].content != Content.NOTHING and name not in (
            *choices.others,
            *choices.prose,
            *reader.row_names,
        ):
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
