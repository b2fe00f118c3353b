"""A seeded permutation that is computed, not stored, so a block can place its own rows in it."""

import hashlib

import numpy as np

from mlfit.arrays import Ints

_ROUNDS = 6
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def shuffled(positions: Ints, count: int, seed: object) -> Ints:
    """Where a random permutation of range(count) sends each of `positions`.

    A Feistel network permutes a power of two. A result past `count` goes through it again.
    """
    bits = max((count - 1).bit_length(), 6)
    keys = np.frombuffer(hashlib.shake_128(repr(seed).encode()).digest(8 * _ROUNDS), "<u8")
    result = _feistel(positions.astype(np.uint64), bits, keys)
    outside = np.flatnonzero(result >= count)
    while len(outside):
        result[outside] = _feistel(result[outside], bits, keys)
        outside = outside[result[outside] >= count]
    return result.astype(np.int64)


def _feistel(values: Ints, bits: int, keys: Ints) -> Ints:
    low_bits, high_bits = bits // 2, bits - bits // 2
    low, high = values & ((1 << low_bits) - 1), values >> low_bits
    for key in keys:
        mixed = (low + key) * _ODD_MULTIPLIER
        mixed ^= mixed >> 32
        mixed *= _ODD_MULTIPLIER
        low, high = high ^ (mixed >> (64 - high_bits)), low
        low_bits, high_bits = high_bits, low_bits
    return (high << low_bits) | low
