"""What kind of thing each column holds, judged on all of its cells."""

from collections import Counter
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from mlfit.dataset.tally import Tallies, Tally
from mlfit.execution.source import Source
from mlfit.readers import arrow
from mlfit.readers.cells import Kind, Style, classify, tidied
from mlfit.readers.chunk import Chunk

_SPELLINGS_EXAMINED = 20_000


class Content(Enum):
    NOTHING = auto()
    NUMBERS = auto()
    WORDS = auto()
    DATES = auto()


class Column(NamedTuple):
    content: Content
    is_identifier: bool
    lost_spelling: bool  # some chunks were parsed as numbers before the words came


def survey(chunks: Source[Chunk], style: Style, level_limit: int) -> dict[str, Column]:
    def summarise(chunk: Chunk) -> tuple[Counter[str], Counter[str], Tallies]:
        rows = Counter(dict.fromkeys(chunk.numeric, chunk.rows))
        gaps = Counter({name: int(np.isnan(chunk.column(name)).sum()) for name in chunk.incomplete})
        texts = {name: Tally(text.spellings, text.codes, None, level_limit) for name, text in chunk.texts.items()}
        return rows, gaps, Tallies(texts)

    parsed, gaps, tallies = chunks.sum(summarise)
    return {
        name: _judge(parsed[name] - gaps[name], parsed[name] > 0, tallies.get(name), style)
        for name in {*parsed, *tallies}
    }


def _judge(parsed_numbers: int, was_parsed: bool, tally: Tally | None, style: Style) -> Column:
    if tally is None:
        return Column(Content.NUMBERS if parsed_numbers else Content.NOTHING, False, was_parsed)
    spellings, rows, _ = tally.counts
    # Of very many spellings, the commonest are all examined and the rest are sampled.
    stride = 1 + len(spellings) // _SPELLINGS_EXAMINED
    is_common = rows * _SPELLINGS_EXAMINED > rows.sum()
    examined = np.flatnonzero(is_common | (np.arange(len(rows)) % stride == 0))
    stands_for = np.where(is_common[examined], 1, stride)
    spellings = arrow.take(spellings, examined)
    kinds = classify(spellings, style).kinds
    cells = np.bincount(kinds, rows[examined] * stands_for, len(Kind))

    numbers = parsed_numbers + cells[Kind.NUMBER] + cells[Kind.UNREADABLE]
    words = cells[Kind.WORD] + cells[Kind.DATE]
    is_word = np.flatnonzero(kinds >= Kind.DATE)
    distinct = len(pc.utf8_lower(tidied(arrow.take(spellings, is_word))).unique())
    distinct = distinct if stride == 1 else stands_for[is_word].sum()
    is_identifier = bool(words > (numbers + words) / 10 and distinct > 20 and distinct > words - distinct)
    if not numbers + words:
        content = Content.NOTHING
    elif numbers > words:
        content = Content.NUMBERS
    else:
        content = Content.DATES if cells[Kind.DATE] > (numbers + words) / 2 else Content.WORDS
    return Column(content, is_identifier, was_parsed)
