"""Coefficients as a JSON object, keyed by name."""

import io

import orjson

from mlfit.arrays import Floats, Ints
from mlfit.terms.encoder import Encoder

_BATCH = 4096


def by_name(encoder: Encoder, values: Floats, positions: Ints) -> object:
    """An object for orjson to write. It is made in batches, as a million names would take more memory than the fit."""
    batches = (
        dict(zip(encoder.names_at(batch), values[batch].tolist(), strict=True))
        for batch in (positions[start : start + _BATCH] for start in range(0, len(positions), _BATCH))
    )
    if len(positions) <= _BATCH:
        return next(batches)
    text = io.BytesIO()
    for batch in batches:
        text.write(b"," if text.tell() else b"{")
        text.write(orjson.dumps(batch, option=orjson.OPT_INDENT_2)[1:-2])  # less its braces and last line feed
    text.write(b"\n}")
    return orjson.Fragment(text.getvalue())
