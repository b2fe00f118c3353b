"""What a user should know about a result that is not an error."""

from typing import NamedTuple


class Note(NamedTuple):
    kind: str
    message: str
    columns: tuple[str, ...] = ()
