"""Work for the core that would idle while NumPy and Arrow are imported. This module must import neither."""

import os

from mlfit import allocator
from mlfit.blocks.budget import MB, Budget
from mlfit.settings import Settings

_MOST_BYTES = 300 * MB  # about what one core maps in that time


def warm_up(settings: Settings) -> None:
    """Readies memory for the rows, which seldom take less than half the size of their files."""
    if not settings.scale.cluster:
        budget = Budget(settings.scale.memory, settings.scale.threads)
        size = sum(os.path.getsize(path) for path in settings.data.train if os.path.isfile(path))
        if budget.threads > 1:
            allocator.map_pages_ahead(min(size // 2, budget.free // 8, _MOST_BYTES))
