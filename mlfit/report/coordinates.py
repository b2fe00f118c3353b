"""The words for how a run was set up, which tables and plots share."""

from mlfit.fitting.landscape import Landscape
from mlfit.fitting.result import Run

COLUMNS = {"none": "raw columns", "scale": "scaled columns", "whiten": "whitened columns"}


def condition(landscape: Landscape) -> str:
    if landscape.condition is None:
        return ""
    number = landscape.condition
    return f", condition number {number:.0f}" if 100 <= number < 1e5 else f", condition number {number:.3g}"


def run_label(run: Run) -> str:
    """What tells it from the other runs under its penalty."""
    rate = run.setup.learning_rate
    return f"{run.solution.method} {rate:g}" if rate else run.solution.method
