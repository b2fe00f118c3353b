"""What all formats have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from mlfit.notes import Note
from mlfit.readers.cells import Style
from mlfit.readers.chunk import Chunk
from mlfit.settings import FileSettings

LABEL = "label"  # the name of LIBSVM's one column

_BYTES_PER_COLUMN = 1 << 13  # so that even a very wide piece has rows enough to be worth a Gram matrix

Parse = Callable[[], Chunk]


class Precedent(NamedTuple):
    """How the training data was read, which settles what another file leaves open."""

    settings: FileSettings
    columns: tuple[str, ...]
    has_header: bool
    decimal: str
    is_libsvm: bool
    units: tuple[tuple[str, str], ...] = ()  # each column whose numbers carry a unit, and that unit
    delimiter: str | None = None  # a model file does not record it
    is_saved: bool = False  # it comes from a model file, not from this command


class Request(NamedTuple):
    columns: Mapping[int, str]  # positions in the file, and what to call them
    keep_text: frozenset[str]  # those whose spelling matters, even where it is a number's
    piece_bytes: int
    largest_piece: int
    unlabelled: frozenset[str] = frozenset()  # of those, the numbers that no value label may replace

    def table_piece(self, columns: int) -> int:
        return min(max(self.piece_bytes, _BYTES_PER_COLUMN * columns), self.largest_piece)


class Reader(ABC):
    """One open file, whose first rows have been looked at."""

    is_libsvm = False

    def __init__(self, file: str) -> None:
        self.file = file
        self.columns: list[str] = []
        self.has_header = True
        self.row_names: set[str] = set()
        self.wordy: set[str] = set()  # columns that have words in the first rows
        self.declared_text: set[str] = set()  # columns whose type says that they are text, even if of digits
        self.labelled: set[str] = set()  # those of them that are text only by their value labels
        self.empty: set[str] = set()  # columns that have nothing in the first rows
        self.delimiter: str | None = None
        self.style = Style()
        self.notes: list[Note] = []

    def as_precedent(self, settings: FileSettings) -> Precedent:
        columns, decimal = tuple(self.columns), self.style.decimal
        return Precedent(settings, columns, self.has_header, decimal, self.is_libsvm, delimiter=self.delimiter)

    @abstractmethod
    def parses(self, request: Request, span: Any = None) -> Iterator[Parse]:
        """Cuts the file, or one span of it, into pieces that may be parsed on any thread."""

    def rows_above(self, line: int) -> int | None:
        """The number of rows above this line, found by reading on. None for a format without lines."""
        return None

    def buffer_bytes(self, request: Request) -> int:
        """The memory that reading needs, beyond the pieces themselves."""
        return 0

    def spans(self, span_bytes: int) -> list[Any]:
        """Stretches of the file that separate processes can read. None is all of it."""
        return [None]
