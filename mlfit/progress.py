"""What the command is doing now. Any layer may say; only the command line shows it."""

import logging
from typing import NamedTuple

log = logging.getLogger("mlfit")


class Activity(NamedTuple):
    label: str
    fraction: float | None


_current = Activity("Starting", None)


def announce(label: str, fraction: float | None = None) -> None:
    global _current
    _current = Activity(label, fraction)


def current() -> Activity:
    return _current
