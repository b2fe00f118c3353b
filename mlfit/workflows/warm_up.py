"""Work for the core that would idle while NumPy and Arrow are imported. This module must import neither."""

import os
from contextlib import suppress

from mlfit import allocator
from mlfit.blocks.budget import MB, Budget
from mlfit.readers.stream import can_reopen
from mlfit.settings import Settings

_MOST_BYTES = 300 * MB  # about what one core maps in that time
_AMPLE = 1000 * MB
_HEAD_BYTES = 1 << 16
_WORDY = b" " + bytes(range(ord("A"), ord("z") + 1))


def warm_up(settings: Settings) -> None:
    """Readies memory for the rows. It aims low, as what the rows do not use would add to the peak."""
    data, scale = settings.data, settings.scale
    if not allocator.IS_GLIBC or scale.cluster or data.features or data.drop:
        return
    budget = Budget(scale.memory, scale.threads)
    if budget.threads > 1 and budget.free > _AMPLE and (files := list(filter(can_reopen, data.train))):
        with suppress(OSError):  # the reader will report it
            allocator.map_pages_ahead(min(_modest_share(files), _MOST_BYTES))


def _modest_share(files: list[str]) -> int:
    """Numbers take about as much memory as they do text, or half at full precision. Words take next to none."""
    with open(files[0], "rb") as file:
        head = file.read(_HEAD_BYTES)
    return sum(map(os.path.getsize, files)) * len(head.translate(None, _WORDY)) // (2 * len(head) or 1)
