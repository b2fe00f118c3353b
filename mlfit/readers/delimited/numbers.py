"""Reads the numeric columns of a piece of delimited text, band by band."""

import numpy as np
import pyarrow as pa

from mlfit.arrays import Floats, Ints, Mask, distinct
from mlfit.readers.cells import Cells, Kind, Style, classify
from mlfit.readers.delimited.conventions import find_conventions
from mlfit.readers.delimited.grid import Band, Grid
from mlfit.readers.tokens import Tokens, is_any_of, skip

_PROBED_CELLS = 256


class NumericColumns:
    """Arrow converts the plain numbers. The odd cells, such as gaps, are classified as any text is."""

    def __init__(self, grid: Grid, positions: list[int], style: Style) -> None:
        self._grid, self._positions, self._style = grid, positions, style
        self._raw = raw = grid.raw
        if positions and style.decimal == ",":
            self._raw = raw ^ (is_any_of(raw, b",.") * np.uint8(ord(",") ^ ord(".")))  # swaps the two
        self._numbers, self._rows = np.empty((len(positions), grid.piece.line_count)), 0
        self._all_plain = True
        self._misfits: set[int] = set()
        self.conventions: set[str] = set()  # that the odd cells show
        self._last_read: tuple[pa.Array, Cells] | None = None

    def add(self, band: Band) -> None:
        rows, width, _ = band.cells.shape
        if rows and self._positions:
            cells = band.cells if len(self._positions) == width else band.cells.take(self._positions, axis=1)
            values = self._convert(cells.reshape(-1, 2), band)
            self._numbers[:, self._rows : self._rows + rows] = values.reshape(rows, -1).T
        self._rows += rows

    def finish(self) -> tuple[Floats, set[int]]:
        """A row for each column, and the positions of the columns that are not all numbers and gaps."""
        return np.ascontiguousarray(self._numbers[:, : self._rows]), self._misfits

    def _convert(self, cells: Ints, band: Band) -> Floats:
        # Each failure takes Arrow far longer than a number does, so it is not shown many cells that will fail.
        if not self._rows:
            self._all_plain = self._cast(cells[:_PROBED_CELLS]) is not None
        if self._all_plain and (values := self._cast(cells)) is not None:
            return values
        self._all_plain, (starts, ends) = False, cells.T
        if self._grid.has(b" ", band.text):
            skip(self._raw, starts, ends, b" ")
            skip(self._raw, ends, starts, b" ", backwards=True)
        is_plain = self._raw.take(ends - 1) - np.uint8(ord("0")) < 10  # ends in a digit, as no word for a gap does
        if (values := self._cast(cells, is_plain)) is None:
            for column in (slice(index, None, len(self._positions)) for index in range(len(self._positions))):
                is_plain[column] &= self._cast(cells[column], is_plain[column]) is not None
            values = self._cast(cells, is_plain)
        assert values is not None
        if len(odd := np.flatnonzero(~is_plain)):
            values = values.copy()
            kinds, values[odd] = self._read(cells.take(odd, axis=0))
            columns = distinct(odd[kinds > Kind.NUMBER] % len(self._positions))
            self._misfits.update(self._positions[column] for column in columns)
        return values

    def _read(self, cells: Ints) -> Cells:
        codes, spellings = self._grid.text(cells)
        if self._last_read is None or not self._last_read[0].equals(spellings):  # most bands spell their gaps alike
            self._last_read = spellings, classify(spellings, self._style)
            if np.isfinite(numbers := self._last_read[1].numbers).any():
                self.conventions.update(find_conventions(spellings, numbers, self._style))
        kinds, numbers = self._last_read[1]
        return Cells(kinds[codes], numbers[codes])

    def _cast(self, cells: Ints, wanted: Mask | None = None) -> Floats | None:
        return Tokens(self._raw, cells, wanted).cast(pa.float64())
