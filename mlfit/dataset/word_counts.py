"""Counts the words in documents, as scikit-learn's tokeniser finds them. Importing this imports scipy.sparse.

A regular expression over all the text would be the slowest step by far. So the text is split at whitespace, and only
its distinct pieces go through one.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array, hstack

from mlfit.arrays import Ints
from mlfit.matrices.entries import Entries, starts_of
from mlfit.readers import arrow
from mlfit.readers.chunk import Chunk, Documents

_NOT_A_WORD = re.compile(r"[^\w\n]+")


def with_words_counted(columns: Sequence[str], keys: Sequence[str], longest_run: int, chunk: Chunk) -> Chunk:
    """Counts once, as every fold reads the counts twice. The text is dropped, unless it also groups the rows."""
    texts = {name: text for name, text in chunk.texts.items() if name in keys or name not in columns}
    return replace(chunk, texts=texts, documents={name: count_words(chunk, name, longest_run) for name in columns})


def count_words(chunk: Chunk, column: str, longest_run: int) -> Documents:
    if column in chunk.documents:
        return chunk.documents[column]
    text = chunk.texts[column]
    words, counts = _count_runs(arrow.take(text.spellings, text.codes), longest_run)
    entries = Entries(counts.indptr, counts.indices, counts.data).packed()
    return Documents(entries, words, text.is_any_of(["", *chunk.style.na]))


def _count_runs(documents: pa.Array, longest_run: int) -> tuple[pa.Array, csr_array]:
    """The words and runs of words that occur, and a row of their counts for each document."""
    words, codes, starts = _tokens(documents)
    names, counts = [words], [_counts(codes, starts, len(words))]
    runs, positions, ends = codes, np.arange(len(codes)), np.repeat(starts[1:], np.diff(starts))
    for length in range(1, longest_run):
        goes_on = positions + length < ends[positions]
        positions = positions[goes_on]
        # In order, as the words are, which makes them five times quicker to find in a vocabulary.
        keys, runs = np.unique(
            runs[goes_on].astype(np.int64) * len(words) + codes[positions + length], return_inverse=True
        )
        firsts, lasts = np.divmod(keys, len(words) or 1)
        names.append(
            pc.binary_join_element_wise(arrow.take(names[-1], firsts), arrow.take(words, lasts), arrow.text_scalar(" "))
        )
        counts.append(_counts(runs, np.searchsorted(positions, starts), len(names[-1])))
    return pa.concat_arrays(names), counts[0] if len(counts) == 1 else hstack(counts, format="csr")


def _counts(codes: Ints, starts: Ints, width: int) -> csr_array:
    counts = csr_array((np.ones(len(codes)), codes.astype(np.int32), starts.astype(np.int32)), (len(starts) - 1, width))
    counts.sum_duplicates()
    return counts


def _tokens(documents: pa.Array) -> tuple[pa.Array, Ints, Ints]:
    """The distinct words, the code of each token in turn, and where each document's tokens start."""
    split = pc.ascii_split_whitespace(documents)
    pieces = split.flatten().dictionary_encode()
    lines = bytes(arrow.bytes_of(pc.binary_join_element_wise(pieces.dictionary, *map(arrow.text_scalar, ("", "\n")))))
    cleaned = _NOT_A_WORD.sub(" ", lines.decode().lower())
    of_pieces = pc.ascii_split_whitespace(pc.split_pattern(arrow.to_strings([cleaned]), "\n").flatten())
    is_word = arrow.to_numpy(pc.utf8_length(of_pieces.flatten())) > 1
    words = arrow.take(of_pieces.flatten(), np.flatnonzero(is_word)).dictionary_encode()
    order = arrow.to_numpy(pc.sort_indices(words.dictionary))  # as a vocabulary has them, so rows are sorted only once
    codes = np.argsort(order).astype(np.int32)[arrow.to_numpy(words.indices)]
    by_piece = Entries(starts_of(is_word)[arrow.to_numpy(of_pieces.offsets)], codes, None)
    tokens = by_piece.take(arrow.to_numpy(pieces.indices))
    return arrow.take(words.dictionary, order), tokens.keys, tokens.starts[arrow.to_numpy(split.offsets)]
