"""Decides whether each column holds numbers, words or dates, from all of its cells."""

import zlib
from collections import Counter
from collections.abc import Callable, Container
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mlfit.arrays import Floats, Ints
from mlfit.dataset.tally import SampledTally, Tallies
from mlfit.execution.source import Source
from mlfit.readers import arrow
from mlfit.readers.cells import Kind, Style, classify, tidied
from mlfit.readers.chunk import Chunk
from mlfit.readers.units import split_units

_MOST_SPELLINGS = 20_000
_FEWEST_SPELLINGS = 200  # which count the distinct ones to within 1 / sqrt(200), or 7%
_TALLIES_AT_ONCE = 8  # of one column: the sum so far, those of each thread, and what is waiting to be merged
_LONGEST_SPELLING = 200  # bytes: half of what the engine allows for each level
_MOST_LABELS = 20  # a set of labels seldom has more distinct values
_CODE = r"(?-i:0|(?:\d|1[0-2])[A-Zabceo]|\d+[A-Z]{4,})"  # 3D, 2a and 2013PASS have no unit
_SCALE = r"\d\d?(?: ?\+| or more)?"  # 0, 1, 2, 3+ are levels, as the last is no number


class Content(Enum):
    NOTHING = auto()
    NUMBERS = auto()
    WORDS = auto()
    DATES = auto()


class Column(NamedTuple):
    content: Content
    is_identifier: bool
    lost_spelling: bool  # some chunks were parsed as numbers before the words came
    unit: str = ""


class _Quantities(NamedTuple):
    """Counts of the cells that are a number with a unit or a flag."""

    units: Counter[str]
    words: float  # how many of them would otherwise count as words
    distinct_numbers: int


def survey(
    chunks: Source[Chunk], style: Style, level_limit: int, first_file: str, declared_text: Container[str]
) -> dict[str, Column]:
    def summarise(chunk: Chunk) -> tuple[Counter[str], Counter[str], Counter[str], Tallies]:
        rows = Counter(dict.fromkeys(chunk.numeric, chunk.rows))
        gaps = Counter({name: int(np.isnan(chunk.column(name)).sum()) for name in chunk.incomplete})
        texts = {name: text for name, text in chunk.texts.items() if not text.is_blank}
        limit = max(min(level_limit // (_TALLIES_AT_ONCE * len(texts) or 1), _MOST_SPELLINGS), _FEWEST_SPELLINGS)
        tallies = {name: SampledTally(_shortened(text.spellings), text.codes, limit) for name, text in texts.items()}
        return rows, gaps, Counter(chunk.texts.keys()), Tallies(tallies)

    def has_bare_numbers(name: str) -> bool:
        return bool(chunks.sum(lambda chunk: int(chunk.file == first_file and _has_nonzero_number(chunk, name))))

    parsed, gaps, written, tallies = chunks.sum(summarise)
    columns = {}
    for name in {*parsed, *written}:
        numbers, was_parsed = parsed[name] - gaps[name], parsed[name] > 0
        if isinstance(tally := tallies.get(name), SampledTally):
            columns[name] = _classify_column(
                numbers, was_parsed, tally, style, partial(has_bare_numbers, name), name in declared_text
            )
        else:
            columns[name] = Column(Content.NUMBERS if numbers else Content.NOTHING, False, was_parsed)
    return columns


def _shortened(spellings: pa.Array) -> pa.Array:
    """Replaces each long text by its checksum, since it counts as a word whatever it says."""
    if arrow.to_numpy(pc.binary_length(spellings)).max(initial=0) <= _LONGEST_SPELLING:
        return spellings
    texts = spellings.cast(pa.binary()).to_pylist()
    return arrow.to_strings(
        [text.decode() if len(text) <= _LONGEST_SPELLING else f"long text {zlib.crc32(text)}" for text in texts]
    )


def _has_nonzero_number(chunk: Chunk, name: str) -> bool:
    numbers = chunk.column(name) if name in chunk.numeric else chunk.texts[name].read(chunk.style).numbers
    return bool(np.nan_to_num(numbers).any())


def _classify_column(
    parsed_numbers: int,
    was_parsed: bool,
    tally: SampledTally,
    style: Style,
    has_bare_numbers: Callable[[], bool],
    is_declared_text: bool,
) -> Column:
    spellings, rows, _ = tally.counts
    spellings, sampling_weights = tidied(spellings), tally.sampling_weights
    kinds, rows = classify(spellings, style).kinds, rows * sampling_weights
    if is_declared_text:
        kinds[(kinds == Kind.NUMBER) | (kinds == Kind.UNREADABLE)] = Kind.WORD
    cells = np.bincount(kinds, rows, len(Kind))
    plain = parsed_numbers + cells[Kind.NUMBER]
    numbers, words = plain + cells[Kind.UNREADABLE], cells[Kind.WORD] + cells[Kind.DATE]

    quantities, unit = _find_quantities(spellings, kinds, rows), ""
    filled = arrow.take(spellings, np.flatnonzero(kinds > Kind.GAP))
    if quantities.units and not is_declared_text and not _are_codes(filled, quantities):
        # 900 beside 12k is not in thousands. Zero is the same in any unit, and a later file may leave the unit out.
        unit = "" if plain and has_bare_numbers() else quantities.units.most_common(1)[0][0]
        is_one_unit = unit and len(quantities.units) == 1 and classify(spellings, style, unit).kinds.max() < Kind.DATE
        are_many = quantities.distinct_numbers > max(_MOST_LABELS, 4 * len(quantities.units))
        if (is_one_unit or are_many) and numbers + quantities.words > words - quantities.words:
            return Column(Content.NUMBERS, False, was_parsed, unit)

    is_word = np.flatnonzero(kinds >= Kind.DATE)
    distinct = len(pc.utf8_lower(arrow.take(spellings, is_word)).unique())
    distinct = distinct if (sampling_weights == 1).all() else sampling_weights[is_word].sum()
    is_identifier = bool(words > (numbers + words) / 10 and distinct > _MOST_LABELS and distinct > words - distinct)
    if words and len(filled) <= _MOST_LABELS and arrow.matches(filled, _SCALE).all():
        return Column(Content.WORDS, False, was_parsed)
    if numbers > words and (numbers > words + cells[Kind.MARK] or not words):
        return Column(Content.NUMBERS, is_identifier, was_parsed, unit)
    if cells[Kind.DATE] > (numbers + words) / 2:
        return Column(Content.DATES, is_identifier, was_parsed)
    return Column(Content.WORDS if words + cells[Kind.MARK] else Content.NOTHING, is_identifier, was_parsed)


def _are_codes(spellings: pa.Array, quantities: _Quantities) -> bool:
    """Whether what look like units are parts of codes, as in 3D or the seats 30A and 30B."""
    is_lettered = {"A", "B"} <= quantities.units.keys() and arrow.matches(spellings, r"\d{1,3}[a-z]").all()
    return bool(is_lettered or arrow.matches(spellings, _CODE).all())


def _find_quantities(spellings: pa.Array, kinds: Ints, rows: Floats) -> _Quantities:
    found = np.flatnonzero((kinds != Kind.DATE) & arrow.matches(spellings, r"\D{0,5}\d.{0,40}"))
    parts = split_units(arrow.take(spellings, found)) if (kinds[found] > Kind.NUMBER).any() else []
    units, words = Counter[str](), 0.0
    for (_, unit), kind, count in zip(parts, kinds[found].tolist(), rows[found].tolist(), strict=False):
        if unit and kind > Kind.NUMBER:
            units[unit] += count
            words += count * (kind == Kind.WORD)
    return _Quantities(units, words, len({number for number, _ in parts}))
